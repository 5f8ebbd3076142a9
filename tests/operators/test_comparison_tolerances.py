"""Default tolerances pass correct kernels and fail wrong ones. A kernel here is NumPy, rounding at each step."""

import ml_dtypes
import numpy as np
import pytest

from ascsim.operators import Definition, Parameter, Reference, compare

TYPES = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16, "float32": np.float32}


def total(x):
    """As a tree, in the type of `x`, along the last axis."""
    while x.shape[-1] > 1:
        x = x[..., ::2] + x[..., 1::2]
    return x


def mean(x):
    return total(x * x.dtype.type(1 / x.shape[-1]))


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / total(powers.astype(np.promote_types(x.dtype, np.float32))).astype(x.dtype)


def gelu(x):
    c = x.dtype.type
    return c(0.5) * x * (c(1) + np.tanh(c(0.7978845608) * (x + c(0.044715) * x * x * x)))


def matmul(a, b):
    wide = np.promote_types(a.dtype, np.float32)
    return (a.astype(wide) @ b.astype(wide)).astype(a.dtype)


def layer_norm(x):
    centred = x - mean(x)
    return centred / np.sqrt(mean(centred * centred))


def uniform(*shape, size=2.0):
    return lambda random: random.uniform(-1, 1, shape) * size


def opposite_halves(random):
    half = random.uniform(-2, 2, (8, 512))
    return np.concatenate([half, -random.permuted(half, axis=1)], 1)


ROWS = np.logspace(-3, 2, 16)[:, None]
OPERATORS = {
    "add": (np.add, uniform(16, 256), uniform(16, 256)),
    "small product": (np.multiply, uniform(16, 256, size=0.02), uniform(16, 256, size=0.02)),
    "rows of many scales": (lambda x: x + x + x, uniform(16, 256, size=ROWS)),
    "columns of many scales": (lambda x: x + x + x, uniform(256, 16, size=ROWS.T)),
    "exp": (np.exp, uniform(16, 256, size=8)),
    "relu": (lambda x: np.maximum(x, x.dtype.type(0)), uniform(16, 256)),
    "floor": (np.floor, lambda random: random.integers(1, 9, (16, 256))),
    "sin far out": (np.sin, uniform(16, 256, size=1000)),
    "sigmoid": (lambda x: x.dtype.type(1) / (x.dtype.type(1) + np.exp(-x)), uniform(16, 256, size=6)),
    "gelu": (gelu, uniform(16, 256, size=4)),
    "gelu of a ramp": (gelu, lambda _: np.linspace(-8, 8, 4096).reshape(16, 256)),
    "softmax": (softmax, uniform(16, 4096)),
    "peaked softmax": (softmax, uniform(16, 1024, size=12)),
    "masked scores": (lambda x: np.where(x > 1.5, x.dtype.type(-50000), x * x), uniform(16, 256)),
    "layer norm": (layer_norm, uniform(16, 1024)),
    "matmul": (matmul, uniform(32, 1024), uniform(1024, 32)),
    "small matmul": (matmul, uniform(32, 256, size=0.01), uniform(256, 32, size=0.1)),
    "large matmul": (matmul, uniform(32, 1024, size=20), uniform(1024, 32, size=20)),
    "row sums": (total, uniform(256, 1024)),
    "row means": (mean, uniform(64, 1024)),
}
CANCELLING = {
    "one sum": (total, uniform(4096)),
    "one dot product": (lambda a, b: total(a * b), uniform(1024), uniform(1024)),
    "sums that are exactly 0": (total, opposite_halves),
    "sums of centred rows": (lambda x: total(x - mean(x)), uniform(8, 1024)),
}


def run(case, dtype, seed=0):
    """A correct kernel's result, and a function that judges one."""
    function, *makers = case
    random = np.random.default_rng(seed)
    inputs = [make(random).astype(TYPES[dtype]) for make in makers]
    definition = Definition("Op", [Parameter(f"x{i}", dtype) for i in range(len(inputs))], [Parameter("y", dtype)])
    reference = Reference(lambda *arrays: function(*(x.astype(np.float64) for x in arrays)), definition, *inputs)
    return function(*inputs), lambda y, **given: compare(definition, y.astype(TYPES[dtype]), reference, **given)[0]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", OPERATORS)
def test_a_correct_kernel_passes_and_each_wrong_one_fails(name, dtype):
    y, judge = run(OPERATORS[name], dtype)
    assert (outcome := judge(y)) and not outcome.doubt, str(outcome)
    y = y.astype(np.float64)
    tail = y.copy()
    tail.reshape(-1)[-16:] = 0
    wrong = {"zeros": 0 * y, "a tenth more": 1.1 * y, "shifted": np.roll(y, 16), "constant": 0 * y + y.mean()}
    wrong |= {"NaN": y * np.nan} | ({} if name == "peaked softmax" else {"no tail": tail})
    assert [fault for fault, values in wrong.items() if judge(values)] == []


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", CANCELLING)
def test_sums_that_cancel_pass_but_not_when_they_are_off_by_their_terms(name, dtype):
    for seed in range(10):
        y, judge = run(CANCELLING[name], dtype, seed)
        assert judge(y), str(judge(y))
        assert not judge(y.astype(float) + {"float32": 0.1, "float16": 1, "bfloat16": 16}[dtype])


@pytest.mark.parametrize("dtype", TYPES)
def test_large_values_do_not_hide_a_small_row_or_column(dtype):
    for name, place in (("rows of many scales", np.s_[0]), ("columns of many scales", np.s_[:, 0])):
        y, judge = run(OPERATORS[name], dtype)
        y[place] = 0
        assert not judge(y)


def test_a_given_tolerance_is_taken_as_it_is_and_a_match_that_says_little_says_so():
    y, judge = run(OPERATORS["softmax"], "float16")
    assert "but so would zeros" in str(judge(y, atol=2e-3))
    assert not judge(y * 1.004, atol=0)
    y, judge = run((lambda x: x * np.nan, uniform(8)), "float16")
    assert "all are NaN" in str(judge(y))
