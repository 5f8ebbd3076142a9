"""A cube core's means: its instructions, its share of the memories, and the flags that guard each buffer."""

from typing import Any, NamedTuple

from ascsim.engine import scripts
from ascsim.engine.issuing import INSERTED, Operand, issue, issue_from
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.core import Op
from ascsim.kernel.enums import ENUMS, Memory, pipes_of
from ascsim.kernel.scalars import DataType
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

    def operand(self, dtype: DataType, offset: int = 0) -> Operand:
        return Operand(self.start + offset, self.memory, dtype.index, self.buffer)


class Issuer:
    """Issues instructions on the running core, and blames them on one call of the user's."""

    def __init__(self, site: int) -> None:
        self.blame(site)

    def blame(self, site: int) -> None:
        self.site, self.issue = site, issue_from(site)

    def order(self, event: str) -> None:
        source, target = pipes_of(event)
        number = self.issue(Op.EventID, source=source, target=target, request=ENUMS["EventRequest"].FETCH)
        self.issue(Op.SetFlag, source=source, target=target, eventID=number)
        issue(Op.WaitFlag, source=source, target=target, eventID=number, site=INSERTED)

    def barrier(self, pipe: str) -> None:
        issue(Op.PipeBarrier, pipe=PIPES[pipe], site=INSERTED)

    def set_register(self, name: str, value: int) -> None:
        self.issue(Op.SetRegister, index=ENUMS["Register"][name], value=value)


class Slot:
    """The flags around one buffer. They are those of an empty queue, so that the TPipe collects the last of them."""

    def __init__(self, issuer: Issuer, pool: int, event: str) -> None:
        self._issuer, self._pipes, self._buffer = issuer, pipes_of(event), 0
        route = {"memory": Memory.L1, "source": self._pipes[0], "target": self._pipes[1]}
        self._queue = issuer.issue(Op.InitQueue, pool=pool, **route, depth=1)
        self._own = issuer.issue(Op.InitBuffer, queue=self._queue, pool=pool)
        self.content: Any = None

    def state(self) -> tuple[Any, ...]:
        return self._queue, self._own, self._buffer, self.content

    def restore(self, state: tuple[Any, ...]) -> None:
        *_, self._buffer, self.content = state

    def take(self) -> None:
        """The writing pipe waits for the last reader."""
        self._buffer = self._buffer or self._issuer.issue(Op.AllocTensor, queue=self._queue)[0]

    def hand_over(self) -> None:
        """The reading pipe waits for the writer."""
        (source, target), issuer = self._pipes, self._issuer
        issuer.issue(Op.EnQue, queue=self._queue, buffer=self._buffer, source=source, target=target)
        issuer.issue(Op.DeQue, queue=self._queue, source=source, target=target)

    def give_back(self) -> None:
        if self._buffer:
            self._issuer.issue(Op.FreeTensor, queue=self._queue, buffer=self._buffer)
            self._buffer = 0


class Resources(Issuer):
    """All of a core's Matmul objects share these, as they do on the chip."""

    to_nz = HANDLED["nd_to_nz"]

    def __init__(self, site: int) -> None:
        super().__init__(site)
        self._pool = self.issue(Op.InitBufPool, memory=Memory.L1, maxBuffers=_MAX_SLOTS)[0]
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
        scripts.depends_on_data()
        return int(self.issue(Op.InitBufPool, memory=memory, length=length)[1])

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
        buffer = self.issue(Op.LocalTensor, memory=memory, address=first, length=length, isAllocator=True)[0]
        region = self.regions[name] = Region(memory, first, length, buffer)
        return region
