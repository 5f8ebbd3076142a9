"""Passes over the tensor graph. A front end can copy freely, because these take the needless copies out again."""

import collections
import dataclasses
from collections.abc import Callable

from ascsim.graph.tensors import ELEMENTWISE, Buffer, Constant, Operation, Region


def _with_regions(operation: Operation, change: Callable[[Region], Region | Constant]) -> Operation:
    inputs = tuple(change(region) if isinstance(region, Region) else region for region in operation.inputs)
    return operation if inputs == operation.inputs else dataclasses.replace(operation, inputs=inputs)


def _writers(operations: list[Operation]) -> dict[Buffer, list[int]]:
    writers = collections.defaultdict(list)
    for index, operation in enumerate(operations):
        writers[operation.output.buffer].append(index)
    return writers


def _copied(operation: Operation) -> Region | None:
    """The source, if the operation is a plain copy."""
    source = operation.inputs[0] if operation.kind == "Copy" else None
    return source if isinstance(source, Region) and source.shape == operation.output.shape else None


def share_unchanged_sources(operations: list[Operation]) -> list[Operation]:
    """A snapshot of a buffer that never changes again can be that buffer."""
    writers, shared, kept = _writers(operations), dict[Buffer, Buffer](), []
    for index, operation in enumerate(operations):
        operation = _with_regions(operation, lambda r: r._replace(buffer=shared[r.buffer]) if r.buffer in shared else r)
        source, target = _copied(operation), operation.output
        if source == target:
            continue
        if (
            source
            and source[1:] == target[1:]
            and not target.buffer.is_argument
            and len(writers[target.buffer]) == 1
            and all(written < index for written in writers[source.buffer][-1:])
        ):
            shared[target.buffer] = source.buffer
        else:
            kept.append(operation)
    return kept


def fold_fills(operations: list[Operation]) -> list[Operation]:
    """A tensor of one value becomes a constant operand, so that it need not pass between tasks."""
    writers, fills, folded = _writers(operations), dict[Buffer, Constant](), []

    def constant_for(region: Region) -> Region | Constant:
        fill = fills.get(region.buffer)
        return fill if fill and fill.dtype == region.dtype else region

    for operation in operations:
        operation = _with_regions(operation, constant_for) if operation.kind in ELEMENTWISE else operation
        source, target = operation.inputs[:1], operation.output
        is_whole = target.extents == target.raw and len(writers[target.buffer]) == 1
        if operation.kind == "Copy" and isinstance(source[0], Constant) and is_whole:
            fills[target.buffer] = source[0]
        folded.append(operation)
    return folded


def drop_unused(operations: list[Operation], wanted: Buffer | None = None) -> list[Operation]:
    """Keeps what the arguments need, or only what `wanted` does."""
    needed, kept = {wanted}, []
    for operation in reversed(operations):
        if (operation.output.buffer.is_argument and not wanted) or operation.output.buffer in needed:
            needed.update(operation.read_buffers())
            kept.append(operation)
    return kept[::-1]


def write_in_place(operations: list[Operation]) -> list[Operation]:
    """A result that is only copied somewhere is written there to begin with."""
    writers = _writers(operations)
    reads = collections.Counter(buffer for operation in operations for buffer in operation.read_buffers())
    last_use: dict[Buffer, int] = {}
    kept = dict(enumerate(operations))
    for index, operation in enumerate(operations):
        source, target = _copied(operation), operation.output
        made = writers[source.buffer] if source and not source.buffer.is_argument and reads[source.buffer] == 1 else []
        if len(made) == 1 and last_use.get(target.buffer, -1) < made[0] < index and kept[made[0]].output == source:
            kept[made[0]] = dataclasses.replace(kept[made[0]], output=target)
            del kept[index]
            if len(writers[target.buffer]) == 1:
                writers[target.buffer] = made
            last_use[target.buffer] = made[0]
        else:
            last_use |= dict.fromkeys((target.buffer, *operation.read_buffers()), index)
    return list(kept.values())


def simplify(operations: list[Operation]) -> list[Operation]:
    return write_in_place(drop_unused(fold_fills(share_unchanged_sources(operations))))
