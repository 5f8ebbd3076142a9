"""Comparing, selecting and gathering."""

import numpy as np
from instructions import formats
from instructions.arguments import Array, Named, Struct
from instructions.case import recipe
from instructions.formats import B16_B32, BITS, CPP, FLOATS, any_bits, wide
from instructions.lanes import MASK_FORMS, Lanes, repeat_params
from instructions.tensors import ARBITRARY, UNINITIALIZED

COMPARISONS = {
    "LT": np.less,
    "GT": np.greater,
    "EQ": np.equal,
    "LE": np.less_equal,
    "GE": np.greater_equal,
    "NE": lambda a, b: (a < b) | (a > b),  # the appendix: false for NaN, unlike IEEE 754
}
COMPARED = [*((dtype, mode) for dtype in FLOATS for mode in COMPARISONS), ("s32", "EQ")]
SELECT_FORMS = ("count", *MASK_FORMS)


def often_equal(rng, dtype, count):
    return rng.choice(formats.edges(dtype), count)


def whole_repeats(case, form, dtype, repeats=None):
    """Compare ignores its mask."""
    lanes = Lanes(case, form, dtype, 2048 // BITS[dtype], repeats)
    if not lanes.is_dense:
        lanes.arguments[0] = Array("uint64_t", [5, 0]) if form == "bits" else case.between(1, lanes.per_repeat)
    return lanes


def expect_bits(dst, answers, unknown):
    """Bytes are the unit of being initialised, and one with some known answers counts as initialised."""
    unknown = unknown.reshape(-1, 8)
    dst.put(np.arange(len(unknown)), np.packbits(answers, bitorder="little"), unknown.all(axis=1))
    dst.mark(np.flatnonzero(unknown.any(axis=1) & ~unknown.all(axis=1)), ARBITRARY)


@recipe(COMPARED, ("count", "mask", "bits"))
def compare(case, dtype, mode, form):
    case.saturation()
    lanes, data = whole_repeats(case, form, dtype), case.pick(often_equal, formats.sample)
    a, b, dst = lanes.operand(dtype, data), lanes.operand(dtype, data), case.tensor("u8", lanes.active.size // 8)
    unused = a._replace(block_stride=1, repeat_stride=8)
    case.call("Compare", dst, a.tensor, b.tensor, Named(f"CMPMODE::{mode}"), *lanes.tail(unused, a, b))
    expect_bits(dst, COMPARISONS[mode](a.get(), b.get()), a.unknown() | b.unknown())


@recipe(("Compares", "CompareScalar"), COMPARED, ("count", "mask", "bits"))
def compare_with_scalar(case, name, dtype, mode, form):
    lanes, scalar = whole_repeats(case, form, dtype), case.scalar(dtype, often_equal)
    a, dst = lanes.operand(dtype, case.pick(often_equal, formats.sample)), case.tensor("u8", lanes.active.size // 8)
    unused = a._replace(block_stride=1, repeat_stride=8)
    case.call(name, dst, a.tensor, scalar, Named(f"CMPMODE::{mode}"), *lanes.tail(unused, a))
    expect_bits(dst, COMPARISONS[mode](a.get(), wide(scalar)), a.unknown())


@recipe(FLOATS, (False, True), seeds=1, holes=False)
def not_equal_to_nan(case, dtype, saturate):
    """The appendix has one exception, for half in saturation mode."""
    a, dst = case.tensor(dtype, 128, often_equal), case.tensor("u8", 16)
    case.call("SetSaturationFlag<SaturationMode::FLOAT>", saturate)
    case.call("Compares", dst, a, formats.NUMPY[dtype](np.nan), Named("CMPMODE::NE"), 128)
    expect_bits(dst, ~np.isnan(a.get(np.arange(128))) & (saturate and dtype == "f16"), np.zeros(128, bool))


@recipe(FLOATS, seeds=1, holes=False)
def compare_drops_a_partial_repeat(case, dtype):
    index = np.arange(2 * 2048 // BITS[dtype])
    a, b, dst = case.tensor(dtype, len(index) + 40), case.tensor(dtype, len(index) + 40), case.tensor("u8", 64)
    case.call("Compare", dst, a, b, Named("CMPMODE::LT"), len(index) + 40, warns=True)
    expect_bits(dst, a.get(index) < b.get(index), a.unknown(index))


@recipe(COMPARED[:-1], ("mask", "bits", "preset mask"))
def compare_into_register(case, dtype, mode, form):
    lanes = Lanes(case, form, dtype, step=8, repeats=1)
    a, b, dst = lanes.operand(dtype, often_equal), lanes.operand(dtype, often_equal), case.tensor("u8", 128)[16]
    strides = repeat_params(a._replace(block_stride=1), a, b)
    case.call(lanes.spell("Compare", dtype), a.tensor, b.tensor, Named(f"CMPMODE::{mode}"), lanes.mask, strides)
    case.call("GetCmpMask", dst)
    answers, unknown = np.zeros(128, bool), np.zeros(128, bool)
    answers[lanes.lane], unknown[lanes.lane] = COMPARISONS[mode](a.get(), b.get()), a.unknown() | b.unknown()
    expect_bits(dst, answers, unknown)
    dst.mark(np.setdiff1d(np.arange(16), lanes.lane // 8), ARBITRARY)


@recipe(("u8", "f16", "u32"))
def compare_register_round_trip(case, dtype):
    src, dst, count = case.tensor(dtype, 128, any_bits), case.tensor(dtype, 128), 128 // BITS[dtype]
    case.call("SetCmpMask", src[count])
    case.call("GetCmpMask", dst)
    dst.move(np.arange(count), src, count + np.arange(count))


def choice_bits(case, lanes, mode, dtype="u8"):
    """The tensor of choices, and for each active lane its bit and whether that is uninitialised."""
    number = lanes.lane if mode == "CMPMASK_SPR" else lanes.number
    choices = case.tensor("u8", number.max() // 8 + 1, any_bits)
    return choices.view(dtype), choices.get(number // 8) >> number % 8 & 1 == 1, choices.unknown(number // 8)


def expect_selected(dst, first, second, chosen, unknown):
    dst.tensor.move_lanes(dst.index[chosen], first.tensor, first.index[chosen])
    if isinstance(second, np.generic):
        dst.tensor.fill(dst.index[~chosen], second)
    else:
        dst.tensor.move_lanes(dst.index[~chosen], second.tensor, second.index[~chosen])
    dst.tensor.mark(dst.index[unknown], UNINITIALIZED)


SELECT_MODES = ("CMPMASK_SPR", "TENSOR_SCALAR_MODE", "TENSOR_TENSOR_MODE")


@recipe([("f16", "u8"), ("f16", "u64"), ("f32", "u16"), ("f32", "u32")], SELECT_MODES, SELECT_FORMS)
def select(case, dtype, bits_type, mode, form):
    case.saturation()
    lanes = Lanes(case, form, dtype)
    dst, a, b = lanes.destination(dtype), lanes.operand(dtype), lanes.operand(dtype)
    choices, chosen, unknown = choice_bits(case, lanes, mode, bits_type)
    second = case.scalar(dtype) if "SCALAR" in mode else b
    given = second if "SCALAR" in mode else b.tensor
    case.call("Select", dst.tensor, choices, a.tensor, given, Named(f"SELMODE::VSEL_{mode}"), *lanes.tail(dst, a, b))
    expect_selected(dst, a, second, chosen, unknown)


@recipe(FLOATS, SELECT_MODES, ("preset mask", "preset bits", "preset counter mask"))
def select_through_register(case, dtype, mode, form):
    """The compare register holds mode 0's choices, mode 1's scalar, or the address of mode 2's choices."""
    lanes = Lanes(case, form, dtype)
    dst, a, b = lanes.destination(dtype), lanes.operand(dtype), lanes.operand(dtype)
    choices, chosen, unknown = choice_bits(case, lanes, mode)
    tail = (lanes.arguments[1], repeat_params(dst, a, b))
    if "SCALAR" in mode:
        scalar = case.scalar(dtype)
        case.call("SetCmpMask", case.tensor(dtype, 16, scalar, holes=False))
        case.call("Select", dst.tensor, choices, a.tensor, *tail)
        expect_selected(dst, a, scalar, chosen, unknown)
        return
    case.call("SetCmpMask", choices if "SPR" in mode else case.tensor("u32", 8, choices.address, holes=False))
    case.call(f"Select<{CPP[dtype]}, SELMODE::VSEL_{mode}>", dst.tensor, a.tensor, b.tensor, *tail)
    expect_selected(dst, a, b, chosen, unknown)


@recipe(B16_B32, ("count", "mask", "bits"))
def gather(case, dtype, form):
    lanes, size, base = Lanes(case, form, dtype), BITS[dtype] // 8, case.between(0, 20)
    picks = case.rng.integers(0, 300, lanes.number.max() + 1)
    dst, src = lanes.destination(dtype, has_block_stride=False), case.tensor(dtype, base + 300)
    offsets = case.tensor("u32", len(picks), picks * size, holes=False)
    case.call(
        "Gather", dst.tensor, src, offsets, base * size, *lanes.arguments, *[dst.repeat_stride] * (form != "count")
    )
    dst.tensor.move_lanes(dst.index, src, base + picks[lanes.number])


def every_lane(case, dtype):
    lanes = Lanes(case, "mask", dtype, step=2048 // BITS[dtype])
    return lanes, lanes.destination(dtype), 256 // BITS[dtype]


@recipe(("u16", "u32"))
def gather_blocks(case, dtype):
    lanes, dst, per_block = every_lane(case, dtype)
    picks, src = case.rng.integers(0, 20, 8 * lanes.repeats), case.tensor(dtype, 20 * per_block)
    block_stride = 0 if dst.block_stride == 1 and case.chance() else dst.block_stride  # 0 counts as 1
    strides = Struct("GatherRepeatParams", block_stride, dst.repeat_stride)
    case.call(
        "Gatherb", dst.tensor, src, case.tensor("u32", len(picks), picks * 32, holes=False), lanes.repeats, strides
    )
    dst.tensor.move(dst.index, src, picks[lanes.number // per_block] * per_block + lanes.lane % per_block)


@recipe(B16_B32)
def broadcast_blocks(case, dtype):
    lanes, dst, per_block = every_lane(case, dtype)
    src = case.tensor(dtype, 8 * lanes.repeats)
    case.call("Brcb", dst.tensor, src, lanes.repeats, Struct("BrcbRepeatParams", dst.block_stride, dst.repeat_stride))
    dst.tensor.move_lanes(dst.index, src, lanes.number // per_block)


# The built-in patterns, lowest lane first.
PATTERNS = {1: "10", 2: "01", 3: "1000", 4: "0100", 5: "0010", 6: "0001", 7: "1"}


@recipe(B16_B32, (*PATTERNS, "tensor"), (False, True))
def gather_mask(case, dtype, pattern, is_counter):
    per_block, repeats = 256 // BITS[dtype], case.between(1, 4)
    count = case.between(1, 300) if is_counter else 8 * per_block
    block_stride, src_stride, bits_stride = case.pick(0, 1, 1, 2), case.between(0, 20), case.between(0, 2)
    repeat, lane = np.indices((repeats, count))
    index = (repeat * src_stride + lane // per_block * block_stride) * per_block + lane % per_block
    src = case.tensor(dtype, index.max() + 1)
    if pattern in PATTERNS:
        kept = np.array(list(PATTERNS[pattern]))[lane % len(PATTERNS[pattern])] == "1"
    else:
        number = repeat * bits_stride * 256 + lane
        bits = case.tensor("u8", number.max() // 8 + 1, any_bits, holes=False)
        kept, pattern = bits.get(number // 8) >> number % 8 & 1 == 1, bits.view(f"u{BITS[dtype]}")
    dst, strides = case.tensor(dtype, kept.sum() + 20), (block_stride, repeats, src_stride, bits_stride)
    params, total = Struct("GatherMaskParams", *strides), case.variable("u64", kept.sum())
    case.call("GatherMask", dst, src, pattern, is_counter, count * is_counter, params, total)
    dst.move(np.arange(kept.sum()), src, index[kept])
