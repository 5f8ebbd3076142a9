"""From a task's statements to its steps: instructions, then on-chip addresses, then synchronisation."""

import functools
from typing import NamedTuple

from ascsim.device import session
from ascsim.graph import cube, placing, synchronizing, vector
from ascsim.graph.code import Statement
from ascsim.graph.program import Step
from ascsim.platform.ascendc import MEMORY_FIGURES
from ascsim.platform.chip import number, select

_FIGURES = {"UB": "UB", "L1": "L1", "L0A": "L0_A", "L0B": "L0_B", "L0C": "L0_C"}


class Memories(NamedTuple):
    """The sizes of one core's memories."""

    UB: int
    L1: int
    L0A: int
    L0B: int
    L0C: int


@functools.cache
def memories_of(soc: str) -> Memories:
    return Memories(**{name: number(select(soc), *MEMORY_FIGURES[figure]) for name, figure in _FIGURES.items()})


def current_memories() -> Memories:
    return memories_of(session.current_soc())


@functools.lru_cache(maxsize=2048)
def lower(statements: tuple[Statement, ...], memories: Memories) -> tuple[Step, ...] | str:
    """If they do not fit, says why."""
    drafts = (cube if statements[0].kind == "Matmul" else vector).lower(statements)
    try:
        placing.place(drafts, memories._asdict())
    except placing.Overflow as overflow:
        return str(overflow)
    return synchronizing.synchronize(drafts)
