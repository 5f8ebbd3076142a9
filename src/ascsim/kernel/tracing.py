"""Numbers that a script works out anew each time that it is played.

While a script is recorded they stand in for plain ones. Arithmetic on them, an offset into GM and an instruction's
scalar become steps of the script. Any other use takes their value, and then the script cannot be played.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from ascsim.engine import scripts
from ascsim.engine.issuing import Operand
from ascsim.kernel import scalars
from ascsim.kernel.scalars import NUMBERS, DataType, Number, Scalar

# As in native/cores/numbers.h.
_CONVERT, _ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _REMAINDER = range(6)
_TYPES = {DataType(name) for name in "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32".split()}


class _Place(NamedTuple):
    traced: "Traced"
    tracing: "Tracing"
    number: int
    plain: Scalar


_places: dict[int, _Place] = {}  # by identity


def _plain(value: Number) -> Number:
    return _places[id(value)].plain if type(value) is Traced else value


def _arithmetic(how: int, function: Callable[[Any, Any], Any]) -> tuple[Callable[["Traced", Number], Any], ...]:
    def forward(self: "Traced", other: Number) -> Any:
        tracing = _places[id(self)].tracing
        return tracing.combine(how, function, self, other) if isinstance(other, NUMBERS) else NotImplemented

    def reflected(self: "Traced", other: Number) -> Any:
        tracing = _places[id(self)].tracing
        return tracing.combine(how, function, other, self) if isinstance(other, NUMBERS) else NotImplemented

    return forward, reflected


class Traced(Scalar):
    """It has no `value` until the recording ends, and then becomes a plain Scalar."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name != "value":
            raise AttributeError(name)
        place = _places[id(self)]
        place.tracing.is_sound = False
        return place.plain.value

    __add__, __radd__ = _arithmetic(_ADD, operator.add)
    __sub__, __rsub__ = _arithmetic(_SUBTRACT, operator.sub)
    __mul__, __rmul__ = _arithmetic(_MULTIPLY, operator.mul)
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _arithmetic(_DIVIDE, operator.truediv)
    __mod__, __rmod__ = _arithmetic(_REMAINDER, operator.mod)

    def converted(self, dtype: DataType) -> Scalar:
        _, tracing, number, plain = _places[id(self)]
        if dtype is self.dtype:
            return self
        if dtype not in _TYPES or (self.dtype.is_float() and not dtype.is_float()):
            return super().converted(dtype)
        return tracing.traced(dtype(plain), tracing.script.add_arithmetic(_CONVERT, dtype.index, number, number))

    def bits(self) -> int:
        place = _places[id(self)]
        if self.dtype is scalars.float64:
            return super().bits()
        bits = Bits(place.plain.bits())
        bits.place = place
        place.tracing.unpassed[id(bits)] = bits
        return bits

    def moved(self, tensor: Operand, element_size: int) -> tuple[Operand, int]:
        """The tensor in GM under a mark that follows this index, and the bytes by which it is to move now."""
        return _places[id(self)].tracing.moved(tensor, self.converted(scalars.int64) * element_size)


class Bits(int):
    """The engine finds these among an instruction's parameters."""

    place: _Place

    def pass_to_script(self) -> int:
        self.place.tracing.unpassed.pop(id(self), None)
        return self.place.number


class Tracing:
    """The numbers of one recording."""

    def __init__(self, script: scripts.Script) -> None:
        self.script, self.is_sound = script, True
        self.unpassed: dict[int, Bits] = {}  # by identity. No instruction has had them, so something else has
        self._own: list[Traced] = []
        self._offsets: dict[int, Scalar] = {}  # by mark

    def traced(self, plain: Scalar, number: int) -> Traced:
        traced = object.__new__(Traced)
        traced.dtype = plain.dtype
        _places[id(traced)] = _Place(traced, self, number, plain)
        self._own.append(traced)
        return traced

    def given(self, plain: Scalar) -> Traced:
        """The next of those that the script is played with. They come before all others."""
        return self.traced(plain, self._number_of(plain))

    def loaded(self, plain: Scalar, number: int) -> Scalar:
        self.is_sound &= plain.dtype in _TYPES and plain.dtype is not scalars.float64
        return self.traced(plain, number) if self.is_sound else plain

    def _number_of(self, value: Scalar) -> int:
        if type(value) is Traced:
            return _places[id(value)].number
        return int(self.script.add_number(value.dtype.index, value.value))

    def combine(self, how: int, function: Callable[[Any, Any], Any], left: Number, right: Number) -> Any:
        result = function(_plain(left), _plain(right))
        dtype = result.dtype
        if type(result) is Scalar and dtype in _TYPES:
            left, right = dtype(left), dtype(right)
            is_safe = type(right) is not Traced and right.value > 0
            if how < _DIVIDE or (how == _DIVIDE if dtype.is_float() else is_safe):
                numbers = self._number_of(left), self._number_of(right)
                return self.traced(result, self.script.add_arithmetic(how, dtype.index, *numbers))
        self.is_sound = False
        return result

    def moved(self, tensor: Operand, offset: Scalar) -> tuple[Operand, int]:
        total = offset + self._offsets[tensor.buffer] if tensor.buffer in self._offsets else offset
        mark = self.script.mark_of(self._number_of(total))
        self._offsets[mark] = total
        return tensor.marked(mark), operator.index(_plain(offset))

    def end(self) -> bool:
        """Returns whether the script has all that these numbers have been used for."""
        for traced in self._own:
            traced.value = _places.pop(id(traced)).plain.value
            traced.__class__ = Scalar  # type: ignore[assignment]
        return self.is_sound and not self.unpassed
