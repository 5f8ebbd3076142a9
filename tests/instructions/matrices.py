"""Matrices in the cube's fractal layouts, and the calls that move a bias in and a product out."""

from typing import NamedTuple

import numpy as np
from instructions.arguments import Struct
from instructions.formats import BITS, NUMPY, any_bits, is_float, wide
from instructions.tensors import Tensor


class Matrix(NamedTuple):
    tensor: Tensor
    values: np.ndarray
    unknown: np.ndarray


def accumulator(dtype):
    return "f32" if is_float(dtype) else "s32"


def tiles(count, size=16):
    return -(-count // size)


def laid_out(case, dtype, values, index, room, memory):
    """What fills up the fractals is arbitrary, NaN too, and must not matter."""
    content = any_bits(case.rng, dtype, room).copy()
    content[index] = values
    tensor = case.tensor(dtype, room, content, memory)
    return Matrix(tensor, tensor.get(index), tensor.unknown(index))


def left(case, dtype, values, k_unit=1):
    """ZZ, or for a single row a plain vector."""
    (m, k), c0 = values.shape, 256 // BITS[dtype]
    row, column = np.indices((m, k))
    k_tiles = tiles(tiles(k, k_unit) * k_unit, c0)
    if m == 1:
        return laid_out(case, dtype, values, column, k_tiles * c0, "L0A")
    index = ((row // 16 * k_tiles + column // c0) * 16 + row % 16) * c0 + column % c0
    return laid_out(case, dtype, values, index, tiles(m) * k_tiles * 16 * c0, "L0A")


def zn_index(k, n, c0):
    row, column = np.indices((k, n))
    return (row // c0 * tiles(n) * 16 + column) * c0 + row % c0


def right(case, dtype, values, k_unit=1, memory="L0B"):
    (k, n), c0 = values.shape, 256 // BITS[dtype]
    room = tiles(tiles(k, k_unit) * k_unit, c0) * tiles(n) * 16 * c0
    return laid_out(case, dtype, values, zn_index(k, n, c0), room, memory)


def result(case, dtype, m, n):
    return case.tensor(accumulator(dtype), tiles(m) * tiles(n) * 256, [0], "L0C", holes=False)


def bias_table(case, dtype, values, by_count=False):
    """Takes the values through L1 into the bias table, which widens half. Bursts count 64 bytes."""
    staged = case.tensor(dtype, tiles(len(values), 32) * 32, values, "L1")
    table = case.tensor(accumulator(dtype), len(staged), [0], "BT", holes=False)
    bursts = Struct("DataCopyParams", 1, len(staged) * BITS[dtype] // 512, 0, 0)
    case.call("DataCopy", table, staged, len(staged) if by_count else bursts)
    index = np.arange(len(values))
    return Matrix(table, wide(np.asarray(values, NUMPY[dtype])), staged.unknown(index))


def expect_result(case, c, values, unknown=False, tolerance=0):
    m, n = values.shape
    dst = case.tensor(c.dtype, m * n, memory="GM")
    case.call("Fixpipe", dst, c, Struct("FixpipeParamsV220", n, m, tiles(m) * 16, n, False))
    dst.put(np.arange(m * n).reshape(m, n), values, unknown, tolerance)


def mmad_params(m, n, k, **fields):
    return Struct("MmadParams", m=m, n=n, k=k, **fields)
