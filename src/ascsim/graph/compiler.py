"""The passes, in order: from a tensor graph to programs, tasks and their topology."""

import contextlib
import gc
import heapq
from collections.abc import Iterator

from ascsim.device import session
from ascsim.graph import dependencies, lowering, partitioning, simplifying, subgraphs, tiling, workspace
from ascsim.graph.compiled import Graph
from ascsim.graph.contents import BufferInfo
from ascsim.graph.edges import Ancestry
from ascsim.graph.enums import CoreType
from ascsim.graph.parameters import Argument, InvokeInfo, SubfuncParam, TensorInfo
from ascsim.graph.program import Program, Step
from ascsim.graph.subgraphs import Call, Crossing
from ascsim.graph.tensors import Buffer, Place, Region, TensorGraph, error_at
from ascsim.graph.tiling import TileOp
from ascsim.graph.topology import Topology


@contextlib.contextmanager
def without_collection() -> Iterator[None]:
    """Nearly all that is made here stays alive, so searching it for garbage again and again is wasted."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _fitting(groups: list[list[TileOp]], memories: lowering.Memories) -> Iterator[tuple[list[TileOp], Call]]:
    """Splitting a subgraph changes nothing for the others, which already meet it through GM."""
    while groups:
        tiles = groups.pop()
        call = subgraphs.call_of(tiles)
        if not isinstance(problem := lowering.lower(call.statements, memories), str):
            yield tiles, call
        elif len(tiles) > 1:
            groups += partitioning.halves(tiles)
        else:
            raise error_at(tiles[0].operation.place, f"a tile of this {tiles[0].operation.kind} {problem}")


def _in_order(groups: list[list[TileOp]]) -> tuple[list[int], list[set[int]]]:
    """A legal order that stays close to the program's, and each subgraph's predecessors, by their places in it."""
    earlier = {
        tiles[0].group: {
            other.group for tile in tiles for other in (*tile.producers.values(), *tile.after, *tile.displaces)
        }
        - {tiles[0].group}
        for tiles in groups
    }
    later: dict[int, list[int]] = {group: [] for group in earlier}
    for group, others in earlier.items():
        for other in others:
            later[other].append(group)
    firsts = {tiles[0].group: tiles[0].magic for tiles in groups}
    counts = {group: len(others) for group, others in earlier.items()}
    heap = sorted((firsts[group], group) for group, count in counts.items() if not count)
    ids: dict[int, int] = {}
    while heap:
        group = heapq.heappop(heap)[1]
        ids[group] = len(ids)
        for other in later[group]:
            counts[other] -= 1
            if not counts[other]:
                heapq.heappush(heap, (firsts[other], other))
    return list(ids), [{ids[other] for other in earlier[group]} for group in ids]


class _Tables:
    """Numbers buffers, tensors, places and programs in the order in which they first appear."""

    def __init__(self, memories: lowering.Memories) -> None:
        self._memories = memories
        self.buffers: dict[Buffer, int] = {}
        self.tensors: dict[tuple[object, ...], tuple[int, TensorInfo]] = {}
        self.places: dict[Place, int] = {}
        self.programs: list[Program] = []
        self._program_ids: dict[object, int] = {}

    def tensor(self, region: Region) -> tuple[int, TensorInfo]:
        if region[:3] not in self.tensors:
            ddr_id = self.buffers.setdefault(region.buffer, len(self.buffers))
            self.tensors[region[:3]] = len(self.tensors), TensorInfo(ddr_id, region.raw, region.dtype)
        return self.tensors[region[:3]]

    def _argument(self, crossing: Crossing) -> Argument:
        loc, region, op_magic, operand_index, is_output, ref_count = crossing
        is_output &= region.buffer.is_argument
        return Argument(
            loc, *self.tensor(region), region.offset, region.extents, op_magic, operand_index, is_output, ref_count
        )

    def invoke(self, call: Call) -> InvokeInfo:
        lists = [tuple(map(self._argument, crossings)) for crossings in call.crossings]
        form = call.statements, *((argument.shape, argument.ref_count) for each in lists for argument in each)
        core_type = CoreType.AIC if call.statements[0].kind == "Matmul" else CoreType.AIV
        invoke = InvokeInfo(self._program_ids.setdefault(form, len(self.programs)), core_type, *lists)
        if invoke.program_id == len(self.programs):
            regions = [crossing.region for crossings in call.crossings for crossing in crossings]
            parameters = SubfuncParam.from_invoke(invoke, {self.buffers[r.buffer]: r.buffer.symbol for r in regions})
            steps: tuple[Step, ...] | str = lowering.lower(call.statements, self._memories)
            assert not isinstance(steps, str)
            self.programs.append(Program(core_type, parameters, tuple(each.kind for each in call.statements), steps))
        return invoke


@without_collection()
def compile_graph(source: TensorGraph) -> Graph:
    memories = lowering.current_memories()
    tiles = tiling.tile_graph(simplifying.simplify(source.operations), memories)
    read_unwritten = dependencies.link(tiles)
    fitted = {
        group[0].group: (group, call) for group, call in _fitting(partitioning.partition(tiles, memories.UB), memories)
    }
    order, predecessors = _in_order([group for group, _ in fitted.values()])

    tables = _Tables(memories)
    parameters = {name: tables.tensor(region)[0] for name, region in source.arguments.items()}
    tasks, lines = [], []
    for group, call in map(fitted.pop, order):
        tasks.append(tables.invoke(call))
        lines.append(tuple([tables.places.setdefault(tile.operation.place, len(tables.places)) for tile in group]))
    for tile in tiles:
        tile.readers.clear()  # breaks the cycles, so that the tile graph is freed now
    del tiles

    # What an earlier tenant left would hide a read of memory that nothing has written.
    private = {tables.buffers[buffer] for buffer in read_unwritten if buffer in tables.buffers}
    offsets = workspace.lay_out(tasks, [buffer.size for buffer in tables.buffers], private, predecessors)
    successors: list[list[int]] = [[] for _ in tasks]
    for task, earlier in enumerate(Ancestry(predecessors).reduced):
        for other in earlier:
            successors[other].append(task)
    return Graph(
        name=source.name,
        soc=session.current_soc(),
        parameters=parameters,
        buffers=tuple(BufferInfo(b.size, b.symbol, offsets.get(ddr_id)) for b, ddr_id in tables.buffers.items()),
        tensors=tuple(info for _, info in tables.tensors.values()),
        programs=tuple(tables.programs),
        tasks=tuple(tasks),
        topology=Topology.from_successors(successors),
        places=tuple(tables.places),
        task_places=tuple(lines),
    )
