"""A vector core's copies, its atomics, and what its scalar unit computes."""

import itertools

import numpy as np
from instructions import copies, formats
from instructions.arguments import Address, Array, Struct
from instructions.case import recipe
from instructions.copies import bursts, placed
from instructions.families.elementwise import maximum, minimum
from instructions.formats import B8_TO_B32, B16_B32, BITS, CPP, NUMPY, any_bits, is_float, stored
from instructions.tensors import UNINITIALIZED

EVERY_TYPE = (*B8_TO_B32, "s64", "u64", "f64")
ROUTES = [("UB", "GM"), ("GM", "UB"), ("UB", "UB")]


@recipe([*itertools.product(EVERY_TYPE, ("count", "params")), ("f16", "enhanced")], ROUTES)
def copy_blocks(case, dtype, form, target, source):
    copies.copy_blocks(case, dtype, target, source, form)


@recipe(ROUTES, seeds=1, holes=False)
def count_rounds_down(case, target, source):
    dst, src = placed(case, "f16", 48, target), placed(case, "f16", 48, source)
    case.call("DataCopy", dst, src, 47, warns=True)
    dst.move(np.arange(32), src, np.arange(32))


@recipe()
def copy_by_pointers(case):
    dst, src = placed(case, "f32", 40, "GM"), placed(case, "f32", 48, "UB")
    case.call("DataCopyUB2GMImpl", Address(dst, True), Address(src, True), Struct("DataCopyParams", 2, 2, 2, 1))
    dst.move(bursts(2, 16, 8), src, bursts(2, 16, 16))


def copy_params(is_extended, *sizes):
    return Struct("DataCopyExtParams", *sizes, 0) if is_extended else Struct("DataCopyParams", *sizes)


@recipe(EVERY_TYPE, (False, True), ("none", "given", "register", "unset"))
def pad_in(case, dtype, is_extended, padding):
    size, per_block = BITS[dtype] // 8, 256 // BITS[dtype]
    count, length, src_gap, dst_gap = case.between(1, 4), case.between(1, 70), case.between(0, 9), case.between(0, 2)
    left, right = (0, 0) if padding == "none" else case.pick((0, 1), (1, 0), (1, 1))
    left, right = left * case.between(1, per_block), right * case.between(1, per_block)
    filled = -(-(left + length + right) // per_block) * per_block
    to, read = bursts(count, filled, dst_gap * per_block), bursts(count, length, src_gap)
    dst, src = placed(case, dtype, to.max() + 1, "UB"), placed(case, dtype, read.max() + 1, "GM")
    value, ignored = (NUMPY[dtype](0) if size == 8 else case.scalar(dtype) for _ in range(2))
    if padding == "register":
        case.call("SetPadValue", value)
    given = value if padding == "given" else ignored
    is_pad = padding == "given" or (padding == "none" and case.chance())
    if is_extended:
        pads = Struct(f"DataCopyPadExtParams<{CPP[dtype]}>", is_pad, left, right, given)
    else:
        pads = Struct("DataCopyPadParams", is_pad, left, right, int.from_bytes(given.tobytes(), "little"))
    case.call("DataCopyPad", dst, src, copy_params(is_extended, count, length * size, src_gap * size, dst_gap), pads)
    if padding == "none":
        # 64-bit elements move as pairs of 32-bit ones.
        for part in (0, 1) if size == 8 else ():
            dst.view("u32").move(2 * to + part, src.view("u32"), 2 * read[:, :1])
        if size < 8:
            dst.move(to, src, read[:, :1])
    elif padding == "unset":
        dst.mark(to, UNINITIALIZED)
    else:
        dst.fill(to, value)
    dst.move(to[:, left : left + length], src, read)


@recipe(EVERY_TYPE, (False, True))
def pad_out(case, dtype, is_extended):
    size, per_block = BITS[dtype] // 8, 256 // BITS[dtype]
    count, length, src_gap, dst_gap = case.between(1, 4), case.between(1, 70), case.between(0, 2), case.between(0, 9)
    to, read = bursts(count, length, dst_gap), bursts(count, length, -length % per_block + src_gap * per_block)
    dst, src = placed(case, dtype, to.max() + 1, "GM"), placed(case, dtype, read.max() + 1, "UB")
    case.call("DataCopyPad", dst, src, copy_params(is_extended, count, length * size, src_gap, dst_gap * size))
    dst.move(to, src, read)


@recipe(B8_TO_B32, ("plain", "ragged", "matrices", "long"))
def nd_to_nz(case, dtype, shape):
    """Into UB, floats have strips of 16, a short row repeats its first element, and each matrix lies one stride in."""
    per_block = 256 // BITS[dtype]
    width, rows = 16 if dtype == "f32" else per_block, 300 if shape == "long" else case.between(1, 20)
    columns = 2 * width - (shape == "ragged") * case.between(1, per_block - 1)
    pitch, strip_blocks = columns + case.between(1, 9), rows * width // per_block + case.between(0, 3)
    count, src_skip, dst_skip = (2, 7, 2 * per_block) if shape == "matrices" else (1, 0, 0)
    row, column = np.indices((rows, 2 * width))
    to = dst_skip + column // width * strip_blocks * per_block + row * width + column % width
    # Every 255 rows it starts again, as if the rows had no gaps.
    read = src_skip + row // 255 * 255 * columns + row % 255 * pitch + np.where(column < columns, column, width)
    dst, src = placed(case, dtype, to.max() + 1, "UB"), placed(case, dtype, read.max() + 1, "GM")
    sizes = (count, rows, columns, src_skip, pitch, strip_blocks, width // per_block, dst_skip)
    case.call("DataCopy", dst, src, Struct("Nd2NzParams", *sizes), warns=shape != "plain" or dtype == "f32")
    dst.move(to, src, read)


@recipe(seeds=1)
def int4_count_is_in_bytes(case):
    dst, src = case.tensor("s8", 96), case.tensor("s8", 96, memory="GM")
    case.call("DataCopy", dst.view("s4"), src.view("s4"), 64)
    dst.move(np.arange(64), src, np.arange(64))


@recipe(B16_B32, seeds=3)
def nz_to_nd(case, dtype):
    matrices, rows, columns = case.between(1, 3), case.between(1, 20), 16 * case.between(1, 3)
    strip_stride, src_matrix_stride = rows + case.between(0, 4), case.between(1, 5)
    row_stride = columns + case.between(0, 9)
    dst_matrix_stride = rows * row_stride + case.between(0, 9)
    matrix, row, column = np.indices((matrices, rows, columns))
    to = matrix * dst_matrix_stride + row * row_stride + column
    read = matrix * src_matrix_stride * 256 + (column // 16 * strip_stride + row) * 16 + column % 16
    dst, src = placed(case, dtype, to.max() + 1, "GM"), placed(case, dtype, read.max() + 1, "UB")
    sizes = (matrices, rows, columns, src_matrix_stride, strip_stride, row_stride, dst_matrix_stride)
    case.call("DataCopy", dst, src, Struct("Nz2NdParamsFull", *sizes))
    dst.move(to, src, read)


def slices(case, counts, blocks, per_block, unit):
    """SliceInfo for each dimension, innermost first, and the elements that they pick. Rows come in whole `unit`s."""
    infos, picked, pitch = [], np.zeros(1, int), 1
    for axis, count in enumerate(counts):
        length, step = (1, 1) if axis else (blocks * per_block, unit)
        start, gap = step * case.between(0, 2), step * case.between(0, 2)
        along = start + bursts(count, length, gap).ravel()
        extent = int(along[-1]) + 1 + step * case.between(0, 2)
        infos.append(Struct("SliceInfo", start, int(along[-1]), gap, 1 if axis else blocks, extent))
        picked, pitch = (along[:, None] * pitch + picked).ravel(), pitch * extent
    return Array("SliceInfo", infos), picked


@recipe([("s8", 1), ("f16", 2), ("f32", 2), ("u32", 3)], ROUTES[:2], seeds=3)
def copy_slices(case, dtype, dimensions, target, source):
    counts, blocks, per_block = [case.between(2, 3) for _ in range(dimensions)], case.between(1, 2), 256 // BITS[dtype]
    (dst_info, to), (src_info, read) = (
        slices(case, counts, blocks, per_block, per_block if memory == "UB" else 1) for memory in (target, source)
    )
    dst, src = placed(case, dtype, to.max() + 1, target), placed(case, dtype, read.max() + 1, source)
    case.call("DataCopy", dst, src, dst_info, src_info, dimensions)
    dst.move(to, src, read)


@recipe(("InitOutput", "InitGlobalMemory", "Fill"), B16_B32, seeds=1)
def fill_global(case, name, dtype):
    count, value = case.pick(1, 37, 1000, 70001), case.scalar(dtype)
    dst = placed(case, dtype, count, "GM")
    case.call(name, dst, count, value)
    dst.fill(np.arange(count), value)


ATOMICS = {"Add": np.add, "Max": maximum, "Min": minimum}


def atomic_data(rng, dtype, count):
    """The manual does not say what an integer sum does when it overflows."""
    values = formats.sample(rng, dtype, count)
    return values if is_float(dtype) else values >> 1


@recipe(ATOMICS, ("s8", "s16", "s32", "f16", "bf16", "f32"), ("DataCopy", "DataCopyPad", "type set later"), holes=False)
def atomic_copy(case, operation, dtype, way):
    saturate, size = case.saturation(), BITS[dtype] // 8
    index = np.arange(case.between(1, 200) if way == "DataCopyPad" else 32 * case.between(1, 6))
    dst, src = (placed(case, dtype, len(index), memory, atomic_data) for memory in ("GM", "UB"))
    case.call(f"SetAtomic{operation}<{'float' if way == 'type set later' else CPP[dtype]}>")
    if way == "type set later":
        case.call(f"SetAtomicType<{CPP[dtype]}>")
    if way == "DataCopyPad":
        case.call(way, dst, src, copy_params(True, 1, len(index) * size, 0, 0))
    else:
        case.call("DataCopy", dst, src, len(index))
    dst.put(index, stored(ATOMICS[operation](dst.get(index), src.get(index)), dtype, saturate))


@recipe(ATOMICS, ("f16", "bf16", "f32"), (False, True), seeds=1, holes=False)
def atomic_on_every_pair_of_edges(case, operation, dtype, saturate):
    old, given = (part.ravel() for part in np.meshgrid(formats.edges(dtype), formats.edges(dtype)))
    dst, src = case.tensor(dtype, len(old), old, "GM"), case.tensor(dtype, len(old), given)
    index = np.arange(len(dst))
    case.call("SetSaturationFlag<SaturationMode::FLOAT>", saturate)
    case.call(f"SetAtomic{operation}<{CPP[dtype]}>")
    case.call("DataCopy", dst, src, len(dst))
    dst.put(index, stored(ATOMICS[operation](dst.get(index), src.get(index)), dtype, saturate))


@recipe(seeds=0)
def atomic_add_of_uninitialized_values(case):
    index = np.arange(256)
    dst, src = case.tensor("f32", 256, memory="GM", holes=False), case.tensor("f32", 256)
    case.call("SetAtomicAdd<float>")
    case.call("DataCopy", dst, src, 256)
    dst.put(index, stored(dst.get(index) + src.get(index), "f32"), src.unknown(index))


@recipe(("DisableDmaAtomic", "SetAtomicNone", "InitSocState"), seeds=1, holes=False)
def atomics_switched_off(case, name):
    case.call("SetAtomicAdd<float>")
    copies.copy_blocks(case, "f32", "UB", "GM", "count")  # they act only on the way to GM
    case.call(name)
    copies.copy_blocks(case, "f32", "GM", "UB", "count")


@recipe((False, True), (False, True), seeds=1, holes=False)
def saturation_flags(case, for_floats, for_casts):
    def expect(floats, casts):
        case.call("GetSaturationFlag<SaturationMode::FLOAT>", result=case.variable("u8", floats))
        case.call("GetSaturationFlag<SaturationMode::CAST>", result=case.variable("u8", casts))
        case.call("GetCtrlSpr<48, 48>", result=case.variable("s64", not floats))

    expect(False, True)
    case.call("SetSaturationFlag<SaturationMode::FLOAT>", for_floats)
    case.call("SetSaturationFlag<SaturationMode::CAST>", for_casts)
    expect(for_floats, for_casts)
    case.call("SetCtrlSpr<48, 48>", int(for_floats))
    expect(not for_floats, for_casts)


def _same_as_sign(digits):
    return len(digits) - len(digits.lstrip(digits[0])) - 1 if len(set(digits)) > 1 else -1


# Each takes the 64 binary digits, highest first.
BIT_COUNTS = {
    **{
        f"{name}<{bit}>": lambda digits, bit=bit: digits.count(bit)
        for bit in "01"
        for name in ("GetBitCount", "ScalarGetCountOfValue")
    },
    **{
        f"{name}<{bit}>": lambda digits, bit=bit: digits[::-1].find(bit)
        for bit in "01"
        for name in ("GetSFFValue", "ScalarGetSFFValue")
    },
    **dict.fromkeys(("CountLeadingZero", "ScalarCountLeadingZero"), lambda digits: 64 - len(digits.lstrip("0"))),
    "CountBitsCntSameAsSignBit": _same_as_sign,
}


@recipe(BIT_COUNTS, seeds=1, holes=False)
def count_bits(case, name):
    values = any_bits(case.rng, "s64", 24)
    values = [*formats.edges("s64"), *values[:12] >> np.arange(3, 63, 5), *values[12:] << np.arange(3, 63, 5)]
    for value in map(int, values):
        case.call(name, value, result=case.variable("s64", BIT_COUNTS[name](f"{value % (1 << 64):064b}")))
