"""Where the launches of this process are reported, and the settings that they run with."""

import contextlib
import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path

from ascsim.device import shared_run
from ascsim.device.options import Options
from ascsim.errors import Error, error_for
from ascsim.findings import accepting, paths
from ascsim.findings.records import Reader, Record
from ascsim.platform.chip import DEFAULT_SOC, select
from ascsim.report import Report, Site


class FindingsError(Error):
    """A launch outside `simulate` had an error finding. `report` holds that launch."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return described(self.report)


class FindingWarning(UserWarning):
    """A launch outside `simulate` had a warning finding."""


def described(report: Report) -> str:
    from ascsim.report import terminal  # Rich is slow to import

    return terminal.plain(report)


class Session:
    """Gathers launches into one report."""

    def __init__(self, soc: str | None = None, options: Options | None = None, strict: bool = False) -> None:
        self.soc = soc  # None leaves the choice to the program
        self.options, self.strict = options or Options(), strict
        self.report = Report(select(soc or _chosen_soc).name)
        self.pid = os.getpid()
        self._reader = Reader(self.report)

    def add(self, launch: Report) -> None:
        if self.strict:
            findings = [dataclasses.replace(finding, severity="error") for finding in launch.findings]
            launch = dataclasses.replace(launch, findings=findings)
        self._reader.add(launch)
        if launch.errors:
            self.report.status = "findings"
        elif launch.message and self.report.status == "ok":
            self.report.status, self.report.message, self.report.sites = launch.status, launch.message, launch.sites


_chosen_soc = DEFAULT_SOC
_of_process: Session | None = None
_innermost: ContextVar[Session | None] = ContextVar("session", default=None)
# While torch.npu.graph captures: what takes the work that its replay will do.
captured: ContextVar[Callable[[Callable[[], object]], None] | None] = ContextVar("captured", default=None)
# The first report that a call from compiled code could not raise.
_unraised: list[Report] = []


@functools.cache
def _session_of(log: object) -> Session:
    """That of the shared run with this log. It has the run's settings, and keeps only this process's findings."""
    run = shared_run.current()
    assert run
    paths.started_in = Path(run.folder)
    return Session(run.soc, run.options)


def current() -> Session | None:
    return _innermost.get() or _of_process or ((run := shared_run.current()) and _session_of(run.log)) or None


def _own() -> Session | None:
    """The session that this process has opened. What a fork adds to its copy of one would never be seen."""
    opened = _innermost.get() or _of_process
    return opened if opened and opened.pid == os.getpid() else None


def _listening_run() -> shared_run.SharedRun | None:
    run = shared_run.current()
    return None if run and run.is_of_tests and _own() else run


def sink_into(report: Report) -> Callable[[Record], None]:
    """For the records of one turn. The shared run gets them at once, so that a crash or a kill loses none."""
    reader, run = Reader(report), _listening_run()

    def sink(record: Record) -> None:
        reader.take(record)
        # The others are for the caller, who gets an exception or a return code.
        if run and record.keys() & {"finding", "launch", "note", "untimed", "origin", "dump"}:
            run.send(record | {"key": None, "soc": report.soc})

    return sink


def choose_soc(name: str) -> None:
    """The program's own choice of chip, which holds where no session names one."""
    global _chosen_soc
    _chosen_soc = select(name).name


def current_soc() -> str:
    session = current()
    return (session.soc if session else None) or _chosen_soc


@contextlib.contextmanager
def entered(session: Session, accept: Sequence[str] = ()) -> Iterator[Report]:
    """For the launches of this thread. The entries of `accept` that match nothing by its end are named."""
    token = _innermost.set(session)
    try:
        yield session.report
    finally:
        _innermost.reset(token)
        _unraised.clear()
    session.report.notes += accepting.unmatched(accepting.entries_of(accept), session.report.findings)


def set_for_process(session: Session | None) -> Session | None:
    """For the launches of every thread that has entered no other. Returns the one before."""
    global _of_process
    outer, _of_process = _of_process, session
    return outer


def record(launch: Report) -> None:
    launch.status = "findings" if launch.errors else launch.status
    if session := current():
        session.add(launch if session in (_innermost.get(), _of_process) else dataclasses.replace(launch, launches=[]))


def warn(report: Report) -> None:
    if findings := [finding for finding in report.findings if not finding.accepted]:
        site = next((site for finding in findings for site in finding.sites), Site("<unknown>", 0))
        warnings.warn_explicit(described(report), FindingWarning, site.file, site.line)


def warn_if_unheard(launch: Report) -> None:
    """For a call from compiled code, through which nothing can be raised."""
    if launch.message and (run := _listening_run()):
        run.send({"status": launch.status, "message": launch.message, "sites": launch.to_json()["sites"]})
    if not (_own() or shared_run.current()) and (launch.message or not all(f.accepted for f in launch.findings)):
        warnings.warn(described(launch), FindingWarning, stacklevel=1)
    if not _unraised and (launch.message or (launch.errors and not (_own() or shared_run.current()))):
        _unraised.append(launch)


def raise_unraised() -> None:
    """For where Python waits for the device, which is when a real one reports its errors too."""
    if _unraised:
        launch = _unraised.pop()
        raise error_for(launch.status, launch.message) if launch.message else FindingsError(launch)


def is_deferred(launch: Callable[[], object]) -> bool:
    """Hands a launch from Python to the capture in progress, if there is one."""
    if take := captured.get():
        take(launch)
    return bool(take)


def raise_if_unheard(launch: Report) -> None:
    """Without a session, nobody would see the findings."""
    if _own() or shared_run.current():
        return
    if launch.errors:
        raise FindingsError(launch)
    warn(launch)
