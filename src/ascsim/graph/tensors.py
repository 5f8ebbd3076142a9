"""The tensor graph: operations on whole tensors, in program order. A front end builds it, and the passes read it."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ascsim.errors import InvalidInput
from ascsim.graph.enums import SIZES, DataType
from ascsim.report import Location, Site

Shape = tuple[int, ...]
# A line of the user's code, and then its callers.
Place = tuple[Location, ...]
# In Region.axes, an axis of size 1 that the buffer lacks. In Operation.follows, an axis that every tile takes whole.
NONE = -1

# Operations that work lane by lane, with broadcasting. Most are the instruction of that name.
ELEMENTWISE = frozenset(
    "Copy Cast Choose Abs Exp Ln Sqrt Add Sub Mul Div Max Min And Or Not ShiftLeft ShiftRight".split()
)
# The operands that stay in GM, with the output as operand 0. The rest are tiles in UB.
IN_GM = {"Matmul": (0, 1, 2), "TakeRows": (1,), "PutRows": (0,)}


def error_at(place: Place, message: str) -> InvalidInput:
    error = InvalidInput("".join(f"{line.file}:{line.line}: " for line in place[:1]) + message)
    # For `ascsim run`, which shows the place in its own way.
    vars(error).update(reason=message, sites=[Site(line.file, line.line, "", list(place[1:])) for line in place[:1]])
    return error


@dataclass(eq=False, slots=True)
class Buffer:
    """Memory in GM. An intermediate gets some only if it passes between tasks."""

    size: int  # in bytes
    symbol: str = ""
    is_argument: bool = False


@functools.lru_cache(maxsize=4096)
def strides_of(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Region(NamedTuple):
    """A box in a buffer that is seen as a row-major array of the shape `raw`."""

    buffer: Buffer
    raw: Shape
    dtype: DataType
    offset: Shape  # on each raw axis
    shape: Shape
    axes: Shape  # for each of its own axes, the raw one

    @classmethod
    def of(cls, buffer: Buffer, raw: Shape, dtype: DataType) -> "Region":
        return cls(buffer, raw, dtype, (0,) * len(raw), raw, tuple(range(len(raw))))

    @classmethod
    def new(cls, shape: Shape, dtype: DataType, symbol: str = "") -> "Region":
        return cls.of(Buffer(math.prod(shape) * SIZES[dtype], symbol), shape, dtype)

    def part(self, starts: Shape, shape: Shape) -> "Region":
        offset = list(self.offset)
        for axis, start in zip(self.axes, starts, strict=True):
            if axis != NONE:
                offset[axis] += start
        return Region(self.buffer, self.raw, self.dtype, tuple(offset), shape, self.axes)

    def arranged(self, order: Shape) -> "Region":
        """Its axes in another order. NONE adds one of size 1, and those left out must have size 1."""
        shape = tuple(1 if axis == NONE else self.shape[axis] for axis in order)
        return self._replace(shape=shape, axes=tuple(NONE if axis == NONE else self.axes[axis] for axis in order))

    @property
    def strides(self) -> Shape:
        """In elements, with 0 for an axis of size 1."""
        return _geometry(self.raw, self.shape, self.axes)[0]

    @property
    def extents(self) -> Shape:
        """On each raw axis."""
        return _geometry(self.raw, self.shape, self.axes)[1]

    @property
    def has_rows(self) -> bool:
        """Whether its last axis is contiguous, as every operand's must be."""
        return self.strides[-1] <= 1

    def identity(self) -> tuple[Any, ...]:
        """Equal for two regions whose tiles in UB would be the same bytes."""
        size = SIZES[self.dtype]
        start = sum([offset * stride for offset, stride in zip(self.offset, strides_of(self.raw), strict=True)])
        return self.buffer, start, size, _geometry(self.raw, self.shape, self.axes)[2]


@functools.lru_cache(maxsize=4096)
def _geometry(raw: Shape, shape: Shape, axes: Shape) -> tuple[Shape, Shape, tuple[Any, ...]]:
    strides = tuple(strides_of(raw)[axis] if size > 1 else 0 for size, axis in zip(shape, axes, strict=True))
    sizes = dict(zip(axes, shape, strict=True))
    rows: list[tuple[int, int]] = []
    for size, stride in zip(shape[:-1], strides[:-1], strict=True):
        if size > 1:
            rows.append((rows.pop()[0] * size if rows and rows[-1][1] == size * stride else size, stride))
    return strides, tuple(sizes.get(axis, 1) for axis in range(len(raw))), (*rows, shape[-1])


class Constant(NamedTuple):
    dtype: DataType
    bits: int


@dataclass(eq=False, slots=True)
class Operation:
    """Tiles divide `space`. Each axis of an operand follows one of its axes, or is taken whole."""

    kind: str
    attributes: tuple[Any, ...]
    output: Region
    inputs: tuple[Region | Constant, ...]
    follows: tuple[Shape, ...]  # for the output, then each input
    space: Shape
    tile: Shape
    place: Place
    scope: int  # the pass through a loop that it belongs to; a task never spans two
    whole_axes: Shape = ()  # of the space: these must not be divided

    def read_buffers(self) -> list[Buffer]:
        read = [region.buffer for region in self.inputs if isinstance(region, Region)]
        # It changes only some rows, so the rest must be there already.
        return [*read, self.output.buffer] if self.kind == "PutRows" else read


@dataclass
class TensorGraph:
    name: str
    arguments: dict[str, Region] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)
