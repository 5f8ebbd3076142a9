"""Run-time scalars follow C, and everything else in a kernel follows Python."""

import math
import operator
import warnings

import ml_dtypes  # noqa: F401 - gives NumPy the name bfloat16
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascsim
from ascsim import asc

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@SEEDED
@given(st.sampled_from(INTEGERS), st.data())
def test_integers_wrap_and_divide_as_in_c(name, data):
    limits, dtype = np.iinfo(name), asc.DataType(name)
    a, b = (data.draw(st.integers(limits.min, limits.max)) for _ in range(2))
    x, y = np.array([a], name), np.array([b], name)
    for function in (operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor, operator.lt):
        assert int(function(dtype(a), b)) == int(function(a, dtype(b))) == function(x, y)[0]
    if b and (a, b) != (limits.min, -1):
        remainder = int(np.fmod(x, y)[0])
        assert int(dtype(a) % b) == remainder
        assert int(dtype(a) // b) == int(dtype(a) / b) == (a - remainder) // b


@SEEDED
@given(st.sampled_from(["float16", "bfloat16", "float32"]), st.data())
def test_floats_round_after_each_step(name, data):
    dtype = asc.DataType(name)
    words = np.array([data.draw(st.integers(0, 2**dtype.bitwidth - 1)) for _ in range(2)], f"u{dtype.sizeof()}")
    a, b = (dtype.from_bits(int(word)) for word in words)
    assert (a.bits(), b.bits()) == tuple(words)
    for function in (operator.add, operator.sub, operator.mul, operator.truediv):
        with np.errstate(all="ignore"):
            expected = float(function(*words.view(name).reshape(2, 1))[0])
        assert repr(float(function(a, b))) == repr(expected)


def test_the_left_run_time_operand_decides_the_type():
    n, f = asc.number(7, asc.int32), asc.number(2.5, asc.float32)
    results = [n * 2.5, 2.5 * n, n * f, f * n, f // 2, np.float64(2.5) * n, n.ceildiv(2), n.cast(asc.int64) << 40]
    assert [result.value for result in results] == [14, 14, 14, 17.5, 1.25, 14, 4, 7 << 40]
    assert ((n << 40).value, (n < 7.5).value, (f / 0).value) == (0, False, math.inf)


@asc.jit
def halved(value):
    return value // 2


@asc.jit
def constant_halved(value: asc.ConstExpr[int], seen: asc.ConstExpr):
    seen.append(value // 2)


@asc.jit
def minus_seven():
    return -7


def test_where_a_number_becomes_a_run_time_value():
    @asc.jit
    def kernel(argument, constant: "asc.ConstExpr[int]", seen: asc.ConstExpr):
        seen.extend([-7 // 2, constant // 2])
        constant_halved(-7, seen)
        for i in asc.static_range(-7, -6):
            seen.append(i // 2)
        unrolled = 0
        if constant < 0:
            unrolled = -7
        seen.append(unrolled // 2)

        seen.extend([argument // 2, halved(-7), minus_seven() // 2, (-7 if constant else 0) // 2])
        carried = 0
        for i in range(-7, -6):
            seen.append(i // 2)
            carried = -7
        chosen = 0
        if not argument > 0:
            chosen = -7
        seen.extend([carried // 2, chosen // 2, (asc.get_block_idx() - 7) // 2])

    seen = []
    kernel[1](-7, -7, seen)
    assert seen == [-4] * 5 + [-3] * 8


def test_the_vendors_two_defects_are_not_copied():
    @asc.jit
    def kernel(a, seen: asc.ConstExpr):
        constant_halved(4, seen)
        constant_halved(8, seen)
        while a > 0:
            a = a - 1
        seen.append(a)

    seen = []
    with pytest.warns(asc.PortabilityWarning) as caught:
        kernel[1](3, seen)
    assert seen == [2, 4, 0]
    assert [str(warning.message).partition(" runs")[0] for warning in caught] == [
        "a `while` on a variable that its body changes",
        "calling constant_halved with several ConstExpr values",
    ]


def test_and_and_or_evaluate_both_run_time_operands():
    @asc.jit
    def kernel(zero, seen: asc.ConstExpr):
        seen.extend([zero and seen.append("and"), (zero + 5) or seen.append("or"), None and seen.append("never")])  # noqa: SIM223

    seen = []
    kernel[1](0, seen)
    assert seen == ["and", "or", 0, 1, None]


def test_an_argument_takes_its_type_from_its_value():
    @asc.jit
    def kernel(a: float, b: int, c, d, seen: asc.ConstExpr):
        seen.extend([str(a.dtype), str(b.dtype), str(c.dtype), str(d.dtype), float(b)])

    seen = []
    kernel[1](1, 0.1, np.uint64(2**63), True, seen)
    assert seen == ["int32", "float32", "uint64", "int8", float(np.float32(0.1))]
    with pytest.raises(ascsim.InvalidInput, match=r"`a`: 4294967296 does not fit in int32"):
        kernel[1](2**32, 0, 0, 0, seen)


def test_what_pyasc_would_refuse_runs_with_a_warning():
    @asc.jit
    def kernel(n, seen: asc.ConstExpr):
        print(max(n, 1), end="")
        for i in range(min(n, 9)):
            if 1 < i < 3:
                continue
            if i == 4:
                return
            seen.append(i)

    seen = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kernel[1](6, seen)
    assert seen == [0, 1, 3]
    first = kernel.fn.__code__.co_firstlineno
    assert [(w.category, w.lineno - first, str(w.message).partition(" runs")[0]) for w in caught] == [
        (asc.PortabilityWarning, 3, "the built-in `min`"),
        (asc.PortabilityWarning, 4, "a chained comparison"),
        (asc.PortabilityWarning, 5, "`continue`"),
        (asc.PortabilityWarning, 7, "`return` in a run-time block"),
    ]


class Tile(asc.Struct):
    small = asc.Field(asc.int8, default=-1)
    scale = asc.Field(asc.half, default=0.5)


class Tiling(asc.Struct):
    flag = asc.Field(asc.uint8, default=1)
    total = asc.Field(asc.int64)
    tile = asc.StructField(Tile)


def test_a_struct_has_c_layout_and_each_core_gets_a_copy():
    tiling = Tiling(total=-7)
    tiling.tile.small = 300
    layout = np.dtype([("flag", "u1"), ("total", "i8"), ("tile", [("small", "i1"), ("scale", "f2")])], align=True)
    assert np.frombuffer(tiling.pack(), layout).tolist() == [(1, -7, (44, 0.5))]

    @asc.jit
    def kernel(own, seen: asc.ConstExpr):
        seen.append((own.total // 2, own.tile.small * 3))
        own.total = 100

    seen = []
    kernel[2](tiling, seen)
    assert (seen, tiling.total) == ([(-3, -124)] * 2, -7)
    with pytest.raises(ascsim.InvalidInput, match="needs a value for total"):
        Tiling()


def test_an_array_checks_its_index():
    values = asc.array(asc.int8, 2, 200)
    assert (values[1].value, len(values)) == (-56, 2)
    with pytest.raises(IndexError):
        values[-1]
