"""Transposing and sorting."""

import numpy as np
from instructions import formats
from instructions.arguments import Address, Array, Kept, Named, Struct
from instructions.case import recipe
from instructions.formats import B8_TO_B32, BITS, CPP, FLOATS, NUMPY, any_bits
from instructions.tensors import ARBITRARY, SCRATCH, UNINITIALIZED

TRANSPOSED = [dtype for dtype in B8_TO_B32 if dtype != "bf16"]


def scratch(case, dtype, count):
    tensor = case.tensor(dtype, count)
    tensor.mark(np.arange(len(tensor)), SCRATCH)
    return tensor


@recipe([("s16", False), ("u16", False), ("f16", False), ("bf16", False), ("u16", True)], (False, True))
def transpose_tile(case, dtype, with_params, in_place):
    src = case.tensor(dtype, 256)
    dst = src if in_place else case.tensor(dtype, 272)
    params = Struct("TransposeParamsExt", 0, 0, 16, 16, Named("TransposeType::TRANSPOSE_ND2ND_B16"))
    case.call("Transpose", dst, src, *([case.tensor("u8", 32), params] if with_params else []))
    dst.move(np.arange(256), src, np.arange(256).reshape(16, 16).T.ravel())


@recipe(TRANSPOSED, ("NCHW2NHWC", "NHWC2NCHW"))
def transpose_images(case, dtype, kind):
    n, c, h, w = case.between(1, 2), case.pick(1, *[case.between(2, 20)] * 3), case.between(1, 3), 256 // BITS[dtype]
    index = np.arange(n * c * h * w)
    src, dst = case.tensor(dtype, len(index)), case.tensor(dtype, len(index) + 8)
    tiles = c + 2 if kind == "NCHW2NHWC" else 2 * c + 1
    work = scratch(case, "u8", tiles * (32 if BITS[dtype] == 8 else 16) * 32)
    case.call(
        "Transpose", dst, src, work, Struct("TransposeParamsExt", n, c, h, w, Named(f"TransposeType::TRANSPOSE_{kind}"))
    )
    shape, axes = ((n, c, h, w), (0, 2, 3, 1)) if kind == "NCHW2NHWC" else ((n, h, w, c), (0, 3, 1, 2))
    dst.move(index, src, index.reshape(shape).transpose(axes).ravel())


@recipe(
    [
        *((dtype, "tables") for dtype in TRANSPOSED),
        *((d, way) for d in ("s8", "f16", "f32") for way in ("tensors", "addresses")),
    ],
    seeds=4,
)
def to_5hd(case, dtype, way):
    per_block, repeats = 256 // BITS[dtype], case.pick(1, 1, 2, 3)
    dst_stride, src_stride = case.pick(16, 17, 0 if repeats == 1 else 32), case.between(0, 3)
    to, source = case.rng.permutation(16) * per_block, case.rng.integers(0, 30, 16) * per_block
    dst_high, src_high = case.chance(), case.chance()
    # A single repeat starts one stride in.
    repeat = np.arange(repeats)[:, None] + (repeats == 1)
    row, column = np.indices((16, min(per_block, 16))).transpose(0, 2, 1).reshape(2, -1)
    read = source[row] + column + repeat * src_stride * per_block + 16 * (src_high and per_block == 32)
    block, lane = np.divmod(np.arange(len(row)), min(per_block, 16))
    written = to[block] + lane + repeat * dst_stride * per_block + 16 * (dst_high and per_block == 32)
    dst, src = case.tensor(dtype, written.max() + 1), case.tensor(dtype, read.max() + 1)
    lists = [[tensor[int(start)] for start in starts] for tensor, starts in ((dst, to), (src, source))]
    given = {
        "tensors": lambda items: Array(f"LocalTensor<{CPP[dtype]}>", items),
        "addresses": lambda items: Array("uint64_t", map(Address, items)),
        "tables": lambda items: case.tensor("u64", 16, [item.address for item in items], holes=False),
    }[way]
    params = Struct("TransDataTo5HDParams", dst_high, src_high, repeats, dst_stride, src_stride)
    tables = list(map(given, lists))
    case.call(f"TransDataTo5HD<{CPP[dtype]}>", *tables, params)
    for table in tables if way == "tables" else ():
        case.clear(table)
    dst.move(written, src, read)


def scores(rng, dtype, count):
    """With ties and infinities. The manual gives NaN no place in the order."""
    values = np.where(rng.random(count) < 0.5, formats.small(rng, dtype, count), formats.sample(rng, dtype, count))
    return np.where(np.isnan(values), 0, values)


def descending(values):
    return np.array(sorted(range(len(values)), key=lambda i: (-values[i], i)), int)


def record_size(dtype):
    return 64 // BITS[dtype]


def sorted_groups(case, dtype, repeats, group):
    """The scores and indices to sort, and a tensor that must end up with their records, sorted group by group."""
    index = np.arange(32 * repeats)
    values, labels = case.tensor(dtype, len(index), scores), case.tensor("u32", len(index), any_bits)
    order = np.concatenate([members[descending(values.get(members))] for members in index.reshape(-1, group)])
    dst = case.tensor(dtype, len(index) * record_size(dtype))
    dst.mark(np.arange(len(dst)), ARBITRARY)
    dst.move(index * record_size(dtype), values, order)
    dst.view("u32").move(2 * index + 1, labels, order)
    in_doubt = values.unknown(index).reshape(-1, group).any(axis=1).repeat(group)
    dst.view("u64").mark(index[in_doubt], UNINITIALIZED)
    return dst, values, labels


@recipe(FLOATS, seeds=4)
def sort32(case, dtype):
    repeats = case.between(1, 5)
    case.call("Sort32", *sorted_groups(case, dtype, repeats, 32), repeats)


@recipe(FLOATS, (False, True), seeds=4)
def sort(case, dtype, is_full):
    repeats = case.between(1, 9)
    dst, values, labels = sorted_groups(case, dtype, repeats, 32 * repeats if is_full else 32)
    work = scratch(case, dtype, len(dst))
    case.call(f"Sort<{CPP[dtype]}, {str(is_full).lower()}>", dst, values, labels, work, repeats)


@recipe(FLOATS)
def concat_then_sort(case, dtype):
    dst, values, labels = sorted_groups(case, dtype, 2, 64)
    work = scratch(case, dtype, len(dst))
    case.call("Concat", Kept(dtype), values, work, 4)
    case.call(f"Sort<{CPP[dtype]}, true>", dst, Kept(dtype), labels, work, 2)


@recipe(FLOATS)
def extract(case, dtype):
    repeats = case.between(1, 5)
    index = np.arange(32 * repeats)
    records = case.tensor(dtype, len(index) * record_size(dtype))
    values, labels = case.tensor(dtype, len(index) + 8), case.tensor("u32", 2 * len(index))
    case.call("Extract", values, labels, records, repeats)
    if dtype == "f16":
        case.clear(labels[len(index)])
    values.move(index, records, index * record_size(dtype))
    labels.move(index, records.view("u32"), 2 * index + 1)


@recipe(("GetSortLen", "GetSortOffset"), FLOATS, holes=False)
def sort_sizes(case, name, dtype):
    count = case.between(1, 4000)
    case.call(f"{name}<{CPP[dtype]}>", count, result=case.variable("u32", count * record_size(dtype)))


def sorted_lists(case, dtype, lengths):
    """Sorted lists of records, one after another. Returns them, their scores, and where each list starts."""
    values = np.concatenate([np.sort(scores(case.rng, dtype, length))[::-1] for length in lengths])
    records = any_bits(case.rng, "u64", len(values)).copy()
    records.view(NUMPY[dtype])[:: record_size(dtype)] = values
    return case.tensor("u64", len(records), records), formats.wide(values), np.cumsum([0, *lengths])


def source_list(records, starts, dtype):
    """Lists that take no part are left empty, as real programs leave them."""
    lists = {f"src{i + 1}": records[int(start)].view(dtype) for i, start in enumerate(starts)}
    name = f"MrgSortSrcList<{CPP[dtype]}>"
    return Struct(name, *lists.values()) if len(lists) == 4 else Struct(name, **lists)


@recipe(FLOATS, (2, 3, 4), (False, True), ("struct", "arguments"), seeds=3, holes=False)
def merge(case, dtype, lists, stops_early, way):
    lengths = [case.between(1, 40) for _ in range(lists)]
    records, values, starts = sorted_lists(case, dtype, lengths)
    order = descending(values)
    if stops_early:
        order = order[: np.isin(order, starts[1:] - 1).argmax() + 1]
    taken = np.bincount(np.searchsorted(starts, order, "right") - 1, minlength=4)
    dst, sources = case.tensor("u64", len(values)), source_list(records, starts[:-1], dtype)
    counts, valid = Array("uint16_t", [*lengths, 7, 7][:4]), (1 << lists) - 1
    dst.move(np.arange(len(order)), records, order)
    if way == "arguments":
        name = f"MrgSort<{CPP[dtype]}, {str(stops_early).lower()}>"
        case.call(name, dst.view(dtype), sources, counts, case.variable("u32", taken * stops_early), valid, 1)
        return
    case.call("MrgSort", dst.view(dtype), sources, Struct("MrgSort4Info", counts, stops_early, valid, 1))
    if stops_early:
        case.call("GetMrgSortResult", *(case.variable("u16", count) for count in taken))


@recipe(FLOATS, holes=False)
def merge_repeatedly(case, dtype):
    length, repeats = case.between(1, 32), case.between(2, 4)
    records, values, starts = sorted_lists(case, dtype, [length] * 4 * repeats)
    dst, info = (
        case.tensor("u64", len(values)),
        Struct("MrgSort4Info", Array("uint16_t", [length] * 4), False, 15, repeats),
    )
    case.call("MrgSort", dst.view(dtype), source_list(records, starts[:4], dtype), info)
    for members in np.arange(len(values)).reshape(repeats, -1):
        dst.move(members, records, members[descending(values[members])])
