"""Sums, products and extremes along an axis. Each tile is reduced alone, and the results are combined in pairs."""

import math

import numpy as np

from ascsim.graph.code import pieces
from ascsim.graph.enums import F16, F32, FLOATS, I32, NUMPY_NAMES
from ascsim.graph.tensors import NONE
from ascsim.pypto import settings, tracing, views
from ascsim.pypto.conversion import as_operand, as_result, working_type
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import (
    axes_of,
    lanes,
    require_tensor,
    vector_operation,
    vector_tile,
    with_axis,
    write_lanes,
)
from ascsim.pypto.scalars import constant

# However the other axes are divided, this much of a reduced axis fits in UB.
_LONGEST_ROW, _LONGEST_COLUMN = 16384, 512


def _along(kind: str, tensor: Tensor, axis: int) -> Tensor:
    region, tile, axes = tensor.region, vector_tile(tensor.dim), axes_of(tensor.shape)
    shape, valid = with_axis(tensor.sizes, axis, 1), with_axis(region.shape, axis, 1)
    parts = []
    for start, length in pieces(
        region.shape[axis], min(tile[axis], _LONGEST_ROW if axis == axes[-1] else _LONGEST_COLUMN)
    ):
        parts.append(Tensor.new(shape, valid, tensor.dtype))
        piece = region.part(with_axis((0,) * tensor.dim, axis, start), with_axis(region.shape, axis, length))
        follows = (axes, with_axis(axes, axis, NONE))
        tracing.current().emit("Reduce", parts[-1].region, piece, follows=follows, tile=tile, attributes=(kind, axis))
    while len(parts) > 1:
        paired = [lanes(kind, tensor.dtype, *pair) for pair in zip(parts[::2], parts[1::2], strict=False)]
        parts = paired + parts[2 * len(paired) :]
    if parts:
        return parts[0]
    limit = math.inf if tensor.dtype in FLOATS else np.iinfo(NUMPY_NAMES[tensor.dtype]).max
    nothing = {"Add": 0, "Mul": 1, "Min": limit, "Max": -limit - 1}[kind]
    return write_lanes("Copy", Tensor.new(shape, valid, tensor.dtype), constant(nothing, tensor.dtype))


def _reduce(name: str, kind: str, tensor: Tensor, dim: int, keepdim: bool) -> Tensor:
    axis, working = require_tensor(tensor).axis(dim), working_type(tensor.dtype, name)
    wide = as_operand(tensor, I32 if working not in FLOATS else F32 if (working, kind) == (F16, "Add") else working)
    if (working not in FLOATS or kind == "Mul") and axis == tensor.dim - 1:
        # No instruction reduces these within a row, so each element becomes a row.
        with settings.scope(vector=(*vector_tile(tensor.dim), 1)):
            result = views.without_axes(_along(kind, views.unsqueeze(wide, -1), axis), [tensor.dim])
    else:
        result = _along(kind, wide, axis)
    result = as_result(result, tensor.dtype)
    return result if keepdim else views.without_axes(result, [axis])


@vector_operation
def total(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("sum", "Add", input, dim, keepdim)


@vector_operation
def amax(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("amax", "Max", input, dim, keepdim)


@vector_operation
def amin(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("amin", "Min", input, dim, keepdim)


@vector_operation
def prod(self: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return _reduce("prod", "Mul", self, dim, keepdim)
