"""Places in the workspace for the intermediates that pass between tasks."""

import collections
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from ascsim.graph.code import round_up
from ascsim.graph.edges import Ancestry
from ascsim.graph.parameters import InvokeInfo

ALIGNMENT = 512
# Past this size, a buffer takes over an old one's place even if that needs more edges.
BUDGET = 256 << 20
_CANDIDATES = 8


@dataclass(slots=True)
class _Life:
    users: list[int] = field(default_factory=list)
    writers: list[int] = field(default_factory=list)


def lay_out(
    tasks: Sequence[InvokeInfo], sizes: Sequence[int], private: set[int], predecessors: list[set[int]]
) -> dict[int, int]:
    """Offsets by ddrId. Two buffers share a place if edges keep their lives apart; those in `private` never do."""
    lives: dict[int, _Life] = collections.defaultdict(_Life)
    for task, invoke in enumerate(tasks):
        for ddr_id in {argument.info.ddr_id: None for argument in invoke.incasts + invoke.outcasts}:
            lives[ddr_id].users.append(task)
        for ddr_id in {argument.info.ddr_id for argument in invoke.outcasts}:
            lives[ddr_id].writers.append(task)
    ancestry = Ancestry(predecessors)
    ending = collections.deque(sorted(lives.keys() - private, key=lambda ddr_id: (lives[ddr_id].users[-1], ddr_id)))
    free: dict[int, collections.deque[int]] = collections.defaultdict(collections.deque)
    offsets: dict[int, int] = {}
    end = 0

    def is_over(old: int, life: _Life) -> bool:
        return all(ancestry.precedes(user, writer) for user in reversed(lives[old].users) for writer in life.writers)

    for ddr_id, life in lives.items():
        while ending and lives[ending[0]].users[-1] < life.users[0]:
            free[round_up(sizes[ending[0]], ALIGNMENT)].append(ending.popleft())
        size = round_up(sizes[ddr_id], ALIGNMENT)
        spare = collections.deque() if ddr_id in private else free[size]
        recent = enumerate(itertools.islice(reversed(spare), _CANDIDATES), 1)
        back = next((back for back, old in recent if is_over(old, life)), 0)
        if back:
            offsets[ddr_id] = offsets[spare[-back]]
            del spare[-back]
        elif spare and end + size > BUDGET:
            for writer in life.writers:
                predecessors[writer].update(lives[spare[0]].users)
            offsets[ddr_id] = offsets[spare.popleft()]
        else:
            offsets[ddr_id], end = end, end + size
    return offsets
