"""What has changed between two reports: findings, and estimated times."""

import itertools
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ascsim.report.model import Finding, Launch, Report

MAX_SHOWN = 20  # launches, and lines of each
Item = TypeVar("Item")
Pair = tuple[Item | None, Item | None]


def _paired(old: Sequence[Item], new: Sequence[Item], *keys: Callable[[Item], Hashable]) -> list[Pair[Item]]:
    """By each key in turn, among those that are left. They come in the new order, and then those that have gone."""
    partners: dict[int, int] = {}
    for key in keys:
        waiting, taken = defaultdict[Hashable, deque[int]](deque), set(partners.values())
        for index in (index for index in range(len(old)) if index not in taken):
            waiting[key(old[index])].append(index)
        for index, item in enumerate(new):
            if index not in partners and waiting[key(item)]:
                partners[index] = waiting[key(item)].popleft()
    gone = sorted(set(range(len(old))) - set(partners.values()))
    pairs: list[Pair[Item]] = [(old[partners[at]] if at in partners else None, item) for at, item in enumerate(new)]
    return pairs + [(old[index], None) for index in gone]


def _nature(finding: Finding) -> Hashable:
    """Without its figures and lines, which an edit elsewhere moves."""
    return (
        finding.kind,
        finding.severity,
        bool(finding.accepted),
        finding.kernel,
        re.sub(r"\b\d\w*", "", finding.message),
    )


def _with_lines(finding: Finding) -> Hashable:
    return _nature(finding), *((os.path.basename(site.file), site.line) for site in finding.sites)


class Change(NamedTuple):
    name: str
    old_us: float | None  # None if it is absent, or has no estimate
    new_us: float | None

    @property
    def size(self) -> float:
        return abs((self.new_us or 0) - (self.old_us or 0))

    @property
    def is_visible(self) -> bool:
        return self.size > 1e-6 or (self.old_us is None) != (self.new_us is None)

    def row(self, indent: int) -> str:
        old, new = ("-" if time is None else f"{time:.3f}" for time in (self.old_us, self.new_us))
        share = f"{self.new_us / self.old_us - 1:+.1%}" if self.old_us and self.new_us is not None else ""
        return f"{old:>11} {new:>11} {share:>9}  {' ' * indent}{self.name}"


class LaunchChange(NamedTuple):
    whole: Change
    pipes: list[Change]
    lines: list[Change]


def _line_changes(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterator[Change]:
    def by(*names: str) -> Callable[[dict[str, Any]], Hashable]:
        return lambda line: tuple(line[name] for name in names)

    for before, after in _paired(old, new, by("pipe", "code", "line"), by("pipe", "code"), by("pipe", "line")):
        line = after or before or {}
        place = f"{os.path.basename(line['file'])}:{line['line']}" if line["file"] else "no line information"
        times = (side["busy_us"] if side else None for side in (before, after))
        yield Change(f"{place} {line['pipe']} {line['code']}".rstrip(), *times)


def _launch_change(old: tuple[int, Launch] | None, new: tuple[int, Launch] | None) -> LaunchChange:
    names = dict.fromkeys(f"launch {side[0]}: {side[1].kernel}" for side in (old, new) if side)
    name = " -> ".join(names) + ("" if old and new else " (gone)" if old else " (new)")
    whole = Change(name, old[1].task_us if old else None, new[1].task_us if new else None)
    if not (old and new):
        return LaunchChange(whole, [], [])
    (_, before), (_, after) = old, new
    pipes = [Change(key, before.pipes_us.get(key), after.pipes_us.get(key)) for key in before.pipes_us | after.pipes_us]
    lines = list(_line_changes(before.lines, after.lines)) if before.lines and after.lines else []
    return LaunchChange(whole, pipes, lines)


def _total(report: Report) -> float | None:
    times = [launch.task_us for launch in report.launches]
    return sum(filter(None, times)) if times and None not in times else None


def _largest(changes: Sequence[Change]) -> list[Change]:
    return sorted((change for change in changes if change.is_visible), key=lambda change: -change.size)


@dataclass
class Difference:
    old: Report
    new: Report

    def __post_init__(self) -> None:
        findings = _paired(self.old.findings, self.new.findings, _with_lines, _nature)
        self.came = [after for before, after in findings if after and not before]
        self.went = [before for before, after in findings if before and not after]
        self.stayed = [after for before, after in findings if before and after]
        self.total = Change("all launches", _total(self.old), _total(self.new))
        # A kernel that is left over on both sides has been renamed or replaced.
        numbered = (list(enumerate(report.launches)) for report in (self.old, self.new))
        pairs = _paired(next(numbered), next(numbered), lambda item: item[1].kernel, lambda _: None)
        self.launches = list(itertools.starmap(_launch_change, pairs))

    def to_json(self) -> dict[str, Any]:
        findings = {"came": self.came, "went": self.went, "stayed": self.stayed}
        return {
            "schema": 1,
            "old_status": self.old.status,
            "new_status": self.new.status,
            **{key: Report("", findings=group).to_json()["findings"] for key, group in findings.items()},
            "total": self.total._asdict(),
            "launches": [
                whole._asdict() | {"pipes": [*map(Change._asdict, pipes)], "lines": [*map(Change._asdict, lines)]}
                for whole, pipes, lines in self.launches
            ],
        }

    def text_lines(self) -> Iterator[str]:
        for what, old, new in (("status", self.old.status, self.new.status), ("chip", self.old.soc, self.new.soc)):
            yield from [f"{what}: {old} -> {new}"] * (old != new)
        yield f"findings: {len(self.came)} came, {len(self.went)} went, {len(self.stayed)} stayed"
        for sign, findings in (("+", self.came), ("-", self.went)):
            for finding in findings:
                place = "".join(f" ({site.file}:{site.line})" for site in finding.sites[:1])
                standing = "accepted " * bool(finding.accepted) + finding.severity
                yield f"{sign} {standing}[{finding.kind}]: {finding.message}{place}"
        yield f"{'old us':>11} {'new us':>11} {'change':>9}  (estimates)"
        yield self.total.row(0)
        changed = [each for each in self.launches if _largest([each.whole, *each.pipes, *each.lines])]
        for whole, pipes, lines in sorted(changed, key=lambda each: -each.whole.size)[:MAX_SHOWN]:
            yield whole.row(0)
            yield from (change.row(2) for change in _largest(pipes))
            yield from (change.row(4) for change in _largest(lines)[:MAX_SHOWN])
        if len(changed) > MAX_SHOWN:
            yield f"and {len(changed) - MAX_SHOWN} more launches, which --json has"
        if changed and not any(each.lines for each in self.launches) and any(each.pipes for each in changed):
            yield "for each line's time, compare two programs, or reports that were written with --html or --trace"
