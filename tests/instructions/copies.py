"""Copies that both kinds of core make, between different memories."""

import numpy as np
from instructions.arguments import Struct
from instructions.formats import BITS, any_bits


def placed(case, dtype, count, memory, data=any_bits):
    """A tensor with room to spare, which in GM starts at any element."""
    start = case.between(0, 5) * (2 if dtype == "s4" else 1) if memory == "GM" else 0
    return case.tensor(dtype, start + count + case.between(0, 20), data, memory)[start]


def bursts(count, length, gap):
    """The indices of `count` runs of `length` elements with gaps between them."""
    return np.arange(count)[:, None] * (length + gap) + np.arange(length)


def copy_blocks(case, dtype, target, source, form):
    per_block = 256 // BITS[dtype]
    count, length = (1, case.between(1, 40)) if form == "count" else (case.between(1, 6), case.between(1, 9))
    src_gap, dst_gap = case.between(0, 3), case.between(0, 3)
    to, read = (bursts(count, length * per_block, gap * per_block) for gap in (dst_gap, src_gap))
    dst, src = placed(case, dtype, to.max() + 1, target), placed(case, dtype, read.max() + 1, source)
    gaps = {"srcGap": src_gap, "dstGap": dst_gap}
    tail = {
        "count": [length * per_block],
        "params": [Struct("DataCopyParams", count, length, src_gap, dst_gap)],
        "enhanced": [
            Struct("DataCopyParams", blockCount=count, blockLen=length, **gaps),
            Struct("DataCopyEnhancedParams"),
        ],
    }[form]
    case.call("DataCopy", dst, src, *tail)
    dst.move(to, src, read)


def nd_to_nz(case, dtype, target):
    """Each row is cut into blocks, and the last of them is filled up with zeros. int4 counts as bytes."""
    counted = "s8" if dtype == "s4" else dtype
    per_block = 256 // BITS[counted]
    matrices, rows, columns = case.between(1, 3), case.between(1, 20), case.between(1, 3 * per_block)
    row_stride, blocks = columns + case.between(0, 9), -(-columns // per_block)
    src_matrix_stride, dst_row_stride = case.between(0, rows * row_stride + 5), case.between(1, 2)
    block_stride = rows * dst_row_stride + case.between(0, 3)
    if case.chance(0.2):
        block_stride, dst_row_stride = 1, blocks
    dst_matrix_stride = (blocks * block_stride + rows * dst_row_stride) * per_block
    matrix, row, column = np.indices((matrices, rows, blocks * per_block))
    to = matrix * dst_matrix_stride + (column // per_block * block_stride + row * dst_row_stride) * per_block
    to += column % per_block
    read = (matrix * src_matrix_stride + row * row_stride + column)[..., :columns]
    dst, src = placed(case, counted, to.max() + 1, target), placed(case, counted, read.max() + 1, "GM")
    sizes = (matrices, rows, columns, src_matrix_stride, row_stride, block_stride, dst_row_stride, dst_matrix_stride)
    case.call("DataCopy", dst.view(dtype), src.view(dtype), Struct("Nd2NzParams", *sizes))
    dst.fill(to, 0)
    dst.move(to[..., :columns], src, read)
