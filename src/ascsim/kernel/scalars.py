"""Element types, and the fixed-width numbers that a kernel computes with at run time."""

import ctypes
import math
import operator
import struct
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from ascsim.elements import numpy_dtype
from ascsim.engine.kernel_calls import in_kernel
from ascsim.errors import InvalidInput
from ascsim.isa import WIDEST_ARCH
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core

Number = Any  # a Python number, a NumPy scalar or a Scalar


def wrapping(bits: int, signed: bool) -> Callable[[Number], int]:
    """C's conversion to an integer type."""
    mask, half = (1 << bits) - 1, signed << bits - 1
    return lambda value: (int(value.value if type(value) is Scalar else value) + half & mask) - half


def _rounding(name: str) -> Callable[[Number], float]:
    if name == "float32":
        return lambda value: ctypes.c_float(float(value.value if type(value) is Scalar else value)).value

    def rounded(value: Number) -> float:
        with np.errstate(over="ignore"):
            return float(numpy_dtype(name).type(float(value)))

    return rounded


class DataType:
    """An element type, by its NumPy name. There is one object for each, and calling it converts a number."""

    _known: ClassVar[dict[str, "DataType"]] = {}
    name: str
    index: int  # in the table
    bitwidth: int
    narrow: Callable[[Number], Any]

    def __new__(cls, name: str) -> "DataType":
        if name not in cls._known:
            raise InvalidInput(f"{name} is not an element type; there are {', '.join(cls._known)}")
        return cls._known[name]

    @classmethod
    def _define(cls, name: str, index: int, bitwidth: int) -> "DataType":
        dtype = cls._known[name] = object.__new__(cls)
        dtype.name, dtype.index, dtype.bitwidth = name, index, bitwidth
        if dtype.is_float():
            dtype.narrow = _rounding(name)
        else:
            dtype.narrow = wrapping(bitwidth, dtype.is_signed()) if bitwidth > 1 else bool
        return dtype

    def __call__(self, value: Number) -> "Scalar":
        if type(value) is Scalar and value.dtype is self:
            return value
        return value.converted(self) if isinstance(value, Scalar) else Scalar(self.narrow(value), self)

    def __reduce__(self) -> tuple[Any, ...]:
        return DataType, (self.name,)

    def __repr__(self) -> str:
        return self.name

    def is_float(self) -> bool:
        return "float" in self.name

    def is_signed(self) -> bool:
        return self.name.startswith("int")

    def is_unsigned(self) -> bool:
        return self.name.startswith("uint")

    def is_int(self) -> bool:
        return self.is_signed() or self.is_unsigned()

    def is_numeric(self) -> bool:
        return self.is_int() or self.is_float()

    def is_void(self) -> bool:
        return self.name == "void"

    def sizeof(self) -> int:
        return -(-self.bitwidth // 8)

    def from_bits(self, word: int) -> "Scalar":
        if self.name not in _FLOAT_CODES:
            return Scalar(self.narrow(word), self)
        word &= (1 << self.bitwidth) - 1
        code, shift = _FLOAT_CODES[self.name]
        (value,) = struct.unpack(code, (word << shift).to_bytes(self.bitwidth + shift >> 3, "little"))
        return Scalar(value, self) if value == value else _NaN(self, word)


# For `struct`, with the bits by which the type is shorter than that code.
_FLOAT_CODES = {"float16": ("<e", 0), "bfloat16": ("<f", 16), "float32": ("<f", 0), "float64": ("<d", 0)}
BY_INDEX = [
    DataType._define("int1" if entry.bits == 1 else entry.name, index, entry.bits)
    for index, entry in enumerate(WIDEST_ARCH.dtypes.values())
]
# Those of Python kernels.
BY_CPP_NAME = {entry.cpp: dtype for entry, dtype in zip(ARCH.dtypes.values(), BY_INDEX, strict=False)}
int1, int4, int8, int16, int32, int64 = (DataType(f"int{bits}") for bits in (1, 4, 8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DataType(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, bfloat16, float32, float64 = map(DataType, ("float16", "bfloat16", "float32", "float64"))
void = DataType._define("void", uint8.index, 8)


def dtype_of(element: Any) -> DataType:
    return uint8 if element == np.bool_ else DataType(element.name)


def _divide(a: Any, b: Any) -> Any:
    if type(a) is float:
        return a / b if b else math.copysign(math.inf, b) * a
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def _remainder(a: Any, b: Any) -> Any:
    if type(a) is float:
        return math.fmod(a, b) if b and math.isfinite(a) else math.nan
    return a - _divide(a, b) * b


def _shift_left(a: int, b: int) -> int:
    return a << min(b, 64)


def _power(a: Any, b: Any) -> Any:
    return pow(a, b, 1 << 64) if type(a) is int and b >= 0 else a**b


def _arithmetic(function: Callable[[Any, Any], Any]) -> tuple[Callable[["Scalar", Number], "Scalar"], ...]:
    """The operator and its reflection. The other operand takes this one's type."""

    def forward(self: "Scalar", other: Number) -> "Scalar":
        if not isinstance(other, NUMBERS):
            return NotImplemented  # type: ignore[no-any-return]
        dtype = int32 if self.dtype is int1 else self.dtype
        try:
            return Scalar(dtype.narrow(function(self.value, dtype.narrow(other))), dtype)
        except ZeroDivisionError:
            if not isinstance(self, _Meaningless) and not isinstance(other, _Meaningless):
                if not in_kernel():
                    raise
                core.current().issue(core.Op.DivideByZero)
            return _Meaningless(dtype)

    def reflected(self: "Scalar", other: Number) -> "Scalar":
        if not isinstance(other, NUMBERS):
            return NotImplemented  # type: ignore[no-any-return]
        return forward((int32 if self.dtype is int1 else self.dtype)(other), self)

    return forward, reflected


def _comparison(function: Callable[[Any, Any], bool]) -> Any:
    def compare(self: "Scalar", other: Number) -> Any:
        if not isinstance(other, NUMBERS):
            return NotImplemented
        return TRUE if function(self.value, self.dtype.narrow(other)) else FALSE

    return compare


class Scalar:
    """A run-time number. It is no subclass of int or float, since `2.5 * n` must reach its operators."""

    __slots__ = ("dtype", "value")
    __array_ufunc__ = None

    def __init__(self, value: Any, dtype: DataType) -> None:
        self.value, self.dtype = value, dtype

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _arithmetic(_divide)
    __mod__, __rmod__ = _arithmetic(_remainder)
    __pow__, __rpow__ = _arithmetic(_power)
    __lshift__, __rlshift__ = _arithmetic(_shift_left)
    __rshift__, __rrshift__ = _arithmetic(operator.rshift)
    __and__, __rand__ = _arithmetic(operator.and_)
    __or__, __ror__ = _arithmetic(operator.or_)
    __xor__, __rxor__ = _arithmetic(operator.xor)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __neg__(self) -> "Scalar":
        return self * -1

    def __pos__(self) -> "Scalar":
        return self

    def __abs__(self) -> "Scalar":
        return self.dtype(abs(self.value))

    def __invert__(self) -> "Scalar":
        return self ^ -1

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        if type(self.value) is float:
            raise TypeError(f"a {self.dtype} value cannot be used as an integer; convert it with cast(asc.int32)")
        return int(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return str(numpy_dtype(self.dtype.name).type(self.value) if self.dtype.is_float() else self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else repr(self)

    def cast(self, dtype: DataType) -> "Scalar":
        return dtype(self)

    def converted(self, dtype: DataType) -> "Scalar":
        return Scalar(dtype.narrow(self), dtype)

    def ceildiv(self, other: Number) -> "Scalar":
        return self.dtype((self + other - 1) // other)

    def logical_and(self, other: Number) -> "Scalar":
        return int1(self and other)

    def logical_or(self, other: Number) -> "Scalar":
        return int1(self or other)

    def bits(self) -> int:
        if type(self.value) is not float:
            return int(self.value) & (1 << self.dtype.bitwidth) - 1
        code, shift = _FLOAT_CODES[self.dtype.name]
        return int.from_bytes(struct.pack(code, self.value), "little") >> shift


class _Meaningless(Scalar):
    """What comes of a division by zero. The chip goes on, so only a use of it stops the kernel."""

    __slots__ = ()

    def __init__(self, dtype: DataType) -> None:
        self.dtype = dtype

    def __getattr__(self, name: str) -> Any:
        if name == "value":
            raise ZeroDivisionError("this uses the result of an integer division by zero")
        raise AttributeError(name)

    def cast(self, dtype: DataType) -> Scalar:
        return _Meaningless(dtype)


class _NaN(Scalar):
    """Keeps the payload, which a Python float would lose."""

    __slots__ = ("_word",)

    def __init__(self, dtype: DataType, word: int) -> None:
        super().__init__(math.nan, dtype)
        self._word = word

    def converted(self, dtype: DataType) -> Scalar:
        return self if dtype is self.dtype else super().converted(dtype)

    def bits(self) -> int:
        return self._word


NUMBERS = (int, Scalar, float, np.generic)
TRUE, FALSE = Scalar(True, int1), Scalar(False, int1)


def at_run_time(value: Any) -> Any:
    """A number as a kernel holds it: an int is int32, a float is float32. Anything else stays as it is."""
    kind = type(value)
    if kind is int:
        if not -(1 << 31) <= value < 1 << 31:
            raise InvalidInput(f"{value} does not fit in int32, the type of a plain int; give it as numpy.int64")
        return Scalar(value, int32)
    if kind is float or kind is bool:
        return float32(value) if kind is float else int1(value)
    return dtype_of(value.dtype)(value) if isinstance(value, np.generic) else value


def number(value: Number, dtype: DataType) -> Scalar:
    """A run-time value of the given type."""
    return dtype(value)


def ceildiv(x: Number, y: Number) -> Number:
    return (x + y - 1) // y


class RunTimeRange:
    """A loop whose index is a run-time int32."""

    def __init__(self, *bounds: Number) -> None:
        self.indices = range(*map(int32.narrow, bounds))

    def __iter__(self) -> Iterator[Scalar]:
        return (Scalar(index, int32) for index in self.indices)

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, position: int) -> Scalar:
        return Scalar(self.indices[position], int32)


class Array:
    """A C array on the scalar unit's stack."""

    def __init__(self, dtype: DataType, length_or_values: Any, fill_value: Number = None) -> None:
        is_length = isinstance(length_or_values, NUMBERS)
        values = [fill_value] * operator.index(length_or_values) if is_length else length_or_values
        self.dtype = dtype
        self._values = [None if value is None else dtype(value) for value in values]

    def _position(self, index: Number) -> int:
        if not 0 <= operator.index(index) < len(self._values):
            raise IndexError(f"index {index} is outside an array of {len(self._values)}")
        return operator.index(index)

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: Number) -> Scalar:
        value = self._values[self._position(index)]
        if value is None:
            raise ValueError(f"element {index} of this array has never been written")
        return value

    def __setitem__(self, index: Number, value: Number) -> None:
        self._values[self._position(index)] = self.dtype(value)
