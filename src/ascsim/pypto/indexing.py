"""Operations that a tensor of indices steers."""

import math
from collections.abc import Sequence
from typing import Any

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph.code import pieces
from ascsim.graph.enums import BOOL, F16, F32, FLOATS, I16, I32, I64, SIZES, U16, U32, U64
from ascsim.graph.tensors import NONE, Region, Shape
from ascsim.pypto import primitives, settings, shaping, tracing, views
from ascsim.pypto.arithmetic import add, div, floor, mul, neg, sub
from ascsim.pypto.conversion import converted
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import axes_of, require_tensor, snapshot, vector_operation, vector_tile, with_axis
from ascsim.pypto.scalars import constant

# One Sort takes a row of this length, with its records and scratch, in UB.
_LONGEST_SORT = 4096
_ROWS_AT_ONCE = 64
_REDUCTIONS = {"add": add, "multiply": mul}


def as_int32(index: Tensor) -> Tensor:
    if require_tensor(index).dtype in (*FLOATS, BOOL):
        raise InvalidInput(f"indices must be whole numbers, not {index.dtype}")
    signed = primitives.reinterpreted(index, {U16: I16, U32: I32, U64: I64}.get(index.dtype, index.dtype))
    with settings.scope(vector=primitives.copy_tile(index.region)):
        wide = converted(signed, I32, saturates=True)
        return primitives.lanes("And", I32, wide, constant(0xFFFF, I32)) if index.dtype == U16 else wide


def _movable(tensor: Tensor, name: str) -> Tensor:
    if SIZES[require_tensor(tensor).dtype] == 8:
        raise InvalidInput(f"{name} takes no {tensor.dtype}")
    return converted(tensor, F16) if SIZES[tensor.dtype] == 1 else tensor


def _common(name: str, tensor: Tensor, axis: int, index: Tensor) -> Shape:
    """The part of the indices that the tensor has elements for."""
    if index.dim != tensor.dim or any(map(int.__gt__, with_axis(index.sizes, axis, 0), tensor.sizes)):
        raise InvalidInput(
            f"indices of {list(index.sizes)} do not suit a {name} on axis {axis} of {list(tensor.sizes)}"
        )
    valid = index.region.shape
    return with_axis(tuple(map(min, valid, tensor.region.shape)), axis, valid[axis] * bool(tensor.region.shape[axis]))


def _cut(tensor: Tensor, valid: Shape, whole_axis: int | None = None) -> Region:
    region = tensor.region
    return region._replace(
        shape=valid if whole_axis is None else with_axis(valid, whole_axis, region.shape[whole_axis])
    )


@vector_operation
def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    source, indices, axis = _movable(input, "gather"), as_int32(index), input.axis(dim)
    valid, axes = _common("gather", source, axis, indices), axes_of(input.shape)
    result, follows = Tensor.new(index.sizes, valid, source.dtype), (axes, with_axis(axes, axis, NONE), axes)
    inputs = _cut(source, valid, axis), _cut(indices, valid)
    tracing.current().emit(
        "Gather", result.region, *inputs, follows=follows, tile=vector_tile(len(axes)), attributes=(axis,)
    )
    return converted(result, input.dtype)


@vector_operation
def scatter_(input: Tensor, dim: int, index: Tensor, src: Any, *, reduce: str | None = None) -> Tensor:
    if reduce not in (None, *_REDUCTIONS):
        raise InvalidInput(f"the reduce of a scatter is 'add' or 'multiply', not {reduce!r}")
    if (wide := _movable(input, "scatter")) is not input:
        # A product of bytes may not fit in a half.
        wide, src = (converted(t, I32) if isinstance(t, Tensor) else t for t in (wide, src))
        views.store(converted(scatter_(wide, dim, index, src, reduce=reduce), input.dtype), (0,) * input.dim, input)
        return input
    indices, axis, axes = as_int32(index), input.axis(dim), axes_of(input.shape)
    valid = _common("scatter", input, axis, indices)
    if isinstance(src, Tensor):
        if (src.dtype, src.dim) != (input.dtype, input.dim) or any(map(int.__gt__, index.sizes, src.sizes)):
            raise InvalidInput(f"{src!r} does not suit a scatter into {input!r} by indices of {list(index.sizes)}")
        valid = tuple(map(min, valid, src.region.shape))
    if reduce:
        # An index may occur twice along the axis, so each layer across it is a step of its own.
        values = snapshot(src) if isinstance(src, Tensor) else src
        for layer in range(valid[axis]):
            box = with_axis(valid, axis, 1), with_axis((0,) * input.dim, axis, layer)
            places, part = (views.view(t, *box) if isinstance(t, Tensor) else t for t in (indices, values))
            scatter_(input, axis, places, _REDUCTIONS[reduce](gather(input, axis, places), part))
    elif 0 not in valid:
        target, across = _cut(input, valid, axis), with_axis(axes, axis, NONE)
        source = _cut(snapshot(src), valid) if isinstance(src, Tensor) else constant(src, input.dtype)
        tracing.current().emit(
            "Scatter",
            *(target, target, _cut(indices, valid), source),
            follows=(axes, axes, across, across),
            tile=vector_tile(input.dim),
            attributes=(axis,),
            whole_axes=(axis,),
        )
    return input


@vector_operation
def scatter(input: Tensor, dim: int, index: Tensor, src: Any, *, reduce: str | None = None) -> Tensor:
    return scatter_(snapshot(require_tensor(input)), dim, index, src, reduce=reduce)


def as_rows(tensor: Tensor, columns: int) -> Tensor:
    return tensor if tensor.shape[1:] == [columns] else views.reshape(tensor, [-1, columns], inplace=True)


def _index_row(index: Tensor) -> Tensor:
    indices = as_int32(index)
    return indices if indices.shape[:-1] == [1] else views.reshape(indices, [1, -1])


def _row_tile(region: Region) -> Shape:
    rows, columns = primitives.copy_tile(region)
    return min(rows, _ROWS_AT_ONCE), columns


def take_rows(table: Tensor, index: Tensor) -> Tensor:
    indices = _index_row(index)
    valid = indices.region.shape[1] * bool(indices.region.shape[0]), table.region.shape[1]
    result, follows = Tensor.new((indices.sizes[1], table.sizes[1]), valid, table.dtype), ((0, 1), (NONE, 1), (NONE, 0))
    if not table.region.shape[0] and 0 not in valid:
        raise InvalidInput("there are no valid rows to take")
    tracing.current().emit(
        "TakeRows", result.region, table.region, indices.region, follows=follows, tile=_row_tile(result.region)
    )
    return result


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    axis, region = require_tensor(input).axis(dim), input.region
    # The chip reads GM by index, so along that axis a view's valid shape sets no bound.
    if region.buffer.is_argument and (raw_axis := region.axes[axis]) != NONE:
        length = max(min(input.sizes[axis], region.raw[raw_axis] - region.offset[raw_axis]), 0)
        input = Tensor.over(region._replace(shape=with_axis(region.shape, axis, length)), input.sizes)
    if axis:
        order = (axis, *(other for other in axes_of(input.shape) if other != axis))
        taken = index_select(shaping.permute(input, order), 0, index)
        added, rest = range(index.dim), range(index.dim, taken.dim)
        return shaping.permute(taken, (*rest[:axis], *added, *rest[axis:]))
    rows = take_rows(views.reshape(input, [input.sizes[0], -1], inplace=True) if input.dim != 2 else input, index)
    return views.reshape(rows, [*index.sizes, *input.sizes[1:]])


def scatter_update(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Replaces the rows of `input` that `index` names, in place."""
    columns = require_tensor(input).sizes[-1]
    if dim != -2 or (require_tensor(src).dtype, src.sizes[-1]) != (input.dtype, columns):
        raise InvalidInput(f"scatter_update takes dim=-2 and rows like those of {input!r}, not {dim} and {src!r}")
    if input.dim != 2 and not primitives.is_whole(input):
        raise Unsupported("scatter_update into a view of more than two axes is not simulated")
    rows = as_rows(src, columns)
    if rows.sizes[0] != (count := math.prod(require_tensor(index).sizes)):
        raise InvalidInput(f"scatter_update has {count} indices for {rows.sizes[0]} rows")
    put_rows(as_rows(input, columns), index, rows)
    return input


def put_rows(target: Tensor, index: Tensor, source: Tensor, adds: bool = False) -> None:
    table, rows, indices = target.region, snapshot(source), _index_row(index)
    count = min(rows.region.shape[0], indices.region.shape[1] * indices.region.shape[0])
    space = count, min(table.shape[1], rows.region.shape[1])
    tracing.current().emit(
        "PutRows",
        *(table._replace(shape=(table.shape[0], space[1])), _cut(rows, space), _cut(indices, (1, count))),
        follows=((NONE, 1), (0, 1), (NONE, 0)),
        tile=_row_tile(rows.region),
        attributes=(adds,),
        space=space,
    )


def paged_rows(table: Tensor, indices: Tensor, block_table: Tensor, block_size: int) -> Tensor:
    """The rows of a paged cache, by their logical positions. A view of the cache says only where it starts."""
    region = table.region
    if (axis := region.axes[0]) != NONE:
        shape = region.raw[axis] - region.offset[axis], region.shape[1]
        table = Tensor.over(region._replace(shape=shape), (shape[0], table.sizes[1]))
    with settings.scope(vector=(1, _LONGEST_SORT // 4)):
        positions = _index_row(indices)
        pages = converted(floor(div(add(converted(positions, F32), 0.5), block_size)), I32)
        rows = add(mul(sub(gather(_index_row(block_table), 1, pages), pages), block_size), positions)
    return take_rows(table, rows)


def _top(scores: Tensor, k: int) -> Tensor:
    """The columns of each row's k highest scores."""
    last, valid, axes = scores.dim - 1, scores.region.shape, axes_of(scores.shape)
    result = Tensor.new(with_axis(scores.sizes, last, k), with_axis(valid, last, min(k, valid[last])), I32)
    follows = (axes, with_axis(axes, last, NONE))
    tracing.current().emit(
        "ArgTop", result.region, scores.region, follows=follows, tile=vector_tile(scores.dim), whole_axes=(last,)
    )
    return result


def _best(scores: Tensor, columns: Tensor, k: int) -> tuple[Tensor, Tensor]:
    last = scores.dim - 1
    chosen = _top(scores, min(k, scores.sizes[last]))
    return gather(scores, last, chosen), gather(columns, last, chosen)


def _parts(pair: Sequence[Tensor], size: int) -> list[tuple[Tensor, ...]]:
    """Scores and their columns, cut along the last axis."""
    last, sizes, origin = pair[0].dim - 1, pair[0].sizes, (0,) * pair[0].dim
    return [
        tuple(views.view(each, with_axis(sizes, last, length), with_axis(origin, last, start)) for each in pair)
        for start, length in pieces(pair[0].region.shape[last], size)
    ]


def _joined(parts: Sequence[Sequence[Tensor]]) -> list[Tensor]:
    return [shaping.concat(each, -1) if len(parts) > 1 else each[0] for each in zip(*parts, strict=True)]


def _sorted(pair: Sequence[Tensor]) -> list[Tensor]:
    """Neighbouring parts are sorted together, in as many rounds as there are parts, which keeps ties in order."""
    parts = _parts(pair, _LONGEST_SORT // 2)
    for turn in range(len(parts)):
        for place in range(turn % 2, len(parts) - 1, 2):
            scores, columns = _joined(parts[place : place + 2])
            parts[place : place + 2] = _parts(_best(scores, columns, _LONGEST_SORT), _LONGEST_SORT // 2)
    return _joined(parts)


def _winners(scores: Tensor, k: int) -> Sequence[Tensor]:
    """The best of each part of a long row meet in a further round, and carry their columns with them."""
    last, firsts = scores.dim - 1, []
    for number, (part,) in enumerate(_parts([scores], _LONGEST_SORT)):
        chosen = _top(part, min(k, part.sizes[last]))
        firsts.append((gather(part, last, chosen), add(chosen, number * _LONGEST_SORT)))
    if len(firsts) > 1 and k > _LONGEST_SORT // 2:
        return _sorted(_joined(firsts))
    while len(firsts) > 1:
        firsts = [_best(values, columns, k) for values, columns in _parts(_joined(firsts), _LONGEST_SORT)]
    return firsts[0]


@vector_operation
def topk(
    input: Tensor, k: int, dim: int | None = None, largest: bool = True, algo: Any = None
) -> tuple[Tensor, Tensor]:
    last = require_tensor(input).dim - 1
    if input.axis(-1 if dim is None else dim) != last or not 1 <= k <= input.sizes[last]:
        raise InvalidInput(
            f"topk takes the last axis and a k from 1 to its size, {input.sizes[last]}, not {dim} and {k}"
        )
    shape = with_axis(input.sizes, last, k)
    if 0 in input.region.shape:
        empty = (0,) * input.dim
        return Tensor.new(shape, empty, input.dtype), Tensor.new(shape, empty, I32)
    scores = converted(input, F32)
    values, columns = _winners(scores if largest else neg(scores), int(k))
    values = converted(values if largest else neg(values), input.dtype)
    # Rows with fewer than k valid elements give fewer.
    return views.view(values, shape, (0,) * input.dim), views.view(columns, shape, (0,) * input.dim)


@vector_operation
def argsort(input: Tensor, dim: int | None = None, descending: bool = False) -> Tensor:
    axis, last = require_tensor(input).axis(-1 if dim is None else dim), input.dim - 1
    rows = input if axis == last else shaping.transpose(input, axis, last)
    places = topk(rows, input.sizes[axis], largest=descending)[1]
    return places if axis == last else shaping.transpose(places, axis, last)
