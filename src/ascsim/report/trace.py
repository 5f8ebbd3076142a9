"""A report as a Chrome trace, laid out as the vendor's simulator does: a process is a core, and a thread a pipe."""

import json
from collections.abc import Iterator
from typing import Any

from ascsim.report import Launch, Report, Site
from ascsim.report.profile import Profile

LANES = {"S": "SCALAR", "MTE2": "MTE2", "MTE1": "MTE1", "V": "VECTOR", "M": "CUBE", "FIX": "FIXP", "MTE3": "MTE3"}
_RUN = "ascsim estimate"


def _span(process: str, lane: str, name: str, start_us: float, end_us: float, details: Any) -> dict[str, Any]:
    # Perfetto counts whole nanoseconds. Rounding both ends, not the length, keeps neighbours from overlapping.
    start, end = round(start_us * 1000), round(end_us * 1000)
    times = {"ts": start / 1000, "dur": (end - start) / 1000}
    return {"ph": "X", "pid": process, "tid": lane, "name": name, **times, "args": details}


def _call_stack(site: Site) -> str:
    places = [(site.file, site.line), *((caller.file, caller.line) for caller in site.callers)]
    return "\n".join(f"{file}:{line}" for file, line in places if file)


def _instructions(launch: Launch, profile: Profile) -> Iterator[dict[str, Any]]:
    stacks = [_call_stack(site) for site in profile.sites]
    ends: dict[tuple[int, str], float] = {}
    for event in profile.events:
        name = profile.sites[event.site].label
        details: dict[str, Any] = {"code": stacks[event.site], "task" if launch.tasks else "block": event.block}
        if event.instructions > 1:
            name, details["instructions"] = f"{name} and others", event.instructions
        if event.bytes:
            details["gm_bytes"] = event.bytes
        if event.waited_site >= 0:
            details["waited_us"] = round(event.waited_us, 4)
            details["waited_for"] = f"{profile.sites[event.waited_site].label} {stacks[event.waited_site]}".strip()
        # A sum of floats can end a hair past the start of the next event.
        start = max(launch.start_us + event.start_us, ends.get((event.core, event.pipe), 0))
        end = ends[event.core, event.pipe] = max(start, launch.start_us + event.start_us + event.duration_us)
        yield _span(profile.cores[event.core], LANES[event.pipe], name, start, end, details)


def _tasks(launch: Launch, index: int, profile: Profile) -> Iterator[dict[str, Any]]:
    """Each task on its core, a flow arrow for each edge, and the critical path once more in a lane of its own."""
    spans = {}
    for task in profile.tasks:
        start = launch.start_us + task.start_us
        details = {"program": task.program, "code": _call_stack(profile.sites[task.site])}
        details |= {"predecessors": task.predecessors, "critical": task.is_critical}
        times = start, start + task.duration_us
        spans[task.id] = _span(profile.cores[task.core], "TASKS", f"task {task.id}", *times, details)
        yield spans[task.id]
        if task.is_critical:
            yield spans[task.id] | {"pid": _RUN, "tid": "CRITICAL PATH"}
    edges = ((other, task.id) for task in profile.tasks for other in task.predecessors if other in spans)
    for number, edge in enumerate(edges):
        for phase, span in zip("sf", map(spans.__getitem__, edge), strict=True):
            # An arrow's ends belong to the spans that enclose them.
            place = {"pid": span["pid"], "tid": "TASKS", "ts": round(span["ts"] + span["dur"] / 2, 3), "bp": "e"}
            yield {"ph": phase, "id": index << 32 | number, "cat": "dependency", "name": "dependency", **place}


def _events(report: Report) -> Iterator[dict[str, Any]]:
    end = 0.0
    for index, launch in enumerate(report.launches):
        if launch.task_us is None:
            name = f"{launch.kernel} was stopped, and has no time"
            yield _span(_RUN, "NOTES", name, end, end, {"launch": index})
            continue
        start, end = max(end, launch.start_us), launch.start_us + launch.task_us
        details = {"launch": index, "blocks": launch.blocks, "instructions": launch.instructions, "bound": launch.bound}
        yield _span(_RUN, "LAUNCHES", launch.kernel, start, end, details)
        profile = report.profiles.get(index)
        if profile and profile.thinned:
            yield _span(_RUN, "NOTES", f"thinned: {profile.thinned}", start, end, {"launch": index})
        if profile:
            yield from _instructions(launch, profile)
            yield from _tasks(launch, index, profile)


def render(report: Report) -> Iterator[str]:
    about = {"generator": "ascsim", "soc": report.soc, "status": report.status, "times": "estimates, not measurements"}
    if thinned := [profile.thinned for profile in report.profiles.values() if profile.thinned]:
        about["thinned"] = f"{len(thinned)} of {len(report.launches)} launches; in the first, {thinned[0]}"
    encode = json.JSONEncoder(separators=(",", ":")).encode
    yield '{"displayTimeUnit":"ns","profilingType":"op","schemaVersion":1,"traceEvents":['
    for number, event in enumerate(_events(report)):
        yield f"{',' if number else ''}\n{encode(event)}"
    yield f'\n],"otherData":{encode(about)}}}\n'
