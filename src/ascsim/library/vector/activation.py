"""Activations and gated units."""

import math
from collections.abc import Callable

from ascsim.kernel.scalars import bfloat16
from ascsim.library.vector.api import FLOATS, Number, Scratch, Tensor, api
from ascsim.library.vector.elementwise import FACTORS, NO_SCRATCH, Factors, run, unary
from ascsim.library.vector.formulas import Formula, Value, exp, larger, smaller, with_sign_of

FACTORS |= {"Gelu": Factors(3, 3), "SwiGLU": Factors(6, 0), "GeGLU": Factors(4, 0), "ReGlu": Factors(6, 0)}


def _gated(x: Value, exponent: Value) -> Value:
    return x / (exp(exponent) + 1)


def _tanh_gelu(x: Value) -> Value:
    slope = -2 * math.sqrt(2 / math.pi)
    return _gated(x, (x * x * (slope * 0.044715) + slope) * x)


def _quadratic_gelu(x: Value) -> Value:
    distance = smaller(abs(x * 0.7071), 1.769) - 1.769
    return x * (with_sign_of(x, distance * distance * -0.1444 + 0.5) + 0.5)


@unary("Sigmoid", Factors(1, 1))
def sigmoid(x: Value) -> Value:
    return 1 / (exp(-x) + 1)


@api("Silu")
def silu(dst: Tensor, src: Tensor, count: int, *, is_reuse_source: bool = False) -> None:
    run(lambda x: _gated(x, -x), NO_SCRATCH, dst, [src], None, count, inside=None)


@api("Swish")
def swish(dst: Tensor, src: Tensor, count: int, beta: Number, *, is_reuse_source: bool = False) -> None:
    run(lambda x: _gated(x, x * -beta), NO_SCRATCH, dst, [src], None, count, inside=None)


def _gelu(name: str, own_name: str, formula: Formula) -> Callable[..., None]:
    def function(
        dst: Tensor,
        src: Tensor,
        scratch: Scratch,
        count: int,
        *,
        high_precision: bool = False,
        high_performance: bool = False,
    ) -> None:
        run(formula, FACTORS["Gelu"], dst, [src], scratch, count)

    function.__name__ = own_name
    return api(name)(function)


gelu = _gelu("Gelu", "gelu", _tanh_gelu)
faster_gelu = _gelu("FasterGelu", "faster_gelu", lambda x: _gated(x, x * -1.702))
faster_gelu_v2 = _gelu("FasterGeluV2", "faster_gelu_v2", _quadratic_gelu)


@api("SwiGLU")
def swiglu(
    dst: Tensor,
    src0: Tensor,
    src1: Tensor,
    beta: float,
    scratch: Scratch,
    count: int | None,
    *,
    is_reuse_source: bool = False,
) -> None:
    run(lambda a, b: _gated(b, b * -beta) * a, FACTORS["SwiGLU"], dst, [src0, src1], scratch, count)


@api("GeGLU")
def geglu(
    dst: Tensor, src0: Tensor, src1: Tensor, scratch: Scratch, count: int | None, *, is_reuse_source: bool = False
) -> None:
    run(lambda a, b: _tanh_gelu(b) * a, FACTORS["GeGLU"], dst, [src0, src1], scratch, count)


@api("ReGlu")
def reglu(
    dst: Tensor, src0: Tensor, src1: Tensor, scratch: Scratch, count: int, *, is_reuse_source: bool = False
) -> None:
    run(lambda a, b: larger(b, 0) * a, FACTORS["ReGlu"], dst, [src0, src1], scratch, count, types=(*FLOATS, bfloat16))
