"""Circular and hyperbolic functions, and their inverses."""

import math

from ascsim.graph.enums import F32
from ascsim.pypto.arithmetic import (
    absolute,
    add,
    choose,
    div,
    exp,
    floor,
    log,
    maximum,
    minimum,
    mul,
    neg,
    sqrt,
    sub,
)
from ascsim.pypto.bits import copysign, direction
from ascsim.pypto.conversion import converted, rounded
from ascsim.pypto.enums import CastMode
from ascsim.pypto.functions import in_float, log1p, series
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import require_tensor

_RIGHT_ANGLE = math.pi / 2
# From here on, adding 1 to a square changes no float.
_LARGE = 1e9


def _short_parts(value: float) -> list[float]:
    """Three of 8 bits, whose products with whole numbers below 2**16 are exact, and the rest."""
    parts: list[float] = []
    for _ in range(3):
        fraction, exponent = math.frexp(value - sum(parts))
        parts.append(math.ldexp(round(fraction * 256), exponent - 8))
    return [*parts, value - sum(parts)]


def _odd_series(x: Tensor, terms: list[float]) -> Tensor:
    """x + terms[0] * x ** 3 + terms[1] * x ** 5 and so on."""
    return add(x, mul(series(mul(x, x), terms), x))


def _near_a_right_angle(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The nearest number of right angles, and the sine and cosine of what is left."""
    turns = rounded(mul(x, 1 / _RIGHT_ANGLE), CastMode.CAST_RINT)
    for part in _short_parts(_RIGHT_ANGLE):
        x = sub(x, mul(turns, part))
    # A huge argument has lost its digits, but its sine must stay a sine.
    x = choose("GT", absolute(x), 1, direction(x), x)
    sine = _odd_series(x, [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 5)])
    return turns, sine, add(series(mul(x, x), [(-1) ** n / math.factorial(2 * n) for n in range(1, 6)]), 1)


def _modulo(turns: Tensor, count: int) -> Tensor:
    return sub(turns, mul(floor(mul(turns, 1 / count)), count))


def _sine_of(turns: Tensor, sine: Tensor, cosine: Tensor) -> Tensor:
    size = choose("EQ", _modulo(turns, 2), 0, sine, cosine)
    return choose("LT", _modulo(turns, 4), 2, size, neg(size))


@in_float
def sin(x: Tensor) -> Tensor:
    return _sine_of(*_near_a_right_angle(x))


@in_float
def cos(x: Tensor) -> Tensor:
    turns, sine, cosine = _near_a_right_angle(x)
    return _sine_of(add(turns, 1), sine, cosine)


@in_float
def tan(x: Tensor) -> Tensor:
    turns, sine, cosine = _near_a_right_angle(x)
    return choose("EQ", _modulo(turns, 2), 0, div(sine, cosine), div(neg(cosine), sine))


def _ratio(a: Tensor, b: Tensor) -> Tensor:
    """The smaller of two sizes over the larger. It is 0 for two zeros, and 1 for two infinities."""
    return choose("EQ", a, b, choose("EQ", a, 0, 0, 1), div(minimum(a, b), maximum(a, b)))


def _first_octant(slope: Tensor) -> Tensor:
    """The angle of a slope from 0 to 1."""
    limit, terms = math.tan(math.pi / 8), [(-1) ** n / (2 * n + 1) for n in range(1, 9)]
    angle = _odd_series(choose("GT", slope, limit, div(sub(slope, 1), add(slope, 1)), slope), terms)
    return choose("GT", slope, limit, add(angle, math.pi / 4), angle)


def _angle(y: Tensor, x: Tensor) -> Tensor:
    rise, run = absolute(y), absolute(x)
    angle = _first_octant(_ratio(rise, run))
    angle = choose("GT", rise, run, sub(_RIGHT_ANGLE, angle), angle)
    return copysign(choose("LT", direction(x), 0, sub(math.pi, angle), angle), y)


@in_float
def atan(x: Tensor) -> Tensor:
    size = absolute(x)
    angle = _first_octant(minimum(size, div(1, size)))
    return copysign(choose("GT", size, 1, sub(_RIGHT_ANGLE, angle), angle), x)


@in_float
def atan2(y: Tensor, x: Tensor) -> Tensor:
    return _angle(y, converted(require_tensor(x), F32))


def _other_side(x: Tensor) -> Tensor:
    return sqrt(mul(sub(1, x), add(x, 1)))


@in_float
def asin(x: Tensor) -> Tensor:
    return _angle(x, _other_side(x))


@in_float
def acos(x: Tensor) -> Tensor:
    return _angle(_other_side(x), x)


@in_float
def hypot(x: Tensor, other: Tensor) -> Tensor:
    a, b = absolute(x), absolute(converted(require_tensor(other), F32))
    ratio = _ratio(a, b)
    length = mul(maximum(a, b), sqrt(add(mul(ratio, ratio), 1)))
    return choose("EQ", a, math.inf, a, choose("EQ", b, math.inf, b, length))


def _half_exponentials(x: Tensor) -> tuple[Tensor, Tensor]:
    """Half of exp(|x|) and of exp(-|x|). By way of the root, the first overflows no sooner than it must."""
    root = exp(mul(absolute(x), 0.5))
    grown = mul(mul(root, 0.5), root)
    return grown, div(0.25, grown)


@in_float
def sinh(x: Tensor) -> Tensor:
    near = _odd_series(x, [1 / math.factorial(2 * n + 1) for n in range(1, 6)])
    return choose("LT", absolute(x), 1, near, copysign(sub(*_half_exponentials(x)), x))


@in_float
def cosh(x: Tensor) -> Tensor:
    return add(*_half_exponentials(x))


def _unless_large(size: Tensor, value: Tensor) -> Tensor:
    return choose("GT", size, _LARGE, add(log(size), math.log(2)), value)


@in_float
def asinh(x: Tensor) -> Tensor:
    size, square = absolute(x), mul(x, x)
    return copysign(_unless_large(size, log1p(add(size, div(square, add(sqrt(add(square, 1)), 1))))), x)


@in_float
def acosh(x: Tensor) -> Tensor:
    above = sub(x, 1)
    return _unless_large(x, log1p(add(above, mul(sqrt(above), sqrt(add(x, 1))))))


@in_float
def atanh(x: Tensor) -> Tensor:
    size = absolute(x)
    return copysign(mul(log1p(div(mul(size, 2), sub(1, size))), 0.5), x)
