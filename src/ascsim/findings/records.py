"""Makes a report of a run's records, which any number of processes may have sent. Each is told apart by a key:

- `finding`, with `times` and perhaps `key`: it has been seen so many more times. Those with one key are one finding,
  and so are those without that read alike
- `launch`, perhaps with `profile`: a launch that has ended
- `origin`, perhaps with `asked`: the chain behind an element, as the latest launch has left it
- `dump`: a file that has been written
- `status`, with `message` and `sites`: why the run cannot succeed; the first counts
- `note`: a limit that the run has reached
- `untimed`: the name of an operation that the host has done in the place of a kernel of the vendor's
- `last_error`: an acl call that returned an error
- `main`: the id of the program's own process. Any other is a worker
- `signal`, with `pid`, `in_kernel`, `is_overflow`, and `frames` or `sites`: where a crash or the time limit found it
- `soc`: the chip that Python code has run on
"""

import dataclasses
from collections import Counter
from collections.abc import Hashable
from typing import Any

from ascsim.engine import limits
from ascsim.findings import crashes, locations
from ascsim.report import Finding, Launch, Report, Site
from ascsim.report.origins import Origin
from ascsim.report.profile import Profile

Record = dict[str, Any]


def _identity(finding: Finding) -> Hashable:
    # A hang gains a line for each place where cores turn out to wait.
    sites = finding.sites[:1] if finding.kind == "deadlock" else finding.sites
    return finding.kind, finding.message, finding.kernel, finding.accepted, *((site.file, site.line) for site in sites)


def _where(stop: Record) -> str:
    return "" if not stop else " in a kernel" if stop["in_kernel"] else " in host code"


def _sites(stop: Record) -> list[Site]:
    frames = [(bytes.fromhex(module), offset) for module, offset in stop.get("frames", ())]
    return [
        *locations.site_at(locations.user_lines(frames), "it was here"),
        *map(Site.from_json, stop.get("sites", ())),
    ]


def _worker_crash(stop: Record) -> str:
    return crashes.described("a worker process", stop["signal"], stop.get("is_overflow"), _where(stop))


class Reader:
    def __init__(self, report: Report) -> None:
        self.report = report
        self._findings: dict[Hashable, Finding] = {}
        self._times: Counter[Hashable] = Counter()
        self._awaiting_launch: dict[str, list[Finding]] = {}  # by kernel: a finding comes before its launch's end
        self._origins: dict[Hashable, Origin] = {}
        self._time_us = 0.0
        self._main, self._last_error = 0, ""
        self._stop: Record = {}
        self._workers_stop: Record = {}

    def take(self, record: Record) -> None:
        if "finding" in record:
            self._add_finding(Finding.from_json(record["finding"]), record["times"], record.get("key"))
        elif "launch" in record:
            profile = Profile.from_json(record["profile"]) if "profile" in record else None
            self._add_launch(Launch.from_json(record["launch"]), profile)
        elif "origin" in record:
            self._add_origin(Origin.from_json(record["origin"]), record.get("asked"))
        elif "dump" in record:
            self.report.dumps.append(record["dump"])
        elif "status" in record:
            self._end(record["status"], record["message"], [*map(Site.from_json, record["sites"])])
        elif "note" in record:
            self.report.add_note(record["note"])
        elif "untimed" in record:
            self.report.add_untimed(record["untimed"])
        elif "signal" in record and record["pid"] == self._main:
            self._stop = record
        elif "signal" in record and record["in_kernel"]:
            self._end("failed", _worker_crash(record), _sites(record))
        elif "signal" in record:
            # Whether this fails the run is for the program to say.
            self._workers_stop = self._workers_stop or record
        self.report.soc = record.get("soc", self.report.soc)
        self._main = record.get("main", self._main)
        self._last_error = record.get("last_error", self._last_error)

    def add(self, part: Report) -> None:
        """The report of a part of the run."""
        self.report.soc, before = part.soc, len(self.report.launches)
        for number, launch in enumerate(part.launches):
            self._add_launch(dataclasses.replace(launch), part.profiles.get(number))
        for note in part.notes:
            self.report.add_note(note)
        for name, times in part.untimed.items():
            self.report.add_untimed(name, times)
        for origin in part.origins:
            self._add_origin(dataclasses.replace(origin), origin.element if origin.reason == "asked" else None)
        for finding in part.findings:
            launch_index = None if finding.launch is None else before + finding.launch
            self._add_finding(dataclasses.replace(finding, launch=launch_index), finding.count)

    def close(self, exit_code: int, cut_short: str = "") -> None:
        """The program has ended. `exit_code` is negative for a signal. `cut_short` says why we ended it, if we did."""
        if cut_short:
            message = cut_short + _where(self._stop)
        elif exit_code < 0:
            message = crashes.described("the program", -exit_code, self._stop.get("is_overflow"), _where(self._stop))
        elif exit_code:
            last_error = f"; its last acl error was {self._last_error}" if self._last_error else ""
            message = f"the program exited with status {exit_code}{last_error}"
        else:
            return
        if self._workers_stop:
            message += f"; {_worker_crash(self._workers_stop)}"
        self._end("failed", message, _sites(self._stop or self._workers_stop))

    def _end(self, status: str, message: str, sites: list[Site]) -> None:
        if not self.report.message:
            self.report.status, self.report.message, self.report.sites = status, message, sites

    def _add_launch(self, launch: Launch, profile: Profile | None) -> None:
        launch.start_us = self._time_us
        self._time_us += launch.task_us or 0
        for finding in self._awaiting_launch.pop(launch.kernel, ()):
            finding.launch = len(self.report.launches)
        if profile:
            launch.lines = profile.line_times()
            self.report.profiles[len(self.report.launches)] = profile
        self.report.launches.append(launch)

    def _add_origin(self, origin: Origin, asked: str | None) -> None:
        """What was asked for is shown as the last launch that has it left it. A NaN is shown once for its line."""
        origin.launch = len(self.report.launches) - 1 if self.report.launches else None
        births = [] if origin.birth is None else origin.steps[origin.birth].sites[:1]
        key = origin.reason, asked, *((site.file, site.line) for site in births)
        if key not in self._origins or (asked and (origin.value or not self._origins[key].value)):
            self._origins[key] = origin
            self.report.origins = list(self._origins.values())

    def _add_finding(self, finding: Finding, times: int, key: Hashable = None) -> None:
        key = key or _identity(finding)
        if key not in self._findings:
            if note := limits.refusal_of(finding, len(self._findings)):
                return self.report.add_note(note)
            self.report.findings.append(finding)
            if finding.kernel and finding.launch is None:
                self._awaiting_launch.setdefault(finding.kernel, []).append(finding)
        kept = self._findings.setdefault(key, finding)
        self._times[key] += times
        kept.count, kept.cores = max(self._times[key], 1), max(kept.cores, finding.cores)
        kept.sites = max(finding.sites, kept.sites, key=len) if finding.kind == "deadlock" else kept.sites
