"""Whole quotients and remainders. The chip divides only floats, so whole numbers are estimated and then corrected."""

import math
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.graph.enums import F32, FLOATS, I32, SIZES, DataType
from ascsim.pypto import shaping
from ascsim.pypto.arithmetic import absolute, add, choose, div, floor, mul, shared_type, sub, trunc
from ascsim.pypto.conversion import converted
from ascsim.pypto.enums import CastMode
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import vector_operation


def _widened(name: str, left: Any, right: Any) -> tuple[Tensor, Tensor, DataType]:
    """Both as tensors of 32 bits, and the type that they had."""
    dtype = shared_type(name, left, right)
    ones = [1] * (left if isinstance(left, Tensor) else right).dim
    a, b = (each if isinstance(each, Tensor) else shaping.full(ones, each, dtype) for each in (left, right))
    wide = F32 if dtype in FLOATS else I32
    return converted(a, wide), converted(b, wide), dtype


def _differ_in_sign(a: Tensor, b: Tensor) -> Tensor:
    """As ones and zeros, in floats. Zero has either sign."""
    return choose("LT", choose("LT", b, 0, mul(converted(a, F32), -1), a), 0, 1, 0)


def _whole_division(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The quotient, rounded down, and the remainder. A float has 24 bits, so it takes two estimates."""
    divisor = converted(b, F32)
    first = converted(div(converted(a, F32), divisor), I32, CastMode.CAST_TRUNC, saturates=True)
    rest = sub(a, mul(first, b))
    second = converted(div(converted(rest, F32), divisor), I32, CastMode.CAST_FLOOR, saturates=True)
    rest = sub(rest, mul(second, b))
    excess = converted(_differ_in_sign(rest, divisor), I32)
    return sub(add(first, second), excess), add(rest, mul(excess, b))


@vector_operation
def floor_div(input: Any, other: Any) -> Tensor:
    a, b, dtype = _widened("floor_div", input, other)
    return converted(floor(div(a, b)) if dtype in FLOATS else _whole_division(a, b)[0], dtype)


@vector_operation
def ceil_div(self: Tensor, other: Any) -> Tensor:
    quotient, rest = _whole_division(*_widened("ceil_div", self, other)[:2])
    return choose("EQ", rest, 0, quotient, add(quotient, 1), I32)


@vector_operation
def fmod(input: Tensor, other: Any, precision_type: Any = None) -> Tensor:
    if isinstance(other, float) and not math.isfinite(other):
        raise InvalidInput(f"fmod takes a finite number, not {other}")
    a, b, dtype = _widened("fmod", input, other)
    return converted(sub(a, mul(trunc(div(a, b)), b)), dtype)


@vector_operation
def remainder(input: Any, other: Any, precision_type: Any = None) -> Tensor:
    a, b, dtype = _widened("remainder", input, other)
    if dtype not in FLOATS:
        return converted(_whole_division(a, b)[1], dtype)
    rest = sub(a, mul(floor(div(a, b)), b))
    return converted(add(rest, mul(_differ_in_sign(rest, b), b)), dtype)


@vector_operation
def gcd(input: Tensor, other: Any) -> Tensor:
    a, b, dtype = _widened("gcd", input, other)
    # Euclid's steps with the nearest quotient gain over 1.25 bits each. An inexact quotient only delays them.
    for _ in range(math.ceil(8 * SIZES[dtype] / 1.25) + 4):
        divisor = converted(b, F32)
        quotient = choose("EQ", divisor, 0, 0, div(converted(a, F32), divisor))
        a, b = b, sub(a, mul(converted(quotient, I32, CastMode.CAST_RINT, saturates=True), b))
    return converted(absolute(add(a, b)), dtype)
