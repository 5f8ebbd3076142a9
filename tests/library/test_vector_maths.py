"""Lane-by-lane functions against float64, with the least and with the most scratch space that their helpers name."""

import math

import ml_dtypes
import numpy as np
import pytest
from library.vector_bench import LEAST, MOST, Out, assert_close, run, scratch_size, uniform, wide

from ascsim.library.vector import activation, maths

INF, NAN = math.inf, math.nan
both_types = pytest.mark.parametrize(("dtype", "which"), [(np.float32, LEAST), (np.float32, MOST), (np.float16, LEAST)])
erf, erfc, lgamma = map(np.vectorize, (math.erf, math.erfc, math.lgamma))


def digamma(x):
    step = 1e-6 * np.minimum(np.abs(x - np.round(np.minimum(x, 0))), 1e3)
    return (lgamma(x + step) - lgamma(x - step)) / (2 * step)


def gelu(x):
    return x / (1 + np.exp(-2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def gelu_v2(x):
    return x * (np.sign(x) * (-0.1444 * (np.minimum(np.abs(0.7071 * x), 1.769) - 1.769) ** 2 + 0.5) + 0.5)


def sample(low, high, dtype, special=()):
    """Evenly over the range, and then at every scale inside it."""
    scales = np.geomspace(1e-6, max(abs(low), abs(high)), 60)
    values = np.concatenate([uniform(131, np.float64, low, high), scales, -scales])
    with np.errstate(over="ignore"):
        return np.concatenate([values[(low <= values) & (values <= high)], special]).astype(dtype)


# The function, its reference, its range, values outside that, and its relative and absolute tolerance.
UNARY = {
    "Floor": (maths.floor, np.floor, -999, 999, [INF, NAN, -0.5], 0, 0),
    "Ceil": (maths.ceil, np.ceil, -999, 999, [-INF, NAN, 3], 0, 0),
    "Round": (maths.round_to_even, np.round, -999, 999, [0.5, 1.5, 2.5, -3.5], 0, 0),
    "Trunc": (maths.trunc, np.trunc, -999, 999, [INF], 0, 0),
    "Frac": (maths.frac, lambda x: x - np.trunc(x), -999, 999, [4], 0, 0),
    "Sign": (maths.sign, np.sign, -9, 9, [0, -0.0, 1e-45, INF, -INF], 0, 0),
    "Log": (maths.log, np.log, 1e-4, 6e4, [0, -1, INF], 2e-7, 0),
    "Log2": (maths.log2, np.log2, 1e-4, 6e4, [0], 3e-7, 0),
    "Log10": (maths.log10, np.log10, 1e-4, 6e4, [0], 3e-7, 0),
    "Sin": (maths.sin, np.sin, -65504, 65504, [0, NAN], 1e-6, 1e-7),
    "Cos": (maths.cos, np.cos, -65504, 65504, [0, NAN], 1e-6, 1e-7),
    "Tan": (maths.tan, np.tan, -1000, 1000, [0], 2e-6, 1e-7),
    "Asin": (maths.asin, np.arcsin, -1, 1, [0, 1, -1, 2], 1e-4, 0),
    "Acos": (maths.acos, np.arccos, -1, 1, [0, 1, -1, 2], 1e-6, 7e-5),
    "Atan": (maths.atan, np.arctan, -6e4, 6e4, [0, 1, INF, -INF, NAN], 1e-6, 0),
    "Sinh": (maths.sinh, np.sinh, -89, 89, [0, INF, -INF], 5e-6, 1e-7),
    "Cosh": (maths.cosh, np.cosh, -86, 89, [0, -INF], 5e-6, 0),
    "Tanh": (maths.tanh, np.tanh, -30, 30, [0, INF, -INF, NAN], 1e-6, 1e-7),
    "Asinh": (maths.asinh, np.arcsinh, -6e4, 6e4, [0], 1e-6, 2e-7),
    "Acosh": (maths.acosh, np.arccosh, 1, 6e4, [1, 0], 1e-6, 2e-6),
    "Atanh": (maths.atanh, np.arctanh, -0.999, 0.999, [0, 1, -1, 2], 1e-6, 1e-7),
    "Erf": (maths.erf, erf, -5, 5, [0, INF, -INF, NAN], 1e-6, 0),
    "Erfc": (maths.erfc, erfc, -9, 9, [0, INF, -INF], 1e-5, 0),
    "Lgamma": (maths.lgamma, lgamma, -9.9, 900.1, [1, 2, -0.5, -7.3], 2e-6, 5e-6),
    "Digamma": (maths.digamma, digamma, -9.9, 900.1, [1, -0.5, -7.3], 2e-6, 2e-6),
    "Sigmoid": (activation.sigmoid, lambda x: 1 / (1 + np.exp(-x)), -80, 80, [INF, -INF], 1e-6, 0),
    "Gelu": (activation.gelu, gelu, -8, 8, [0], 2e-5, 0),
    "Gelu faster": (activation.faster_gelu, lambda x: x / (1 + np.exp(-1.702 * x)), -8, 8, [0], 2e-6, 0),
    "Gelu faster v2": (activation.faster_gelu_v2, gelu_v2, -8, 8, [0], 1e-6, 2e-7),
}
# The tolerances of those that round to half at each step.
IN_HALF = dict.fromkeys(("Log10", "Asin"), (1e-3, 0)) | {"Acos": (0, 6e-4), "Sigmoid": (1e-3, 2e-5)}
IN_HALF |= {name: (2e-3, 1e-3) for name in UNARY if "Gelu" in name}


@both_types
@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_value(name, dtype, which):
    function, reference, low, high, special, relative, absolute = UNARY[name]
    x = sample(low, high, dtype, special)
    if "gamma" in name:
        x = x[(x > 0) | (x != np.round(x))]
    if name in IN_HALF and dtype is np.float16:
        relative, absolute = IN_HALF[name]
        x = x[(x != 0) | (name != "Gelu faster v2")]
    shape = [*[None] * (name == "Round"), [x.size], x.itemsize, *[False] * ("Gelu" not in name)]
    size = scratch_size(name.split()[0], which, *shape)
    y, kept = run(lambda y, x, tmp: function(y, x, tmp, x.get_size()), [Out(x.shape, dtype), x], size)
    with np.errstate(all="ignore"):
        assert_close(y, reference(*wide(x)), relative, absolute)
    np.testing.assert_array_equal(kept, x)


def test_a_function_works_in_place_on_the_stack_and_leaves_what_follows_its_count():
    x = uniform(200)
    [y] = run(lambda x, tmp: maths.sin(x, x, None, 131), [x])
    assert_close(y, np.concatenate([np.sin(*wide(x[:131])), x[131:]]), 1e-6, 1e-7)


@both_types
@pytest.mark.parametrize("level", [0, 12])
def test_exp(level, dtype, which):
    x = sample(-80, 80, dtype, [] if level else [-INF, INF])
    size = scratch_size("Exp", which, [x.size], x.itemsize, False)
    y, _ = run(
        lambda y, x, t: maths.exp(y, x, t, x.get_size(), taylor_expand_level=level), [Out(x.shape, dtype), x], size
    )
    assert_close(y, np.exp(*wide(x)), 1e-6)


@pytest.mark.parametrize(("dtype", "relative"), [(np.float32, 1e-6), (np.float16, 4e-3)])
def test_functions_without_scratch_space(dtype, relative):
    def body(silu, swish, low, high, x, tmp):
        activation.silu(silu, x, 100)
        activation.swish(swish, x, 100, 0.5)
        maths.clamp_max(low, x, tmp, 1.5, 100)
        maths.clamp_min(high, x, tmp, 1.5, 100)

    *results, x = run(body, [*[Out(100, dtype)] * 4, uniform(100, dtype)])
    [x] = wide(x)
    references = x / (1 + np.exp(-x)), x / (1 + np.exp(-x / 2)), np.minimum(x, 1.5), np.maximum(x, 1.5)
    for result, reference in zip(results, references, strict=True):
        assert_close(result, reference, relative)


BINARY = {
    "Fmod": (maths.fmod, np.fmod, 0, 1e-6),
    "GeGLU": (activation.geglu, lambda a, b: a * gelu(b), 5e-6, 0),
    "ReGlu": (activation.reglu, lambda a, b: a * np.maximum(b, 0), 1e-7, 0),
    "SwiGLU": (
        lambda y, a, b, *rest: activation.swiglu(y, a, b, 2, *rest),
        lambda a, b: a * b / (1 + np.exp(-2 * b)),
        1e-6,
        0,
    ),
}


@both_types
@pytest.mark.parametrize("name", BINARY)
def test_functions_of_two_values(name, dtype, which):
    function, reference, relative, absolute = BINARY[name]
    a, b = uniform(300, dtype), uniform(300, dtype, seed=1)
    size = scratch_size(name, which, [300], a.itemsize, False)
    y, *_ = run(lambda y, a, b, tmp: function(y, a, b, tmp, 300), [Out(300, dtype), a, b], size)
    assert_close(y, reference(*wide(a, b)), relative, absolute)


def test_reglu_takes_bfloat16():
    a, b = (uniform(50, ml_dtypes.bfloat16, seed=seed) for seed in (0, 1))
    y, *_ = run(lambda y, a, b, tmp: activation.reglu(y, a, b, tmp, 50), [Out(50, a.dtype), a, b], 1536)
    assert_close(y, a.astype(float) * np.maximum(b.astype(float), 0), 0)


@both_types
def test_float_powers(dtype, which):
    edges = [0, -0.0, 1, -1, -2, 2, 0.5, -3, INF]
    a, b = (
        np.concatenate([uniform(99, dtype, low, 5), grid.ravel()]).astype(dtype)
        for low, grid in zip((0, -4), np.meshgrid(edges, [0, 1, 2, 3, -2, 0.5]), strict=True)
    )

    def body(both, of_two, squared, a, b, tmp):
        maths.power(both, a, b, tmp, None)
        maths.power(of_two, 2.0, b, tmp, None)
        maths.power(squared, a, 2.0, tmp, None)

    size = scratch_size("Power", which, [a.size], [1], False, a.itemsize, False)
    *results, _, _ = run(body, [*[Out(a.size, dtype)] * 3, a, b], size)
    a, b = wide(a, b)
    with np.errstate(all="ignore"):
        for result, reference in zip(results, (a**b, 2**b, a**2), strict=True):
            assert_close(result, reference, 3e-6)


def test_integer_powers_are_exact_and_wrap():
    a, b = (
        grid.ravel().astype(np.int32)
        for grid in np.meshgrid([0, 1, -1, 2, -3, 46341], [0, 1, 2, 19, 2**31 - 1, -1, -2])
    )
    size = scratch_size("Power", LEAST, [a.size], [a.size], True, 4, False)
    y, *_ = run(lambda y, a, b, tmp: maths.power(y, a, b, tmp, None), [Out(a.size, np.int32), a, b], size)
    expected = [pow(int(p), abs(int(q)), 2**32) if q >= 0 or abs(p) == 1 else 0 for p, q in zip(a, b, strict=True)]
    np.testing.assert_array_equal(y.view(np.uint32), expected)


def test_xor():
    a, b = (uniform(300, np.int16, -32768, 32767, seed) for seed in (0, 1))
    y, *_ = run(lambda y, a, b, tmp: maths.xor(y, a, b, tmp, None), [Out(300, np.int16), a, b], 256)
    np.testing.assert_array_equal(y, a ^ b)


@pytest.mark.parametrize(("target", "source"), [(np.float32,) * 2, (np.float16,) * 2, (np.float32, np.float16)])
def test_axpy(target, source):
    y, x = uniform(300, target), uniform(300, source, seed=1)
    size = scratch_size("Axpy", LEAST, [300], x.itemsize, False)
    result, _ = run(lambda y, x, tmp: maths.axpy(y, x, 1.5, tmp, 300), [y, x], size)
    assert_close(result, y + 1.5 * x.astype(float), 1e-7, 3e-7)


def in_half(function):
    return lambda x: function(x.astype(np.float32)).astype(np.float16)


def gelu_in_half(x):
    one, exp = np.float16(1), in_half(np.exp)
    y = (x * x * x * np.float16(0.044715) + x) * np.float16(1.5957691216)
    return x / (exp(-np.abs(y)) + one) * exp(np.minimum(y, np.float16(0)))


@pytest.mark.parametrize(
    ("function", "steps"),
    [
        (activation.sigmoid, lambda x: np.float16(1) / (in_half(np.exp)(-x) + np.float16(1))),
        (activation.faster_gelu, lambda x: x / (in_half(np.exp)(x * np.float16(-1.702)) + np.float16(1))),
        (activation.gelu, gelu_in_half),
    ],
)
def test_halves_are_rounded_at_each_step(function, steps):
    x = uniform(256, np.float16)
    [y] = run(lambda x, tmp: function(x, x, tmp, 256), [x], 768)
    np.testing.assert_array_equal(y, steps(x))


def test_high_precision_rounds_once():
    x = uniform(256, np.float16, -8, 8)
    [y] = run(lambda x, tmp: activation.gelu(x, x, tmp, 256, high_precision=True), [x], 768)
    assert_close(y, gelu(*wide(x)), 0)


@pytest.mark.parametrize(
    ("function", "dtype", "x", "expected"),
    [
        (maths.sign, np.float32, NAN, 0),
        (maths.acosh, np.float32, 1e30, NAN),
        (maths.sinh, np.float32, 1e-9, 0),
        (activation.faster_gelu_v2, np.float16, 0, NAN),
    ],
)
def test_edges_where_the_vendors_formula_leaves_the_mathematics(function, dtype, x, expected):
    y, _ = run(lambda y, x, tmp: function(y, x, tmp, 1), [Out(1, dtype), np.array([x], dtype)], 768)
    np.testing.assert_array_equal(y, [expected])
