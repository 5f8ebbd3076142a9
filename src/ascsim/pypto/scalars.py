"""Whole numbers that the chip works out at run time, and numbers with an element type."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ascsim.elements import numpy_dtype
from ascsim.errors import InvalidInput
from ascsim.graph.enums import BOOL, FLOATS, NUMPY_NAMES, SIZES, DataType
from ascsim.graph.tensors import Constant


def type_name(value: Any) -> str:
    """With its package, since torch's tensors have the same name as ours."""
    package, name = type(value).__module__.partition(".")[0], type(value).__name__
    return name if package in ("builtins", "ascsim") else f"{package}.{name}"


def _quotient(left: int, right: int) -> int:
    if not right:
        raise InvalidInput("a symbolic scalar is divided by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: int, right: int) -> int:
    return left - _quotient(left, right) * right


def _both_ways(function: Callable[[int, int], int]) -> tuple[Any, Any]:
    def forward(self: int, other: Any) -> Any:
        return SymbolicScalar(function(int(self), int(other))) if isinstance(other, int) else NotImplemented

    return forward, lambda self, other: forward(other, self) if isinstance(other, int) else NotImplemented


class SymbolicScalar(int):
    """The kernel's body runs at each launch, so its value is always known. Division is C's."""

    def __new__(cls, value: Any = 0, named_value: Any = None) -> "SymbolicScalar":
        given = named_value if isinstance(value, str) else value
        if given is None:
            raise InvalidInput(f"the symbolic scalar {value!r} needs a value")
        try:
            return super().__new__(cls, operator.index(given))
        except TypeError:
            raise InvalidInput(f"a symbolic scalar is a whole number, not {given!r}") from None

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _both_ways(_quotient)
    __mod__, __rmod__ = _both_ways(_remainder)

    def __neg__(self) -> "SymbolicScalar":
        return SymbolicScalar(-int(self))

    def min(self, other: int) -> "SymbolicScalar":
        return SymbolicScalar(min(self, SymbolicScalar(other)))

    def max(self, other: int) -> "SymbolicScalar":
        return SymbolicScalar(max(self, SymbolicScalar(other)))

    def concrete(self) -> int:
        return int(self)

    def is_concrete(self) -> bool:
        return True

    def as_variable(self) -> None:
        """This only asks the vendor's compiler not to repeat the expression."""


def smaller(a: int, b: int) -> SymbolicScalar:
    return SymbolicScalar(a).min(b)


def larger(a: int, b: int) -> SymbolicScalar:
    return SymbolicScalar(a).max(b)


def ceildiv(a: int, b: int) -> int:
    return (a + b - 1) // b


class Element(NamedTuple):
    dtype: DataType
    value: float


def constant(value: Any, dtype: DataType) -> Constant:
    number = value.value if isinstance(value, Element) else value
    if not isinstance(number, int | float | np.number | np.bool_):
        raise InvalidInput(f"expected a tensor or a number, not {type_name(value)}")
    if dtype in FLOATS:
        with np.errstate(over="ignore"):
            return Constant(
                dtype,
                int.from_bytes(np.array(float(number)).astype(numpy_dtype(NUMPY_NAMES[dtype])).tobytes(), "little"),
            )
    if not np.isfinite(float(number)):
        raise InvalidInput(f"{dtype} cannot hold {number}")
    return Constant(dtype, bool(number) if dtype == BOOL else int(number) % (1 << 8 * SIZES[dtype]))


def as_held(value: Any, dtype: DataType) -> float:
    data = constant(value, dtype).bits.to_bytes(SIZES[dtype], "little")
    return float(np.frombuffer(data, numpy_dtype(NUMPY_NAMES[dtype]))[0])
