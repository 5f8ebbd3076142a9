"""The devices of this process, which has eight, as a server has."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar

from ascsim.device import launch_scope, session
from ascsim.device.device import Device
from ascsim.device.options import Options
from ascsim.device.run import Run
from ascsim.engine.native import engine
from ascsim.isa.arch import Arch
from ascsim.platform import Platform
from ascsim.platform.chip import select
from ascsim.report import Report

DEVICES: int = engine.DEVICES
_FORK_WAITS_SECONDS = 0.5

_platform = functools.lru_cache(maxsize=1)(select)
_has_turn: ContextVar[bool] = ContextVar("has_turn", default=False)


class Server:
    def __init__(self) -> None:
        self.current = 0  # the number of the device that launches go to
        self.runs_program = self._may_choose = False
        self.report: Report | None = None  # of the latest turn, in a Python process
        self._run: Run | None = None
        self._devices: dict[int, Device] = {}
        self._lock = threading.Lock()
        self._forking = threading.local()
        os.register_at_fork(before=self._hold, after_in_parent=self._resume, after_in_child=self._start_afresh)

    def _hold(self) -> None:
        """A fork comes between two turns, if the one that is running ends soon. It may be waiting for the fork."""
        self._forking.holds = not self._is_callers_turn() and self._lock.acquire(timeout=_FORK_WAITS_SECONDS)

    def _resume(self) -> None:
        if getattr(self._forking, "holds", False):
            self._lock.release()

    def _start_afresh(self) -> None:
        """The engine has dropped the launch that another thread was in, if any."""
        if not self._is_callers_turn():
            self._lock = threading.Lock()
            launch_scope.abandon()
            if self._run:
                self._run.findings.running = None

    @staticmethod
    def _is_callers_turn() -> bool:
        return _has_turn.get() or engine.in_kernel()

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

    def run_program(self, run: Run, may_choose: bool = False) -> None:
        """Gives the process over to a compiled program, all of whose calls belong to one run."""
        self.runs_program, self._may_choose = True, may_choose
        self._begin(run)

    def prefer(self, arch: Arch) -> None:
        """A program for which nobody has named a chip gets one of the architecture that it is built for."""
        if self._may_choose and self.run.arch is not arch:
            self._begin(Run(select(arch.usual_soc), self.run.options, self.run.sink))
            self.run.sink({"soc": arch.usual_soc})

    def _begin(self, run: Run) -> None:
        self._run = run
        for device in self._devices.values():
            device.run = run

    def _begin_report(self) -> Report:
        active, platform = session.current(), self.platform()
        self.report = report = Report(platform.name)
        self._begin(Run(platform, active.options if active else Options(), session.sink_into(report)))
        return report

    @contextlib.contextmanager
    def turn(self) -> Iterator[Report | None]:
        """One thread at a time uses the devices. A kernel runs in the turn of the thread that launched it.

        In a Python process each turn is a run of its own, with the settings of the caller's session. It is given
        that run's report. A turn inside another, or in a compiled program, is given None.
        """
        if self._is_callers_turn():
            yield None
            return
        token = _has_turn.set(True)
        try:
            with self._lock:
                yield None if self.runs_program else self._begin_report()
        finally:
            _has_turn.reset(token)


server = Server()
