"""The tile graph: each operation of the tensor graph, cut by its tile shape."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from ascsim.graph import lowering
from ascsim.graph.code import Statement, Use, ceil_div, pieces, round_up
from ascsim.graph.enums import SIZES
from ascsim.graph.tensors import IN_GM, NONE, Constant, Operation, Region, Shape, error_at

MAX_TILE_OPERATIONS = 4_000_000
# Halving a row stops at whole blocks of every type.
_ROW_UNIT = 32


@dataclass(eq=False, slots=True)
class TileOp:
    magic: int  # its place in program order
    operation: Operation
    operands: list[Region | Constant]  # the output first
    size: int  # the bytes of its largest tile in UB
    # By operand, the tile operation whose whole result it is.
    producers: dict[int, "TileOp"] = field(default_factory=dict)
    # What else must come first: the writers of parts of its inputs and of what it overwrites, and the latter's readers.
    after: tuple["TileOp", ...] = ()
    displaces: tuple["TileOp", ...] = ()
    readers: list["TileOp"] = field(default_factory=list)
    group: int = 0


def _part(region: Region | Constant, follows: Shape, starts: Shape, sizes: Shape) -> Region | Constant:
    if isinstance(region, Constant):
        return region
    offset, shape = list(region.offset), list(region.shape)
    for own, axis in enumerate(follows):
        if axis != NONE:
            shape[own] = sizes[axis]
            if starts[axis]:
                offset[region.axes[own]] += starts[axis]
    return Region(region.buffer, region.raw, region.dtype, tuple(offset), tuple(shape), region.axes)


def _operands(operation: Operation, starts: Shape, sizes: Shape) -> list[Region | Constant]:
    regions = (operation.output, *operation.inputs)
    return [_part(region, axes, starts, sizes) for region, axes in zip(regions, operation.follows, strict=True)]


def _alone(operation: Operation, tile: Shape) -> Statement:
    """One tile of the operation, as a task of its own would run it."""
    in_gm = IN_GM.get(operation.kind, ())
    output, *inputs = (
        Use(None if index in in_gm else index, index, part.shape, part.strides, part.dtype)
        if isinstance(part, Region)
        else part
        for index, part in enumerate(_operands(operation, (0,) * len(tile), tile))
    )
    assert isinstance(output, Use)
    return Statement(operation.kind, attributes_at(operation, operation.output), output, tuple(inputs))


def attributes_at(operation: Operation, output: Region) -> tuple[object, ...]:
    """A tile of a count must know where it starts."""
    if operation.kind != "Iota":
        return operation.attributes
    return (sum(output.offset) - sum(operation.output.offset),)


def _fitting_tile(operation: Operation, memories: lowering.Memories) -> Shape:
    """The user's tile, or a part of it where our scratch tiles would not fit beside it."""
    tile = list(map(min, operation.tile, operation.space))
    for axis in operation.whole_axes:
        tile[axis] = operation.space[axis]
    while True:
        parts = _operands(operation, (0,) * len(tile), tuple(tile))
        # Lowering a tile that is far too large would take long to fail.
        needed = _size_in_ub(operation, parts)
        steps = f"needs {needed} bytes of UB, which has {memories.UB}"
        outcome = steps if needed > memories.UB else lowering.lower((_alone(operation, tuple(tile)),), memories)
        if not isinstance(outcome, str):
            return tuple(tile)
        units = [*[1] * (len(tile) - 1), _ROW_UNIT]
        divisible = [axis for axis, size in enumerate(tile) if size > units[axis] and axis not in operation.whole_axes]
        if not divisible or operation.kind == "Matmul":
            raise error_at(operation.place, f"a tile of {tile} for this {operation.kind} {outcome}")
        tile[divisible[0]] = round_up(ceil_div(tile[divisible[0]], 2), units[divisible[0]])


def _size_in_ub(operation: Operation, parts: list[Region | Constant]) -> int:
    in_gm = IN_GM.get(operation.kind, ())
    tiles = [part for index, part in enumerate(parts) if isinstance(part, Region) and index not in in_gm]
    return max((math.prod(t.shape[:-1]) * round_up(t.shape[-1] * SIZES[t.dtype], 32) for t in tiles), default=0)


def _tiles(operation: Operation, tile: Shape, first: int) -> Iterator[TileOp]:
    size = None
    for magic, box in enumerate(itertools.product(*map(pieces, operation.space, tile)), first):
        operands = _operands(operation, *zip(*box, strict=True))
        size = _size_in_ub(operation, operands) if size is None else size
        yield TileOp(magic, operation, operands, size)


def tile_graph(operations: list[Operation], memories: lowering.Memories) -> list[TileOp]:
    """Leaves each operation with the tile that was used."""
    tiles: list[TileOp] = []
    for operation in operations:
        operation.tile = _fitting_tile(operation, memories)
        if len(tiles) + math.prod(map(ceil_div, operation.space, operation.tile)) > MAX_TILE_OPERATIONS:
            problem = (
                f"with tiles of {list(operation.tile)} the graph has more than {MAX_TILE_OPERATIONS} tile operations"
            )
            raise error_at(operation.place, f"{problem}; use larger tiles")
        tiles += _tiles(operation, operation.tile, len(tiles))
    return tiles
