"""Adds the flags and barriers that order a program's instructions wherever two of them share memory."""

import collections
from dataclasses import dataclass, field

from ascsim.graph.code import Block, Draft
from ascsim.graph.program import Operand, Step
from ascsim.isa.dav2201 import ARCH

EVENT_IDS = 8
# By pipe, the position of an instruction. As a clock, the latest that is known to have finished.
Positions = dict[str, int]


@dataclass
class _Uses:
    writes: Positions = field(default_factory=dict)
    reads: Positions = field(default_factory=dict)


def _join(into: Positions, other: Positions) -> None:
    for pipe, position in other.items():
        into[pipe] = max(into.get(pipe, -1), position)


class _Hazards:
    def __init__(self) -> None:
        self._uses: dict[str, dict[Block, _Uses]] = collections.defaultdict(dict)

    def _of(self, block: Block) -> _Uses:
        known = self._uses[block.memory]
        if block not in known:
            uses, end = _Uses(), block.address + block.size
            # It takes over from the blocks that had its addresses.
            for old in [old for old in known if old.address < end and block.address < old.address + old.size]:
                _join(uses.writes, known[old].writes)
                _join(uses.writes, known[old].reads)
                if block.address <= old.address and old.address + old.size <= end:
                    del known[old]
            known[block] = uses
        return known[block]

    def add(self, position: int, draft: Draft) -> Positions:
        """Returns what the instruction has to wait for."""
        needs: Positions = {}
        touched = [
            (self._of(ref.block), index == draft.written) for index, ref in enumerate(draft.operands) if ref.block.size
        ]
        for uses, writes in touched:
            _join(needs, uses.writes)
            _join(needs, uses.reads if writes else {})
        for uses, writes in touched:
            (uses.writes if writes else uses.reads)[draft.pipe] = position
        return needs


def _step(draft: Draft) -> Step:
    operands = tuple(
        Operand(block.memory, dtype, block.address + offset, block.loc, scale)
        for block, offset, dtype, scale in draft.operands
    )
    return Step(draft.name, operands, draft.params, draft.statement)


def synchronize(drafts: list[Draft]) -> tuple[Step, ...]:
    hazards, pipe_number = _Hazards(), ARCH.pipes.index
    clocks: dict[str, Positions] = collections.defaultdict(dict)
    published: list[Positions] = []  # what a flag that is set just after each instruction carries
    latest: Positions = {}
    waits: dict[tuple[str, str], list[int]] = collections.defaultdict(list)
    # Each instruction, with its waits before it and its sets after it.
    groups: list[list[Step]] = []
    for position, draft in enumerate(drafts):
        pipe, clock, group = draft.pipe, clocks[draft.pipe], []
        needs = hazards.add(position, draft)
        own = needs.pop(pipe, -1)
        for source, needed in sorted(needs.items(), key=lambda need: -need[1]):
            if needed <= clock.get(source, -1):
                continue
            earlier = waits[source, pipe]
            flag = {"source": pipe_number(source), "target": pipe_number(pipe), "eventID": len(earlier) % EVENT_IDS}
            # An id can be set again only after its last wait.
            after = max(needed, earlier[-EVENT_IDS]) if len(earlier) >= EVENT_IDS else needed
            groups[after].append(Step("SetFlag", (), flag, drafts[needed].statement))
            group.append(Step("WaitFlag", (), flag, draft.statement))
            earlier.append(position)
            _join(clock, published[needed])
        if own > clock.get(pipe, -1) and pipe != "S" and not draft.is_disjoint:
            group.append(Step("PipeBarrier", (), {"pipe": pipe_number(pipe)}, draft.statement))
            clock[pipe] = latest[pipe]
        latest[pipe] = position
        published.append(clock | {pipe: position})
        groups.append([*group, _step(draft)])
    return tuple(step for group in groups for step in group)
