"""Runs an operator on many shapes and types, sorts the failures by their cause, and shrinks one of each."""

import dataclasses
import json
import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from ascsim.batch import shrinking
from ascsim.batch.jobs import Job, Task, task_of
from ascsim.batch.results import Result
from ascsim.batch.shapes import Case, Chip, Input, Space
from ascsim.errors import InvalidInput, Unsupported
from ascsim.platform.ascendc import MEMORY_FIGURES, PlatformAscendC
from ascsim.platform.chip import number, select

MAX_SHRUNK = 5
MAX_SHRINKING_RUNS = 300  # for one failure

Run = Callable[[Sequence[Task]], list[Result]]


class Group(NamedTuple):
    """The cases that ended in one way, and the smallest that was found to."""

    cases: list[Case]
    smallest: Case
    result: Result


def is_failure(result: Result) -> bool:
    """Anything else that is not ok was refused: by the operator's host code, by the reference or by ascsim."""
    return result.status in ("findings", "failed")


def _cause(result: Result) -> Hashable:
    for finding in result.report.errors[:1]:
        return finding.kind, *((site.file, site.line) for site in finding.sites[:1])
    return result.status, re.sub(r"-?\d[\w.+-]*|\[.*?\]|, all within.*", "", result.summary)


def chip_of(soc: str) -> Chip:
    platform = select(soc)
    chip = PlatformAscendC(platform)
    return Chip((chip.core_num_aic() or 1, chip.core_num_aiv() or 1), number(platform, *MEMORY_FIGURES["UB"]))


def definition_of(base: Job, run: Run) -> tuple[list[Input], list[list[str]]]:
    """Loading an operator runs its code, so that too is a job."""
    task = task_of(dataclasses.replace(base, args=["-"]))
    [result] = run([task._replace(name=f"the definition of {task.paths[0]}", args=[])])
    if result.status != "ok":
        raise (Unsupported if result.status == "unsupported" else InvalidInput)(result.report.message)
    described = json.loads(next(line for line in result.stdout.splitlines() if line.startswith('{"inputs"')))
    return [Input(*entry) for entry in described["inputs"]], described["types"]


class Search:
    def __init__(self, base: Job, space: Space, run: Run) -> None:
        self._base, self._space, self._run = base, space, run
        self._known: dict[Case, Result] = {}

    def results(self, cases: Sequence[Case]) -> list[Result]:
        new = [case for case in dict.fromkeys(cases) if case not in self._known]
        jobs = (dataclasses.replace(self._base, args=self._space.arguments(case)) for case in new)
        self._known.update(zip(new, self._run(list(map(task_of, jobs))), strict=True))
        return [self._known[case] for case in cases]

    def groups(self, cases: Sequence[Case]) -> list[Group]:
        """Of the cases that are not ok, the commonest failure first."""
        by_cause: dict[Hashable, list[Case]] = {}
        for case, result in zip(cases, self.results(cases), strict=True):
            if result.status != "ok":
                by_cause.setdefault(_cause(result), []).append(case)
        groups = []
        for alike in by_cause.values():
            smallest = min(alike, key=lambda case: (self._space.elements(case.sizes), case.sizes))
            groups.append(Group(alike, smallest, self._known[smallest]))
        return sorted(groups, key=lambda group: (not is_failure(group.result), -len(group.cases)))

    def shrunk(self, group: Group) -> Group:
        cause, types = _cause(group.result), group.smallest.types
        # Each step with a hang would cost the whole time limit.
        budget = len(self._known) + (0 if group.result.exceeded == "time" else MAX_SHRINKING_RUNS)

        def test(trials: Sequence[shrinking.Sizes]) -> list[bool]:
            if len(self._known) >= budget:
                return [False] * len(trials)
            return [_cause(result) == cause for result in self.results([Case(types, sizes) for sizes in trials])]

        smallest = Case(types, shrinking.shrink(group.smallest.sizes, self._space.allowed, test))
        return Group(group.cases, smallest, self._known[smallest])
