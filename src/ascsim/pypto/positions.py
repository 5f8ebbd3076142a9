"""Operations whose result depends on where an element lies along an axis."""

from collections.abc import Callable
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.graph.code import pieces
from ascsim.graph.enums import F32, FLOATS, I32, I64
from ascsim.graph.tensors import NONE
from ascsim.pypto import indexing, settings, shaping, views
from ascsim.pypto.arithmetic import add, choose, ge, le, mul, where
from ascsim.pypto.conversion import converted
from ascsim.pypto.handles import Tensor, whole_numbers
from ascsim.pypto.primitives import axes_of, require_tensor, trimmed, vector_operation, with_axis
from ascsim.pypto.reductions import amax, amin

_COUNTED_AT_ONCE = 4096
# By GatherMask's pattern, the first element that it keeps and the step to the next.
_PATTERNS = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}


def _counting(rank: int, axis: int, *bounds: float) -> Tensor:
    """`arange` along one of several axes."""
    with settings.scope(vector=(_COUNTED_AT_ONCE,)):
        row = shaping.arange(*bounds)
    return Tensor.over(
        row.region.arranged(with_axis((NONE,) * rank, axis, 0)), with_axis((1,) * rank, axis, row.sizes[0])
    )


def _positions(tensor: Tensor, axis: int, start: int = 0) -> Tensor:
    return _counting(tensor.dim, axis, float(start), start + tensor.sizes[axis])


def _place_of(name: str, extreme: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(input: Tensor, dim: int = -1, keepdim: bool = False) -> Tensor:
        """The first of equal values, or the first NaN."""
        axis, x = require_tensor(input).axis(dim), converted(input, F32)
        places = _positions(x, axis)
        found = choose("EQ", x, extreme(x, axis, True), places, x.sizes[axis])
        return converted(amin(choose("EQ", x, x, found, places), axis, keepdim), I32)

    function.__name__ = name
    return vector_operation(function)


argmax, argmin = _place_of("argmax", amax), _place_of("argmin", amin)


def _triangle(name: str, keeps: Callable[[Any, Any], Tensor]) -> Callable[..., Tensor]:
    def function(input: Tensor, diagonal: int = 0) -> Tensor:
        [offset], last = whole_numbers("the diagonal", [diagonal]), require_tensor(input).dim - 1
        return where(keeps(_positions(input, last), _positions(input, last - 1, offset)), input, 0)

    function.__name__ = name
    return vector_operation(function)


tril, triu = _triangle("tril", le), _triangle("triu", ge)


@vector_operation
def one_hot(input: Tensor, num_classes: int) -> Tensor:
    if not isinstance(num_classes, int) or num_classes < 1:
        raise InvalidInput(f"one_hot needs a positive number of classes, not {num_classes!r}")
    classes = converted(views.unsqueeze(input, -1), F32)
    return converted(choose("EQ", classes, _counting(classes.dim, input.dim, 0.0, num_classes), 1, 0), I64)


@vector_operation
def gathermask(self: Tensor, pattern_mode: int) -> Tensor:
    last = require_tensor(self).dim - 1
    if pattern_mode not in _PATTERNS:
        raise InvalidInput(f"gathermask has the patterns 1 to 7, not {pattern_mode!r}")
    first, step = _PATTERNS[pattern_mode]
    if self.sizes[last] % step or settings.current().vector[-1] % step:
        raise InvalidInput(f"pattern {pattern_mode} needs a last axis and a tile that are multiples of {step}")
    parts = []
    for start, length in pieces(self.sizes[last], _COUNTED_AT_ONCE):
        part = views.view(self, with_axis(self.sizes, last, length), with_axis((0,) * self.dim, last, start))
        shape = with_axis(self.sizes, last, length // step)
        valid = with_axis(part.region.shape, last, len(range(first, part.region.shape[last], step)))
        places = shaping.expand_clone(_counting(self.dim, last, first, length, step), shape, valid_shape=valid)
        parts.append(indexing.gather(part, last, places))
    return parts[0] if len(parts) == 1 else shaping.concat(parts, last)


def _running(name: str, combine: Callable[[Any, Any], Tensor]) -> Callable[[Tensor, int], Tensor]:
    def function(input: Tensor, dim: int) -> Tensor:
        """Each round doubles how far back an element has looked."""
        axis, is_float = require_tensor(input).axis(dim), input.dtype in FLOATS
        x = trimmed(converted(input, F32 if is_float else I32))
        length, distance = x.sizes[axis], 1

        def part(start: int, count: int) -> Tensor:
            return views.view(x, with_axis(x.sizes, axis, count), [start * (a == axis) for a in axes_of(x.shape)])

        while distance < length and 0 not in x.sizes:
            later = combine(part(distance, length - distance), part(0, length - distance))
            x, distance = shaping.concat([part(0, distance), later], axis), 2 * distance
        return views.clone(Tensor.over(converted(x, input.dtype if is_float else I64).region, input.sizes))

    function.__name__ = name
    return vector_operation(function)


cumsum, cumprod = _running("cumsum", add), _running("cumprod", mul)
