"""Operations that make new tensors, or move elements about."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.graph.enums import F16, F32, I32, SIZES, DataType
from ascsim.graph.tensors import Shape
from ascsim.pypto import primitives, settings, tracing, views
from ascsim.pypto.arithmetic import add, mul
from ascsim.pypto.conversion import converted
from ascsim.pypto.handles import Tensor, checked_dtype, checked_shape, whole_numbers
from ascsim.pypto.primitives import axes_of, require_tensor, vector_operation, vector_tile, with_axis, write_lanes
from ascsim.pypto.scalars import constant


def full(size: Sequence[int], fill_value: Any, dtype: DataType, *, valid_shape: Any = None) -> Tensor:
    shape = checked_shape(size)
    result = Tensor.new(shape, views.valid_part(valid_shape, shape), checked_dtype(dtype))
    return write_lanes("Copy", result, constant(fill_value, dtype))


def _filled(value: int, size: tuple[Any, ...], dtype: DataType | None) -> Tensor:
    return full(size[0] if size and isinstance(size[0], Sequence) else size, value, F32 if dtype is None else dtype)


def zeros(*size: Any, dtype: DataType | None = None) -> Tensor:
    return _filled(0, size, dtype)


def ones(*size: Any, dtype: DataType | None = None) -> Tensor:
    return _filled(1, size, dtype)


@vector_operation
def arange(*bounds: float) -> Tensor:
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3] if bounds else (0, 0, 0)
    if not step or len(bounds) > 3 or (count := math.ceil((float(stop) - start) / step)) < 1:
        raise InvalidInput(f"arange takes [start,] end[, step] that give at least one element, not {bounds}")
    counted = Tensor.new((count,), (count,), I32)
    tracing.current().emit("Iota", counted.region, follows=((0,),), tile=vector_tile(1))
    result = converted(counted, I32 if all(isinstance(bound, int) for bound in bounds) else F32)
    return add(result if step == 1 else mul(result, step), start)


@vector_operation
def expand_clone(input: Tensor, shape: Sequence[int], *, valid_shape: Any = None) -> Tensor:
    sizes = checked_shape(shape)
    source = primitives.widened(require_tensor(input), max(len(sizes), input.dim))
    if source.dim != len(sizes) or any(old not in (1, new) for old, new in zip(source.sizes, sizes, strict=True)):
        raise InvalidInput(f"a tensor of {list(input.sizes)} cannot be expanded to {list(sizes)}")
    if SIZES[input.dtype] == 8:
        raise InvalidInput(f"expand_clone takes no {input.dtype}")
    valid = primitives.broadcast([source.sizes, sizes], [source.region.shape, views.valid_part(valid_shape, sizes)])[1]
    moved = F16 if SIZES[input.dtype] == 1 else input.dtype
    return converted(write_lanes("Copy", Tensor.new(sizes, valid, moved), converted(source, moved)), input.dtype)


def permute(input_tensor: Tensor, dims: Sequence[int]) -> Tensor:
    source, axes = require_tensor(input_tensor).region, axes_of(input_tensor.shape)
    order = tuple(map(input_tensor.axis, whole_numbers("the order of the axes", dims, len(axes))))
    if sorted(order) != list(axes):
        raise InvalidInput(f"{list(dims)} does not name each axis once")
    turned = source.arranged(order)
    result = Tensor.new(tuple(input_tensor.sizes[axis] for axis in order), turned.shape, source.dtype)
    # The tile shape is that of the input.
    tile = tuple(primitives.copy_tile(source)[axis] for axis in order)
    if order[-1] == axes[-1] or SIZES[source.dtype] not in (2, 4):
        with settings.scope(vector=tile):
            primitives.copy(result.region, turned)
    else:
        follows = (axes, tuple(map(order.index, axes)))
        tracing.current().emit("Transpose", result.region, source, follows=follows, tile=tile, attributes=order)
    return result


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    first, second = require_tensor(input).axis(dim0), input.axis(dim1)
    return permute(input, with_axis(with_axis(axes_of(input.shape), first, second), second, first))


def concat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Each tensor keeps its static place, so one that is not wholly valid leaves a gap."""
    if not isinstance(tensors, list | tuple) or not tensors:
        raise InvalidInput("concat takes a list of at least one tensor")
    axis = require_tensor(tensors[0]).axis(dim)
    if len({with_axis(require_tensor(tensor).sizes, axis, 0) for tensor in tensors}) > 1:
        raise InvalidInput(f"{' and '.join(str(list(t.sizes)) for t in tensors)} cannot be joined along axis {dim}")
    *starts, length = itertools.accumulate((tensor.sizes[axis] for tensor in tensors), initial=0)
    result = Tensor(with_axis(tensors[0].sizes, axis, length), tensors[0].dtype)
    for start, tensor in zip(starts, tensors, strict=True):
        views.store(tensor, with_axis((0,) * result.dim, axis, start), result)
    return Tensor.over(result.region._replace(shape=result.filled or ()), result.sizes)


def _padded(x: Tensor, shape: Shape, valid: Shape, mode: str, value: float) -> Tensor:
    if mode != "constant":
        raise InvalidInput(f"the only mode of padding is 'constant', not {mode!r}")
    result = full(shape, value, x.dtype, valid_shape=valid)
    views.store(x, (0,) * x.dim, result)
    return result


def fillpad(x: Tensor, mode: str = "constant", value: float = 0) -> Tensor:
    """Makes all of the static shape valid."""
    return _padded(x, require_tensor(x).sizes, x.sizes, mode, value)


def pad(x: Tensor, padding: Sequence[int], mode: str = "constant", value: float = 0) -> Tensor:
    """The padding follows the valid part."""
    counts, rank = whole_numbers("the padding", padding), require_tensor(x).dim
    if len(counts) != 2 * min(rank, 2) or any(counts[::2]) or min(counts) < 0:
        raise InvalidInput(f"pad takes [0, right] for one axis and [0, right, 0, bottom] for more, not {list(counts)}")
    after = (0,) * (rank - 2) + counts[::-2]
    shape, valid = (tuple(map(int.__add__, sizes, after)) for sizes in (x.sizes, x.region.shape))
    return _padded(x, shape, valid, mode, value)
