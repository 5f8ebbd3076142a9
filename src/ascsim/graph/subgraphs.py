"""A subgraph as a call: what crosses its boundary becomes arguments, and the rest its program's statements."""

from typing import Any, NamedTuple

from ascsim.graph.code import Statement, Use
from ascsim.graph.parameters import ParamKind, ParamLoc
from ascsim.graph.tensors import IN_GM, Constant, Region
from ascsim.graph.tiling import TileOp, attributes_at

_FIRST = [int(ParamLoc.of(kind, 0)) for kind in ParamKind]


class Crossing(NamedTuple):
    """An operand that is in GM."""

    loc: int
    region: Region
    op_magic: int
    operand_index: int
    is_output: bool
    ref_count: int


class Call(NamedTuple):
    statements: tuple[Statement, ...]
    crossings: tuple[list[Crossing], ...]  # by ParamKind


def call_of(tiles: list[TileOp]) -> Call:
    crossings: tuple[list[Crossing], ...] = ([], [], [])
    values: dict[Any, int] = {}  # by the operation that makes it, or the region that it is loaded from
    group, statements = tiles[0].group, []

    def cross(tile: TileOp, index: int, region: Region, value: int | None, readers: int = 0) -> Use:
        is_output = index == 0
        kind = ParamKind.TENSOR if region.buffer.is_argument else ParamKind.OUTCAST if is_output else ParamKind.INCAST
        loc = _FIRST[kind] + len(crossings[kind])
        count = readers if kind == ParamKind.OUTCAST else 0
        crossings[kind].append(Crossing(loc, region, tile.magic, max(index - 1, 0), is_output, count))
        return Use(value, loc, region.shape, region.strides, region.dtype)

    def source(tile: TileOp, index: int, region: Region | Constant) -> Use | Constant:
        if isinstance(region, Constant):
            return region
        if index in in_gm:
            return cross(tile, index, region, None)
        producer = tile.producers.get(index)
        key = producer if producer in values else region
        if key in values:
            return Use(values[key], None, region.shape, (), region.dtype)
        return cross(tile, index, region, values.setdefault(key, len(values)))

    for tile in tiles:
        operation, output = tile.operation, tile.operands[0]
        assert isinstance(output, Region)
        in_gm = IN_GM.get(operation.kind, ())
        inputs = tuple([source(tile, index, tile.operands[index]) for index in range(1, len(tile.operands))])
        value = None if 0 in in_gm else values.setdefault(tile, len(values))
        readers = sum([reader.group != group for reader in tile.readers])
        if readers or value is None or output.buffer.is_argument:
            result = cross(tile, 0, output, value, readers)
        else:
            result = Use(value, None, output.shape, (), output.dtype)
        statements.append(Statement(operation.kind, attributes_at(operation, output), result, inputs))
    return Call(tuple(statements), crossings)
