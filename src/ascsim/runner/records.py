"""Reads what the child process wrote: one JSON object on each line, told apart by a key.

- `finding`, with `index`: a finding; a later one with the same index replaces it
- `launch`, perhaps with `profile`: a launch that has ended
- `status`, with `message` and `sites`: why the run cannot succeed; the first counts
- `note`: a limit that the run has reached
- `last_error`: an acl call that returned an error
- `signal`, with `in_kernel` and `frames` or `sites`: where a crash or the time limit found the program
- `soc`: the chip that a Python script chose
"""

import json
import signal
from collections.abc import Iterable

from ascsim.findings import locations
from ascsim.report import Finding, Launch, Report, Site
from ascsim.report.profile import Profile

_CAUSES = {
    signal.SIGSEGV: "a wild pointer or a stack overflow",
    signal.SIGBUS: "a wild pointer",
    signal.SIGFPE: "an integer division by zero",
    signal.SIGABRT: "an abort, a failed assertion or an uncaught exception",
    signal.SIGKILL: "something outside it, perhaps for lack of memory",
}


def _failure(exit_code: int, where: str, last_error: str) -> str:
    if exit_code > 0:
        return f"the program exited with status {exit_code}" + (
            f"; its last acl error was {last_error}" if last_error else ""
        )
    number = -exit_code
    name = signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"
    cause = f": {_CAUSES[signal.Signals(number)]}" if number in _CAUSES else ""
    return f"the program was ended by {name}{where}{cause}"


def read(report: Report, lines: Iterable[bytes], exit_code: int, cut_short: str = "") -> None:
    """`exit_code` is negative for a signal. `cut_short` says why we ended the program, if we did."""
    findings: dict[int, Finding] = {}
    last_error = where = ""
    stopped_at: list[Site] = []
    for line in lines:
        try:
            record = json.loads(line)
        except ValueError:
            continue  # cut off by a kill
        if "finding" in record:
            findings[record["index"]] = Finding.from_json(record["finding"])
        elif "launch" in record:
            if "profile" in record:
                report.profiles[len(report.launches)] = Profile.from_json(record["profile"])
            report.launches.append(Launch.from_json(record["launch"]))
        elif "status" in record and report.status == "ok":
            report.status, report.message = record["status"], record["message"]
            report.sites = [Site.from_json(site) for site in record["sites"]]
        elif "note" in record:
            report.add_note(record["note"])
        elif "signal" in record:
            where = " in a kernel" if record["in_kernel"] else " in host code"
            frames = [(bytes.fromhex(module), offset) for module, offset in record["frames"]]
            stopped_at = locations.site_at(locations.user_lines(frames), "it was here")
            stopped_at += [Site.from_json(site) for site in record.get("sites", ())]
        report.soc = record.get("soc", report.soc)
        last_error = record.get("last_error", last_error)
    report.findings = list(findings.values())
    if report.status == "ok" and (exit_code or cut_short):
        report.status, report.sites = "failed", stopped_at
        report.message = cut_short + where if cut_short else _failure(exit_code, where, last_error)
