"""Words a walk through the log as an Origin, in the user's names and lines."""

import ctypes
import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ascsim.elements import BY_SHORT_NAME, Element
from ascsim.engine.native import engine
from ascsim.findings import locations, wording
from ascsim.isa.enums import enum_values
from ascsim.report import Location, Site
from ascsim.report.origins import Origin, Source, Step
from ascsim.tracing.launches import Launched, NotFound, is_lowered
from ascsim.tracing.values import Value, size_of
from ascsim.tracing.walk import GM, Node, Spot, Use, Walk, log, written_by

MAX_STEPS = 60
MAX_SOURCES, MAX_FROM_ONE_LINE = 8, 2


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def element_of(launch: Launched, name: str) -> Element:
    """The argument's own type or, for bare bytes, that of the tensor through which a kernel last wrote or read it."""
    argument, elements = launch.arguments[name], list(launch.legality.arch.dtypes.values())
    if argument.element and argument.element.short != "u8":
        return argument.element
    index = log.nearest_writer(argument.address, argument.address, argument.address + argument.size)
    writes = [access for access in log.step(index).accesses if access.writes] if index >= 0 else []
    if not writes and not argument.shape:
        raise NotFound(f"{launch.running.kernel} writes nothing to `{name}`")
    return BY_SHORT_NAME["u8"] if argument.shape else elements[writes[0].dtype]


class Chain:
    def __init__(self, launches: Mapping[int, Launched], only_odd: bool = False) -> None:
        self._launches, self._last, self._only_odd = launches, launches[max(launches)], only_odd
        self._arch = self._last.legality.arch
        self._elements = list(self._arch.dtypes.values())
        self._walk = Walk(self._arch, launches, only_odd)
        self._lines = functools.cache(wording.lines_of)
        self._numbers: dict[object, int] = {}

    def origin(self, reason: str, address: int, element: Element) -> Origin:
        """Of an element of GM, as the latest launch has left it."""
        size, kernel = size_of(element), self._last.running.kernel
        value = Value(element, ctypes.string_at(address, size) if log.is_defined(address, size) else None)
        place = self._global_place(self._last, address, size)
        spot = Spot(log.last_writers(log.length(), GM, [address])[0], GM, address)
        origin = Origin(reason, place, str(value), f"`{place}` is {value} after {kernel}", kernel)
        self._walk.start(spot, value)
        passed_over: dict[int, tuple[Any, int]] = {}
        if spot.step < 0 or log.step(spot.step).op < 0 or log.step(spot.step).launch != self._last.number:
            origin.message += ", which does not write it"
            start, end, *_ = engine.find_allocation(address)
            if (nearest := log.nearest_writer(address, start, end)) >= 0:
                passed_over[nearest] = next(a for a in log.step(nearest).accesses if a.writes), address
        calls = dict(self._calls(spot))
        for use in (use for inside, uses in calls.values() for use in uses):
            for index, write in use.passed_over:
                own = [use.reader, *[use.spot.step] * (use.spot.step >= 0 and is_lowered(log.step(index).site))]
                if all(self._lines(log.step(index).site) != self._lines(log.step(other).site) for other in own):
                    passed_over.setdefault(index, (write, use.spot.address))
        keys: list[Any] = sorted([*calls, *passed_over], key=lambda key: -(key if isinstance(key, int) else key.step))
        self._numbers = {key: number for number, key in enumerate(keys)}
        origin.steps = [
            self._bystander(key, *passed_over[key]) if key in passed_over else self._step(*calls[key]) for key in keys
        ]
        self._share_names(origin.steps)
        self._name_births(origin, calls)
        return origin

    def _share_names(self, steps: list[Step]) -> None:
        """Inside a library's function a tensor has only an address, but the call that wrote or read it names it."""
        bare = tuple(f"{name} 0x" for name in self._arch.memory_names)
        for source in (source for step in steps for source in step.sources):
            if source.step is not None and source.place.startswith(bare):
                source.place = steps[source.step].place
            elif source.step is not None and steps[source.step].place.startswith(bare):
                steps[source.step].place = source.place

    def _is_same_call(self, reader: int, writer: int) -> bool:
        """A library's function and a tile graph's line take many instructions, and count as one step."""
        first, second = log.step(reader), log.step(writer)
        if min(first.op, second.op) < 0 or first.launch != second.launch:
            return False
        is_loop = first.site == second.site and not is_lowered(first.site)
        return not is_loop and self._lines(first.site) == self._lines(second.site)

    def _calls(self, first: Spot) -> Iterator[tuple[Spot, tuple[list[Node], list[Use]]]]:
        """For each result, the nodes inside the call that made it, and what that call took from outside."""
        nodes, shown = self._walk.nodes, [first]
        for spot in shown:
            if spot not in nodes:
                continue
            inside = [nodes[spot]]
            uses: dict[object, Use] = {}
            for node in inside:
                for use in node.uses:
                    child = nodes.get(use.spot)
                    if child and self._is_same_call(node.spot.step, use.spot.step):
                        inside += [child] * all(child is not known for known in inside)
                    elif use.access or engine.place_of(site := log.step(use.reader).site) or not is_lowered(site):
                        uses.setdefault(use.spot if use.access else use.value, use)
            kept = self._thinned(list(uses.values())) if inside[1:] else list(uses.values())
            yield spot, (inside, kept)
            for use in kept[:MAX_SOURCES]:
                if use.spot in nodes and use.spot not in shown and (len(shown) < MAX_STEPS or use.value.oddness):
                    shown.append(use.spot)

    def _thinned(self, uses: list[Use]) -> list[Use]:
        """A few for each line that wrote them: those that are not finite, and then those that came most directly."""
        counts: Counter[object] = Counter()
        kept = []
        for use in sorted(uses, key=lambda use: -use.value.oddness):
            writer = log.step(use.spot.step) if use.spot.step >= 0 else None
            key = (*self._lines(writer.site),) if writer and writer.op >= 0 else use.spot.step
            counts[key] += 1
            kept += [use] * (counts[key] <= MAX_FROM_ONE_LINE or not use.access)
        return kept

    def _global_place(self, launch: Launched, address: int, size: int) -> str:
        if named := launch.argument_at(address):
            return f"{named[0]}[{named[1].index_of(address, size)}]"
        return ""

    def _place(self, index: int, access: Any, address: int, size: int) -> str:
        step = log.step(index)
        launch = self._launches[step.launch] if step.op >= 0 else self._last
        if access.memory == GM and (place := self._global_place(launch, address, size)):
            return place
        if step.op >= 0 and not is_lowered(step.site):
            operand = self._arch.instructions[step.op].operands[access.operand].name
            name = launch.call_at(step.site, access.operand)[1] or operand
            return f"{name}{(address - access.address) // size:+}"
        start = access.buffer_low if access.memory == GM else 0
        return f"{self._arch.memory_names[access.memory]} {address - start:#x}"

    def _source(self, use: Use, has_many: bool) -> Source:
        if not use.access:
            return Source("scalar", str(use.value))
        place = self._place(use.reader, use.access, use.spot.address, size_of(use.value.element))
        source, notes = Source(place, str(use.value), self._numbers.get(use.spot)), []
        if use.skipped:
            notes.append(f"{_count(use.skipped, 'more pass')} of this line then made it {use.among[0]}")
        elif use.among[1:]:
            finite = sorted((value for value in use.among if not value.oddness), key=lambda value: value.number)
            notes.append(f"one of {len(use.among):,}" + (f", from {finite[0]} to {finite[-1]}" if finite else ""))
            notes[-1] += f", and {len(use.among) - len(finite):,} not finite" * (0 < len(finite) < len(use.among))
        elif has_many:
            notes.append("one of many")
        if use.is_guess:
            notes += [
                f"probably, as line {line.line} had loaded it" for line in self._lines(log.step(use.reader).site)[:1]
            ]
        writer = log.step(use.spot.step).op if use.spot.step >= 0 else None
        if writer is None:
            notes.append("nothing had written it" if use.value.data is None or use.spot.memory != GM else "an input")
        elif writer < 0 and not log.step(use.spot.step).accesses[1:]:
            notes.append("an input" if writer == log.HOST_COPY else "the host had filled it")
        elif source.step is None and not self._only_odd:
            notes.append("not followed")
        source.note = "; ".join(notes)
        return source

    def _head(self, index: int, place: str, value: str) -> Step:
        step = log.step(index)
        if step.op < 0:
            return Step("a copy by the host", place, value)
        launch, lines, entry = self._launches[step.launch], self._lines(step.site), self._arch.instructions[step.op]
        shown = Step(launch.call_at(step.site)[0], place, value, [], locations.site_at(lines))
        shown.core = launch.core_name(step.core)
        shown.launch = f"launch {launch.number} ({launch.running.kernel})" if launch is not self._last else ""
        if is_lowered(step.site):
            return shown
        shown.iteration = sum(n for site, n in log.earlier_sites(index).items() if self._lines(site)[:1] == lines[:1])
        form = step.params[0] if entry.handler.params[:1] and entry.handler.params[0].name == "maskForm" else None
        forms = enum_values(self._arch.internal_enums["MaskForm"])
        if form not in (None, forms["SPLIT"]) and step.mask_site and self._lines(step.mask_site) != lines:
            bits = (step.params[2] % 2**64) << 64 | step.params[1] % 2**64
            mask = f"a count of {step.params[1]}" if form == forms["COUNT"] else f"{bits:#x}"
            shown.sites += locations.site_at(self._lines(step.mask_site), f"left the mask at {mask}")
        if step.atomic_op and any(access.writes and access.memory == GM for access in step.accesses):
            operation = list(enum_values(self._arch.internal_enums["AtomicOp"]))[step.atomic_op].lower()
            shown.sites += locations.site_at(self._lines(step.atomic_site), f"turned on the atomic {operation}")
        return shown

    def _step(self, inside: list[Node], uses: list[Use]) -> Step:
        (index, _, address), value = inside[0].spot, inside[0].value
        place = self._place(index, written_by(*inside[0].spot), address, size_of(value.element))
        step = self._head(index, place, str(value))
        has_many = any(use.among[1:] for node in inside for use in node.uses) and len(inside) > 1
        step.sources = [self._source(use, has_many) for use in uses[:MAX_SOURCES]]
        births = [node for node in inside if node.is_birth]
        notes = [self._birth(node, len(inside) > 1) for node in births[:2]]
        notes += [f"and {len(uses) - MAX_SOURCES} more sources"] * (len(uses) > MAX_SOURCES)
        notes += ["a value is not traced through registers or threads"] * any(n.is_from_registers for n in inside)
        step.note = "; ".join(notes)
        return step

    def _birth(self, node: Node, is_inside: bool) -> str:
        what = "NaN from numbers" if node.value.oddness == 2 else f"{node.value} from finite numbers"
        if any(use.value.oddness >= node.value.oddness for use in node.uses):
            return f"the scalar code before it made {what}"
        if not is_inside:
            return f"this made {what}"
        name = self._arch.instructions[log.step(node.spot.step).op].name
        return f"its {name} made {what}: {', '.join(str(use.value) for use in node.uses[:MAX_SOURCES])}"

    def _bystander(self, index: int, write: Any, address: int) -> Step:
        size = size_of(self._elements[write.dtype])
        if self._arch.instructions[log.step(index).op].name == "Store":
            size = write.high - write.low
        first, last, missed = (self._place(index, write, at, size) for at in (write.low, write.high - size, address))
        step = self._head(index, missed, "")
        count = sum(length * runs for _, length, runs, _ in write.spans) // size
        step.note = f"left {missed} as it was: it wrote {_count(count, 'element')}, from {first} to {last}"
        return step

    def _name_births(self, origin: Origin, calls: Mapping[Spot, tuple[list[Node], list[Use]]]) -> None:
        def made(oddness: int) -> tuple[int, Step, Site | Location] | None:
            """The earliest."""
            spots = (
                s for s, (inside, _) in calls.items() if any(n.is_birth and n.value.oddness == oddness for n in inside)
            )
            number = max(map(self._numbers.__getitem__, spots), default=None)
            if number is None or not origin.steps[number].sites:
                return None
            return number, origin.steps[number], origin.steps[number].sites[0]

        if origin.value == "NaN" and (birth := made(2)):
            origin.birth, step, site = birth
            origin.message += f"; {step.call} made it from numbers at {site.file}:{site.line}"
        if (origin.birth is not None or "inf" in origin.value) and (birth := made(1)):
            _, step, site = birth
            origin.message += f"; {step.call} made an infinity at {site.file}:{site.line}"


def origin_of(reason: str, element: str, launches: Mapping[int, Launched]) -> Origin:
    """Of an element such as `y[3, 4]` of the latest launch's arguments."""
    launch = launches[max(launches)]
    try:
        name, index = launch.find(element)
        if log.is_full():
            raise NotFound(f"{launch.running.kernel} reads more than a trace holds; try smaller inputs")
        kind = element_of(launch, name)
        return Chain(launches).origin(reason, launch.arguments[name].address_of(name, index, size_of(kind)), kind)
    except NotFound as error:
        return Origin(reason, element, "", f"`{element}` cannot be traced: {error}", launch.running.kernel)
