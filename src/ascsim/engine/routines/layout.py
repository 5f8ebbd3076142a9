"""Instructions that only rearrange bytes: gathers, transposes and copies with a change of layout."""

import ctypes
import itertools
import math

import numpy as np

from ascsim.engine.routines.step import BLOCK, REPEAT, UNDEFINED, Cells, Step, undefined, values_of
from ascsim.isa import movement, selection, sync
from ascsim.isa.dav2201 import ARCH
from ascsim.isa.enums import enum_values

_TRANSPOSES = enum_values(ARCH.enums["TransposeType"])
_MAX_BURSTS = 1 << 16  # the blocks of the largest UB that a chip may have


def gather_blocks(step: Step) -> None:
    table = step.load("offset", step["repeatTime"] * 8 * 4)[0]
    if (table & UNDEFINED).any():
        step.fail("uninitialized.offsets", "offset")
    blocks = []
    for index, offset in enumerate(values_of(table, "uint32").tolist()):
        if offset % BLOCK:
            step.fail("access.offset", "offset", index=index, address=offset, alignment=BLOCK)
        blocks.append(step.load("src", BLOCK, offset=offset)[0])
    for repeat in range(step["repeatTime"]):
        rows = np.stack(blocks[8 * repeat : 8 * repeat + 8])
        step.store("dst", rows, max(step["dstBlkStride"], 1) * BLOCK, repeat * step["dstRepStride"] * BLOCK)


def gather_mask(step: Step) -> int:
    size, repeats = step.size("dst"), step["repeatTimes"]
    lanes = step["mask"] if step["reduceMode"] else REPEAT // size
    for name, value in (("mask_counter", 0), ("mask_low", -1), ("mask_high", -1)):
        step.set_register(name, value)
    if not lanes or not repeats:
        return 0
    block_stride, stride = step["src0BlockStride"] * BLOCK, step["src0RepeatStride"] * BLOCK
    if block_stride == BLOCK:
        source = step.load("src0", lanes * size, repeats, stride)
    else:
        blocks = -(-lanes * size // BLOCK)
        source = np.stack([step.load("src0", BLOCK, blocks, block_stride, i * stride).ravel() for i in range(repeats)])
    elements = source[:, : lanes * size].reshape(repeats, lanes, size)

    if step.has("src1Pattern"):
        pattern = step.load("src1Pattern", -(-lanes // 8), repeats, step["src1RepeatStride"] * BLOCK)
        if (pattern & UNDEFINED).any():
            step.report("uninitialized.pattern", "src1Pattern")
        kept = elements[np.unpackbits(values_of(pattern, "uint8"), axis=1, count=lanes, bitorder="little") == 1]
    else:
        first, period = ((0, 2), (1, 2), (0, 4), (1, 4), (2, 4), (3, 4), (0, 1))[step["src1Pattern"] - 1]
        kept = elements[:, first::period]
    step.store("dst", kept)
    return int(kept.size // size)


def transpose_tile(step: Step) -> None:
    step.store("dst", step.load("src", 512).reshape(16, 16, 2).swapaxes(0, 1))


def transpose_images(step: Step) -> None:
    size, kind = step.size("dst"), step["transposeType"]
    images, channels, pixels = step["nSize"], step["cSize"], step["hSize"] * step["wSize"]
    if kind == _TRANSPOSES["TRANSPOSE_TYPE_NONE"]:
        return
    if kind == _TRANSPOSES["TRANSPOSE_ND2ND_B16"] and size == 2:
        return transpose_tile(step)
    if kind <= _TRANSPOSES["TRANSPOSE_ND2ND_B16"] or pixels > 4095 or pixels * size % BLOCK:
        step.fail("parameter.image")
    if not images * channels * pixels:
        return
    to_nhwc = kind == _TRANSPOSES["TRANSPOSE_NCHW2NHWC"]
    source = step.load("src", images * channels * pixels * size)
    scratch = (channels + 2 if to_nhwc else 2 * channels + 1) * (32 if size == 1 else 16) * BLOCK
    step.store("sharedTmpBuffer", undefined(scratch))
    step.store("dst", source.reshape(images, channels if to_nhwc else pixels, -1, size).swapaxes(1, 2))


def to_5hd(step: Step) -> None:
    size, repeats = step.size("dst0"), step["repeatTimes"]
    src_stride, dst_stride = step["srcRepStride"] * BLOCK, step["dstRepStride"] * BLOCK
    # The manual's quirk: a single repeat starts one stride in.
    src_start, dst_start = (src_stride, dst_stride) if repeats == 1 else (0, 0)
    length = BLOCK if size > 1 else BLOCK // 2
    if size == 1:
        src_start, dst_start = src_start + length * step["srcHighHalf"], dst_start + length * step["dstHighHalf"]
    if not repeats:
        return
    blocks: Cells = np.stack([step.load(f"src{i}", length, repeats, src_stride, src_start) for i in range(16)], axis=1)
    columns = blocks.reshape(repeats, 16, -1, size).swapaxes(1, 2).reshape(repeats, 16, length)
    for i in range(16):
        step.store(f"dst{i}", columns[:, i], dst_stride, dst_start)


def to_5hd_by_tables(step: Step) -> None:
    tensors = []
    for table in ("dst", "src"):
        addresses = step.load(table, 16 * 8)[0]
        if (addresses & UNDEFINED).any():
            step.fail("uninitialized.offsets", table)
        tensors += [step.operand("element").moved(address) for address in values_of(addresses, "uint32")[::2].tolist()]
    step.issue(selection.TO_5HD, *tensors, **step.params)


def nz_to_nd(step: Step) -> None:
    size, rows = step.size("dst"), step["nValue"]
    for matrix, column in itertools.product(range(step["ndNum"]), range(0, step["dValue"], 16)):
        length = min(16, step["dValue"] - column) * size
        start = (matrix * step["srcNdMatrixStride"] * 256 + column * step["srcNStride"]) * size
        strip = step.load("src", length, rows, 16 * size, start)
        step.store("dst", strip, step["dstDStride"] * size, (matrix * step["dstNdMatrixStride"] + column) * size)


def _bursts(address: int, dimensions: int, size: int) -> tuple[list[range], int]:
    """The byte offsets that a SliceInfo array picks along each dimension, and the blocks of a burst."""
    slices = (ctypes.c_uint32 * 5 * dimensions).from_address(address)
    picked: list[range] = []
    pitch = size
    for start, end, gap, burst, extent in slices:
        length = 1 if picked else burst * BLOCK // size
        picked.append(range(start * pitch, (end + 2 - length) * pitch, max((length + gap) * pitch, 1)))
        pitch *= extent
    return picked, slices[0][3]


def _length(offsets: range) -> int:
    """len() refuses a range as long as wild parameters make."""
    return max(0, -((offsets.start - offsets.stop) // offsets.step))


def copy_slices(step: Step) -> None:
    dst, src = step.operand("dst"), step.operand("src")
    (targets, blocks), (sources, source_blocks) = (
        _bursts(step[side], step["dimValue"], step.size("dst")) for side in ("dstSliceInfo", "srcSliceInfo")
    )
    count, source_count = (math.prod(map(_length, side)) for side in (targets, sources))
    if blocks != source_blocks or count != source_count:
        step.fail("parameter.slices")
    if not count or not blocks:
        return
    if count > _MAX_BURSTS:
        step.fail("parameter.slice_count")
    for target, source in zip(itertools.product(*targets[::-1]), itertools.product(*sources[::-1]), strict=True):
        step.issue(movement.COPY, dst.moved(sum(target)), src.moved(sum(source)), blockCount=1, blockLen=blocks)


def fill_global(step: Step) -> None:
    """The real call fills the free part of UB and copies that out, so the stores are MTE3's."""
    if step.core()[2]:
        return
    step.issue(movement.STORE_VALUE, step.operand("dst"), size=step["size"], value=step["value"])
    if step["waits"]:
        step.issue(sync.BARRIER, pipe=ARCH.pipes.index("MTE3"))


def store_value(step: Step) -> None:
    size = step.size("dst")
    element = np.frombuffer(step["value"].to_bytes(8, "little", signed=True), np.uint8)[:size]
    stretch = 1 << 16
    for done in range(0, step["size"], stretch):
        step.store("dst", np.tile(element, min(stretch, step["size"] - done)).astype(np.uint16), offset=done * size)
