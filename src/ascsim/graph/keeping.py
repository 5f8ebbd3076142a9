"""Compiled graphs are kept, and found again by all that the compiler would read of their source."""

import dataclasses
from collections.abc import Hashable

from ascsim.device import session
from ascsim.graph import compiler, lowering
from ascsim.graph.compiled import Graph
from ascsim.graph.tensors import Buffer, Constant, Operation, Region, TensorGraph

# Operations and tasks, of all the kept graphs. Each takes a few KB.
_MAX_SIZE = 100_000
_MAX_GRAPHS = 64
_PLAIN_FIELDS = [field.name for field in dataclasses.fields(Operation) if field.name not in ("output", "inputs")]
_kept: dict[Hashable, tuple[Graph, int]] = {}  # the latest used comes last


def _key(source: TensorGraph) -> Hashable:
    numbers: dict[Buffer, int] = {}

    def numbered(operand: Region | Constant) -> Hashable:
        if isinstance(operand, Constant):
            return operand
        return numbers.setdefault(operand.buffer, len(numbers)), operand[1:]

    arguments = tuple((name, numbered(region)) for name, region in source.arguments.items())
    operations = tuple(
        (*[getattr(each, name) for name in _PLAIN_FIELDS], numbered(each.output), *map(numbered, each.inputs))
        for each in source.operations
    )
    buffers = tuple((buffer.size, buffer.symbol, buffer.is_argument) for buffer in numbers)
    return source.name, session.current_soc(), lowering.current_memories(), arguments, operations, buffers


def compiled(source: TensorGraph) -> Graph:
    """The result is shared, and must not be changed."""
    if len(source.operations) > _MAX_SIZE:
        return compiler.compile_graph(source)
    key = _key(source)
    if not (entry := _kept.pop(key, None)):
        operations, graph = len(source.operations), compiler.compile_graph(source)
        entry = graph, operations + len(graph.tasks)
    if entry[1] <= _MAX_SIZE:
        _kept[key] = entry
        while len(_kept) > _MAX_GRAPHS or sum(size for _, size in [*_kept.values()]) > _MAX_SIZE:
            _kept.pop(next(iter(_kept)), None)
    return entry[0]
