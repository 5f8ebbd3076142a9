"""Mathematical functions, lane by lane. Halves are computed as floats wherever the vendor gives them scratch space."""

import math
from collections.abc import Callable

from ascsim.kernel.scalars import float16, float32, int16, int32, uint16
from ascsim.library.vector import approximations, formulas
from ascsim.library.vector.api import (
    FLOATS,
    Bytes,
    Number,
    NumberU,
    Scratch,
    Tensor,
    TensorU,
    UInt8,
    api,
    require_types,
)
from ascsim.library.vector.approximations import arctangent, cosine, erfc_of_size, near_zero_or, sine
from ascsim.library.vector.elementwise import FACTORS, NO_SCRATCH, Factors, run, unary
from ascsim.library.vector.formulas import Value, clip, if_negative, larger, ln, polynomial, smaller, sqrt, whole

FACTORS |= {
    "Exp": Factors(8, 3, reuses=True),
    "Axpy": Factors(4, 1),
    "Xor": Factors(1, 1),
    "Fmod": Factors(6, 0),
    "Power": Factors(14, 4),
}
INTEGER_POWER = Factors(6, 6)


@unary("Floor", Factors(2, 0))
def floor(x: Value) -> Value:
    return whole(x, "FLOOR")


@unary("Ceil", Factors(2, 0))
def ceil(x: Value) -> Value:
    return whole(x, "CEIL")


@unary("Round", Factors(1, 0))
def round_to_even(x: Value) -> Value:
    return whole(x)


@unary("Trunc", Factors(2, 0))
def trunc(x: Value) -> Value:
    return whole(x, "TRUNC")


# The vendor's helpers ask for this with floats too, which are rounded by one instruction.
FACTORS |= {"Ceil": Factors(2, 1), "Trunc": Factors(2, 1)}


@unary("Frac", Factors(4, 0))
def frac(x: Value) -> Value:
    return x - whole(x, "TRUNC")


@unary("Sign", Factors(3, 3))
def sign(x: Value) -> Value:
    # Two steps take the smallest subnormal past 1.
    return clip(x * 2.0**100 * 2.0**100, 1) + 0.0


@unary("Log", NO_SCRATCH, inside=None)
def log(x: Value) -> Value:
    return ln(x)


@unary("Log2", Factors(2, 0))
def log2(x: Value) -> Value:
    return ln(x) * (1 / math.log(2))


@unary("Log10", NO_SCRATCH, inside=None)
def log10(x: Value) -> Value:
    return ln(x) * (1 / math.log(10))


@unary("Sin", Factors(8, 3, reuses=True))
def sin(x: Value) -> Value:
    return sine(x)


@unary("Cos", Factors(8, 3, reuses=True))
def cos(x: Value) -> Value:
    return cosine(x)


@unary("Tan", Factors(10, 4))
def tan(x: Value) -> Value:
    return sine(x) / cosine(x)


@unary("Asin", Factors(6, 2))
def asin(x: Value) -> Value:
    return arctangent(x / sqrt((1 - x) * (x + 1)))


@unary("Acos", Factors(6, 2))
def acos(x: Value) -> Value:
    return arctangent(sqrt((1 - x) / (x + 1))) * 2


@unary("Atan", Factors(12, 5))
def atan(x: Value) -> Value:
    return arctangent(x)


def _half_exp(x: Value) -> Value:
    """Halved before it can overflow."""
    root = formulas.exp(abs(x) * 0.5)
    return root * 0.5 * root


@unary("Sinh", Factors(4, 1))
def sinh(x: Value) -> Value:
    half = _half_exp(x)
    return near_zero_or(math.sinh, x, 0.5, 3, half - 0.25 / half)


@unary("Cosh", Factors(6, 2))
def cosh(x: Value) -> Value:
    half = _half_exp(x)
    return half + 0.25 / half


@unary("Tanh", Factors(4, 1))
def tanh(x: Value) -> Value:
    # The manual's formula, which like the chip's has only an absolute accuracy near 0.
    power = formulas.exp(clip(x, 20) * 2)
    return (power - 1) / (power + 1)


def _log_of_sum(x: Value, root: Callable[[Value], Value]) -> Value:
    """ln(x + root(x)), where the root would overflow long after it has become x."""
    limit = 2.0**30
    small = smaller(x, limit)
    return ln(small + root(small)) + ln(larger(x * (1 / limit), 1))


@unary("Asinh", Factors(3, 3))
def asinh(x: Value) -> Value:
    return near_zero_or(math.asinh, x, 0.5, 5, _log_of_sum(abs(x), lambda size: sqrt(size * size + 1)))


@unary("Acosh", Factors(2, 1))
def acosh(x: Value) -> Value:
    return _log_of_sum(x, lambda size: sqrt(size - 1) * sqrt(size + 1))


@unary("Atanh", Factors(4, 1))
def atanh(x: Value) -> Value:
    size = abs(x)
    return near_zero_or(math.atanh, x, 0.25, 4, ln((size + 1) / (1 - size)) * 0.5)


@unary("Erf", Factors(8, 3))
def erf(x: Value) -> Value:
    return near_zero_or(math.erf, x, 0.75, 4, 1 - erfc_of_size(abs(x)))


@unary("Erfc", Factors(16, 7))
def erfc(x: Value) -> Value:
    tail = erfc_of_size(abs(x))
    return if_negative(x, 2 - tail, tail)


@unary("Lgamma", Factors(13, 8, reuses=True))
def lgamma(x: Value) -> Value:
    return approximations.log_gamma(x)


@unary("Digamma", Factors(8, 7, reuses=True))
def digamma(x: Value) -> Value:
    return approximations.psi(x)


@api("Exp")
def exp(
    dst: Tensor, src: Tensor, scratch: Scratch, count: int, *, taylor_expand_level: UInt8, is_reuse_source: bool = False
) -> None:
    def with_series(x: Value) -> Value:
        x = clip(x, 200)
        integer = whole(x, "FLOOR")
        terms = [1 / math.factorial(power) for power in range(taylor_expand_level + 1)]
        return polynomial(x - integer, terms) * formulas.exp(integer)

    if taylor_expand_level:
        run(with_series, FACTORS["Exp"], dst, [src], scratch, count, is_reuse_source=is_reuse_source)
    else:
        run(formulas.exp, NO_SCRATCH, dst, [src], scratch, count, inside=None)


@api("ClampMax")
def clamp_max(
    dst: Tensor, src: Tensor, scratch: Scratch, scalar: Number, count: int, *, is_reuse_source: bool = False
) -> None:
    run(lambda x: smaller(x, scalar), NO_SCRATCH, dst, [src], scratch, count, inside=None)


@api("ClampMin")
def clamp_min(
    dst: Tensor, src: Tensor, scratch: Scratch, scalar: Number, count: int, *, is_reuse_source: bool = False
) -> None:
    run(lambda x: larger(x, scalar), NO_SCRATCH, dst, [src], scratch, count, inside=None)


@api("Axpy", "T U")
def axpy(
    dst: Tensor, src: TensorU, scalar: NumberU, scratch: Bytes, count: int, *, is_reuse_source: bool = False
) -> None:
    require_types(src, *FLOATS)
    require_types(dst, *(FLOATS if src.dtype is float16 else [float32]))
    scale = src.dtype.narrow(scalar)
    run(lambda y, x: x * scale + y, FACTORS["Axpy"], dst, [dst, src], scratch, count, is_mixed=True)


@api("Xor")
def xor(
    dst: Tensor, src0: Tensor, src1: Tensor, scratch: Scratch, count: int | None, *, is_reuse_source: bool = False
) -> None:
    run(exclusive_or, FACTORS["Xor"], dst, [src0, src1], scratch, count, types=(int16, uint16), inside=None)


def exclusive_or(a: Value, b: Value) -> Value:
    return (a | b) & ~(a & b)


@api("Fmod")
def fmod(
    dst: Tensor, src0: Tensor, src1: Tensor, scratch: Scratch, count: int | None, *, is_reuse_source: bool = False
) -> None:
    # The manual's formula, whose error grows with the quotient.
    run(lambda a, b: a - whole(a / b, "TRUNC") * b, FACTORS["Fmod"], dst, [src0, src1], scratch, count)


@api("Power")
def power(
    dst: Tensor,
    src0: Tensor | Number,
    src1: Tensor | Number,
    scratch: Scratch,
    count: int | None,
    *,
    is_reuse_source: bool = False,
) -> None:
    is_integer = dst.dtype is int32
    tensors = [given for given in (src0, src1) if not isinstance(given, int | float)]

    def formula(*values: Value) -> Value:
        base, exponent = (
            values[0].constant(dst.dtype.narrow(given)) if isinstance(given, int | float) else values[end]
            for given, end in ((src0, 0), (src1, -1))
        )
        return (approximations.integer_power if is_integer else approximations.float_power)(base, exponent)

    factors, inside = (INTEGER_POWER, int32) if is_integer else (FACTORS["Power"], float32)
    run(formula, factors, dst, tensors, scratch, count, types=(*FLOATS, int32), inside=inside)
