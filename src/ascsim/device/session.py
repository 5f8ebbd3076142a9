"""Where the launches of this process are reported, and the settings that they run with."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from ascsim.device.options import Options
from ascsim.engine import limits
from ascsim.errors import Error
from ascsim.platform.chip import DEFAULT_SOC, select
from ascsim.report import Finding, Report, Site

Sink = Callable[[dict[str, Any]], None]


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


def _identity(finding: Finding) -> object:
    return finding.kind, finding.message, finding.kernel, *((site.file, site.line) for site in finding.sites)


class Session:
    """Gathers launches into one report. With a sink it also streams them, and those of the sessions inside it."""

    def __init__(
        self, soc: str | None = None, options: Options | None = None, strict: bool = False, sink: Sink | None = None
    ) -> None:
        self.soc = soc  # None leaves the choice to the program
        self.options, self.strict, self.sink = options or Options(), strict, sink
        self.report = Report(select(soc or _chosen_soc).name)
        self._indices: dict[object, int] = {}
        self._time_us = 0.0

    def add(self, launch: Report) -> None:
        self.report.soc = launch.soc
        records: list[dict[str, Any]] = [{"soc": launch.soc}]
        for number, entry in enumerate(launch.launches):
            entry = dataclasses.replace(entry, start_us=self._time_us)
            self._time_us += entry.task_us or 0
            records.append({"launch": dataclasses.asdict(entry)})
            if profile := launch.profiles.get(number):
                self.report.profiles[len(self.report.launches)] = profile
                records[-1]["profile"] = profile.to_json()
            self.report.launches.append(entry)
        notes = [*launch.notes]
        for finding in launch.findings:
            if _identity(finding) not in self._indices and (note := limits.refusal_of(finding, len(self._indices))):
                notes.append(note)
                continue
            index = self._indices.setdefault(_identity(finding), len(self.report.findings))
            if index == len(self.report.findings):
                self.report.findings.append(dataclasses.replace(finding, count=0))
            kept = self.report.findings[index]
            kept.count, kept.cores = kept.count + finding.count, max(kept.cores, finding.cores)
            kept.severity = "error" if self.strict else kept.severity
            records.append({"finding": dataclasses.asdict(kept), "index": index})
        for note in dict.fromkeys(notes):
            self.report.add_note(note)
            records.append({"note": note})
        if self.report.errors:
            self.report.status = "findings"
        elif launch.message and self.report.status == "ok":
            self.report.status, self.report.message, self.report.sites = launch.status, launch.message, launch.sites
        if self.sink:
            for record in records:
                self.sink(record)


_chosen_soc = DEFAULT_SOC
_of_process: Session | None = None
_innermost: ContextVar[Session | None] = ContextVar("session", default=None)
# While torch.npu.graph captures: the work that its replay will do.
captured: ContextVar[list[Callable[[], object]] | None] = ContextVar("captured", default=None)


def current() -> Session | None:
    return _innermost.get() or _of_process


def choose_soc(name: str) -> None:
    """The program's own choice of chip, which holds where no session names one."""
    global _chosen_soc
    _chosen_soc = select(name).name


def current_soc() -> str:
    session = current()
    return (session.soc if session else None) or _chosen_soc


@contextlib.contextmanager
def entered(session: Session) -> Iterator[Report]:
    """For the launches of this thread."""
    token = _innermost.set(session)
    try:
        yield session.report
    finally:
        _innermost.reset(token)


def set_for_process(session: Session | None) -> Session | None:
    """For the launches of every thread that has entered no other. Returns the one before."""
    global _of_process
    outer, _of_process = _of_process, session
    return outer


def record(launch: Report) -> None:
    launch.status = "findings" if launch.errors else launch.status
    session = current()
    if session:
        session.add(launch)
    if _of_process and _of_process.sink and _of_process is not session:
        _of_process.add(launch)


def warn(report: Report) -> None:
    if report.findings:
        site = next((site for finding in report.findings for site in finding.sites), Site("<unknown>", 0))
        warnings.warn_explicit(described(report), FindingWarning, site.file, site.line)


def warn_if_unheard(launch: Report) -> None:
    """For a call from compiled code, through which nothing can be raised."""
    if not current() and (launch.findings or launch.message):
        warnings.warn(described(launch), FindingWarning, stacklevel=1)


def raise_if_unheard(launch: Report) -> None:
    """Without a session, nobody would see the findings."""
    if current():
        return
    if launch.errors:
        raise FindingsError(launch)
    warn(launch)
