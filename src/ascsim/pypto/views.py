"""Seeing part of a tensor or another shape of it, and storing into one."""

import math
from collections.abc import Sequence
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.graph.code import ceil_div
from ascsim.graph.enums import BOOL, I8, SIZES, U8, DataType
from ascsim.graph.tensors import NONE, Region, Shape, strides_of
from ascsim.pypto import primitives
from ascsim.pypto.handles import Tensor, checked_dtype, checked_shape, whole_numbers
from ascsim.pypto.primitives import axes_of, is_whole, require_tensor, snapshot, with_axis


def valid_part(valid_shape: Any, shape: Shape) -> Shape:
    """A tail computed past the end is empty, and none is larger than the tensor."""
    given = shape if valid_shape is None else whole_numbers("valid_shape", valid_shape, len(shape))
    return tuple([min(max(length, 0), size) for length, size in zip(given, shape, strict=True)])


def box(tensor: Tensor, offsets: Shape, shape: Shape, what: str) -> Region:
    """It may leave a view, as on the chip, but not the tensor that the view is of."""
    whole = tensor.region
    region = whole.part(offsets, shape)
    for axis, offset, size in zip(region.axes, offsets, shape, strict=True) if 0 not in shape else ():
        start, room = (offset, 1) if axis == NONE else (region.offset[axis], region.raw[axis])
        if start < 0 or start + size > room:
            name = f"`{region.buffer.symbol}`" if region.buffer.symbol else "a tensor"
            raise InvalidInput(f"{what} {list(shape)} at {list(offsets)}, which leaves {name} of {list(tensor.sizes)}")
    return region


def _as_type(tensor: Tensor, dtype: DataType) -> Tensor:
    old, new = SIZES[tensor.dtype], SIZES[checked_dtype(dtype)]
    if tensor.shape[-1] * old % new:
        raise InvalidInput(f"rows of {tensor.shape[-1]} {tensor.dtype} are no whole number of {dtype}")
    region = tensor.region
    if region.axes[-1] != len(region.raw) - 1 or region.raw[-1] * old % new or region.offset[-1] * old % new:
        primitives.copy((own := Tensor.new(tensor.sizes, region.shape, tensor.dtype)).region, region)
        region = own.region
    raw, offset, valid, shape = (
        (*sizes[:-1], sizes[-1] * old // new) for sizes in (region.raw, region.offset, region.shape, tensor.sizes)
    )
    return Tensor.over(Region(region.buffer, raw, dtype, offset, valid, region.axes), shape)


def view(
    input: Tensor, shape: Any = None, offsets: Any = None, *, valid_shape: Any = None, dtype: DataType | None = None
) -> Tensor:
    if dtype is not None or isinstance(shape, DataType):
        return _as_type(require_tensor(input), shape if dtype is None else dtype)
    sizes = whole_numbers("the shape of a view", checked_shape(shape), require_tensor(input).dim)
    starts = whole_numbers("the offsets of a view", offsets, input.dim)
    left = [length - start for length, start in zip(input.region.shape, starts, strict=True)]
    valid = valid_part(left if valid_shape is None else valid_shape, sizes)
    return Tensor.over(box(input, starts, valid, "the view reads"), sizes)


def _rearranged(tensor: Tensor, order: Shape) -> Tensor:
    """Only axes of size 1 come and go."""
    region = tensor.region.arranged(order)
    if 0 in tensor.region.shape and 0 not in region.shape:
        region = region._replace(shape=with_axis(region.shape, 0, 0))
    result = Tensor.over(region, [1 if axis == NONE else tensor.shape[axis] for axis in order])
    return result if region._replace(shape=result.sizes).has_rows else snapshot(result)


def without_axes(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    return _rearranged(tensor, tuple(axis for axis in axes_of(tensor.shape) if axis not in axes) or (NONE,))


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    axes = axes_of(require_tensor(input).shape)
    if not hasattr(dim, "__index__") or not -len(axes) - 1 <= dim <= len(axes):
        raise InvalidInput(f"a tensor of {len(axes)} axes cannot get a new one at {dim}")
    place = dim % (len(axes) + 1)
    return _rearranged(input, (*axes[:place], NONE, *axes[place:]))


def _reshaped_valid(old: Shape, valid: Shape, new: Shape) -> Shape:
    """Within each run of axes that becomes another, the valid elements are taken to come first."""
    if 0 in valid:
        return with_axis(new, 0, 0)
    result, before, after = list(new), 0, 0
    while before < len(old) and after < len(new):
        olds, news = before + 1, after + 1
        while (have := math.prod(old[before:olds])) != (want := math.prod(new[after:news])):
            olds, news = (olds + 1, news) if have < want else (olds, news + 1)
        last = sum((valid[axis] - 1) * math.prod(old[axis + 1 : olds]) for axis in range(before, olds))
        for axis in range(after, news):
            result[axis] = min(new[axis], ceil_div(last + 1, math.prod(new[axis + 1 : news])))
        before, after = olds, news
    return tuple(result)


def _runs(shape: Shape, valid: Shape) -> list[tuple[int, int]]:
    """The counts and strides that reach the valid elements. Equal for two boxes that hold the same ones."""
    runs: list[tuple[int, int]] = []
    for count, stride in zip(valid, strides_of(shape), strict=True):
        if count > 1:
            runs.append((runs.pop()[0] * count if runs and runs[-1][1] == count * stride else count, stride))
    return runs


def _repacked(tensor: Tensor, shape: Shape, valid: Shape) -> Tensor:
    """The valid elements, in their order, as the valid part of another shape."""
    primitives.copy(dense := Region.new(tensor.region.shape, tensor.dtype), tensor.region)
    result = Tensor.new(shape, valid, tensor.dtype)
    primitives.copy(result.region, Region.of(dense.buffer, valid, tensor.dtype))
    return result


def reshape(input: Tensor, shape: Any, *, valid_shape: Any = None, inplace: bool = False) -> Tensor:
    sizes, count = whole_numbers("a shape", shape), math.prod(require_tensor(input).sizes)
    if sizes.count(-1) == 1 and (rest := -math.prod(sizes)) > 0:
        sizes = with_axis(sizes, sizes.index(-1), count // rest)
    if math.prod(checked_shape(sizes)) != count:
        raise InvalidInput(f"a tensor of {list(input.sizes)} cannot be reshaped to {list(shape)}")
    valid = _reshaped_valid(input.sizes, input.region.shape, sizes) if valid_shape is None else valid_shape
    valid, before = valid_part(valid, sizes), input.region.shape
    keeps_all = valid_shape is not None and not inplace and math.prod(valid) == math.prod(before) > 0
    if keeps_all and _runs(input.sizes, before) != _runs(sizes, valid):
        return _repacked(input, sizes, valid)
    is_shared = inplace and is_whole(input)
    buffer = (input if is_shared else snapshot(input)).region.buffer
    static = [given if given == size else size for given, size in zip(shape, sizes, strict=True)]
    result = Tensor.over(Region.of(buffer, sizes, input.dtype)._replace(shape=valid), static)
    result.is_parameter = is_shared and input.is_parameter
    return result


def clone(input: Tensor) -> Tensor:
    return snapshot(require_tensor(input))


def store(source: Tensor, offsets: Shape, target: Tensor) -> None:
    if require_tensor(source).dtype != require_tensor(target).dtype:
        raise InvalidInput(f"a {source.dtype} tensor cannot be stored in one of {target.dtype}; cast it first")
    if source.dim != target.dim:
        raise InvalidInput(f"a tensor of {list(source.sizes)} cannot be stored in one of {list(target.sizes)}")
    valid = source.region.shape
    primitives.copy(box(target, offsets, valid, "this writes"), source.region)
    if target.filled and 0 not in valid:
        target.filled = tuple(map(max, target.filled, map(int.__add__, offsets, valid)))


def assemble(*arguments: Any, parallel: bool = False) -> None:
    """`assemble(source, offsets, target)` or `assemble([(source, offsets), ...], target)`."""
    is_list = bool(arguments) and isinstance(arguments[0], list | tuple)
    if len(arguments) - 3 + is_list not in (0, 1):
        raise InvalidInput("assemble takes a tensor, offsets and a target, or a list of such pairs and a target")
    pieces, target = arguments[:2] if is_list else ([arguments[:2]], arguments[2])
    for source, offsets in pieces:
        store(source, whole_numbers("the offsets of assemble", offsets, require_tensor(target).dim), target)


def move(target: Tensor, other: Tensor) -> None:
    """A parameter is written. Any other tensor takes the value, and those made from it keep the old one."""
    if target.is_parameter and {target.dtype, require_tensor(other).dtype} in ({BOOL, U8}, {BOOL, I8}):
        other = primitives.reinterpreted(other, target.dtype)
    if not target.is_parameter:
        target.become(snapshot(require_tensor(other)).region, other.shape)
    elif require_tensor(other).sizes != target.sizes and math.prod(other.sizes) == math.prod(target.sizes):
        move(target, reshape(other, target.sizes))
    else:
        store(other, (0,) * target.dim, target)
