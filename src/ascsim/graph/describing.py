"""Graphs and topologies in words."""

import collections
import itertools
from collections.abc import Iterator

from ascsim.graph.compiled import Graph
from ascsim.graph.dumps import Dump
from ascsim.graph.program import Operand, Step
from ascsim.graph.topology import Topology, listed

MAX_ROWS = 20


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _limited(rows: Iterator[str], count: int, everything: bool) -> Iterator[str]:
    yield from (f"  {row}" for row in itertools.islice(rows, None if everything else MAX_ROWS))
    if count > MAX_ROWS and not everything:
        yield f"  ... and {count - MAX_ROWS:,} more; --all lists them"


def _outline(name: str, topology: Topology) -> Iterator[str]:
    edges, path = sum(len(entry.successors) for entry in topology), topology.critical_path()
    size = f"{_count(len(topology), 'task')}, {_count(edges, 'edge')}"
    yield f"{name}: valid; {size}, {len(topology.ready()):,} ready at first"
    yield f"longest chain: {_count(len(path), 'task')} ({listed(path) or 'none'})"


def dump_lines(dump: Dump, everything: bool) -> Iterator[str]:
    topology = dump.topology
    yield from _outline(dump.name, topology)
    yield f"order: {listed(topology.order()) or 'none'}"
    notes = [f"; {note}" for note in dump.notes] or [""] * len(topology)
    yield from _limited((topology.describe(task) + note for task, note in enumerate(notes)), len(topology), everything)


def graph_lines(graph: Graph, everything: bool) -> Iterator[str]:
    yield from _outline(graph.name, graph.topology)
    yield f"compiled for {graph.soc}, with {_count(graph.workspace_size, 'byte')} of workspace"
    yield "parameters:"
    for name, magic in graph.parameters.items():
        _, shape, dtype = graph.tensors[magic]
        yield f"  {name}: {dtype}{list(shape)}{', whose values are fixed' if name in graph.steering else ''}"
    uses = collections.Counter(task.program_id for task in graph.tasks)
    programs = (
        f"program {number} on {program.core_type.name}: {_count(uses[number], 'task')}, "
        f"{_count(len(program.steps), 'step')}; {' '.join(dict.fromkeys(program.statements))}"
        for number, program in enumerate(graph.programs)
    )
    yield "programs:"
    yield from _limited(programs, len(graph.programs), everything)
    yield "tasks:"
    tasks = (f"{graph.topology.describe(number)}; program {task.program_id}" for number, task in enumerate(graph.tasks))
    yield from _limited(tasks, len(graph.tasks), everything)


def _operand(operand: Operand) -> str:
    start = f"param {operand.loc >> 28}:{operand.loc & 0xFFFFFFF}" if operand.memory == "GM" else operand.memory
    return f"{start}+{operand.address:#x}{f'+index*{operand.scale}' if operand.scale else ''} {operand.dtype}"


def _step(step: Step) -> str:
    parts = (*map(_operand, step.operands), *(f"{name}={value}" for name, value in step.params.items()))
    return f"{step.name}({', '.join(parts)})"


def task_lines(graph: Graph, task: int) -> Iterator[str]:
    yield f"{graph.topology.describe(task)}; predecessors {listed(graph.topology.predecessors(task)) or 'none'}"
    invoke = graph.tasks[task]
    yield from str(invoke).split("\n")
    program = graph.programs[invoke.program_id]
    for statement, steps in itertools.groupby(program.steps, lambda step: step.statement):
        place = graph.places[graph.task_places[task][statement]]
        yield program.statements[statement] + "".join(f", from {line.file}:{line.line}" for line in place[:1])
        yield from (f"  {_step(step)}" for step in steps)
