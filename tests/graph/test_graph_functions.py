"""The operations that are made of many steps, against NumPy, on shapes that no tile divides."""

import itertools

import numpy as np
import pytest
from graph_support import BF16, DTYPES, check, clean, findings, kernel_of, random

from ascsim import pypto
from ascsim.graph import Graph

SHAPE = (5, 45)
EDGES = np.array([0, -0.0, 1, -1, 0.5, 1e-20, -1e-6, 88.9, -3e4, 1e30, np.inf, -np.inf, np.nan], np.float32)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def whole(dtype, shape=SHAPE, seed=0):
    """From the type's whole range, and of every magnitude."""
    limits, generator = np.iinfo(dtype), np.random.default_rng(seed)
    values = generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return values >> generator.integers(0, limits.bits, shape).astype(dtype)


@pytest.mark.parametrize("name", "sin cos tan asin acos atan sinh cosh asinh acosh atanh log1p cbrt exp2".split())
def test_a_function_keeps_a_float_s_digits(name):
    reference = getattr(np, name.replace("a", "arc", 1) if name[0] == "a" else name)
    x = random(*SHAPE) * np.array([[1e-3], [0.5], [1], [10], [3000]], np.float32)
    x[0, : len(EDGES)] = np.where((EDGES == 1e30) & (name in ("sin", "cos", "tan")), 7, EDGES)
    for dtype, slack in ((np.float32, 2e-6), (np.float16, 1e-3)):
        given = x.astype(dtype)
        expected = reference(given.astype(np.float64)).astype(dtype)
        check(getattr(pypto, name), expected, given, rtol=slack, atol=np.finfo(dtype).smallest_subnormal, tile=(4, 64))


def test_whole_powers_of_two_are_exact():
    x = np.arange(-152, 130, dtype=np.float32)[None]
    check(pypto.exp2, np.exp2(x.astype(np.float64)).astype(np.float32), x, tile=(1, 512))


def test_functions_of_two_floats():
    a, b = np.append(EDGES, random(20))[:, None], np.append(EDGES, random(20, seed=1))[None]
    for function, reference in ((pypto.atan2, np.arctan2), (pypto.hypot, np.hypot), (pypto.copysign, np.copysign)):
        check(function, reference(a, b), a, b, rtol=1e-6, atol=1e-44, tile=(32, 64))
    a, b = random(*SHAPE) * 9, random(5, 1, seed=1)
    check(pypto.expand_exp_dif, np.exp(a - b), a, b, rtol=1e-6)
    check(pypto.fmod, np.fmod(a, b), a, b, atol=3e-6)
    check(lambda t: t % -1.5, a % -1.5, a, atol=3e-6)
    check(lambda t: pypto.remainder(2, t), 2 % a, a, atol=3e-6)
    check(pypto.floor_div, a // b, a, b)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, BF16])
def test_signs_and_classes(dtype):
    x = np.append(EDGES, random(20)).astype(dtype)[None]
    wide = x.astype(np.float32)
    check(pypto.isnan, np.isnan(wide), x)
    check(pypto.isfinite, np.isfinite(wide), x)
    check(pypto.signbit, np.signbit(wide) & ~np.isnan(wide), x)
    check(pypto.sign, np.nan_to_num(np.sign(wide)).astype(dtype), x)
    check(lambda t: pypto.lrelu(t, 0.25), np.where(wide < 0, wide / 4, wide).astype(dtype), x)
    x, slopes = random(2, 3, 21, dtype=dtype), random(3, dtype=dtype)
    check(pypto.prelu, np.where(x < 0, x * slopes[:, None], x), x, slopes, tile=(1, 2, 16))


def test_signs_of_whole_numbers():
    x = random(*SHAPE, dtype=np.int8)
    check(pypto.sign, np.sign(x), x)
    check(pypto.signbit, x < 0, x)
    check(pypto.isfinite, np.ones(SHAPE, bool), x)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32])
def test_bitwise_operations(dtype):
    a = whole(dtype)
    check(pypto.bitwise_not, ~a, a)
    check(pypto.logical_not, a == 0, a)
    for name, b in zip(("and", "or", "xor"), (a[::-1], a[:, :1], a[0]), strict=True):
        function, reference = getattr(pypto, f"bitwise_{name}"), getattr(np, f"bitwise_{name}")
        check(function, reference(a, b), a, b.copy())
        check(lambda t, f=function: f(t, 0x35), reference(a, 0x35), a)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
@pytest.mark.parametrize("way", ["left", "right"])
def test_shifts(dtype, way):
    function, reference = getattr(pypto, f"bitwise_{way}_shift"), getattr(np, f"{way}_shift")
    a, counts = whole(dtype), np.arange(-2, 43).astype(dtype)[None]
    check(function, reference(a, counts), a, counts)
    check(lambda t: function(999, t), reference(dtype(999), counts), counts)
    for count in (0, 3, 20):
        check(lambda t, n=count: function(t, n), reference(a, count), a)


def test_whole_division_is_exact_over_all_32_bits():
    a, b = whole(np.int32, (40, 64)), whole(np.int32, (40, 64), seed=1)
    a[0, :4], b[0, :4] = [2**31 - 1, -(2**31), 2**31 - 2, -(2**31)], [1, 1, 2**31 - 1, 2**31 - 1]
    b[b == 0] = 3
    a[1] = b[1] * (a[1] // b[1]) + np.arange(64) % 3 - 1
    tile, wide = (40, 64), a.astype(np.int64)
    check(pypto.floor_div, a // b, a, b, tile=tile)
    check(pypto.ceil_div, (-(-wide // b)).astype(np.int32), a, b, tile=tile)
    check(pypto.remainder, a % b, a, b, tile=tile)
    check(lambda t: pypto.floor_div(t, -7), a.astype(np.int8) // -7, a.astype(np.int8), tile=tile)
    check(lambda t: t // 4, (a % 99 // 4).astype(np.float32), a % 99, tile=tile)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32])
def test_gcd(dtype):
    a, b = whole(dtype, (16, 64)), whole(dtype, (16, 64), seed=1)
    # Pell's numbers take the most steps.
    pell = [1, 2]
    while (following := 2 * pell[-1] + pell[-2]) <= np.iinfo(dtype).max:
        pell.append(following)
    a[0, :3], b[0, :3] = [pell[-2], 0, 0], [pell[-1], 0, 6]
    check(pypto.gcd, np.gcd(a, b), a, b, tile=(16, 64))


def test_powers_of_whole_numbers():
    a, b = random(*SHAPE, dtype=np.int32), random(*SHAPE, dtype=np.int32, seed=1) % 70
    check(pypto.pow, a**b, a, b, tile=(8, 64))
    check(lambda t: t**-3, np.where(np.abs(a % 5 - 2) == 1, a % 5 - 2, 0), a % 5 - 2, tile=(8, 64))
    check(lambda t: t**0.5, np.sqrt(b.astype(np.float32)), b)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_scans_and_statistics(axis):
    x, counts, tile = random(3, 5, 37), random(3, 5, 37, dtype=np.int16), (2, 4, 32)
    check(lambda t: t.cumsum(axis), x.cumsum(axis), x, tile=tile, atol=1e-5)
    check(lambda t: t.cumsum(axis), counts.cumsum(axis, np.int64), counts, tile=tile)
    check(lambda t: t.cumprod(axis), x.cumprod(axis), x, tile=tile, rtol=1e-5)
    check(lambda t: pypto.prod(t, axis), x.prod(axis), x, tile=tile, rtol=1e-5)
    check(lambda t: pypto.prod(t, axis, True), counts.prod(axis, np.int16, keepdims=True), counts, tile=tile)
    check(lambda t: t.var(axis), x.var(axis, ddof=1), x, tile=tile, rtol=1e-5)
    tied = x.round().astype(np.float16)
    for descending in (False, True):
        order = np.argsort(-tied - 0.5 if descending else tied + 0.5, axis, "stable").astype(np.int32)
        check(lambda t, down=descending: pypto.argsort(t, axis, down), order, tied + 0.5, tile=(32, 32, 32))
    tied[1, 2, 3] = np.nan
    check(lambda t: t.argmax(axis), tied.argmax(axis).astype(np.int32), tied, tile=tile)
    check(lambda t: t.argmin(axis, True), tied.argmin(axis, keepdims=True).astype(np.int32), tied, tile=tile)


def test_var_over_several_axes():
    x = random(3, 5, 21)
    check(lambda t: t.var([0, 2], correction=0, keepdim=True), x.var((0, 2), keepdims=True), x, rtol=1e-5)
    check(pypto.var, x.var(ddof=1)[None], x, rtol=1e-5)


def test_only_the_valid_part_of_a_view_counts():
    x = random(3, 22)
    for function, expected in [
        (lambda t: t.cumsum(1), x.cumsum(1)),
        (lambda t: t.argmax(1, True), x.argmax(1, keepdims=True).astype(np.int32)),
        (lambda t: pypto.argsort(t), x.argsort().astype(np.int32)),
        (lambda t: t.gathermask(4), x[:, 1::4]),
        (lambda t: t.triu(2), np.triu(x, 2)),
    ]:
        check(lambda t, f=function: f(pypto.view(t, [8, 32], [0, 0])), expected, x, atol=1e-5)


def test_operations_by_position():
    for dtype, diagonal in ((np.float32, 0), (BF16, -2), (np.int8, 3)):
        x = random(2, 9, 21, dtype=dtype)
        check(lambda t, k=diagonal: t.tril(k), np.tril(x, diagonal), x, tile=(1, 4, 32))
        check(lambda t, k=diagonal: t.clone().triu_(k), np.triu(x, diagonal), x, tile=(1, 4, 32))
    classes = random(3, 4, dtype=np.int64) % 11
    check(lambda t: pypto.one_hot(t, 11), np.eye(11, dtype=np.int64)[classes], classes, tile=(2, 2, 11))
    x = random(2, 4200, dtype=np.float16)
    for pattern, columns in {1: np.s_[::2], 2: np.s_[1::2], 6: np.s_[3::4], 7: np.s_[:]}.items():
        check(lambda t, p=pattern: t.gathermask(p), x[:, columns], x, tile=(2, 1024))


@pytest.mark.parametrize(("axis", "dtype"), [(0, np.float32), (1, np.int32), (2, np.float16), (0, np.int8)])
def test_index_add_counts_each_repeated_index(axis, dtype):
    x, index = random(3, 4, 21, dtype=np.int8).astype(dtype), np.array([2, 0, 2, 2, 1])
    source = np.take(x // 9, index[::-1], axis)
    np.add.at(expected := x.copy(), (*[slice(None)] * axis, index), source * 2)
    if dtype is not np.int8:
        check(lambda t, i, s: pypto.index_add_ub(t, axis, i, s, alpha=2), expected, x, index, source)
    check(lambda t, i, s: t.index_add_(axis, i, s, alpha=2), expected, x, index, source)
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("accumulate", [False, True])
def test_index_put(accumulate):
    def put(x, index, values):
        pypto.index_put_(x, tuple(index[axis] for axis in range(index.shape[0])), values, accumulate)
        return x

    for named, dtype in zip((1, 2, 3), (np.int64, np.uint16, np.int8), strict=True):
        x, index = random(4, 3, 21), np.array([[3, 0, 1], [2, 2, 0], [20, 5, 0]], dtype)[:named]
        values, expected = random(3, *x.shape[named:], seed=1), x.copy()
        expected[tuple(index)] = values + accumulate * x[tuple(index)]
        check(put, expected, x, index, values)
    [finding] = findings(kernel_of(put), x.copy(), x, np.array([[0], [3]]), random(1, 21))
    assert finding.message == "the index 3 lies outside an axis of 3 elements"


def test_additions_in_place():
    def overlapping(x, y):
        for row in pypto.loop(3):
            pypto.atomic_add(y, [row, 2], x)
        return x

    x, y = random(7, 50), random(*SHAPE, seed=1)
    expected = x.copy()
    for row in range(3):
        expected[row : row + 5, 2:47] += y
    check(overlapping, expected, x, y)
    halves = random(1, 45, dtype=np.float16)
    check(lambda a, b: a.axpy_(b, 0.5), y + halves.astype(np.float32) / 2, y, halves)


def test_a_scatter_of_bytes():
    x, index = random(4, 21, dtype=np.int8), np.array([[3, 3], [0, 20]])
    np.multiply.at(expected := x.copy(), (np.indices(index.shape)[0], index), np.int8(99))
    check(lambda t, i: pypto.scatter(t, 1, i, 99, reduce="multiply"), expected, x, index)


@pytest.mark.parametrize("axis", [-1, -2])
def test_quantization(axis):
    x, scale = random(*SHAPE), random(SHAPE[-3 - axis], seed=1) * 90
    each, zero = np.expand_dims(scale, axis), scale[::-1].copy()
    small = np.rint(x * each).clip(-128, 127).astype(np.int8)
    check(lambda t, s: pypto.quantize(t, s, pypto.DT_INT8, axis), small, x, scale)
    moved = np.rint(x * each + np.expand_dims(zero, axis)).clip(0, 255).astype(np.uint8)
    check(lambda t, s, z: pypto.quantize(t, s, pypto.DT_UINT8, axis, z), moved, x, scale, zero)
    restored = (small - np.expand_dims(zero, axis)) * each
    check(lambda t, s, z: pypto.dequantize(t, s, pypto.DT_FP32, axis, z), restored, small, scale, zero)


def test_pack_and_unpack():
    x = random(*SHAPE)
    check(pypto.pack, x.ravel().view(np.uint8), x)
    check(lambda t: pypto.unpack(pypto.pack(t), pypto.DT_INT16), x.ravel().view(np.int16), x)


@pytest.mark.parametrize(
    ("sizes", "kernel", "strides", "pads", "dilations", "groups", "dtype"),
    [
        ((19,), (3,), [2], [1, 0], [2], 1, np.float32),
        ((7, 9), (3, 2), [1, 1], [1, 1, 0, 1], [1, 1], 2, np.float16),
        ((4, 5, 6), (2, 1, 2), [2, 3, 1], [0, 1, 0, 0, 1, 0], [1, 1, 2], 1, BF16),
    ],
)
def test_conv(sizes, kernel, strides, pads, dilations, groups, dtype):
    x, weight = random(2, 4, *sizes, dtype=dtype), random(6, 4 // groups, *kernel, dtype=dtype)
    bias = random(6, dtype=np.float32 if dtype is BF16 else dtype)
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), *zip(pads[::2], pads[1::2], strict=True)])
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, range(2, x.ndim))
    windows = windows[(..., *(slice(None, None, step) for step in (*strides, *dilations)))]
    expected = np.zeros((2, 6, *windows.shape[2 : x.ndim]))
    for channel, inner in itertools.product(range(6), range(4 // groups)):
        seen = windows[:, channel // (6 // groups) * (4 // groups) + inner]
        expected[:, channel] += np.tensordot(seen, weight[channel, inner].astype(np.float64), len(kernel))
    expected = np.maximum(expected + bias.astype(np.float64).reshape(6, *[1] * len(kernel)), 0).astype(dtype)

    def convolved(x, weight, bias):
        extras = {"bias_tensor": bias, "relu_type": pypto.ConvReLuType.RELU}
        out_dtype = DTYPES[np.dtype(dtype)]
        return pypto.conv(x, weight, out_dtype, strides, pads, dilations, groups=groups, extend_params=extras)

    check(convolved, expected, x, weight, bias, rtol=1e-2 if dtype is BF16 else 1e-3, atol=1e-5)


def test_a_graph_with_bitwise_and_atomic_steps_can_be_saved(tmp_path):
    x, index, out = whole(np.int32, (2, 9)), np.array([1, 1]), np.zeros((2, 9), np.int32)
    kernel = kernel_of(lambda t, i: pypto.index_add_ub(t, 0, i, pypto.bitwise_xor(t, 5)))
    kernel.compile(out, x, index).save(tmp_path / "graph.json")
    clean(Graph.load(tmp_path / "graph.json").run, out, x, index)
    np.testing.assert_array_equal(out, [x[0], x[1] + (x ^ 5).sum(0, np.int32)])
