"""A cube core's means: its instructions, its share of the memories, and the flags that guard each buffer."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from ascsim.engine import kernel_calls
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.core import Op
from ascsim.kernel.enums import ENUMS, Memory, pipes_of
from ascsim.kernel.scalars import DataType
from ascsim.kernel.tensors import tag_of
from ascsim.library.matmul.vocabulary import round_up

# The first instruction that each of the engine's handlers runs.
HANDLED = {entry.handler.name: entry.index for entry in reversed(ARCH.instructions)}
PIPES = {name: index for index, name in enumerate(ARCH.pipes)}
_MAX_SLOTS = 16


class Region(NamedTuple):
    memory: int
    start: int
    length: int
    buffer: int

    def tag(self, dtype: DataType) -> int:
        return tag_of(self.memory, dtype, self.buffer)


class Issuer:
    """Issues instructions on the running core, and blames them on one call of the user's."""

    issue: Callable[..., int]

    def __init__(self, site: int) -> None:
        self.blame(site)

    def blame(self, site: int) -> None:
        self.site = site
        self.issue = functools.partial(kernel_calls.issue_at, site)

    def order(self, event: str) -> None:
        pipes = pipes_of(event)
        number = self.issue(Op.EventID, *pipes, ENUMS["EventRequest"].FETCH)
        self.issue(Op.SetFlag, *pipes, number)
        kernel_calls.insert(Op.WaitFlag, *pipes, number)

    def barrier(self, pipe: str) -> None:
        kernel_calls.insert(Op.PipeBarrier, PIPES[pipe])

    def set_register(self, name: str, value: int) -> None:
        self.issue(Op.SetRegister, ENUMS["Register"][name], value)


class Slot:
    """The flags around one buffer. They are those of an empty queue, so that the TPipe collects the last of them."""

    def __init__(self, issuer: Issuer, pool: int, event: str) -> None:
        self._issuer, self._pipes, self._buffer = issuer, pipes_of(event), 0
        self._queue = issuer.issue(Op.InitQueue, 0, pool, Memory.L1, *self._pipes, 1, False)
        issuer.issue(Op.InitBuffer, self._queue, pool, 0, 0, False)
        self.content: Any = None

    def take(self) -> None:
        """The writing pipe waits for the last reader."""
        self._buffer = self._buffer or self._issuer.issue(Op.AllocTensor, self._queue)

    def hand_over(self) -> None:
        """The reading pipe waits for the writer."""
        issue = self._issuer.issue
        issue(Op.EnQue, self._queue, self._buffer, *self._pipes)
        issue(Op.DeQue, self._queue, 0, *self._pipes)

    def give_back(self) -> None:
        if self._buffer:
            self._issuer.issue(Op.FreeTensor, self._queue, self._buffer)
            self._buffer = 0


class Resources(Issuer):
    """All of a core's Matmul objects share these, as they do on the chip."""

    def __init__(self, site: int) -> None:
        super().__init__(site)
        self._pool = self.issue(Op.InitBufPool, 0, 0, Memory.L1, 0, _MAX_SLOTS, 0)
        self._slots: list[Slot] = []
        self.regions: dict[str, Region] = {}

    def slots(self, event: str, count: int) -> list[Slot]:
        self._slots += [Slot(self, self._pool, event) for _ in range(count)]
        return self._slots[-count:]

    def give_back_all(self) -> None:
        for slot in self._slots:
            slot.give_back()
            slot.content = None

    def _carve(self, memory: int, length: int) -> int:
        return int(kernel_calls.ask_at(self.site, Op.InitBufPool, 0, 0, memory, length, 0, 0)[1])

    def forget_if_reset(self) -> None:
        """After a Reset the TPipe gives the same bytes out again."""
        held = self.regions.items()
        self.regions = {name: old for name, old in held if self._carve(old.memory, 0) >= old.start + old.length}

    def reserve(self, name: str, memory: int, length: int) -> Region:
        """Takes memory from the TPipe. A region grows in place if nothing has been taken since."""
        old = self.regions.get(name)
        if old and old.length >= length:
            return old
        length, start = round_up(length, 32), self._carve(memory, 0)
        first = old.start if old and old.start + old.length == start else start
        self._carve(memory, first + length - start)
        buffer = self.issue(Op.LocalTensor, memory, first, length, True)
        region = self.regions[name] = Region(memory, first, length, buffer)
        return region
