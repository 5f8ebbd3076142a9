"""What a launch does for the options that trace and dump. `tracing` is imported only once there is work for it."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ascsim.device.options import Options
from ascsim.device.written import Written
from ascsim.elements import TYPES, Element
from ascsim.engine import limits
from ascsim.engine.native import engine
from ascsim.findings.collecting import Sink
from ascsim.findings.wording import Running
from ascsim.isa.legality import Legality
from ascsim.report.profile import Profile

if TYPE_CHECKING:
    from ascsim.tracing.dumps import Dumper
    from ascsim.tracing.launches import Launched

# A kernel's pointers by name. Each has its address, the name of its type or "", and an array's size and shape.
Pointers = Mapping[str, tuple[int, str, int | None, tuple[int, ...]]]

_FLOATS = ("f16", "bf16", "f32")
_numbers = itertools.count()
_traced: dict[int, "Launched"] = {}
_dumper: "Dumper | None" = None


def prepare(options: Options) -> None:
    """Before the host's first copy, which is where a chain ends."""
    if options.origins:
        engine.tracing.start(limits.TRACE_BYTES, None, None)


class Watched:
    """One launch."""

    def __init__(
        self, options: Options, sink: Sink, legality: Legality, running: Running, pointers: Callable[[], Pointers]
    ) -> None:
        self._options, self._sink, self._legality = options, sink, legality
        self._running, self._pointers, self._number = running, pointers, next(_numbers)
        self._is_chosen = options.launch in (None, self._number)
        self._dumps = bool(options.dump_lines) and self._is_chosen
        self._follows_buffers = options.timeline and not running.is_graph
        if options.origins or self._dumps or self._follows_buffers:
            self._start()

    def _launched(self) -> "Launched":
        from ascsim.tracing.launches import Argument, Launched

        arguments = {}
        for name, (address, dtype, size, shape) in self._pointers().items():
            if (found := engine.find_allocation(address)) and found[0] <= address < found[1] and not found[4]:
                element = TYPES[dtype] if dtype in TYPES and TYPES[dtype].short else None
                arguments[name] = Argument(address, found[1] - address if size is None else size, element, shape)
        return Launched(self._number, self._running, arguments, self._legality)

    def _start(self) -> None:
        global _dumper
        options, launch = self._options, self._launched()
        callbacks: tuple[Any, Any] = None, None
        if self._dumps:
            from ascsim.tracing.dumps import Choice, Dumper

            lines = [(file, line) for file, line in options.dump_lines]
            choice = Choice(lines, options.dump_folder, options.dump_cores, options.dump_iterations)
            _dumper = _dumper or Dumper(choice, self._sink)
            _dumper.sink = self._sink
            _dumper.begin(launch)
            callbacks = _dumper.callbacks
        if options.origins:
            _traced[self._number] = launch
        engine.tracing.start(limits.TRACE_BYTES if options.origins else 0, *callbacks, self._follows_buffers)
        engine.tracing.begin_launch(self._number)

    def add_buffers(self, profile: Profile) -> None:
        from ascsim.tracing import lifetimes

        lifetimes.add_to(profile, self._legality.arch)

    def end(self, written: Sequence[Written], uses: Any, again: Callable[[], object] | None) -> None:
        """`again` repeats the launch with no reports, unless it was stopped."""
        options = self._options
        if self._dumps or self._follows_buffers:
            engine.tracing.start(limits.TRACE_BYTES, None, None) if options.origins else engine.tracing.stop()
        if self._dumps and _dumper:
            _dumper.end()
        for element in options.origins if self._is_chosen else ():
            from ascsim.tracing.chain import origin_of

            self._sink({"origin": dataclasses.asdict(origin_of("asked", element, _traced)), "asked": element})
        if engine.tracing.may_have_made_nan() and options.explains_nan and again and not options.origins:
            self._explain_nan(written, uses, again)

    def _float_types(self, written: Iterable[Written]) -> Iterable[tuple[Written, Element]]:
        elements = list(self._legality.arch.dtypes.values())
        for use in written:
            element = elements[use.dtype]
            if element.short == "u8":
                # A raw pointer's store has no type, but the pointer may.
                declared = (name for at, name, *_ in self._pointers().values() if use.allocation <= at <= use.low)
                element = next((each for name in declared for each in elements if each.name == name), element)
            if element.short in _FLOATS and not use.is_workspace:
                yield use, element

    def _explain_nan(self, written: Sequence[Written], uses: Any, again: Callable[[], object]) -> None:
        elements = list(self._legality.arch.dtypes.values())
        # What a kernel reads back is more likely its own scratch than an output.
        for use, element in sorted(self._float_types(written), key=lambda entry: entry[0].was_read_last):
            if address := engine.tracing.first_nan(uses, use.allocation, use.low, use.high, elements.index(element)):
                from ascsim.tracing import nans

                stretches = [(each.allocation, each.low, each.high) for each in written]
                origin = nans.explained(self._launched(), address, element, use.site, stretches, again)
                return self._sink({"origin": dataclasses.asdict(origin)})
        return None
