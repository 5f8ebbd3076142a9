"""A report as one HTML file that needs no network. The data goes in as JSON, and the scripts draw it."""

import base64
import dataclasses
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from ascsim.report import Report, Site, source
from ascsim.report.profile import Profile
from ascsim.report.trace import LANES

CONTEXT_LINES = 2
_PARTS = Path(__file__).with_name("page_parts")
_SCRIPTS = (
    "basics",
    "source",
    "origins",
    "lanes",
    "cores",
    "timeline",
    "tasks",
    "lines",
    "buffers",
    "roofline",
    "launches",
    "main",
)


def _sites(report: Report) -> Iterator[Site]:
    yield from report.sites
    for finding in report.findings:
        yield from finding.sites
    for origin in report.origins:
        for step in origin.steps:
            yield from step.sites
    for launch in report.launches:
        for advice in launch.advice:
            yield from advice.sites
    for profile in report.profiles.values():
        yield from profile.sites


def _quoted_lines(report: Report) -> list[tuple[str, int, str]]:
    """Only the lines around the sites, so that passing the page on gives away no more than it shows."""
    places = {(site.file, site.line) for site in _sites(report) if site.file}
    around = {(file, line + step) for file, line in places for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
    return [
        (file, line, source.lines(file)[line - 1][: source.MAX_LINE_LENGTH].expandtabs(4).rstrip())
        for file, line in sorted(around)
        if 1 <= line <= len(source.lines(file))
    ]


def _lanes(profile: Profile, site_sets: dict[tuple[int, ...], int]) -> list[dict[str, Any]]:
    rows: dict[tuple[int, str], list[tuple[float, ...]]] = {}
    for (
        core,
        pipe,
        site,
        start,
        duration,
        instructions,
        block,
        size,
        waited,
        waited_site,
        idle,
        others,
    ) in profile.events:
        row = (round(start, 5), round(duration, 5), site, instructions, block, size, round(waited, 5), waited_site)
        merged = (round(idle, 5), site_sets.setdefault(tuple(sorted(others)), len(site_sets))) * (instructions > 1)
        rows.setdefault((core, pipe), []).append(row + merged)
    order = sorted(rows, key=lambda lane: (lane[0], list(LANES).index(lane[1])))
    return [{"core": core, "pipe": LANES[pipe], "events": rows[core, pipe]} for core, pipe in order]


def _task_lanes(profile: Profile) -> list[dict[str, Any]]:
    rows: dict[int, list[tuple[object, ...]]] = {}
    for task in sorted(profile.tasks, key=lambda task: (task.core, task.start_us)):
        event = (round(task.start_us, 5), round(task.duration_us, 5), task.site, 1, task.id, 0, 0, -1, 0, 0)
        rows.setdefault(task.core, []).append((*event, task.program, task.predecessors, task.is_critical))
    pipes = {core: LANES["M" if "cube" in profile.cores[core] else "V"] for core in rows}
    by_kind = sorted(rows, key=lambda core: (pipes[core], core))
    return [{"core": core, "pipe": pipes[core], "events": rows[core]} for core in by_kind]


def _data(report: Report, checked: bool) -> dict[str, Any]:
    # Launches of one kernel mostly have the same layout, which is stored once.
    layouts: dict[str, int] = {}
    site_sets: dict[tuple[int, ...], int] = {(): 0}
    profiles = {}
    for index, profile in report.profiles.items():
        layout = {"cores": profile.cores, "sites": profile.sites, "buffers": profile.buffers, "peaks": profile.peaks}
        text = json.dumps(layout | {"memorySizes": profile.memory_sizes}, default=vars)
        profiles[index] = {
            "layout": layouts.setdefault(text, len(layouts)),
            "lanes": _lanes(profile, site_sets),
            "taskLanes": _task_lanes(profile),
            "lines": [(*line[:3], round(line.busy_us, 5), round(line.waited_us, 5)) for line in profile.lines],
            "thinned": profile.thinned,
        }
    launches = [dataclasses.replace(launch, lines=[]) for launch in report.launches]
    return {
        "report": dataclasses.replace(report, profiles={}, launches=launches),
        "checked": checked,
        "layouts": [json.loads(text) for text in layouts],
        "profiles": profiles,
        "siteSets": list(site_sets),
        "source": _quoted_lines(report),
    }


def _part(name: str) -> str:
    return (_PARTS / name).read_text(encoding="utf-8")


def render(report: Report, title: str, *, checked: bool = True) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": vars}
    script = "\n".join(_part(f"{name}.js") for name in _SCRIPTS)
    return environment.from_string(_part("page.html.j2")).render(
        title=title,
        data=_data(report, checked),
        styles=_part("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
