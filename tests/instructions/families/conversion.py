"""Cast, and the instructions that convert or quantise their result."""

import numpy as np
from instructions import formats
from instructions.arguments import Array, Named, Struct
from instructions.case import recipe
from instructions.formats import BITS, CPP, NUMPY, every_value, is_float, stored, to_float, to_integer, whole, wide
from instructions.lanes import FORMS, Lanes, Operand
from instructions.tensors import ARBITRARY

DIRECTED = ("RINT", "FLOOR", "CEIL", "ROUND", "TRUNC")
# The manual's table for this chip: sources, targets and rounding modes.
PAIRS = {
    (source, target): modes
    for sources, targets, modes in (
        ("s4 s8 u8", "f16", ("NONE",)),
        ("s16 f16 bf16", "f32", ("NONE",)),
        ("s32", "s16 s64", ("NONE",)),
        ("s64", "s32", ("NONE",)),
        ("s16", "f16", ("NONE", *DIRECTED)),
        ("f16", "s4 s8 u8", ("NONE", *DIRECTED)),
        ("s32", "f32", ("NONE", *DIRECTED)),
        ("f16", "s16 s32", DIRECTED),
        ("bf16", "s32", DIRECTED),
        ("f32", "s16 bf16 s32 f32 s64", DIRECTED),
        ("s64", "f32", DIRECTED),
        ("f32 s32", "f16", ("NONE", *DIRECTED, "ODD")),
    )
    for source in sources.split()
    for target in targets.split()
}
CONVERSIONS = [(*pair, mode) for pair, modes in PAIRS.items() for mode in modes]


def converted(values, target, mode, saturate_float=False, saturate_cast=True):
    if not is_float(target):
        return to_integer(whole(values, mode) if values.dtype.kind == "f" else values, target, saturate_cast)
    if values.dtype.kind == "f":
        return to_float(values, target, mode, saturate_float)
    # A double cannot hold every int64. Rounding to odd first keeps all that the second rounding depends on.
    is_long = (values >= 1 << 53) | (values <= -1 << 53)
    values = np.where(is_long, values >> 11 << 11 | (values & 2047 != 0) << 11, values)
    return to_float(values.astype(np.float64), target, mode, saturate_float)


def hard_to_round(source, target):
    """Ties and their neighbours, at every magnitude at which the target drops bits, and around its limits."""

    def data(rng, dtype, count):
        bits = np.dtype(f"u{BITS[dtype] // 8}")
        if is_float(dtype):
            limit = formats.limits(target)[1]
            start = np.ldexp(
                rng.uniform(-1, 1, count), rng.integers(-27, min(int(np.log2(float(limit))) + 4, 70), count)
            )
            start = np.where(rng.random(count) < 0.05, limit * rng.uniform(0.998, 1.002, count) * np.sign(start), start)
        else:
            start = formats.any_bits(rng, dtype, count) >> rng.integers(0, BITS[dtype] // 2, count, "u1")
        kept = rng.integers(0, BITS[dtype] - 8, count).astype(bits)
        values = (start.astype(NUMPY[dtype]).view(bits) >> kept | 1) << kept
        values = (values + rng.integers(-1, 2, count).astype(bits)).view(NUMPY[dtype])
        return np.where(rng.random(count) < 0.2, formats.sample(rng, dtype, count), values)

    return data if BITS[source] > 8 else formats.sample


def deq_scale(case):
    scale = np.float16(case.pick(1, 2.0**-10, 2.0**-17, case.rng.normal(0, 0.01)))
    case.call("SetDeqScale", scale)
    return float(scale)


def expect_scaled(dst, values, scale, unknown, saturate):
    """The manual does not say how wide the product is, so a long one may round to a neighbour."""
    results = stored(values * scale, "f16", saturate)
    dst.put(results, unknown, formats.spacing(results, "f16") * (abs(values) >= 1 << 13))


def run_cast(case, source, target, mode, lanes, data, saturate_float, saturate_cast):
    if saturate_float or not saturate_cast:
        case.call("SetSaturationFlag<SaturationMode::FLOAT>", saturate_float)
        case.call("SetSaturationFlag<SaturationMode::CAST>", saturate_cast)
    scale = deq_scale(case) if (source, target) == ("s32", "f16") else None
    dst, src = lanes.destination(target), lanes.operand(source, data)
    rounding = Named(f"RoundMode::CAST_{mode}")
    case.call(lanes.spell("Cast", target, source), dst.tensor, src.tensor, rounding, *lanes.tail(dst, src))
    values, unknown = src.get(), src.unknown()
    if target == "s4":
        unknown = unknown.reshape(-1, 2).any(axis=1).repeat(2)
    if scale is not None:
        expect_scaled(dst, values, scale, unknown, saturate_float)
    elif source == target:
        dst.put(whole(values, mode) + 0.0, unknown)  # the appendix: -0 becomes +0
    else:
        dst.put(converted(values, target, mode, saturate_float, saturate_cast), unknown)
    if not saturate_cast and not is_float(target):
        dst.tensor.mark(dst.index[~np.isfinite(values) & ~unknown], ARBITRARY)


def lanes_of(case, form, source, target, repeats=None):
    return Lanes(case, form, max(source, target, key=BITS.get), 2 if "s4" in (source, target) else 1, repeats)


@recipe(PAIRS, FORMS)
def cast_forms(case, source, target, form):
    lanes, mode = lanes_of(case, form, source, target), case.pick(*PAIRS[source, target])
    run_cast(case, source, target, mode, lanes, formats.sample, case.chance(), case.chance())


@recipe(CONVERSIONS, [(False, True), (True, False)], seeds=1, holes=False)
def cast_rounding(case, source, target, mode, saturate_float, saturate_cast):
    lanes = lanes_of(case, "count", source, target, repeats=40)
    run_cast(case, source, target, mode, lanes, hard_to_round(source, target), saturate_float, saturate_cast)


@recipe([entry for entry in CONVERSIONS if BITS[entry[0]] == 16], range(4), seeds=1, holes=False)
def cast_of_every_value(case, source, target, mode, quarter):
    values = every_value(source, quarter)
    dst, src = case.tensor(target, len(values), [0]), case.tensor(source, len(values), values)
    case.call("Cast", dst, src, Named(f"RoundMode::CAST_{mode}"), len(values))
    dst.put(np.arange(len(values)), converted(wide(values), target, mode))


@recipe([("f32", "f16"), ("f16", "s8"), ("s64", "s32")])
def cast_narrowing_in_place(case, source, target):
    index = np.arange(case.between(1, 700))
    src, mode = case.tensor(source, len(index)), PAIRS[source, target][0]
    case.call("Cast", src.view(target), src, Named(f"RoundMode::CAST_{mode}"), len(index))
    src.view(target).put(index, converted(src.get(index), target, mode), src.unknown(index))


FUSED = {"AddReluCast": np.add, "SubReluCast": np.subtract, "MulCast": np.multiply}
_SUMS = [(name, *pair) for name in list(FUSED)[:2] for pair in (("f16", "s8"), ("s16", "s8"), ("f32", "f16"))]


@recipe([*_SUMS, ("MulCast", "f16", "s8"), ("MulCast", "f16", "u8")], FORMS)
def compute_then_cast(case, name, source, target, form):
    """The appendix shows the intermediate result in the sources' type. An integer one saturates."""
    saturate, lanes = case.saturation(), Lanes(case, form, source)
    dst, a, b = lanes.destination(target), lanes.operand(source), lanes.operand(source)
    case.call(lanes.spell(name, target, source), dst.tensor, a.tensor, b.tensor, *lanes.tail(dst, a, b))
    values = stored(FUSED[name](a.get(), b.get()), source, saturate or source == "s16")
    values = np.where(values <= 0, 0, values) if "Relu" in name else values
    dst.put(converted(values, target, "RINT", saturate), a.unknown() | b.unknown())


@recipe(FORMS)
def add_deq_relu(case, form):
    saturate, scale, lanes = case.saturation(), deq_scale(case), Lanes(case, form, "s32")

    def halved(rng, dtype, count):
        return formats.sample(rng, dtype, count) >> 1

    dst, a, b = lanes.destination("f16"), *(lanes.operand("s32", halved, room=64 * lanes.repeats) for _ in "ab")
    case.call(lanes.spell("AddDeqRelu", "f16", "s32"), dst.tensor, a.tensor, b.tensor, *lanes.tail(dst, a, b))
    sums = a.get() + b.get()
    expect_scaled(dst, np.where(sums * scale > 0, sums, 0), scale, a.unknown() | b.unknown(), saturate)
    case.clear(a.tensor), case.clear(b.tensor)


def spell_dequant(name, lanes, target, source, *switches):
    flags = [*([not lanes.is_preset] * (not lanes.is_dense)), *switches]
    return f"{name}<{CPP[target]}, {CPP[source]}, {', '.join(str(flag).lower() for flag in flags)}>"


SPELLINGS = [*(("CastDequant", form) for form in FORMS), *(("CastDeq", form) for form in FORMS[:3])]


@recipe(SPELLINGS)
def dequantize_to_half(case, name, form):
    saturate, scale, lanes = case.saturation(), deq_scale(case), Lanes(case, form, "s32")
    dst, src = lanes.destination("f16"), lanes.operand("s32")
    case.call(spell_dequant(name, lanes, "f16", "s32", False, False), dst.tensor, src.tensor, *lanes.tail(dst, src))
    expect_scaled(dst, src.get(), scale, src.unknown(), saturate)


def quantized(values, scales, offsets, target):
    """The chip keeps 10 fraction bits of a scale, and 9 bits of the product before it adds the offset."""
    scales = (np.asarray(scales, np.float32).view(np.uint32) & 0xFFFFE000).view(np.float32)
    products = stored(stored(values.astype(np.float64), "f32") * scales, "f32")
    return to_integer(np.clip(np.rint(products), -256, 255) + offsets, target, True)


@recipe(SPELLINGS, [("s8", False, False), ("u8", False, True), ("s8", True, True), ("u8", True, False)])
def dequantize_to_bytes(case, name, form, target, per_lane, upper_half):
    scales = case.rng.choice([0.5, 1, *case.rng.normal(0, 0.5, 4)], 16).astype(np.float32)
    offsets, is_signed = case.rng.integers(-256, 256, 16, np.int16) >> case.pick(0, 4), target == "s8"
    if per_lane:
        table = case.tensor("u64", 16, holes=False)
        table.put(np.arange(16), scales.view(np.uint32) | (wide(offsets) & 511) << 37 | is_signed << 46)
        lists = Array("float", scales), Array("int16_t", offsets), Array("bool", [is_signed] * 16)
        case.call("SetDeqScale", table, Struct("VdeqInfo", *lists))
    else:
        scales[:], offsets[:] = scales[0], offsets[0]
        case.call("SetDeqScale", scales[0], offsets[0], is_signed)
    # The 16 results of a block fill one half of a block.
    lanes = Lanes(case, form, "s16")
    blocks, src = lanes.destination("s16"), lanes.operand("s16")
    dst = Operand(blocks.tensor.view(target), blocks.index + blocks.index // 16 * 16 + 16 * upper_half, *blocks[2:])
    name = spell_dequant(name, lanes, target, "s16", per_lane, upper_half)
    case.call(name, dst.tensor, src.tensor, *lanes.tail(dst, src))
    dst.put(quantized(src.get(), scales[lanes.lane % 16], offsets[lanes.lane % 16], target), src.unknown())


@recipe(("Cast", "ScalarCast"), [("f16", "ODD"), *(("s32", mode) for mode in DIRECTED[:4])], seeds=1, holes=False)
def scalar_cast(case, name, target, mode):
    values = np.concatenate([hard_to_round("f32", target)(case.rng, "f32", 60), formats.edges("f32")])
    for value, result in zip(values, converted(wide(values), target, mode), strict=True):
        case.call(f"{name}<float, {CPP[target]}, RoundMode::CAST_{mode}>", value, result=case.variable(target, result))


@recipe([("Cast", "f32"), ("ToBfloat16", "f32"), ("Cast", "bf16"), ("ToFloat", "bf16")], seeds=1, holes=False)
def scalar_bfloat(case, name, source):
    target = "bf16" if source == "f32" else "f32"
    values = np.concatenate([hard_to_round(source, target)(case.rng, source, 60), formats.edges(source)])
    for value, result in zip(values, to_float(wide(values), target), strict=True):
        case.call(name, value, result=case.variable(target, result))
