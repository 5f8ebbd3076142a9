"""Sums, maxima and minima."""

import numpy as np
from instructions import formats
from instructions.arguments import Named
from instructions.case import recipe
from instructions.formats import BITS, CPP, FLOATS, stored
from instructions.lanes import STRIDED_FORMS, Lanes
from instructions.tensors import SCRATCH, UNINITIALIZED

KINDS = ("Sum", "Max", "Min")
ORDERS = ("VALUE_INDEX", "INDEX_VALUE", "ONLY_VALUE", "ONLY_INDEX")
# Each new spelling in every form, and each old one in the two overloads.
SPELLINGS = [*((True, form) for form in STRIDED_FORMS), (False, "mask"), (False, "bits"), (False, "preset mask")]


def data_for(case):
    """Special values would swamp most results, so only some cases have them."""

    def rarely_special(rng, dtype, count):
        return np.where(
            rng.random(count) < 0.02, rng.choice(formats.edges(dtype), count), formats.everyday(rng, dtype, count)
        )

    def large(rng, dtype, count):
        return (rng.uniform(-1, 1, count) * formats.limits(dtype)[1] / 2).astype(formats.NUMPY[dtype])

    return case.pick(formats.everyday, formats.everyday, formats.small, rarely_special, large)


def tree_sum(rows, dtype, saturate):
    """Adds neighbours until one is left in each row, and rounds every sum."""
    while rows.shape[-1] > 1:
        if rows.shape[-1] % 2:
            rows = np.concatenate([rows, np.full((*rows.shape[:-1], 1), -0.0)], axis=-1)
        rows = stored(rows[..., ::2] + rows[..., 1::2], dtype, saturate)
    return rows[..., 0]


def reduced(kind, rows, active, dtype, saturate):
    """Each row's result, and for an extreme the index of its first NaN or else of the first of its equals."""
    if kind == "Sum":
        return tree_sum(np.where(active, rows, 0), dtype, saturate), None
    signed = np.where(active, rows if kind == "Max" else -rows, -np.inf)
    best = signed.max(axis=-1, keepdims=True)
    index = (active & ((signed == best) | np.isnan(signed))).argmax(axis=-1)
    return stored(np.take_along_axis(rows, index[..., None], -1)[..., 0], dtype, saturate), index


def grouped(lanes, src, size):
    """The values, the active lanes and the uninitialised ones, as [repeat, group, lane]."""
    values, unknown = np.zeros(lanes.active.shape), np.zeros_like(lanes.active)
    values[lanes.active], unknown[lanes.active] = src.get(), src.unknown()
    return (part.reshape(lanes.repeats, -1, size) for part in (values, lanes.active, unknown))


def spell(lanes, is_new, new_name, old_name, kind, dtype):
    if not is_new:
        return lanes.spell(old_name + kind, dtype)
    return f"{new_name}<ReduceType::{kind.upper()}, {CPP[dtype]}, {CPP[dtype]}, {str(not lanes.is_preset).lower()}>"


def index_type(dtype):
    return f"u{BITS[dtype]}"


def run_groups(case, kind, dtype, is_new, form, names, size):
    saturate, lanes = case.saturation(), Lanes(case, form, dtype)
    src, stride = lanes.operand(dtype, data_for(case)), case.between(1, 3)
    groups = lanes.per_repeat // size
    dst = case.tensor(dtype, (lanes.repeats * stride + 1) * groups)[groups * case.between(0, 1)]
    counts = lanes.arguments if is_new else lanes.arguments[::-1]
    name = spell(lanes, is_new, *names, kind, dtype)
    case.call(name, dst, src.tensor, *counts, stride, src.block_stride, src.repeat_stride)
    values, active, unknown = grouped(lanes, src, size)
    results, _ = reduced(kind, values, active, dtype, saturate)
    repeat, group = np.nonzero(active.any(axis=-1))
    dst.put(repeat * stride * groups + group, results[repeat, group], unknown.any(axis=-1)[repeat, group])


@recipe(KINDS, FLOATS, SPELLINGS, seeds=3)
def reduce_blocks(case, kind, dtype, is_new, form):
    run_groups(case, kind, dtype, is_new, form, ("ReduceDataBlock", "BlockReduce"), 256 // BITS[dtype])


@recipe(FLOATS, SPELLINGS, seeds=3)
def reduce_pairs(case, dtype, is_new, form):
    run_groups(case, "Sum", dtype, is_new, form, ("ReducePairElem", "PairReduce"), 2)


@recipe([("Sum", None), *((kind, order) for kind in KINDS[1:] for order in ORDERS)], FLOATS, SPELLINGS)
def reduce_repeats(case, kind, order, dtype, is_new, form):
    saturate, lanes = case.saturation(), Lanes(case, form, dtype)
    src, stride = lanes.operand(dtype, data_for(case)), case.between(1, 3)
    width = {None: 1, "ONLY_VALUE": 1, "ONLY_INDEX": 32 // BITS[dtype]}.get(order, 2)
    dst = case.tensor(dtype, (lanes.repeats * stride + 3) * width)[width * case.between(0, 3)]
    strides = (stride, src.block_stride, src.repeat_stride, *([Named(f"ReduceOrder::ORDER_{order}")] if order else []))
    case.call(
        spell(lanes, is_new, "ReduceRepeat", "WholeReduce", kind, dtype), dst, src.tensor, *lanes.arguments, *strides
    )
    values, active, unknown = (part[:, 0] for part in grouped(lanes, src, lanes.per_repeat))
    results, index = reduced(kind, values, active, dtype, saturate)
    place, unknown = np.arange(lanes.repeats) * stride * width, unknown.any(axis=-1)
    if order == "ONLY_INDEX":
        dst.view("u32").put(place // width, index, unknown)
        return
    dst.put(place + (order == "INDEX_VALUE"), results, unknown)
    if width == 2:
        dst.view(index_type(dtype)).put(place + (order == "VALUE_INDEX"), index, unknown)


@recipe(FLOATS, ("mask", "preset mask", "preset counter mask"))
def repeat_reduce_sum(case, dtype, form):
    lanes = Lanes(case, form, dtype)
    src, stride = lanes.operand(dtype, data_for(case)), case.between(1, 3)
    dst = case.tensor(dtype, lanes.repeats * stride)
    strides = (0, src.block_stride, stride, src.repeat_stride)
    case.call(lanes.spell("RepeatReduceSum", dtype), dst, src.tensor, *lanes.arguments[::-1], *strides)
    values, active, unknown = (part[:, 0] for part in grouped(lanes, src, lanes.per_repeat))
    dst.put(np.arange(lanes.repeats) * stride, reduced("Sum", values, active, dtype, False)[0], unknown.any(axis=-1))


def reduced_whole(kind, values, active, dtype, saturate, in_order):
    """First each repeat, then the repeats' results: as a tree, or for the count form of a sum one after another."""
    partial, index = reduced(kind, values, active, dtype, saturate)
    if kind == "Sum" and in_order:
        total = partial[0]
        for part in partial[1:]:
            total = stored(total + part, dtype, saturate)
        return total, None
    total, repeat = reduced(kind, partial, True, dtype, saturate)
    return total, None if kind == "Sum" else repeat * values.shape[-1] + index[repeat]


def work_buffer(case, dtype, repeats):
    """As large as the manual asks for, at most."""
    work = case.tensor(dtype, 2 * repeats + 64)
    work.mark(np.arange(len(work)), SCRATCH)
    return work


WHOLE_KINDS = [("Sum", False), *((kind, indexed) for kind in KINDS[1:] for indexed in (False, True))]


@recipe(
    [("Sum", False, "preset count"), *((*kind, form) for kind in WHOLE_KINDS for form in ("count", "mask", "bits"))],
    FLOATS,
    seeds=6,
)
def reduce_everything(case, kind, with_index, form, dtype):
    saturate, lanes = case.saturation(), Lanes(case, form, dtype, repeats=case.pick(1, 2, 3, 7, 20, 150))
    src = lanes.operand(dtype, data_for(case), has_block_stride=False)
    dst, work = case.tensor(dtype, 8)[2 * case.between(0, 3)], work_buffer(case, dtype, lanes.repeats)
    tail = [*lanes.arguments, *[src.repeat_stride] * (not lanes.is_dense), *[with_index] * (kind != "Sum")]
    case.call(lanes.spell(f"Reduce{kind}", dtype), dst, src.tensor, work, *tail)
    values, active, unknown = (part[:, 0] for part in grouped(lanes, src, lanes.per_repeat))
    total, index = reduced_whole(kind, values, active, dtype, saturate, lanes.is_dense)
    dst.put(0, total, unknown.any())
    if with_index:
        # The index is an offset in the source, whatever its stride.
        offset = src.index[np.searchsorted(lanes.number, index)]
        dst.view(index_type(dtype)).put(1, offset, unknown.any())


@recipe(("GetReduceRepeatSumSpr", "GetAccVal"), FLOATS, holes=False)
def sum_in_register(case, name, dtype):
    lanes = Lanes(case, "count", dtype)
    src, dst = lanes.operand(dtype, formats.everyday), case.tensor(dtype, 1)
    case.call("ReduceSum", dst, src.tensor, work_buffer(case, dtype, lanes.repeats), *lanes.arguments)
    values, active, _ = (part[:, 0] for part in grouped(lanes, src, lanes.per_repeat))
    total, _ = reduced_whole("Sum", values, active, dtype, False, True)
    dst.put(0, total)
    case.call(f"{name}<{CPP[dtype]}>", result=case.variable(dtype, total))


@recipe(("GetReduceRepeatMaxMinSpr", "GetReduceMaxMinCount"), KINDS[1:], FLOATS, holes=False)
def extreme_in_register(case, name, kind, dtype):
    per_repeat, repeats = 2048 // BITS[dtype], case.between(1, 6)
    src, dst = case.tensor(dtype, repeats * per_repeat, formats.everyday), case.tensor(dtype, repeats)
    case.call(f"WholeReduce{kind}", dst, src, per_repeat, repeats, 1, 1, 8, Named("ReduceOrder::ORDER_ONLY_VALUE"))
    values = src.get(np.arange(len(src)))
    dst.put(np.arange(repeats), reduced(kind, values.reshape(repeats, -1), True, dtype, False)[0])
    best, index = reduced(kind, values, True, dtype, False)
    index = index.astype(formats.NUMPY[index_type(dtype)]).view(formats.NUMPY[dtype])
    case.call(name, case.variable(dtype, best), case.variable(dtype, index))


@recipe(KINDS, FLOATS, seeds=1, holes=False)
def result_over_its_source(case, kind, dtype):
    """The source may serve as the work buffer and as the destination."""
    lanes = Lanes(case, "count", dtype, repeats=5)
    src = lanes.operand(dtype, formats.everyday)
    case.call(f"Reduce{kind}", src.tensor, src.tensor, src.tensor, *lanes.arguments)
    values, active, _ = (part[:, 0] for part in grouped(lanes, src, lanes.per_repeat))
    src.tensor.mark(np.arange(2 * lanes.repeats), SCRATCH)
    src.tensor.put(0, reduced_whole(kind, values, active, dtype, False, True)[0])


@recipe(KINDS, FLOATS, ("mask", "bits", "count"), seeds=1, holes=False)
def uninitialized_lanes_outside_the_mask(case, kind, dtype, form):
    lanes = Lanes(case, form, dtype)
    src = lanes.operand(dtype, formats.everyday, has_block_stride=False)
    src.tensor.mark(np.setdiff1d(np.arange(len(src.tensor)), src.index), UNINITIALIZED)
    src.tensor.buffer.first_states[:] = src.tensor.buffer.states
    dst, tail = case.tensor(dtype, 1), [*lanes.arguments, *[src.repeat_stride] * (not lanes.is_dense)]
    case.call(f"Reduce{kind}", dst, src.tensor, work_buffer(case, dtype, lanes.repeats), *tail)
    values, active, _ = (part[:, 0] for part in grouped(lanes, src, lanes.per_repeat))
    dst.put(0, reduced_whole(kind, values, active, dtype, False, lanes.is_dense)[0])
