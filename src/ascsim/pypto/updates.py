"""Operations that add to a tensor, or change the parts of it that indices name, in place."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.graph.enums import F16, F32, FLOATS, I8, I16, I32
from ascsim.pypto import indexing, shaping, views
from ascsim.pypto.arithmetic import add, mul, shared_type
from ascsim.pypto.conversion import converted
from ascsim.pypto.handles import Tensor, whole_numbers
from ascsim.pypto.primitives import axes_of, is_whole, own_steps, require_tensor, snapshot, trimmed, vector_operation

_ATOMIC_TYPES = (*FLOATS, I8, I16, I32)


@vector_operation
def axpy_(y: Tensor, x: Tensor, alpha: float = 1.0) -> Tensor:
    if (require_tensor(y).dtype, require_tensor(x).dtype) not in ((F32, F32), (F32, F16), (F16, F16)):
        raise InvalidInput(f"axpy_ cannot add {x.dtype} to {y.dtype}")
    result = add(converted(y, F32), mul(converted(x, F32), alpha))
    if result.sizes != y.sizes:
        raise InvalidInput(f"axpy_ cannot broadcast its y, of {list(y.sizes)}, to {list(result.sizes)}")
    views.move(y, converted(result, y.dtype))
    return y


def atomic_add(src: Tensor, offsets: Sequence[int], dst: Tensor) -> None:
    """Edges put the additions to one place in the program's order."""
    starts = whole_numbers("the offsets of atomic_add", offsets, require_tensor(dst).dim)
    shared_type("atomic_add", require_tensor(src), dst)
    before = Tensor.over(views.box(dst, starts, src.region.shape, "this adds"), src.sizes)
    with own_steps(src.region):
        views.store(add(before, src), starts, dst)


def _update_rows(target: Tensor, order: Sequence[int], named: int, index: Tensor, values: Tensor, adds: bool) -> None:
    """With its axes in this order, the first `named` of them count the target's rows."""
    if adds and target.dtype not in _ATOMIC_TYPES:
        raise InvalidInput(f"the chip cannot accumulate {target.dtype}")
    if 0 in (*values.region.shape, *target.region.shape):
        return
    # Only the columns that both have are changed.
    columns = tuple(map(min, [target.region.shape[axis] for axis in order[named:]], values.region.shape[1:]))
    shape = (*(target.region.shape[axis] for axis in order[:named]), *columns)
    part = Tensor.over(target.region.arranged(tuple(order))._replace(shape=shape), shape)
    values = Tensor.over(values.region._replace(shape=(values.region.shape[0], *columns)), values.sizes)
    is_direct = is_whole(part) or (part.dim == 2 and named == 1 and part.region.has_rows)
    table, width = part if is_direct else snapshot(part), math.prod(columns)
    indexing.put_rows(indexing.as_rows(table, width), index, indexing.as_rows(trimmed(values), width), adds)
    if not is_direct:
        views.store(table, (0,) * part.dim, part)


def index_add_(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    axis, dtype = require_tensor(input).axis(dim), shared_type("index_add", input, require_tensor(source))
    expected = [*input.sizes[:axis], *require_tensor(index).sizes, *input.sizes[axis + 1 :]]
    if index.dim != 1 or list(source.sizes) != expected:
        raise InvalidInput(f"index_add on axis {dim} of {input!r} cannot take {source!r} by indices of {index.shape}")
    order = (axis, *(other for other in axes_of(input.shape) if other != axis))
    with own_steps(source.region):
        scaled = (
            source if alpha == 1 else converted(mul(converted(source, F32 if dtype in FLOATS else I32), alpha), dtype)
        )
    _update_rows(input, order, 1, index, shaping.permute(scaled, order) if axis else scaled, adds=True)
    return input


def index_add_ub(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    return index_add_(views.clone(input), dim, index, source, alpha=alpha)


def index_add__ub(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    views.move(input, index_add_ub(input, dim, index, source, alpha=alpha))
    return input


def _offsets(index: Tensor, size: int, stride: int) -> Tensor:
    """Looking them up checks that each index lies in its axis."""
    table = views.unsqueeze(shaping.arange(0, size * stride, stride), 1)
    return views.reshape(indexing.take_rows(table, index), index.sizes)


def index_put_(input: Tensor, indices: Sequence[Any], values: Tensor, accumulate: bool = False) -> None:
    shared_type("index_put_", require_tensor(input), require_tensor(values))
    named, shapes = len(indices), {require_tensor(index).sizes for index in indices}
    if shapes != {values.sizes[:1]} or named > input.dim or values.sizes[1:] != input.sizes[named:]:
        raise InvalidInput(f"index_put_ cannot put {values!r} into {input!r} by {', '.join(map(repr, indices))}")
    if 0 in (valid := input.region.shape):
        return
    with own_steps(indices[0].region):
        first = mul(indexing.as_int32(indices[0]), math.prod(valid[1:named]))
        rest = (_offsets(indices[axis], valid[axis], math.prod(valid[axis + 1 : named])) for axis in range(1, named))
        rows = functools.reduce(add, rest, first)
    _update_rows(input, axes_of(input.shape), named, rows, values, bool(accumulate))
