"""What one call leaves for the next: the mask and its mode, the compare register, and the pad value."""

import numpy as np
from instructions import formats
from instructions.arguments import Array, Named, Struct
from instructions.case import recipe
from instructions.families.rearrangement import scratch
from instructions.formats import BITS, CPP, FLOATS, NUMPY, any_bits

EARLIER = 5  # lanes of the mask before the call


def inputs(case, dtype, count, data=formats.small):
    return case.tensor(dtype, count, data, holes=False)


def expect_mask(case, lanes):
    """A Duplicate that sets no mask shows which lanes are on. In counter mode it would take them for a count."""
    probe = inputs(case, "u16", 128, [0])
    case.call("Duplicate<uint16_t, false>", probe, np.uint16(1), 0, 1, 1, 8)
    probe.fill(np.array(lanes, int), 1)


def set_earlier_mask(case):
    case.call("SetVectorMask<half>", EARLIER)


@recipe(("Brcb", "Gatherb"), seeds=1, holes=False)
def block_moves_leave_a_full_mask(case, name):
    set_earlier_mask(case)
    dst, src = scratch(case, "u32", 64), inputs(case, "u32", 8, any_bits)
    offsets = [inputs(case, "u32", 8, [0])] * (name == "Gatherb")
    case.call(name, dst, src, *offsets, 1, Struct("BrcbRepeatParams" if name == "Brcb" else "GatherRepeatParams", 1, 8))
    expect_mask(case, range(128))


@recipe([(False, 0), (True, 21)], seeds=1, holes=False)
def gather_mask_leaves_its_argument_as_bits(case, counts, mask):
    set_earlier_mask(case)
    params, kept = Struct("GatherMaskParams", 1, 1, 8, 8), mask or 64
    dst, src = scratch(case, "f32", 64), inputs(case, "f32", 64)
    case.call("GatherMask", dst, src, 7, counts, mask, params, case.variable("u64", kept))
    case.call("GetGatherMaskRemainCount", result=case.variable("s64", kept))
    expect_mask(case, [lane for lane in range(8) if mask >> lane & 1])


@recipe(seeds=1, holes=False)
def extract_leaves_no_lane(case):
    case.call("Extract", scratch(case, "f32", 32), scratch(case, "u32", 32), inputs(case, "f32", 64), 1)
    expect_mask(case, [])


@recipe([(20, 20), (64, 64), (135, 7), (192, 64)], seeds=1, holes=False)
def gather_leaves_the_mask_of_its_tail(case, count, left):
    case.call("Gather", scratch(case, "f32", count), inputs(case, "f32", 8), inputs(case, "u32", count, [0]), 0, count)
    expect_mask(case, range(left))


@recipe([(8, EARLIER), (19, 3), (64, 8), (70, 6), (128, 64)], seeds=1, holes=False)
def create_index_leaves_the_mask_of_its_last_step(case, count, left):
    set_earlier_mask(case)
    case.call("CreateVecIndex", scratch(case, "s32", count), np.int32(0), count)
    expect_mask(case, range(left))


@recipe(("count", "mask", "bits"), seeds=1, holes=False)
def compare_leaves_the_mask_alone(case, form):
    set_earlier_mask(case)
    strides = Struct("UnaryRepeatParams")
    tail = {"count": [64], "mask": [64, 1, strides], "bits": [Array("uint64_t", [1, 0]), 1, strides]}[form]
    case.call("Compares", scratch(case, "u8", 8), inputs(case, "f32", 64), np.float32(0), Named("CMPMODE::LT"), *tail)
    expect_mask(case, range(EARLIER))


@recipe(
    [
        ("Max", 40, False, tuple(range(40))),
        ("Max", 70, False, (0, 1)),
        ("Min", 192, False, (0,)),
        ("Max", 192, True, (0, 2, 4)),
        ("Min", 64 * 70, True, (0, 2, 4)),
    ],
    seeds=1,
    holes=False,
)
def extremes_leave_the_mask_of_their_last_round(case, kind, count, with_index, left):
    tensors = scratch(case, "f32", 8), inputs(case, "f32", count), scratch(case, "f32", 256)
    case.call(f"Reduce{kind}", *tensors, count, with_index)
    expect_mask(case, left)


@recipe(seeds=1, holes=False)
def sum_by_mask_leaves_its_repeats_as_bits(case):
    case.call("ReduceSum", scratch(case, "f32", 8), inputs(case, "f32", 384), scratch(case, "f32", 8), 64, 6, 8)
    expect_mask(case, [1, 2])


@recipe(("InitOutput", "Fill"), seeds=1, holes=False)
def filling_gm_resets_the_mask_and_its_mode(case, name):
    dst = case.tensor("f32", 8, memory="GM", holes=False)
    case.call("SetMaskCount")
    case.call("SetVectorMask<half, MaskMode::COUNTER>", EARLIER)
    case.call(name, dst, 8, np.float32(1))
    dst.fill(np.arange(8), 1)
    expect_mask(case, range(128))


@recipe(seeds=1, holes=False)
def lanes_become_bits_in_either_mode(case):
    case.call("SetMaskCount")
    set_earlier_mask(case)
    case.call("SetMaskNorm")
    expect_mask(case, range(EARLIER))
    case.call("ResetMask")
    expect_mask(case, range(128))


@recipe(FLOATS, ("CMPMASK_SPR", "TENSOR_SCALAR_MODE", "TENSOR_TENSOR_MODE"), seeds=1, holes=False)
def select_sets_its_mask_and_loads_the_compare_register(case, dtype, mode):
    dst, src, bits = scratch(case, dtype, 128), inputs(case, dtype, 128), inputs(case, "u8", 16, any_bits)
    other, seen = NUMPY[dtype](3) if "SCALAR" in mode else src, inputs(case, "u8", 32, any_bits)
    set_earlier_mask(case)
    tail = Named(f"SELMODE::VSEL_{mode}"), 40, 1, Struct("BinaryRepeatParams")
    case.call(f"Select<{CPP[dtype]}, uint8_t, false>", dst, bits, src, other, *tail)
    case.call("GetCmpMask", seen)
    if "SPR" in mode:
        seen.move(np.arange(16), bits, np.arange(16))
    elif "SCALAR" in mode:
        seen.view(dtype).fill(np.arange(128 // BITS[dtype]), other)
    else:
        seen.view("u32").fill(np.arange(4), bits.address)
    expect_mask(case, range(40))


@recipe(seeds=1, holes=False)
def padded_copy_leaves_its_pad_value(case):
    src, index = case.tensor("f32", 8, memory="GM", holes=False), np.arange(8)
    case.call("SetPadValue", np.float32(1))
    for is_pad, value in ((True, 2), (False, 3)):
        dst, padding = inputs(case, "f32", 8), Struct("DataCopyPadExtParams<float>", is_pad, 0, 5, np.float32(value))
        case.call("DataCopyPad", dst, src, Struct("DataCopyExtParams", 1, 12, 0, 0, 0), padding)
        dst.fill(index, 2)
        dst.move(index[:3], src, index[:3])
