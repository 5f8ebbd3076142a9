"""Mmad. The order of its sums is not documented, so float data are either exact in any order or given a tolerance."""

import numpy as np
from instructions import formats
from instructions.arguments import Named, Struct
from instructions.case import recipe
from instructions.formats import BITS, any_bits, is_float, small, stored
from instructions.matrices import (
    accumulator,
    bias_table,
    expect_result,
    left,
    mmad_params,
    result,
    right,
    tiles,
    zn_index,
)

INPUTS = ("f16", "bf16", "f32", "s8", "s4")


def sizes(case, shape):
    if shape == "whole tiles":
        return 16 * case.between(1, 4), 16 * case.between(1, 4), 64 * case.between(1, 2)
    if shape == "long":
        return case.between(2, 16), case.between(1, 16), case.between(700, 990)
    return 1 if shape == "vector" else case.between(2, 50), case.between(1, 50), case.between(1, 150)


def factors(case, dtype, m, n, k, data=None, k_unit=1):
    data = data or (small if is_float(dtype) else any_bits)
    a = left(case, dtype, data(case.rng, dtype, m * k).reshape(m, k), k_unit)
    b = right(case, dtype, data(case.rng, dtype, k * n).reshape(k, n), k_unit)
    return a, b, a.values @ b.values, a.unknown.any(axis=1)[:, None] | b.unknown.any(axis=0)


@recipe(INPUTS, ("whole tiles", "ragged", "vector", "long"), seeds=5)
def multiply(case, dtype, shape):
    m, n, k = sizes(case, shape)
    (a, b, product, unknown), c = factors(case, dtype, m, n, k), result(case, dtype, m, n)
    case.call("Mmad", c, a.tensor, b.tensor, Struct("MmadParams", m, n, k, 0, False, True))
    expect_result(case, c, product, unknown)


@recipe(INPUTS[:3], ("ragged", "vector", "long"), holes=False)
def multiply_fractions(case, dtype, shape):
    m, n, k = sizes(case, shape)
    (a, b, product, _), c = factors(case, dtype, m, n, k, formats.everyday), result(case, dtype, m, n)
    case.call("Mmad", c, a.tensor, b.tensor, mmad_params(m, n, k))
    expect_result(case, c, product, tolerance=(k + 1) * 2.0**-24 * (abs(a.values) @ abs(b.values)))


@recipe(seeds=1, holes=False)
def integer_sums_beyond_float(case):
    values = case.rng.integers(-128, -120, (16, 3000))
    a, b, c = left(case, "s8", values), right(case, "s8", values.T), result(case, "s8", 16, 16)
    case.call("Mmad", c, a.tensor, b.tensor, mmad_params(16, 16, 3000))
    expect_result(case, c, values @ values.T)


@recipe(INPUTS[:3], (False, True), holes=False)
def special_values(case, dtype, saturate):
    def edges(rng, dtype, count):
        return rng.choice([0, 1, -2, np.inf, -np.inf, np.nan], count, p=[0.3, 0.3, 0.3, 0.04, 0.04, 0.02])

    (a, b, _, _), c = factors(case, dtype, 16, 16, 4, edges), result(case, dtype, 16, 16)
    case.call("SetCtrlSpr<48, 48>", int(not saturate))
    case.call("Mmad", c, a.tensor, b.tensor, mmad_params(16, 16, 4))
    product = (a.values[:, :, None] * b.values).sum(axis=1).astype(np.float32)
    expect_result(case, c, np.nan_to_num(product) if saturate else product)


@recipe(seeds=4)
def k_aligned_to_16(case):
    m, n, k = sizes(case, "ragged")
    (a, b, product, unknown), c = factors(case, "f32", m, n, k, k_unit=16), result(case, "f32", m, n)
    case.call("Mmad", c, a.tensor, b.tensor, mmad_params(m, n, k, kDirectionAlign=True))
    expect_result(case, c, product, unknown)


@recipe(INPUTS, ("cmatrixInitVal", "isBias", "neither"), ("ragged", "vector"))
def accumulate(case, dtype, way, shape):
    m, n, k = sizes(case, shape)
    (a, b, first, first_unknown), c = factors(case, dtype, m, n, k), result(case, dtype, m, n)
    case.call("Mmad", c, a.tensor, b.tensor, mmad_params(m, n, k))
    a, b, second, unknown = factors(case, dtype, m, n, 20)
    params = mmad_params(m, n, 20, cmatrixInitVal=way != "cmatrixInitVal", isBias=way == "isBias")
    case.call("Mmad", c, a.tensor, b.tensor, params)
    adds = way != "neither"
    expect_result(case, c, second + first * adds, unknown | first_unknown & adds)


@recipe(
    [("f16", "f16"), *((dtype, accumulator(dtype)) for dtype in INPUTS[:4])],
    ("argument", "cmatrixSource"),
    ("ragged", "vector"),
)
def add_bias(case, dtype, bias_type, way, shape):
    """Integer sums saturate."""
    m, n, k = sizes(case, shape)
    if way == "argument":
        case.tensor("f32", 16, [0], "BT")
    values = small(case.rng, bias_type, n) if is_float(dtype) else formats.sample(case.rng, "s32", n)
    bias = bias_table(case, bias_type, values, by_count=bias_type != "f16" and case.chance())
    (a, b, product, unknown), c = factors(case, dtype, m, n, k), result(case, dtype, m, n)
    params = mmad_params(m, n, k, cmatrixInitVal=False, cmatrixSource=way == "cmatrixSource")
    case.call("Mmad", c, a.tensor, b.tensor, *[bias.tensor] * (way == "argument"), params)
    expect_result(case, c, stored(product + bias.values, c.dtype, saturate=True), unknown | bias.unknown)


@recipe(("argument", "isBias"), holes=False)
def bias_under_a_start_from_zero(case, way):
    """cmatrixInitVal wins over a bias tensor, and isBias over cmatrixInitVal only without one."""
    bias, has_argument = bias_table(case, "f32", small(case.rng, "f32", 16)), way == "argument"
    (a, b, product, _), c = factors(case, "f16", 16, 16, 16), result(case, "f16", 16, 16)
    params = mmad_params(16, 16, 16, cmatrixSource=True, isBias=True)
    case.call("Mmad", c, a.tensor, b.tensor, *[bias.tensor] * has_argument, params, warns=has_argument)
    expect_result(case, c, product + bias.values * (not has_argument))


def to_hf32(values, ties_to_zero):
    """11 fraction bits."""
    step = formats.spacing(values, "f32") * 2**12
    nearest = np.sign(values) * np.ceil(abs(values) / step - 0.5) if ties_to_zero else np.rint(values / step)
    return nearest * step


@recipe(("off", "NEAREST_EVEN", "NEAREST_ZERO"), ("enumerators", "booleans"), holes=False)
def hf32(case, mode, way):
    """With k = 1 nothing is summed, and a product of two rounded factors is exact."""

    def near_ties(rng, dtype, count):
        bits = formats.everyday(rng, dtype, count).view(np.uint32) & 0xFFFFF000
        return (bits | rng.choice([0x7FF, 0x800, 0x800, 0x801, 0x123], count).astype(np.uint32)).view(np.float32)

    (a, b, product, _), c = factors(case, "f32", 32, 32, 1, near_ties), result(case, "f32", 32, 32)
    by_name = way == "enumerators"
    case.call("SetHF32Mode", Named("HF32Mode::ENABLE") if by_name else True)
    if mode == "off":
        case.call("SetHF32Mode", Named("HF32Mode::DISABLE") if by_name else False)
    else:
        case.call("SetHF32TransMode", Named(f"HF32TransMode::{mode}") if by_name else mode == "NEAREST_ZERO")
        product = to_hf32(a.values, mode == "NEAREST_ZERO") @ to_hf32(b.values, mode == "NEAREST_ZERO")
    case.call("Mmad", c, a.tensor, b.tensor, mmad_params(32, 32, 1))
    expect_result(case, c, stored(product, "f32"))


@recipe(seeds=6, holes=False)
def sparse(case):
    """Two rows of the dense B face two of four columns of A: its first index counts from 0, its second from 1."""
    m, n, k, skipped = case.between(2, 40), case.between(1, 40), 64 * case.between(1, 3), case.between(0, 2)
    a = left(case, "s8", any_bits(case.rng, "s8", m * k).reshape(m, k))
    pairs = np.sort(case.rng.integers(0, 3, (k // 4, 2, n)), axis=1)
    dense, picks = any_bits(case.rng, "s8", k // 2 * n).reshape(-1, n), pairs.reshape(-1, n)
    fractals, place = k // 64 * tiles(n), zn_index(k // 2, n, 256 // BITS["s8"]) + 512 * skipped
    weights, indices = np.zeros((2, 512 * (skipped + fractals)), int)
    weights[place], indices[place] = dense, picks
    packed = indices.reshape(-1, 4) @ [1, 4, 16, 64]
    b, c = case.tensor("s8", 512 * fractals, any_bits, "L0B"), result(case, "s8", m, n)
    staged = case.tensor("s8", len(weights), weights, "L1"), case.tensor("u8", len(packed), packed, "L1")
    case.call("LoadDataWithSparse", b, *staged, Struct("LoadData2dParams", startIndex=skipped, repeatTimes=fractals))
    case.call("MmadWithSparse", c, a.tensor, b, mmad_params(m, n, k))
    row = np.arange(k // 2)[:, None]
    expect_result(case, c, (a.values[:, row // 2 * 4 + row % 2 + picks] * dense).sum(axis=1))
