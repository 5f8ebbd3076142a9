"""Convolution, as a matrix product with the input's windows, which are laid out in GM."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph.code import round_up
from ascsim.graph.enums import BF16, F32, DataType
from ascsim.graph.tensors import NONE, Region, Shape
from ascsim.pypto import arithmetic, primitives, products, settings, shaping, views
from ascsim.pypto.conversion import converted
from ascsim.pypto.enums import ReLuType
from ascsim.pypto.handles import Tensor, whole_numbers
from ascsim.pypto.primitives import own_steps, require_tensor, trimmed

_CUBE_TILE = ((64, 64), (64, 256), (128, 128))


def _windows(x: Tensor, kernel: Shape, strides: Shape, pads: Shape, dilations: Shape) -> Tensor:
    """[batch, channels, the kernel's positions, *the output's axes]."""
    before = pads[::2]
    spans = list(map(sum, zip(before, x.sizes[2:], pads[1::2], strict=True)))
    outputs = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in zip(spans, kernel, strides, dilations, strict=True)]
    if min(outputs) < 1:
        raise InvalidInput(f"a kernel of {list(kernel)} does not fit in a padded input of {spans}")
    padded = shaping.full([*x.sizes[:2], *map(round_up, spans, strides)], 0, x.dtype)
    views.store(x, (0, 0, *before), padded)
    # With each axis seen as [size / stride, stride], the elements that one weight meets are a box.
    split = [part for size, step in zip(padded.sizes[2:], strides, strict=True) for part in (size // step, step)]
    source = Region.of(padded.region.buffer, (*x.sizes[:2], *split), x.dtype)
    result = Tensor.over(Region.new(shape := (*x.sizes[:2], math.prod(kernel), *outputs), x.dtype), shape)
    box, order = (*x.sizes[:2], 1, *outputs), (0, 1, NONE, *range(2, len(source.raw), 2))
    for number, position in enumerate(itertools.product(*map(range, kernel))):
        starts = [part for p, d, s in zip(position, dilations, strides, strict=True) for part in divmod(p * d, s)]
        taken = source._replace(offset=(0, 0, *starts)).arranged(order)._replace(shape=box)
        primitives.copy(result.region.part((0, 0, number, *[0] * len(kernel)), box), taken)
    return result


def _bias(bias: Tensor, weight: Tensor) -> Tensor:
    dtype = F32 if weight.dtype == BF16 else weight.dtype
    if (require_tensor(bias).dtype, bias.sizes) != (dtype, weight.sizes[:1]):
        raise InvalidInput(f"the bias of this conv must be {dtype}[{weight.sizes[0]}], not {bias!r}")
    return views.unsqueeze(converted(trimmed(bias), F32), 1)


def conv(
    input_conv: Tensor,
    weight: Tensor,
    out_dtype: DataType,
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
    *,
    groups: int = 1,
    transposed: bool = False,
    output_paddings: Any = None,
    extend_params: dict[str, Any] | None = None,
) -> Tensor:
    x, filters, extras = trimmed(require_tensor(input_conv)), trimmed(require_tensor(weight)), extend_params or {}
    if transposed:
        raise InvalidInput("PyPTO has no transposed conv")
    if (filters.dtype, out_dtype, filters.dim) != (x.dtype, x.dtype, x.dim):
        raise InvalidInput(f"conv takes and gives one type and rank, not {x!r}, {weight!r} and {out_dtype}")
    if groups < 1 or x.sizes[1] != filters.sizes[1] * groups or filters.sizes[0] % groups:
        raise InvalidInput(f"the channels of {x!r} and {weight!r} do not make {groups} groups")
    if extras.get("scale") or extras.get("scale_tensor") is not None:
        raise Unsupported("a scale in conv's extend_params is not simulated")
    rank = x.dim - 2
    steps, gaps = whole_numbers("strides", strides, rank), whole_numbers("dilations", dilations, rank)
    pads = whole_numbers("paddings", paddings)
    if len(pads) != 2 * rank or min(pads) < 0 or min(*steps, *gaps) < 1:
        raise InvalidInput("conv takes positive strides and dilations, and two paddings for each axis, none negative")
    with settings.scope(vector=(), cube=_CUBE_TILE):
        windows = _windows(x, filters.sizes[2:], steps, pads, gaps)
        (batch, *_), channels, outputs = x.sizes, filters.sizes[0], windows.sizes[3:]
        left = views.reshape(filters, [1, groups, channels // groups, -1])
        sums = products.matmul(left, views.reshape(windows, [batch, groups, -1, math.prod(outputs)]), F32)
        sums = views.reshape(sums, [batch, channels, -1])
        with own_steps(sums.region):
            if (bias := extras.get("bias_tensor")) is not None:
                sums = arithmetic.add(sums, _bias(bias, weight))
            result = converted(arithmetic.relu(sums) if extras.get("relu_type") == ReLuType.RELU else sums, out_dtype)
        return views.reshape(result, [batch, channels, *outputs])
