"""One program over every combination of some settings, ranked by predicted time."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from ascsim.batch.jobs import Job
from ascsim.batch.results import Result
from ascsim.errors import InvalidInput

MAX_POINTS = 100_000
CHIP = "--soc"  # the axis that is no macro

Axes = dict[str, list[str | None]]  # None defines a macro with no value
Point = dict[str, str | None]


class Row(NamedTuple):
    settings: dict[str, str]  # those that vary
    result: Result

    @property
    def label(self) -> str:
        words = (value if name == CHIP else f"{name}={value}" for name, value in self.settings.items())
        return " ".join(words) or self.result.name

    @property
    def time(self) -> float | None:
        """Only a correct run has one."""
        return self.result.task_us if self.result.status == "ok" else None

    @property
    def remark(self) -> str:
        """What bounds the slowest launch, or why the run has no rank."""
        launches = self.result.report.launches
        if self.time is not None:
            return max(launches, key=lambda launch: launch.task_us or 0).bound
        if self.result.status == "ok":
            return "a launch has no predicted time" if launches else "it launched no kernel"
        return f"{self.result.status}: {self.result.summary}"


def values_of(text: str) -> list[str]:
    r"""Splits at commas. `\,` is a comma inside a value."""
    return [value.strip().replace(r"\,", ",") for value in re.split(r"(?<!\\),", text)]


def axes_of(defines: Sequence[str], socs: Sequence[str]) -> Axes:
    axes: Axes = {}
    for define in [*defines, *(f"{CHIP}={soc}" for soc in socs)]:
        name, has_value, text = define.partition("=")
        values: Sequence[str | None] = values_of(text) if has_value else [None]
        if "" in values and len(values) > 1:
            raise InvalidInput(f"{define!r} has an empty value; leave no space after a comma, or quote the whole")
        axes[name] = list(dict.fromkeys([*axes.get(name, ()), *values]))
    if (count := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InvalidInput(f"the grid has {count:,} points, past the limit of {MAX_POINTS:,}")
    return axes


def points(axes: Axes) -> list[Point]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def job_at(point: Point, base: Job) -> Job:
    """A name that stands in the program's arguments as {NAME} is put there, and is not defined."""
    defines, args = dict(point), list(map(str, base.args))
    soc = defines.pop(CHIP, None) or base.soc
    for name, value in point.items():
        if any(f"{{{name}}}" in argument for argument in args):
            args = [argument.replace(f"{{{name}}}", "1" if value is None else value) for argument in args]
            defines.pop(name, None)
    return dataclasses.replace(base, defines=defines, args=args, soc=soc)


def ranked(axes: Axes, results: Sequence[Result]) -> list[Row]:
    """The fastest first, then those without a time."""
    rows = [
        Row({name: "1" if value is None else value for name, value in point.items() if len(axes[name]) > 1}, result)
        for point, result in zip(points(axes), results, strict=True)
    ]
    return sorted(rows, key=lambda row: math.inf if row.time is None else row.time)


def idle_names(rows: Sequence[Row]) -> list[str]:
    """Macros that changed nothing: misspelt, perhaps, or defined again by the source."""
    idle = []
    for name in rows[0].settings if any(row.time for row in rows) else ():
        outcomes: dict[object, set[object]] = {}
        for row in rows:
            others = tuple(value for key, value in row.settings.items() if key != name)
            outcomes.setdefault(others, set()).add((row.result.status, row.time))
        if name != CHIP and all(len(seen) == 1 for seen in outcomes.values()):
            idle.append(name)
    return idle
