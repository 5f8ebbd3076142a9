"""A launch whose blocks are the tasks of a graph, and what the report says of them."""

import array
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ascsim.errors import InvalidInput
from ascsim.findings.locations import site_at
from ascsim.platform import Platform
from ascsim.platform.ascendc import PlatformAscendC
from ascsim.report import Launch, Location, Site
from ascsim.report.profile import MAX_TASKS, Profile, Task
from ascsim.timing.estimates import CoreTime, Replayed

MOST_TASKS = 1 << 20  # the checker's core ids
# With this share of the launch, more cores would not help.
_CRITICAL_SHARE = 0.6


class Tasks(NamedTuple):
    packed: bytes  # the topology
    sequence: Sequence[int]  # the order in which the host runs them
    by_rank: Sequence[int]  # see native/checker/task_order.h
    programs: Sequence[int]
    is_cube: Sequence[bool]
    lines_of: Callable[[int], Sequence[Location]]
    predecessors: Callable[[int], list[int]]
    critical_path: Callable[[Sequence[float]], list[int]]

    def for_engine(self) -> tuple[Sequence[int], ...]:
        if len(self.programs) > MOST_TASKS:
            raise InvalidInput(f"a graph may have {MOST_TASKS} tasks, and this one has {len(self.programs)}")
        return array.array("q", self.packed).tolist(), self.sequence, self.by_rank

    def describe(self, launch: Launch, platform: Platform) -> None:
        chip, kinds = PlatformAscendC(platform), self.is_cube
        launch.tasks, launch.programs = len(self.programs), len(set(self.programs))
        launch.type = "AIC_ONLY" if all(kinds) else "MIX_AIC_1_2" if any(kinds) else "AIV_ONLY"
        # Idle cores take their turns, so all are used if there are tasks enough.
        launch.cube_cores = min(sum(kinds), chip.core_num_aic())
        launch.cores = launch.blocks = launch.cube_cores + min(len(kinds) - sum(kinds), chip.core_num_aiv())


def add_schedule(tasks: Tasks, replayed: Replayed, launch: Launch, profile: Profile | None) -> None:
    """When and where the replay ran each task."""
    runs, mhz = [CoreTime(*run) for run in replayed.result["cores"]], replayed.mhz
    durations = [(run.end - run.start) / mhz for run in runs]
    critical = set(tasks.critical_path(durations))
    launch.critical_path_us = sum(durations[task] for task in sorted(critical))
    if launch.critical_path_us > _CRITICAL_SHARE * (launch.task_us or 0):
        launch.bound = f"its critical path of {len(critical)} task{'s' * (len(critical) > 1)}"
    elif launch.bound.startswith(("waiting", "launch")):
        busy = statistics.fmean(map(replayed.core_us, replayed.cores)) > _CRITICAL_SHARE * (launch.task_us or 0)
        launch.bound = "the latency of loads and stores in each task" if busy else "dispatching and waiting for tasks"
    if not profile:
        return
    # A launch that the run's timelines have no room for keeps no tasks either.
    limit = min(MAX_TASKS, len(profile.events))
    shown = sorted(range(len(runs)), key=lambda task: (task not in critical, runs[task].start))[:limit]
    cores = {place: index for index, place in enumerate(sorted(replayed.cores))}
    sites: dict[Sequence[Location], int] = {}
    for task in sorted(shown):
        if (lines := tasks.lines_of(task)) not in sites:
            sites[lines] = len(profile.sites)
            profile.sites += site_at(list(lines), "task") or [Site("", 0, "task")]
        head = (task, cores[runs[task].place], tasks.programs[task], sites[lines], runs[task].start / mhz)
        profile.tasks.append(Task(*head, durations[task], tasks.predecessors(task), task in critical))
    if 0 < limit < len(runs):
        note = f"{limit} of {len(runs)} tasks are drawn: the critical path, and then the earliest"
        profile.thinned = "; ".join(filter(None, (profile.thinned, note)))
