"""A report as text for a person."""

import dataclasses
import os
import re

from rich.console import Console
from rich.text import Text

from ascsim.report import Finding, Launch, Location, Report, Site, source
from ascsim.report.origins import Origin, Step

MAX_SHOWN = 20
MAX_KERNELS = 5
_STYLES = {"error": "bold red", "warning": "bold yellow"}


def _place(location: Site | Location) -> str:
    return f"{location.file}:{location.line}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("h") else "s")


def _excerpts(text: Text, sites: list[Site], style: str, core: str = "") -> None:
    if not sites:
        return
    first = sites[0]
    width = max(len(str(site.line)) for site in sites)
    text.append(f"{'':{width}}--> ", "blue").append(_place(first) + (f", {core}" if core else "") + "\n")
    file = first.file
    for site in sorted(sites, key=lambda site: (site.file != first.file, site.file, site.line)):
        if site.file != file:
            text.append(f"{'':{width}}::: ", "blue").append(_place(site) + "\n")
            file = site.file
        code = "".join(source.lines(site.file)[site.line - 1 : site.line]).expandtabs(4).strip()
        call = re.search(r"[\w:.]+(?=(<[^()]*>)?\()", code)
        start, end = call.span() if call and not re.match(r"(if|for|while)\b", code) else (0, len(code))
        text.append(f"{site.line:{width}} | ", "blue").append(f"  {code}\n").append(f"{'':{width}} | ", "blue")
        mark, mark_style = ("^", style) if site is first else ("-", "blue")
        text.append(f"  {'':{start}}{mark * (end - start)} {site.label}".rstrip() + "\n", mark_style)
        if site.callers:
            text.append(f"{'':{width}} | ", "blue").append(f"  called from {', '.join(map(_place, site.callers))}\n")


def _finding(finding: Finding) -> Text:
    style = _STYLES[finding.severity]
    text = Text().append(f"{finding.severity}[{finding.kind}]", style).append(f": {finding.message}\n", "bold")
    _excerpts(text, finding.sites, style, finding.core)
    if finding.buffer:
        text.append("  buffer: ", "bold").append(finding.buffer + "\n")
    text.append("  fix: ", "bold").append(finding.fix.replace("\n", "\n   +   ") + "\n")
    seen = "once" if finding.count == 1 else f"{finding.count} times"
    cores = f" on {finding.cores} cores" if finding.cores > 1 else ""
    return text.append(f"  seen {seen}{cores}; more: ascsim explain {finding.kind}\n", "dim")


def _accepted(finding: Finding) -> Text:
    place = "".join(f" ({_place(site)})" for site in finding.sites[:1])
    text = Text().append(f"accepted {finding.severity}[{finding.kind}]", "bold")
    return text.append(f": {finding.message}{place}\n").append(f"  by {finding.accepted}\n", "dim")


def step_heading(step: Step) -> str:
    iteration = "" if step.iteration is None else f"iteration {step.iteration}"
    return ", ".join(filter(None, [*map(_place, step.sites[:1]), step.launch, step.core, iteration])) or step.call


def _origin(origin: Origin) -> Text:
    text = Text().append("origin", "bold magenta").append(f": {origin.message}\n", "bold")
    width = len(str(len(origin.steps))) + 1
    margin = " " * (width + 2)
    for number, step in enumerate(origin.steps, 1):
        text.append(f"{number:{width}}. ", "blue").append(f"{step_heading(step)}\n")
        for site in step.sites[:1]:
            text.append(f"{margin}| ", "blue").append(f"{source.code_at(site.file, site.line)}\n")
            if site.callers:
                text.append(f"{margin}| ", "blue").append(f"called from {', '.join(map(_place, site.callers))}\n")
        if step.value:
            text.append(f"{margin}{step.place} = {step.value}\n", "bold")
        for position, given in enumerate(step.sources):
            text.append(f"{margin}  {'and ' if position else 'from'} {given}\n")
        if step.note:
            text.append(f"{margin}{step.note}\n", "bold yellow")
        for site in step.sites[1:]:
            text.append(f"{margin}{_place(site)} {site.label}\n", "yellow")
    text.rstrip()
    return text


def _dumps(report: Report) -> list[Text]:
    if not report.dumps:
        return []
    first = report.dumps[0]["path"]
    written = f"{_count(len(report.dumps), 'tensor')} in {os.path.dirname(first) or '.'}"
    return [Text().append("dump: ", "bold").append(f"{written}, such as {os.path.basename(first)}")]


def microseconds(time: float) -> str:
    return f"{time:.3g} us" if time < 1000 else f"{time:,.0f} us"


def _estimate(launches: list[Launch]) -> Text:
    """Of the slowest of one kernel's launches."""
    launch = max(launches, key=lambda launch: launch.task_us or 0)
    task_us = launch.task_us or 0
    among = f" (slowest of {len(launches)} launches)" if len(launches) > 1 else ""
    text = Text().append(f"{launch.kernel}: {microseconds(task_us)}, estimated", "bold")
    if launch.range_us:
        text.append(
            f" (likely {microseconds(launch.range_us[0]).removesuffix(' us')} to {microseconds(launch.range_us[1])})"
        )
    text.append(f"{among}, on {_count(launch.cores, 'core')}; bound by {launch.bound}\n")
    if launch.tasks:
        shape = f"{_count(launch.tasks, 'task')} of {_count(launch.programs, 'program')}"
        text.append(f"  {shape}; the critical path takes {microseconds(launch.critical_path_us)}\n")
    ratios = {pipe: busy / launch.cores_us[pipe[:3]] for pipe, busy in launch.pipes_us.items() if busy}
    shares = (f"{pipe} {ratio:.0%}" for pipe, ratio in ratios.items() if ratio >= 0.005)
    text.append(f"  busy: {', '.join(shares) or 'no pipe'}\n")
    for advice in launch.advice:
        text.append(f"advice[{advice.kind}]", "bold cyan")
        text.append(f": {advice.message}; about {microseconds(advice.time_us)} at stake\n")
        _excerpts(text, advice.sites, "bold cyan")
        text.append("  fix: ", "bold").append(advice.fix + "\n")
    text.rstrip()
    return text


def _estimates(report: Report) -> list[Text]:
    kernels: dict[str, list[Launch]] = {}
    for launch in report.launches:
        if launch.task_us is not None:
            kernels.setdefault(launch.kernel, []).append(launch)
    slowest = sorted(kernels.values(), key=lambda launches: -sum(launch.task_us or 0 for launch in launches))
    return [_estimate(launches) for launches in slowest[:MAX_KERNELS]]


def _summary(report: Report) -> Text:
    errors, accepted = len(report.errors), sum(bool(finding.accepted) for finding in report.findings)
    counts = {"error": errors, "warning": len(report.findings) - errors - accepted, "accepted finding": accepted}
    found = [_count(number, noun) for noun, number in counts.items() if number]
    ran = f"{_count(len(report.launches), 'launch')} on {report.soc}"
    instructions = _count(sum(launch.instructions for launch in report.launches), "instruction")
    return Text(f"ascsim: {', '.join(found) or 'no findings'} in {ran} ({instructions})", "bold")


def _parts(report: Report, checked: bool) -> list[Text]:
    shown = sorted(report.findings, key=lambda found: (bool(found.accepted), found.severity))[:MAX_SHOWN]
    parts = [_accepted(found) if found.accepted else _finding(found) for found in shown]
    if len(report.findings) > MAX_SHOWN:
        parts.append(Text(f"... and {len(report.findings) - MAX_SHOWN} more; --report FILE lists them\n"))
    parts += [Text().append("note: ", "bold").append(note) for note in report.notes]
    if report.message:
        parts.append(Text().append(f"ascsim: {report.status}", _STYLES["error"]).append(f": {report.message}\n"))
        _excerpts(parts[-1], report.sites, _STYLES["error"])
        parts[-1].rstrip()
    parts += [*map(_origin, report.origins), *_dumps(report)]
    # A kernel with a bug has to be mended before it is tuned.
    parts += [] if report.errors or report.origins else _estimates(report)
    if report.untimed and report.launches and not report.errors:
        names = sorted(report.untimed, key=lambda name: -report.untimed[name])
        listed = ", ".join(f"{name} ({report.untimed[name]})" for name in names[:MAX_SHOWN])
        parts.append(Text(f"not timed, since the host did them: {listed}{', ...' * (len(names) > MAX_SHOWN)}"))
    if report.launches or report.findings or not report.message:
        parts.append(_summary(report).append("" if checked else "; checks were off"))
    for part in parts:
        # A source line or a path must not drive the terminal.
        part.plain = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", part.plain)
    return parts


def plain(report: Report) -> str:
    return "\n".join(part.plain for part in _parts(report, checked=True))


def problems(report: Report) -> str:
    """Without the estimates and the summary."""
    parts = _parts(dataclasses.replace(report, launches=[]), checked=True)
    return "\n".join(part.plain for part in (parts if report.message and not report.findings else parts[:-1]))


def show(report: Report, *, checked: bool = True) -> None:
    """Writes to standard error, errors first."""
    console = Console(stderr=True, soft_wrap=True, no_color="NO_COLOR" in os.environ)
    for part in _parts(report, checked):
        console.print(part)
