"""CastDequant and its table of scales."""

import ctypes
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascsim.engine.routines.step import BLOCK, REPEAT, UNDEFINED, Step, cells_of, values_of
from ascsim.isa.dav2201 import ARCH
from ascsim.isa.enums import enum_values

_COUNTED = [enum_values(ARCH.internal_enums["MaskForm"])[form] for form in ("COUNT", "SPLIT")]
_BEYOND_ANY_UB = 1 << 21


def store_dequant_table(step: Step) -> None:
    scales = (ctypes.c_uint32 * 16).from_address(step["vdeqScale"])
    offsets = (ctypes.c_uint16 * 16).from_address(step["vdeqOffset"])
    signs = (ctypes.c_bool * 16).from_address(step["vdeqSignMode"])
    words = [
        scale | (offset & 0x1FF) << 37 | sign << 46 for scale, offset, sign in zip(scales, offsets, signs, strict=True)
    ]
    step.store("vdeq", cells_of(np.array(words, np.uint64)))
    step.set_register("deq_scale", step.operand("vdeq").address)


def _active_lanes(step: Step, lanes: int) -> list[NDArray[Any]]:
    """The indices of each repeat's active lanes."""
    if step["maskForm"] in _COUNTED:
        count = step["mask0"] & 0xFFFFFFFF
        return [np.arange(min(lanes, count - done)) for done in range(0, min(count, _BEYOND_ANY_UB), lanes)]
    mask = step["mask1"] << 64 | step["mask0"] % (1 << 64)
    return [np.array([lane for lane in range(lanes) if mask >> lane & 1], int)] * step["repeatTime"]


def _to_bytes(values: NDArray[Any], words: NDArray[Any]) -> NDArray[Any]:
    """A word holds a scale with 10 fraction bits, a 9-bit offset from bit 37, and in bit 46 whether to keep a sign."""
    scales = (words & 0xFFFFE000).astype(np.uint32).view(np.float32)
    scaled = np.nan_to_num(np.rint(np.clip(values * scales, -256, 255))) + (words << 18 >> 55)
    lowest = -128 * (words >> 46 & 1)
    result: NDArray[Any] = np.clip(scaled, lowest, lowest + 255).astype(np.int16).astype(np.uint8)
    return result


def _runs(offsets: NDArray[Any], size: int) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(offsets) != size) + 1).tolist(), len(offsets)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges) if start < stop]


@np.errstate(all="ignore")
def dequantize(step: Step, clears_rest: bool = False) -> None:
    size, scale = step.size("src"), step.register("deq_scale")
    words = np.full(16, scale, np.int64)
    if size == 2 and step["isVecDeq"]:
        words = values_of(step.load("table", 128, offset=scale & 0xFFFFFFFF)[0], "int64")
    # A block of int16 gives half a block of bytes, which takes a whole block's place.
    strides = (1, 8, 1, 8 if size == 2 else 4)
    names = ("src0BlkStride", "src0RepStride", "dstBlkStride", "dstRepStride")
    src_block, src_repeat, dst_block, dst_repeat = strides if step["dense"] else (step[name] for name in names)
    for repeat, lanes in enumerate(_active_lanes(step, REPEAT // size)):
        if not len(lanes):
            continue
        sources = (repeat * src_repeat + lanes * size // BLOCK * src_block) * BLOCK + lanes * size % BLOCK
        targets = (repeat * dst_repeat + lanes // 16 * dst_block) * BLOCK + lanes % 16 * (size // 2)
        pieces = [
            step.load("src", (run.stop - run.start) * size, offset=int(sources[run.start]))
            for run in _runs(sources, size)
        ]
        cells = np.concatenate(pieces, axis=1).reshape(-1, size)
        values = values_of(cells, f"int{8 * size}").ravel().astype(np.float32)
        if size == 2:
            results, targets = _to_bytes(values, words[lanes % 16]), targets + 16 * step["halfBlock"]
        else:
            results = (values * np.array(scale & 0xFFFF, np.uint16).view(np.float16)).astype(np.float16)
            results = np.nan_to_num(results) if step.register("saturate_float") else results
        stored = cells_of(results).reshape(len(lanes), -1) | (cells & UNDEFINED).max(axis=1, keepdims=True)
        if clears_rest:
            step.store("dst", cells_of(np.zeros(REPEAT, np.uint8)), offset=repeat * REPEAT)
        for run in _runs(targets, size // 2):
            step.store("dst", stored[run], offset=int(targets[run.start]))


def dequantize_in_registers(step: Step) -> None:
    """dav-3510's count form stores whole registers, with zeros around its bytes."""
    dequantize(step, clears_rest=step.size("src") == 2 and bool(step["dense"]))
