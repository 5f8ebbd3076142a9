"""On-chip addresses for a program's blocks. A block's memory is free for others after its last instruction."""

from collections.abc import Mapping

from ascsim.graph.code import Block, Draft, round_up

_ALIGNMENT = {"UB": 32, "L1": 512, "L0A": 512, "L0B": 512, "L0C": 1024}
# Select keeps its own data in the end of UB.
_SELECT_SCRATCH = 8 << 10


class Overflow(Exception):
    def __init__(self, memory: str, needed: int, size: int) -> None:
        super().__init__(f"needs {needed} bytes of {memory}, which has {size}")


def _first_gap(live: list[Block], size: int, start: int, end: int) -> int | None:
    for block in sorted(live, key=lambda block: block.address):
        if start + size <= block.address:
            break
        start = max(start, block.address + block.size)
    return start if start + size <= end else None


def _place(drafts: list[Draft], sizes: Mapping[str, int], rotates: bool) -> None:
    last = {ref.block: index for index, draft in enumerate(drafts) for ref in draft.operands}
    live: dict[str, list[Block]] = {memory: [] for memory in _ALIGNMENT}
    cursors = dict.fromkeys(_ALIGNMENT, 0)
    for index, draft in enumerate(drafts):
        blocks = [block for block in dict.fromkeys(ref.block for ref in draft.operands) if block.memory in live]
        for block in blocks:
            memory, others = block.memory, live[block.memory]
            if block in others:
                continue
            block.size = round_up(block.size, _ALIGNMENT[memory])
            gaps = (_first_gap(others, block.size, start, sizes[memory]) for start in (cursors[memory], 0))
            if (address := next((gap for gap in gaps if gap is not None), None)) is None:
                raise Overflow(memory, block.size + sum(other.size for other in others), sizes[memory])
            block.address, cursors[memory] = address, (address + block.size) * rotates
            others.append(block)
        for block in blocks:
            if last[block] == index:
                live[block.memory].remove(block)


def place(drafts: list[Draft], sizes: Mapping[str, int]) -> None:
    if any(draft.name == "Select" for draft in drafts):
        sizes = {**sizes, "UB": sizes["UB"] - _SELECT_SCRATCH}
    try:
        # Going round the memory reuses an address as late as possible, so the next load overlaps the work on this one.
        _place(drafts, sizes, rotates=True)
    except Overflow:
        _place(drafts, sizes, rotates=False)
