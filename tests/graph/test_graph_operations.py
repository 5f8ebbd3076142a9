"""Each operation against NumPy, on shapes that no tile divides."""

import contextlib
import itertools
import math

import numpy as np
import pytest
from graph_support import BF16, DTYPES, check, clean, findings, kernel_of, random

import ascsim
from ascsim import pypto

SHAPE = (9, 45)
TOLERANCES = {np.float32: 2e-6, np.float16: 2e-3, BF16: 1e-2}
erfc = np.vectorize(math.erfc)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


UNARY = {
    **{name: getattr(np, name) for name in "abs exp exp2 expm1 ceil floor trunc round tanh reciprocal".split()},
    "neg": np.negative,
    "erfc": erfc,
    "erf": lambda x: 1 - erfc(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, 0),
    "clone": np.copy,
    "rms_norm": lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6),
}
POSITIVE = {"log": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt, "rsqrt": lambda x: x**-0.5}
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "maximum": np.maximum, "minimum": np.minimum}


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_functions_of_one_tensor(dtype):
    for name, reference in (UNARY | POSITIVE).items():
        x = random(*SHAPE, dtype=dtype)
        x = np.abs(x) if name in POSITIVE else x
        check(getattr(pypto, name), reference(x.astype(np.float64)).astype(dtype), x, rtol=TOLERANCES[dtype], atol=6e-7)


def test_small_arguments_keep_their_digits():
    x = random(*SHAPE) * np.float32(1e-6)
    check(pypto.expm1, np.expm1(x), x, rtol=1e-6)
    check(pypto.tanh, np.tanh(x), x, rtol=1e-6)


@pytest.mark.parametrize("dtype", [*TOLERANCES, np.int32, np.int16])
@pytest.mark.parametrize("other", [SHAPE, (9, 1), (1, 45), (45,), (1, 1)])
def test_arithmetic_broadcasts(dtype, other):
    a, b = random(*SHAPE, dtype=dtype), random(*other, dtype=dtype, seed=1)
    for name, reference in BINARY.items():
        check(getattr(pypto, name), reference(a, b), a, b)
    check(pypto.sub, b - a, b, a)
    if dtype in TOLERANCES:
        check(pypto.div, a / b, a, b)


def test_operators_and_numbers():
    x, three = random(*SHAPE), np.float32(3)
    for function in (
        lambda t: t + 3,
        lambda t: 3 - t,
        lambda t: three * t,
        lambda t: t / 3,
        lambda t: -t,
        lambda t: t // 0.25,
    ):
        check(function, function(x), x)
    check(lambda t: 3 / t, 3 / x, x, rtol=1e-6)
    check(lambda t: pypto.clip(t, -0.5, pypto.Element(pypto.DT_FP32, 1)), np.clip(x, -0.5, 1), x)
    check(lambda t: pypto.round(t, 2), np.round(x, 2), x, rtol=1e-6)
    check(lambda t: pypto.round(t * 100, -1), np.round(x * 100, -1), x, rtol=1e-6)
    with np.errstate(invalid="ignore"):
        for exponent in (0, 1, 2, 5, -3, 0.5, 1.7):
            check(lambda t, e=exponent: t**e, x**exponent, x, rtol=3e-6)
    exponents = random(*SHAPE, dtype=np.int32).astype(np.float32) // 25
    check(pypto.pow, x**exponents, x, exponents, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_comparisons(dtype):
    a, b = random(*SHAPE, dtype=dtype), random(9, 1, dtype=dtype, seed=1)
    a[0, :5], a[1, 0] = b[0, 0], np.nan
    references = (np.equal, np.not_equal, np.greater, np.greater_equal, np.less, np.less_equal)
    with np.errstate(invalid="ignore"):
        for name, reference in zip("eq ne gt ge lt le".split(), references, strict=True):
            check(getattr(pypto, name), reference(a, b), a, b)
            check(lambda t, name=name: getattr(pypto, name)(t, 0.5), reference(a, 0.5), a)


@pytest.mark.parametrize("dtype", [*TOLERANCES, np.int32, np.int16])
def test_choices(dtype):
    a, b, mask = random(*SHAPE, dtype=dtype), random(9, 1, dtype=dtype, seed=1), random(1, 45, dtype=bool)
    a[1, 0] = 0
    check(pypto.where, np.where(mask, a, b), mask, a, b)
    check(lambda m, t: pypto.where(m, 2, t), np.where(mask, dtype(2), a), mask, a)
    check(lambda m, t: pypto.where(pypto.logical_not(m), t, -1), np.where(mask, dtype(-1), a), mask, a)
    check(pypto.logical_and, np.logical_and(mask, a), mask, a)
    check(pypto.logical_not, a == 0, a)


CASTS = {
    np.float32: (np.float16, BF16, np.int16, np.int32, np.int64),
    np.float16: (np.float32, np.int8, np.uint8, np.int16, np.int32),
    BF16: (np.float32, np.int32),
    np.int8: (np.float16,),
    np.uint8: (np.float16,),
    np.int16: (np.float32, np.float16),
    np.int32: (np.float32, np.float16, np.int16, np.int64),
    np.int64: (np.float32, np.int32),
    bool: (),
}


@pytest.mark.parametrize("shape", [SHAPE, (9, 1)])
def test_every_cast_agrees_with_numpy_or_is_one_that_the_chip_lacks(shape):
    for source, target in itertools.product(CASTS, repeat=2):
        x = (np.abs(random(*shape)) * 30 if np.uint8 in (source, target) else random(*shape) * 30).astype(source)
        is_legal = target in (source, *CASTS[source])
        with contextlib.nullcontext() if is_legal else pytest.raises(ascsim.InvalidInput, match="cannot be cast"):
            check(lambda t, to=target: pypto.cast(t, DTYPES[np.dtype(to)]), x.astype(np.float32).astype(target), x)


def test_cast_modes_and_saturation():
    x = np.array([[-2.5, -1.5, -0.4, 0.5, 1.5, 2.5, 300, -5000.0]], np.float32)
    away = lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5)  # noqa: E731
    for mode, rounded in {
        "RINT": np.rint,
        "ROUND": away,
        "FLOOR": np.floor,
        "CEIL": np.ceil,
        "TRUNC": np.trunc,
    }.items():
        check(
            lambda t, m=pypto.CastMode[f"CAST_{mode}"]: pypto.cast(t, pypto.DT_INT32, m), rounded(x).astype(np.int32), x
        )
    whole, halves = x.astype(np.int64), x.astype(np.float16)
    check(lambda t: pypto.cast(t, pypto.DT_INT8), whole.astype(np.int8), halves)
    clipped = whole.clip(-128, 127).astype(np.int8)
    check(lambda t: pypto.cast(t, pypto.DT_INT8, satmode=pypto.SaturationMode.ON), clipped, halves)


@pytest.mark.parametrize("dtype", [*TOLERANCES, np.int32])
@pytest.mark.parametrize(
    ("shape", "tile"), [((5, 7, 45), (2, 3, 16)), ((3, 2, 333), (3, 2, 512)), ((300, 1, 3), (512, 1, 8))]
)
def test_reductions_along_every_axis(dtype, shape, tile):
    x = random(*shape, dtype=dtype)
    for axis, keep in zip((0, 1, 2, -1), (True, False, False, True), strict=True):
        wide = x.astype(np.float64)
        for function, reference in ((pypto.amax, np.max), (pypto.amin, np.min), (pypto.sum, np.sum)):
            expected, slack = reference(wide, axis, keepdims=keep).astype(dtype), TOLERANCES.get(dtype, 0)
            check(lambda t, f=function, how=(axis, keep): f(t, *how), expected, x, tile=tile, rtol=slack, atol=1e-5)
        if dtype in TOLERANCES:
            check(
                lambda t, a=axis: pypto.softmax(t, a),
                softmax(wide, axis).astype(dtype),
                x,
                tile=tile,
                rtol=slack,
                atol=1e-6,
            )


def test_new_tensors():
    for dtype in (np.float32, BF16, np.int8, bool):
        check(lambda to=dtype: pypto.full(SHAPE, -3, DTYPES[np.dtype(to)]), np.full(SHAPE, -3).astype(dtype))
    check(lambda: pypto.zeros(*SHAPE) + pypto.ones(SHAPE), np.ones(SHAPE, np.float32))
    check(lambda: pypto.arange(33), np.arange(33, dtype=np.int32), tile=(16,))
    check(lambda: pypto.arange(5, -40, -2), np.arange(5, -40, -2, dtype=np.int32), tile=(8,))
    check(lambda: pypto.arange(0.5, 9, 0.25), np.arange(0.5, 9, 0.25, dtype=np.float32), tile=(16,))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.int64])
def test_moving_elements(dtype):
    x, tile = random(3, 5, 21, dtype=dtype), (2, 4, 16)
    for order in itertools.permutations(range(3)):
        check(lambda t, order=order: pypto.permute(t, order), x.transpose(order), x, tile=tile)
    check(lambda t: t[1:, 2:4, 3:].reshape([-1, 9]), x[1:, 2:4, 3:].reshape(-1, 9), x)
    check(lambda t: t[..., 4].unsqueeze(1), x[..., 4][:, None], x)
    check(lambda t: t[-1, :, -3:], x[-1, :, -3:], x)
    check(lambda t: pypto.concat([t[:, :, :3], t, t[:, :, 7:]], -1), np.concatenate([x[..., :3], x, x[..., 7:]], -1), x)
    check(lambda t: pypto.view(t, dtype=pypto.DT_UINT8), x.view(np.uint8), x)
    if dtype is not np.int64:
        check(lambda t: t.transpose(-1, 0), x.swapaxes(-1, 0), x, tile=tile)
        check(lambda t: pypto.pad(t, [0, 3, 0, 1], value=7), np.pad(x, [(0, 0), (0, 1), (0, 3)], constant_values=7), x)
        padded = np.pad(x[0, 3:, 10:], [(0, 2), (0, 5)], constant_values=-1)
        check(lambda t: pypto.fillpad(t[0][3:7, 10:26], "constant", -1), padded, x)
        check(lambda t: pypto.pad(t[0][3:7, 10:26], [0, 2, 0, 1], value=-1), padded[:3, :13], x)
        check(lambda t: t[:, :1, :1].expand_clone([3, 4, 50]), np.broadcast_to(x[:, :1, :1], (3, 4, 50)), x, tile=tile)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(("axis", "shape"), [(0, (11, 3, 19)), (1, (3, 2, 1)), (2, (2, 5, 40)), (2, (3, 5, 1))])
def test_gather_and_scatter(dtype, axis, shape):
    x, tile = random(3, 5, 21, dtype=dtype), (2, 4, 16)
    index = np.random.default_rng(1).integers(0, x.shape[axis], shape)
    places = list(np.indices(shape))
    places[axis] = index
    check(lambda t, i: pypto.gather(t, axis, i), x[tuple(places)], x, index, tile=tile)
    for source in (random(*shape, dtype=dtype), 2.5):
        expected = x.copy()
        expected[tuple(places)] = source
        inputs = (x, index) if np.isscalar(source) else (x, index, source)
        check(lambda t, i, s=source: pypto.scatter(t, axis, i, s), expected, *inputs, tile=tile)


def test_rows_by_index():
    table, rows, index = random(6, 4, 1, 21), random(2, 3, 1, 21, seed=1), np.array([[20, 3, 7], [0, 3, 23]])
    expected = table.copy()
    expected.reshape(24, 21)[index.ravel()] = rows.reshape(6, 21)
    check(lambda t, i, r: pypto.scatter_update(t, -2, i, r), expected, table, index, rows)
    np.testing.assert_array_equal(table, expected)
    check(lambda t, i: pypto.index_select(t, 3, i), table[..., [20, 3, 7]], table, index[0], tile=(2, 2, 1, 16))
    cache, pages, positions = (
        table.reshape(24, 21),
        np.array([[5, 0, 3]], np.int32),
        np.array([[9, 0, 4, 11]], np.int32),
    )
    expected = cache[pages[0, positions[0] // 4] * 4 + positions[0] % 4]
    check(lambda *tensors: pypto.experimental.gather_in_ub(*tensors, 4, -2), expected, cache, positions, pages)


@pytest.mark.parametrize("bad", [21, -1, 1 << 40])
def test_an_index_outside_its_axis_is_a_finding(bad):
    x, index = random(21, 21), np.array([[0, bad]])
    for function, shape in [
        (lambda t, i: pypto.gather(t, 1, i), (1, 2)),
        (lambda t, i: pypto.scatter(t, 0, i, 1.0), (21, 21)),
        (lambda t, i: pypto.scatter_update(t, -2, i, t[:2]), (21, 21)),
    ]:
        [finding] = findings(kernel_of(function), np.zeros(shape, np.float32), x, index)
        assert (finding.kind, finding.sites[0].line) == ("out-of-bounds", function.__code__.co_firstlineno)
        assert "outside an axis of 21 elements" in finding.message


@pytest.mark.parametrize(("columns", "k"), [(1, 1), (45, 1), (160, 8), (64, 64), (9000, 700), (8300, 8000)])
def test_topk(columns, k):
    x = np.random.default_rng(2).permutation(3 * columns).reshape(3, columns).astype(np.float32) - columns
    for largest in (True, False):
        order = np.argsort(-x if largest else x)[:, :k]
        check(lambda t, up=largest: pypto.topk(t, k, -1, up)[0], np.take_along_axis(x, order, 1), x, tile=(2, 1024))
        check(lambda t, up=largest: pypto.topk(t, k, -1, up)[1], order.astype(np.int32), x, tile=(2, 1024))


@pytest.mark.parametrize("dtype", [*TOLERANCES, np.int8])
@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (1, 70, 33), (50, 139, 71), (64, 128, 64), (17, 9, 1)])
def test_matmul_in_every_orientation(dtype, m, k, n):
    a, b, wide = (
        random(m, k, dtype=dtype),
        random(k, n, dtype=dtype, seed=1),
        np.int32 if dtype is np.int8 else np.float32,
    )
    expected = (a.astype(np.float64) @ b.astype(np.float64)).astype(wide)
    for (a_trans, b_trans), cube in itertools.product(
        itertools.product((False, True), repeat=2), [([32, 32], [32, 64], [32, 32]), ([64, 64], [96, 96], [96, 96])]
    ):
        how = {"out_dtype": DTYPES[np.dtype(wide)], "a_trans": a_trans, "b_trans": b_trans}
        inputs = (a.T.copy() if a_trans else a, b.T.copy() if b_trans else b)
        check(lambda a, b, how=how: pypto.matmul(a, b, **how), expected, *inputs, cube=cube, atol=1e-4)


def test_matmul_with_batches_long_rows_and_extras():
    a, b, bias = random(2, 3, 5, 20, dtype=np.float16), random(1, 3, 20, 9, dtype=np.float16), random(1, 9)
    product = a.astype(np.float32) @ b
    check(lambda a, b: a @ b, product.astype(np.float16), a, b, rtol=1e-3)
    swapped = a[0].swapaxes(0, 1).copy(), b[0]
    check(
        lambda a, b: pypto.experimental.transposed_batchmatmul(a, b, pypto.DT_FP32),
        product[0].swapaxes(0, 1),
        *swapped,
        atol=1e-5,
    )

    def extended(a, b, bias):
        return pypto.matmul(a, b, pypto.DT_FP32, extend_params={"bias_tensor": bias, "relu_type": pypto.ReLuType.RELU})

    check(extended, np.maximum(product + bias, 0), a, b, bias, atol=1e-5)
    whole = random(20, 20, dtype=np.int8)
    scaled = (whole.astype(np.int32) @ whole * 0.0999755859375).astype(np.float16)
    check(lambda a: pypto.matmul(a, a, pypto.DT_FP16, extend_params={"scale": 0.1}), scaled, whole, rtol=1e-3)
    wide = random(20, 70000)
    check(lambda t: t[:, :20] @ t[:, 69990:], wide[:, :20] @ wide[:, 69990:], wide, atol=1e-5)


def test_what_is_not_simulated_stops_with_its_name():
    x = random(4, 8)
    for function, name in [(pypto.sort32, "pypto.sort32"), (lambda t: t.mrgsort(32), "pypto.mrgsort")]:
        with pytest.raises(ascsim.Unsupported, match=name):
            clean(kernel_of(function), x, x)


def test_erf_keeps_its_digits_near_zero():
    x = np.array([[1e-20, -1e-7, 1e-3, 0.1, -0.249, 0.251, 30]], np.float32)
    check(pypto.erf, np.vectorize(math.erf)(x).astype(np.float32), x, rtol=2e-6)


@pytest.mark.parametrize(("reduce", "reference"), [("add", np.add), ("multiply", np.multiply)])
@pytest.mark.parametrize(("axis", "dtype"), [(0, np.float32), (1, np.int32)])
def test_a_scatter_with_reduce_counts_each_repeated_index(reduce, reference, axis, dtype):
    table, source = (random(5, 6, dtype=np.int8, seed=seed).astype(dtype) % 4 for seed in (0, 1))
    index = random(4, 5, dtype=np.int64) % 3
    places = list(np.indices(index.shape))
    places[axis] = index
    for values in (source, 2):
        reference.at(expected := table.copy(), tuple(places), values[:4, :5] if values is source else values)
        inputs = (table, index, source)[: 2 + (values is source)]
        check(lambda t, i, s=2: pypto.scatter(t, np.int64(axis), i, s, reduce=reduce), expected, *inputs)


def test_a_product_takes_a_scale_for_each_column():
    a, b = random(9, 40, dtype=np.int8), random(40, 21, dtype=np.int8)
    bits = (random(1, 21) / 100).view(np.uint32)
    expected = (a.astype(np.float32) @ b * (bits & 0xFFFFE000).view(np.float32)).astype(np.float16)
    words = bits.astype(np.uint64) | 1 << 46
    check(lambda a, b, s: pypto.matmul(a, b, pypto.DT_FP16, extend_params={"scale_tensor": s}), expected, a, b, words)


def test_pages_may_lie_beyond_a_view_of_the_cache_but_not_beyond_the_cache():
    def kernel(cache, positions, pages):
        return pypto.experimental.gather_in_ub(cache[4:7], positions, pages, 4, -2)

    cache, positions = random(20, 8), np.array([[5, 0, 3]], np.int32)
    check(kernel, cache[[9, 16, 19]], cache, positions, np.array([[3, 1]], np.int32))
    [finding] = findings(kernel_of(kernel), random(3, 8), cache, positions, np.array([[4, 1]], np.int32))
    assert (finding.kind, finding.message) == ("out-of-bounds", "the index 16 lies outside an axis of 16 elements")


def test_index_select_reaches_past_a_view_s_valid_rows_but_not_past_the_tensor():
    def kernel(table, index):
        return pypto.index_select(pypto.view(table, [64, 8], [2, 0], valid_shape=[2, 8]), 0, index)

    table = random(10, 8)
    check(kernel, table[[9, 2]], table, np.array([7, 0]))
    [finding] = findings(kernel_of(kernel), random(2, 8), table, np.array([8, 0]))
    assert finding.message == "the index 8 lies outside an axis of 8 elements"


def test_bfloat16_is_rounded_only_where_its_arithmetic_ends():
    def overwritten(t):
        square = t * t
        square[:, 1:] = t[:, 1:]
        return square - t

    x = random(*SHAPE, dtype=BF16)
    wide = x.astype(np.float32)
    check(lambda t: (t * t + t) / 3, ((wide * wide + wide) / 3).astype(BF16), x)
    check(lambda t: pypto.cast(t * t, pypto.DT_FP32), (x * x).astype(np.float32), x)
    check(overwritten, np.concatenate([(x * x)[:, :1], x[:, 1:]], 1) - x, x)
