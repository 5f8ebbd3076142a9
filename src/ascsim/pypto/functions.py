"""Functions that are made of several instructions. They compute in float, and round once to the input's type."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.graph.enums import F32, FLOATS
from ascsim.pypto.arithmetic import absolute, add, choose, div, exp, floor, log, mul, neg, sqrt, sub
from ascsim.pypto.conversion import converted, rounded
from ascsim.pypto.enums import CastMode
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import require_tensor, snapshot, vector_operation
from ascsim.pypto.reductions import amax, total
from ascsim.pypto.scalars import Element, type_name

# Abramowitz and Stegun, formula 7.1.26: erfc to within 1.5e-7.
_ERFC_SCALE, _ERFC_TERMS = 0.3275911, (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)
# Below this, exp(x) - 1 would lose its digits, and 7 terms of the series lose none.
_SERIES_LIMIT = 0.25
_MOST_MULTIPLIED = 64


def _in_float(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(function)
    def widened(input: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        result = function(converted(require_tensor(input), F32), *arguments, **keywords)
        return converted(result, input.dtype) if input.dtype in FLOATS else result

    return vector_operation(widened)


def _series(x: Tensor, terms: Sequence[float]) -> Tensor:
    """terms[0] * x + terms[1] * x ** 2 and so on."""
    return functools.reduce(lambda value, term: mul(add(value, term), x), terms[-2::-1], mul(x, terms[-1]))


@_in_float
def rsqrt(x: Tensor, precision_type: Any = None) -> Tensor:
    return div(1, sqrt(x))


@_in_float
def sigmoid(x: Tensor) -> Tensor:
    return div(1, add(exp(neg(x)), 1))


@_in_float
def exp2(x: Tensor) -> Tensor:
    return exp(mul(x, math.log(2)))


@_in_float
def expm1(x: Tensor) -> Tensor:
    near = _series(x, [1 / math.factorial(n) for n in range(1, 8)])
    return choose("LT", absolute(x), _SERIES_LIMIT, near, sub(exp(x), 1))


@_in_float
def tanh(x: Tensor) -> Tensor:
    grown = expm1(mul(absolute(x), -2))
    size = div(neg(grown), add(grown, 2))
    return choose("LT", x, 0, neg(size), size)


@_in_float
def log2(x: Tensor, precision_type: Any = None) -> Tensor:
    return div(log(x), math.log(2))


@_in_float
def log10(x: Tensor, precision_type: Any = None) -> Tensor:
    return div(log(x), math.log(10))


@_in_float
def erfc(x: Tensor) -> Tensor:
    tail = mul(_series(div(1, add(mul(absolute(x), _ERFC_SCALE), 1)), _ERFC_TERMS), exp(neg(mul(x, x))))
    return choose("LT", x, 0, sub(2, tail), tail)


@_in_float
def erf(x: Tensor) -> Tensor:
    # Near 0, taking erfc from 1 would lose the digits.
    terms = [(-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(1, 5)]
    near = mul(mul(add(_series(mul(x, x), terms), 1), x), 2 / math.sqrt(math.pi))
    return choose("LT", absolute(x), _SERIES_LIMIT, near, sub(1, erfc(x)))


@vector_operation
def round_to(input: Tensor, decimals: int = 0) -> Tensor:
    """Ties go to the even digit."""
    if not decimals:
        return rounded(require_tensor(input), CastMode.CAST_RINT)
    forth, back = (mul, div) if decimals > 0 else (div, mul)
    scale = 10.0 ** abs(decimals)
    return converted(back(rounded(forth(converted(input, F32), scale), CastMode.CAST_RINT), scale), input.dtype)


def _multiplied(x: Tensor, times: int) -> Tensor:
    if times == 1:
        return x
    half = _multiplied(mul(x, x), times // 2)
    return mul(half, x) if times % 2 else half


@vector_operation
def power(base: Tensor, other: Any, precision_type: Any = None) -> Tensor:
    exponent: Any = other.value if isinstance(other, Element) else other
    dtype = require_tensor(base).dtype
    if not isinstance(exponent, Tensor) and not hasattr(exponent, "__float__"):
        raise InvalidInput(f"an exponent is a tensor or a number, not {type_name(other)}")
    is_small = not isinstance(exponent, Tensor) and float(exponent).is_integer() and abs(exponent) <= _MOST_MULTIPLIED
    if is_small and exponent > 0 and dtype not in FLOATS:
        return snapshot(_multiplied(base, int(exponent)))
    x = converted(base, F32)
    if is_small and exponent:
        result = _multiplied(x, abs(int(exponent)))
        result = snapshot(result) if exponent > 0 else div(1, result)
    elif not isinstance(exponent, Tensor) and exponent == 0.5:
        result = sqrt(x)
    else:
        y = converted(exponent, F32) if isinstance(exponent, Tensor) else choose("EQ", x, 0, exponent, exponent)
        size, half = exp(mul(log(absolute(x)), y)), mul(y, 0.5)
        # A negative base has a power only for whole exponents, and its sign follows their parity.
        signed = choose("EQ", floor(half), half, size, choose("EQ", floor(y), y, neg(size), math.nan))
        result = choose("EQ", y, 0, 1, choose("LT", x, 0, signed, size))
    return converted(result, dtype, CastMode.CAST_RINT)


@_in_float
def softmax(x: Tensor, dim: int) -> Tensor:
    powers = exp(sub(x, amax(x, dim, True)))
    return div(powers, total(powers, dim, True))


@_in_float
def rms_norm(x: Tensor, gamma: Tensor | None = None, epsilon: float = 1e-6) -> Tensor:
    result = div(x, sqrt(add(div(total(mul(x, x), -1, True), x.region.shape[-1]), epsilon)))
    return result if gamma is None else mul(result, converted(gamma, F32))
