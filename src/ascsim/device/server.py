"""The devices of this process, which has eight, as a server has."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from ascsim.device import session
from ascsim.device.device import Device
from ascsim.device.options import Options
from ascsim.device.run import Run
from ascsim.engine.native import engine
from ascsim.platform import Platform
from ascsim.platform.chip import select
from ascsim.report import Finding, Launch, Report, Site
from ascsim.report.profile import Profile

DEVICES: int = engine.DEVICES

_platform = functools.lru_cache(maxsize=1)(select)
_has_turn: ContextVar[bool] = ContextVar("has_turn", default=False)


def _receive(report: Report, record: dict[str, Any]) -> None:
    if "finding" in record:
        report.findings[record["index"] : record["index"] + 1] = [Finding.from_json(record["finding"])]
    elif "launch" in record:
        if "profile" in record:
            report.profiles[len(report.launches)] = Profile.from_json(record["profile"])
        report.launches.append(Launch.from_json(record["launch"]))
    elif "note" in record:
        report.add_note(record["note"])
    elif "status" in record and not report.message:
        report.status, report.message = record["status"], record["message"]
        report.sites = [Site.from_json(site) for site in record["sites"]]


class Server:
    def __init__(self) -> None:
        self.current = 0  # the number of the device that launches go to
        self.runs_program = False
        self._run: Run | None = None
        self._devices: dict[int, Device] = {}
        self._lock = threading.Lock()
        os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.Lock()))

    @property
    def run(self) -> Run:
        if not self._run:
            self._begin_report()
        assert self._run
        return self._run

    def device(self, number: int | None = None) -> Device:
        """Each is made at first use."""
        number = self.current if number is None else number
        if number not in self._devices:
            self._devices[number] = Device(number, self.run)
        return self._devices[number]

    def devices(self) -> list[Device]:
        """Those that have been used."""
        return list(self._devices.values())

    def platform(self) -> Platform:
        """The chip that the caller's next turn would have."""
        return self.run.platform if self.runs_program else _platform(session.current_soc())

    def run_program(self, run: Run) -> None:
        """Gives the process over to a compiled program, all of whose calls belong to one run."""
        self.runs_program = True
        self._begin(run)

    def _begin(self, run: Run) -> None:
        self._run = run
        for device in self._devices.values():
            device.run = run

    def _begin_report(self) -> Report:
        active, platform = session.current(), self.platform()
        report = Report(platform.name)
        self._begin(Run(platform, active.options if active else Options(), functools.partial(_receive, report)))
        return report

    @contextlib.contextmanager
    def turn(self) -> Iterator[Report | None]:
        """One thread at a time uses the devices. A kernel runs in the turn of the thread that launched it.

        In a Python process each turn is a run of its own, with the settings of the caller's session. It is given
        that run's report. A turn inside another, or in a compiled program, is given None.
        """
        if _has_turn.get() or engine.in_kernel():
            yield None
            return
        token = _has_turn.set(True)
        try:
            with self._lock:
                yield None if self.runs_program else self._begin_report()
        finally:
            _has_turn.reset(token)


server = Server()
