"""Functions that are made of several instructions. They compute in float, and round once to the input's type."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.graph.enums import F32, FLOATS, I32, SIZES
from ascsim.pypto import views
from ascsim.pypto.arithmetic import absolute, add, choose, clip, div, exp, floor, log, minimum, mul, neg, sqrt, sub
from ascsim.pypto.bits import bitwise_and, copysign
from ascsim.pypto.conversion import converted, rounded
from ascsim.pypto.enums import CastMode
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import axes_of, reinterpreted, require_tensor, snapshot, vector_operation
from ascsim.pypto.reductions import amax, total
from ascsim.pypto.scalars import Element, type_name

# Abramowitz and Stegun, formula 7.1.26: erfc to within 1.5e-7.
_ERFC_SCALE, _ERFC_TERMS = 0.3275911, (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)
# Below this, exp(x) - 1 would lose its digits, and 7 terms of the series lose none.
_SERIES_LIMIT = 0.25
_MOST_MULTIPLIED = 64


def in_float(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(function)
    def widened(input: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        result = function(converted(require_tensor(input), F32), *arguments, **keywords)
        return converted(result, input.dtype) if input.dtype in FLOATS else result

    return vector_operation(widened)


def series(x: Tensor, terms: Sequence[float]) -> Tensor:
    """terms[0] * x + terms[1] * x ** 2 and so on."""
    return functools.reduce(lambda value, term: mul(add(value, term), x), terms[-2::-1], mul(x, terms[-1]))


@in_float
def rsqrt(x: Tensor, precision_type: Any = None) -> Tensor:
    return div(1, sqrt(x))


@in_float
def sigmoid(x: Tensor) -> Tensor:
    return div(1, add(exp(neg(x)), 1))


@in_float
def exp2(x: Tensor) -> Tensor:
    # A whole power must be exact, so it is built as a float's exponent, in two halves to reach the subnormals.
    whole = clip(rounded(x, CastMode.CAST_RINT), -252, 254)
    result, half = exp(mul(sub(x, whole), math.log(2))), floor(mul(whole, 0.5))
    for part in (half, sub(whole, half)):
        result = mul(result, reinterpreted(mul(add(converted(part, I32), 127), 1 << 23), F32))
    return result


@in_float
def expand_exp_dif(x: Tensor, other: Tensor) -> Tensor:
    return exp(sub(x, converted(require_tensor(other), F32)))


@in_float
def expm1(x: Tensor) -> Tensor:
    near = series(x, [1 / math.factorial(n) for n in range(1, 8)])
    return choose("LT", absolute(x), _SERIES_LIMIT, near, sub(exp(x), 1))


@in_float
def tanh(x: Tensor) -> Tensor:
    grown = expm1(mul(absolute(x), -2))
    size = div(neg(grown), add(grown, 2))
    return choose("LT", x, 0, neg(size), size)


@in_float
def log2(x: Tensor, precision_type: Any = None) -> Tensor:
    return div(log(x), math.log(2))


@in_float
def log10(x: Tensor, precision_type: Any = None) -> Tensor:
    return div(log(x), math.log(10))


@in_float
def log1p(x: Tensor) -> Tensor:
    # The quotient makes up for what the sum has lost of x.
    grown = add(x, 1)
    corrected = choose("EQ", grown, math.inf, grown, mul(log(grown), div(x, sub(grown, 1))))
    return choose("EQ", grown, 1, x, corrected)


@in_float
def cbrt(x: Tensor) -> Tensor:
    return copysign(exp(div(log(absolute(x)), 3)), x)


@in_float
def erfc(x: Tensor) -> Tensor:
    tail = mul(series(div(1, add(mul(absolute(x), _ERFC_SCALE), 1)), _ERFC_TERMS), exp(neg(mul(x, x))))
    return choose("LT", x, 0, sub(2, tail), tail)


@in_float
def erf(x: Tensor) -> Tensor:
    # Near 0, taking erfc from 1 would lose the digits.
    terms = [(-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(1, 5)]
    near = mul(mul(add(series(mul(x, x), terms), 1), x), 2 / math.sqrt(math.pi))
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


def _whole_power(base: Tensor, exponent: Any) -> Tensor:
    """It wraps, as products do. With a negative exponent only 1 and -1 give anything but 0."""
    x = converted(base, I32)
    count = converted(exponent, I32) if isinstance(exponent, Tensor) else add(mul(x, 0), exponent)
    result, square = add(mul(x, 0), 1), x
    for bit in range(8 * SIZES[base.dtype] - 1):
        result = choose("EQ", bitwise_and(count, 1 << bit), 0, result, mul(result, square), I32)
        square = mul(square, square)
    inverse = choose("EQ", absolute(x), 1, result, 0, I32)
    return converted(choose("EQ", minimum(count, 0), 0, result, inverse, I32), base.dtype)


@vector_operation
def power(base: Tensor, other: Any, precision_type: Any = None) -> Tensor:
    exponent: Any = other.value if isinstance(other, Element) else other
    dtype = require_tensor(base).dtype
    if not isinstance(exponent, Tensor) and not hasattr(exponent, "__float__"):
        raise InvalidInput(f"an exponent is a tensor or a number, not {type_name(other)}")
    if isinstance(exponent, Tensor) and dtype != exponent.dtype:
        if dtype not in FLOATS and exponent.dtype not in FLOATS:
            raise InvalidInput(f"pow takes whole numbers of one type, not {dtype} and {exponent.dtype}")
        floats = {dtype, exponent.dtype} & set(FLOATS)
        dtype = floats.pop() if len(floats) == 1 else F32
    elif isinstance(exponent, float) and dtype not in FLOATS:
        if dtype != I32:
            raise InvalidInput(f"a tensor of {dtype} takes a whole number as its exponent, not {exponent}")
        dtype = F32
    if dtype not in FLOATS and (isinstance(exponent, Tensor) or not 0 < exponent <= _MOST_MULTIPLIED):
        return _whole_power(base, exponent)
    is_small = not isinstance(exponent, Tensor) and float(exponent).is_integer() and abs(exponent) <= _MOST_MULTIPLIED
    if dtype not in FLOATS:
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


@in_float
def softmax(x: Tensor, dim: int) -> Tensor:
    powers = exp(sub(x, amax(x, dim, True)))
    return div(powers, total(powers, dim, True))


@in_float
def rms_norm(x: Tensor, gamma: Tensor | None = None, epsilon: float = 1e-6) -> Tensor:
    result = div(x, sqrt(add(div(total(mul(x, x), -1, True), x.region.shape[-1]), epsilon)))
    return result if gamma is None else mul(result, converted(gamma, F32))


@in_float
def var(x: Tensor, dim: Any = None, correction: float = 1, keepdim: bool = False) -> Tensor:
    axes = [x.axis(each) for each in ([dim] if isinstance(dim, int) else dim or axes_of(x.shape))]
    if len(set(axes)) < len(axes):
        raise InvalidInput(f"var names an axis twice in {list(dim)}")

    def summed(values: Tensor) -> Tensor:
        return functools.reduce(lambda part, axis: total(part, axis, True), axes, values)

    count = math.prod(x.sizes[axis] for axis in axes)
    centred = sub(x, div(summed(x), count))
    result = div(summed(mul(centred, centred)), max(count - correction, 0))
    return result if keepdim else views.without_axes(result, axes)
