"""pyasc's `insert_sync`: the user's flags and barriers are dropped, and any two uses of a buffer are ordered."""

from collections.abc import Sequence

from ascsim.device.device import allocation_at
from ascsim.engine import kernel_calls
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.core import Core, Op
from ascsim.kernel.enums import ENUMS, Memory

_S = ARCH.pipes.index("S")
_BUFFER = 0xFFFFFFFF  # its bits in a tag
_DROPPED = (Op.SetFlag, Op.WaitFlag, Op.PipeBarrier)


def _memory(tag: int) -> int:
    return tag >> 48 & 0xFF


def _pipe(op: int, tags: Sequence[int]) -> int | None:
    """None where the engine will refuse the instruction."""
    pipe = ARCH.instructions[op].pipe
    if isinstance(pipe, dict):
        pipe = pipe.get((Memory(_memory(tags[0])).name, Memory(_memory(tags[len(tags) > 1])).name), "")
    return ARCH.pipes.index(pipe) if pipe in ARCH.pipes else None


class InsertedSync:
    def __init__(self) -> None:
        # The pipe that last used each buffer. That of a whole GM allocation is kept with whether it wrote.
        self._last: dict[object, tuple[int, bool]] = {}

    def issue(self, op: int, *words: int) -> int:
        if op in _DROPPED:
            return 0
        operands = words[: 2 * len(ARCH.instructions[op].operands)]
        pipe = _pipe(op, operands[1::2]) if operands else None
        # One on S issues others, on pipes that the table does not name. A raw address may lie in any buffer.
        is_opaque = pipe == _S or any(_memory(tag) == Memory.UB and not tag & _BUFFER for tag in operands[1::2])
        if is_opaque:
            kernel_calls.insert(Op.PipeBarrier, ARCH.pipe_all)
        elif pipe is not None:
            self._order(pipe, operands)
        result: int = kernel_calls.issue(op, *words)
        if is_opaque:
            kernel_calls.insert(Op.PipeBarrier, ARCH.pipe_all)
        return result

    def load(self, address: int, tag: int) -> int:
        self._order(_S, (address, tag), writes=False)
        return int(kernel_calls.load(address, tag))

    def store(self, address: int, tag: int, value: int, kept: int) -> None:
        self._order(_S, (address, tag))
        kernel_calls.store(address, tag, value, kept)

    def _order(self, pipe: int, operands: Sequence[int], writes: bool = True) -> None:
        earlier = set()
        uses: dict[object, tuple[int, bool]] = {}
        for position, (address, tag) in enumerate(zip(operands[::2], operands[1::2], strict=True)):
            is_global = _memory(tag) == Memory.GM
            allocation = allocation_at(address) if is_global and address > 0 else None
            key = allocation.start if allocation else (_memory(tag), tag & _BUFFER)
            uses[key] = pipe, not is_global or (writes and position == 0)
            last_pipe, wrote = self._last.get(key, (None, False))
            if last_pipe is not None and (wrote or uses[key][1] or last_pipe != pipe):
                earlier.add(last_pipe)
        self._last |= uses
        for source in sorted(earlier):
            if source != pipe:
                event_id = kernel_calls.insert(Op.EventID, source, pipe, ENUMS["EventRequest"].FETCH)
                kernel_calls.insert(Op.SetFlag, source, pipe, event_id)
                kernel_calls.insert(Op.WaitFlag, source, pipe, event_id)
            elif pipe != _S:
                kernel_calls.insert(Op.PipeBarrier, pipe)


def turn_on(core: Core) -> None:
    sync = InsertedSync()
    core.issue, core.load, core.store, core.inserts_sync = sync.issue, sync.load, sync.store, True
