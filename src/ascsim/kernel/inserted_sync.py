"""pyasc's `insert_sync`: the user's flags and barriers are dropped, and any two uses of a buffer are ordered."""

from collections.abc import Sequence
from typing import Any

from ascsim.device.device import allocation_at
from ascsim.engine import kernel_calls
from ascsim.engine.issuing import INSERTED, Operand, issue
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.core import Core, Op
from ascsim.kernel.enums import ENUMS, Memory

_S = ARCH.pipes.index("S")
_FETCH = ENUMS["EventRequest"].FETCH
_DROPPED = (Op.SetFlag, Op.WaitFlag, Op.PipeBarrier)


def _pipe(op: int, operands: Sequence[Operand]) -> int | None:
    """None where the engine will refuse the instruction."""
    pipe = ARCH.instructions[op].pipe
    if isinstance(pipe, dict):
        pipe = pipe.get((Memory(operands[0].memory).name, Memory(operands[len(operands) > 1].memory).name), "")
    return ARCH.pipes.index(pipe) if pipe in ARCH.pipes else None


def insert_flag(source: int, target: int, number: int | None = None) -> None:
    """A set and its wait, by default on an id that the TPipe has not given out."""
    if number is None:
        number = issue(Op.EventID, source=source, target=target, request=_FETCH, site=INSERTED)
    issue(Op.SetFlag, source=source, target=target, eventID=number, site=INSERTED)
    issue(Op.WaitFlag, source=source, target=target, eventID=number, site=INSERTED)


class InsertedSync:
    def __init__(self) -> None:
        # The pipe that last used each buffer. That of a whole GM allocation is kept with whether it wrote.
        self._last: dict[object, tuple[int, bool]] = {}

    def state(self) -> frozenset[Any]:
        return frozenset(self._last.items())

    def restore(self, state: frozenset[Any]) -> None:
        self._last = dict(state)

    def issue(self, op: int, *given: Any, **params: int) -> int:
        if op in _DROPPED:
            return 0
        operands = given[: len(ARCH.instructions[op].operands)]
        pipe = _pipe(op, operands) if operands else None
        # One on S issues others, on pipes that the table does not name. A raw address may lie in any buffer.
        is_opaque = pipe == _S or any(operand.memory == Memory.UB and not operand.buffer for operand in operands)
        if is_opaque:
            issue(Op.PipeBarrier, pipe=ARCH.pipe_all, site=INSERTED)
        elif pipe is not None:
            self._order(pipe, operands)
        result: int = issue(op, *given, **params)
        if is_opaque:
            issue(Op.PipeBarrier, pipe=ARCH.pipe_all, site=INSERTED)
        return result

    def load(self, tensor: Operand, offset: int) -> int:
        self._order(_S, [tensor.moved(offset)], writes=False)
        return int(kernel_calls.load(tensor, offset))

    def store(self, tensor: Operand, offset: int, value: int, kept: int) -> None:
        self._order(_S, [tensor.moved(offset)])
        kernel_calls.store(tensor, offset, value, kept)

    def _order(self, pipe: int, operands: Sequence[Operand], writes: bool = True) -> None:
        earlier = set()
        uses: dict[object, tuple[int, bool]] = {}
        for position, operand in enumerate(operands):
            is_global, address = operand.memory == Memory.GM, operand.address
            allocation = allocation_at(address) if is_global and address > 0 else None
            key = allocation.start if allocation else (operand.memory, operand.buffer)
            uses[key] = pipe, not is_global or (writes and position == 0)
            last_pipe, wrote = self._last.get(key, (None, False))
            if last_pipe is not None and (wrote or uses[key][1] or last_pipe != pipe):
                earlier.add(last_pipe)
        self._last |= uses
        for source in sorted(earlier):
            if source != pipe:
                insert_flag(source, pipe)
            elif pipe != _S:
                issue(Op.PipeBarrier, pipe=pipe, site=INSERTED)


def turn_on(core: Core) -> None:
    sync = InsertedSync()
    core.issue, core.load, core.store, core.inserted_sync = sync.issue, sync.load, sync.store, sync
