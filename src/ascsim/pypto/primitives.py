"""The few kinds of operation that the compiler knows, with the rules for shapes that all the others inherit."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph import lowering
from ascsim.graph.code import round_up
from ascsim.graph.enums import SIZES, DataType
from ascsim.graph.tensors import NONE, Constant, Region, Shape
from ascsim.pypto import settings, tracing
from ascsim.pypto.handles import Tensor
from ascsim.pypto.scalars import type_name

_Function = TypeVar("_Function", bound=Callable[..., Any])
_COPY_BYTES = 32 << 10


def vector_tile(rank: int) -> Shape:
    tile = settings.current().vector
    if not tile:
        raise InvalidInput("call pypto.set_vec_tile_shapes before the first vector operation")
    return (1,) * (rank - len(tile)) + tile[:rank]


def copy_tile(region: Region) -> Shape:
    """Programs set tile shapes for their arithmetic, and often none that suits a mere copy."""
    if len(settings.current().vector) == len(region.shape):
        return settings.current().vector
    tile, room = [], _COPY_BYTES // SIZES[region.dtype]
    for size in reversed(region.shape):
        tile.append(max(min(size, room), 1))
        room //= round_up(tile[-1], 16 if len(tile) == 1 else 1)
    return tuple(reversed(tile))


def _check_fit(name: str, what: str, tensors: Sequence[Tensor]) -> None:
    """Only what no compiler could avoid is counted: a result may take the place of an input."""
    tiles = [(list(map(min, vector_tile(tensor.dim), tensor.sizes)), tensor.dtype) for tensor in tensors]
    needed = sum(math.prod(tile[:-1]) * round_up(tile[-1] * SIZES[dtype], 32) for tile, dtype in tiles)
    if needed > (size := lowering.current_memories().UB):
        listed = " and ".join(f"{dtype}{tile}" for tile, dtype in tiles)
        raise InvalidInput(
            f"{name} needs {needed} bytes of UB for a tile of its {what}, {listed}, and UB has {size}; "
            "choose a smaller shape with set_vec_tile_shapes"
        )


def vector_operation(function: _Function) -> _Function:
    """Checks that the user's tile fits. The steps that the function takes inside are cut finer if they need it."""

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        trace = tracing.current()
        if trace.depth:
            return function(*arguments, **keywords)
        tensors = {id(value): value for value in (*arguments, *keywords.values()) if isinstance(value, Tensor)}
        _check_fit(function.__name__, "input", [tensor for tensor in tensors.values() if tensor.region])
        trace.depth += 1
        try:
            result = function(*arguments, **keywords)
        finally:
            trace.depth -= 1
        _check_fit(function.__name__, "result", [result] if isinstance(result, Tensor) else [])
        return result

    return cast(_Function, checked)


@contextlib.contextmanager
def own_steps(region: Region) -> Iterator[None]:
    """For arithmetic inside an operation whose tile shape, if the user set one, is meant for something else."""
    trace = tracing.current()
    trace.depth += 1
    try:
        with settings.scope(vector=()), settings.scope(vector=copy_tile(region)):
            yield
    finally:
        trace.depth -= 1


def require_tensor(value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise InvalidInput(f"expected a pypto tensor, not {type_name(value)}")
    return value


def axes_of(shape: Sequence[Any]) -> Shape:
    return tuple(range(len(shape)))


def with_axis(values: Shape, axis: int, value: int) -> Shape:
    return *values[:axis], value, *values[axis + 1 :]


def widened(tensor: Tensor, rank: int) -> Tensor:
    """With leading axes of size 1."""
    if not (extra := rank - tensor.dim):
        return tensor
    return Tensor.over(tensor.region.arranged((NONE,) * extra + axes_of(tensor.shape)), (1,) * extra + tensor.sizes)


def trimmed(tensor: Tensor) -> Tensor:
    """Its valid part alone."""
    return Tensor.over(tensor.region, tensor.region.shape)


def broadcast(shapes: Sequence[Shape], valids: Sequence[Shape]) -> tuple[Shape, Shape]:
    """The result is valid where every operand that is not broadcast is."""
    shape, valid = [], []
    for sizes, lengths in zip(zip(*shapes, strict=True), zip(*valids, strict=True), strict=True):
        if len(wide := set(sizes) - {1}) > 1:
            raise InvalidInput(f"the shapes {' and '.join(str(list(each)) for each in shapes)} do not broadcast")
        shape.append(wide.pop() if wide else 1)
        valid.append(min(n for size, n in zip(sizes, lengths, strict=True) if size == shape[-1] or not n))
    return tuple(shape), tuple(valid)


def followed(tensor: Tensor, result: Tensor) -> tuple[Region, Shape]:
    """An operand of a lane-by-lane operation, cut to the result's valid part, and the axes that it follows."""
    follows = tuple([axis if size == result.shape[axis] else NONE for axis, size in enumerate(tensor.shape)])
    valid = result.region.shape
    return tensor.region._replace(shape=tuple([1 if axis == NONE else valid[axis] for axis in follows])), follows


def write_lanes(kind: str, result: Tensor, *operands: Tensor | Constant, attributes: tuple[Any, ...] = ()) -> Tensor:
    parts = [followed(operand, result) if isinstance(operand, Tensor) else (operand, ()) for operand in operands]
    tile = copy_tile(result.region) if kind == "Copy" else vector_tile(result.dim)
    follows = (axes_of(result.shape), *(axes for _, axes in parts))
    inputs = (part for part, _ in parts)
    tracing.current().emit(kind, result.region, *inputs, follows=follows, tile=tile, attributes=attributes)
    return result


def lanes(kind: str, dtype: DataType, *operands: Tensor | Constant, attributes: tuple[Any, ...] = ()) -> Tensor:
    rank = max(operand.dim for operand in operands if isinstance(operand, Tensor))
    operands = tuple([widened(operand, rank) if isinstance(operand, Tensor) else operand for operand in operands])
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    shape, valid = broadcast([tensor.sizes for tensor in tensors], [tensor.region.shape for tensor in tensors])
    if any(SIZES[tensor.dtype] not in (2, 4) and tensor.sizes != shape for tensor in tensors):
        raise Unsupported("broadcasting a tensor of 8-bit or 64-bit elements here is not simulated")
    return write_lanes(kind, Tensor.new(shape, valid, dtype), *operands, attributes=attributes)


def copy(target: Region, source: Region) -> None:
    """Any strides will do: where rows are not contiguous, each element becomes a row."""
    if source.buffer is target.buffer and source != target:
        # Its tiles run in any order, so none may read what another writes.
        copy(between := Region.new(source.shape, source.dtype), source)
        source = between
    if not (target.has_rows and source.has_rows):
        target, source = (region.arranged((*axes_of(region.shape), NONE)) for region in (target, source))
    axes = axes_of(target.shape)
    tracing.current().emit("Copy", target, source, follows=(axes, axes), tile=copy_tile(target))


def is_whole(tensor: Tensor) -> bool:
    """Whether its static shape covers its buffer, in the buffer's own order."""
    region = tensor.region._replace(shape=tensor.sizes)
    real = [axis for axis, size in zip(region.axes, region.shape, strict=True) if size > 1]
    return NONE not in real and not any(region.offset) and region.extents == region.raw and real == sorted(real)


def snapshot(tensor: Tensor) -> Tensor:
    """The same values in a buffer of their own. The compiler drops the copy if neither ever changes."""
    region = tensor.region
    if is_whole(tensor):
        result = Tensor.over(region._replace(buffer=Region.new(region.raw, region.dtype).buffer), tensor.sizes)
    else:
        result = Tensor.new(tensor.sizes, region.shape, region.dtype)
    copy(result.region, region)
    return result


def reinterpreted(tensor: Tensor, dtype: DataType) -> Tensor:
    """As another type of the same width."""
    return Tensor.over(tensor.region._replace(dtype=dtype), tensor.sizes)
