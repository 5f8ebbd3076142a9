"""Walks the engine's log backwards from one element, to the elements that went into it."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ascsim.elements import BY_SHORT_NAME
from ascsim.engine.native import engine
from ascsim.isa.arch import Arch
from ascsim.tracing.launches import Launched, is_lowered
from ascsim.tracing.values import Value, is_float, size_of

GM = 0
MAX_NODES = 600
# Of one instruction in a loop, whose passes read much alike.
MAX_PASSES = 3
# Of the many elements that a sum reads, one is followed for each of so many lines that wrote them.
MAX_GROUPS = 4
# How far back a scalar is looked for among the scalar unit's loads, in steps.
SCALAR_REACH, MAX_GUESSES = 256, 3
MAX_PASSED_OVER = 3
LOADS, STORES = ("GetValue", "Load", "ReadGmByPassDCache"), ("SetValue", "Store", "WriteGmByPassDCache")

log: Any = engine.tracing


class Spot(NamedTuple):
    """An element, as one step wrote it."""

    step: int  # an index into the log, or -1 if nothing there wrote it
    memory: int
    address: int


@dataclass
class Use:
    """A value that a step read. A scalar parameter has no access."""

    value: Value
    reader: int
    access: Any = None
    spot: Spot = field(default_factory=lambda: Spot(-1, -1, 0))
    among: list[Value] = field(default_factory=list)  # all that it stands for, if they are several
    is_guess: bool = False  # the scalar unit had loaded it, and what it then does cannot be seen
    skipped: int = 0  # passes of an accumulating line that lie between its writer and the reader
    passed_over: list[tuple[int, Any]] = field(default_factory=list)  # later writes that left it alone


@dataclass
class Node:
    spot: Spot
    value: Value
    uses: list[Use] = field(default_factory=list)
    is_from_registers: bool = False  # of a vector function or a thread, whose work the log does not show

    @property
    def is_birth(self) -> bool:
        """Whether the step made NaN, or an infinity, from something less."""
        worst = max((use.value.oddness for use in self.uses if use.access), default=0)
        return worst < self.value.oddness < 3 and log.step(self.spot.step).op >= 0 and not self.is_from_registers


def is_followed(spot: Spot) -> bool:
    """A chain ends at what the host has copied in."""
    return spot.step >= 0 and (log.step(spot.step).op >= 0 or len(log.step(spot.step).accesses) > 1)


def written_by(index: int, memory: int, address: int) -> Any:
    accesses = log.step(index).accesses
    return next(a for a in accesses if a.writes and a.memory == memory and a.meets(address, 1))


class Walk:
    def __init__(self, arch: Arch, launches: Mapping[int, Launched], only_odd: bool) -> None:
        """With `only_odd`, finite values are not followed."""
        self._arch, self._launches, self._only_odd = arch, launches, only_odd
        self._elements = list(arch.dtypes.values())
        self.nodes: dict[Spot, Node] = {}

    def start(self, spot: Spot, value: Value) -> None:
        passes: Counter[int] = Counter()
        order = itertools.count()
        waiting = [(0, 0, 0, spot, value, True)]
        while waiting and len(self.nodes) < MAX_NODES:
            *_, spot, value, is_wanted = heapq.heappop(waiting)
            if spot in self.nodes or not is_followed(spot):
                continue
            site = log.step(spot.step).site
            passes[site] += 1
            if passes[site] > MAX_PASSES and not (is_wanted or value.oddness or is_lowered(site)):
                continue
            node = self.nodes[spot] = Node(spot, value)
            node.uses = self._uses(node)
            worst = max((use.value.oddness for use in node.uses if use.value.oddness < 3), default=0)
            for use in node.uses:
                if not self._only_odd or use.value.oddness == worst > 0:
                    rank = -use.value.oddness, -use.spot.step, next(order)
                    heapq.heappush(waiting, (*rank, use.spot, use.value, use.skipped > 0))

    def _uses(self, node: Node) -> list[Use]:
        (index, memory, address), step = node.spot, log.step(node.spot.step)
        accesses, size = step.accesses, size_of(node.value.element)
        if step.op < 0:
            moved = [source.address + address - accesses[0].address for source in accesses[1:]]
            return [Use(node.value, index, accesses[1], self._spots(index, GM, [at])[0]) for at in moved]
        entry = self._arch.instructions[step.op]
        if entry.name in STORES:
            node.is_from_registers = bool(step.pipe)
            return [] if node.is_from_registers else self._guesses(index, node.value)
        by_access: dict[int, list[int]] = {}
        for position, at in log.sources_of(index, memory, address, size, False) if step.pipe else ():
            by_access.setdefault(position, []).append(at)
        if step.atomic_op and memory == GM:
            old = (n for n, a in enumerate(accesses) if not a.writes and a.memory == GM and a.meets(address, size))
            by_access |= {position: [address] for position in itertools.islice(old, 1)}
        uses = [use for at, places in by_access.items() for use in self._read(node, accesses[at], places)]
        params = dict(zip((param.name for param in entry.handler.params), step.params, strict=True))
        if "scalar" in params and (entry.spellings.has_scalar or params.get("useScalar") or not entry.operands[1:]):
            element = self._elements[next((a for a in accesses if not a.writes), accesses[0]).dtype]
            if entry.handler.name == "select":
                element = node.value.element
            scalar = Value(element, (params["scalar"] % 2**64).to_bytes(8, "little")[: size_of(element)])
            uses += [] if params.get("useRegister") else [Use(scalar, index), *self._guesses(index, scalar)]
        return uses

    def _spots(self, reader: int, memory: int, addresses: list[int]) -> list[Spot]:
        writers = log.last_writers(reader, memory, addresses)
        return [Spot(writer, memory, at) for writer, at in zip(writers, addresses, strict=True)]

    def _read(self, node: Node, access: Any, addresses: list[int]) -> Iterator[Use]:
        index, element, result = node.spot.step, self._elements[access.dtype], node.value
        data = access.values_at(addresses, size_of(element))
        size = size_of(result.element)
        # A value that is only moved keeps its type, whatever the tensors call it.
        if len(data) * size_of(element) == size and None not in data and b"".join(data) == result.data:
            addresses, values = addresses[:1], [result]
        else:
            values = [Value(element, own) for own in data]
        groups: dict[int, list[tuple[Spot, Value]]] = {}
        for spot, value in zip(self._spots(index, access.memory, addresses), values, strict=True):
            groups.setdefault(spot.step, []).append((spot, value))
        # Two passes of one line are kept apart, since the earlier may have left a stale tail.
        if len(groups) > 2:
            by_site: dict[int, list[tuple[Spot, Value]]] = {}
            for writer, members in groups.items():
                by_site.setdefault(log.step(writer).site if writer >= 0 else -1, []).extend(members)
            groups = by_site
        # A maximum has its own. Otherwise the last shows a wrong stride or tail, where the first would not.
        chosen = [
            (max(group, key=lambda m: (m[1].oddness, m[1] == result, m[0].address)), group) for group in groups.values()
        ]
        for (spot, value), group in sorted(chosen, key=lambda entry: -entry[0][1].oddness)[:MAX_GROUPS]:
            use = Use(value, index, access, spot, [own for _, own in group] if len(values) > 1 else [])
            use.passed_over = self._passed_over(use)
            self._skip_passes(use, node)
            yield use

    def _skip_passes(self, use: Use, node: Node) -> None:
        """Of a line that accumulates in place, only the last pass and the first are followed."""
        site, (_, memory, address) = log.step(node.spot.step).site, use.spot
        size = size_of(use.value.element)
        while use.spot[1:] == node.spot[1:] and use.spot.step >= 0 and log.step(use.spot.step).site == site:
            index, step = use.spot.step, log.step(use.spot.step)
            reads = [a for a in step.accesses if not a.writes and a.memory == memory and a.meets(address, size)]
            [earlier] = self._spots(index, memory, [address])
            if not reads or earlier.step < 0 or log.step(earlier.step).site != site:
                return
            value = Value(use.value.element, reads[0].values_at([address], size)[0])
            is_atomic = step.atomic_op and memory == GM
            if value.oddness != use.value.oddness or not (
                is_atomic or log.sources_of(index, memory, address, size, True)
            ):
                return
            use.among = use.among or [use.value]
            use.spot, use.value, use.skipped = earlier, value, use.skipped + 1

    def _passed_over(self, use: Use) -> list[tuple[int, Any]]:
        """Those that wrote what the reader took together with this element, and stopped short of it or left a gap."""
        (writer, memory, address), read = use.spot, use.access
        if use.value.oddness == 0 and self._only_odd:
            return []
        own = (log.step(writer).site, written_by(*use.spot).address) if writer >= 0 else (0, 0)
        nearest: dict[int, tuple[int, Any]] = {}
        for index in log.writers(use.reader, writer, memory, read.low, read.high, 4096):
            step = log.step(index)
            for write in step.accesses if step.op >= 0 and step.site != log.step(use.reader).site else ():
                is_before = write.writes and write.memory == memory and write.address <= address
                if not is_before or write.high <= read.low or (step.site == own[0] and write.address < own[1]):
                    continue
                if step.site not in nearest or write.address > nearest[step.site][1].address:
                    nearest[step.site] = index, write
        return list(nearest.values())[:MAX_PASSED_OVER]

    def _guesses(self, index: int, value: Value) -> list[Use]:
        """The load that gave these very bits or, failing that, the latest loads since the line's last pass."""
        step, is_recent = log.step(index), True
        recent: list[Use] = []
        for earlier in log.earlier_steps(index, SCALAR_REACH):
            other = log.step(earlier)
            is_recent &= other.site != step.site
            if self._arch.instructions[other.op].name not in LOADS or other.pipe:
                is_recent &= not recent
                continue
            [access] = other.accesses
            if not (loaded := self._loaded(other, access, value)):
                continue
            is_same = loaded == value and bool(value.number)
            if is_same or (is_recent and len(recent) < MAX_GUESSES):
                [spot] = self._spots(earlier, access.memory, [access.address])
                recent.append(Use(loaded, earlier, access, spot, is_guess=True))
            if is_same:
                return recent[-1:]
        return recent

    def _loaded(self, step: Any, access: Any, result: Value) -> Value | None:
        """Integers among floats are mostly sizes and indices, and are left out."""
        element, size = self._elements[access.dtype], access.high - access.low
        if self._arch.instructions[step.op].name == "Load":
            named = self._launches[step.launch].argument_at(access.address) if access.memory == GM else None
            candidates = (named and named[1].element, result.element, BY_SHORT_NAME.get(f"s{8 * size}"))
            element = next((each for each in candidates if each and size_of(each) == size), element)
        if size_of(element) != size or (is_float(result.element) and not is_float(element)):
            return None
        return Value(element, access.values_at([access.address], size)[0])
