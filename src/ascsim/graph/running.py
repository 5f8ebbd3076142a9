"""Runs a compiled graph: the engine takes the packed topology, and each task issues its program's instructions."""

import ctypes
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ascsim.device import visits
from ascsim.engine import kernel_calls, scripts
from ascsim.engine.issuing import INSERTED, Operand, by_position, issue, issue_from
from ascsim.errors import InvalidInput
from ascsim.findings import places
from ascsim.graph import arrays, lowering
from ascsim.graph.contents import Contents
from ascsim.graph.enums import SIZES, CoreType
from ascsim.graph.fields import GraphError
from ascsim.graph.parameters import Argument
from ascsim.graph.program import SCALAR_STEPS, Program, Step, instruction_for
from ascsim.graph.tensors import strides_of
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.arguments import Arrays
from ascsim.timing.tasks import Tasks

_SYNCHRONIZATION = ("SetFlag", "WaitFlag", "PipeBarrier")
_DTYPES = {name: index for index, name in enumerate(ARCH.dtypes)}
_insert = issue_from(INSERTED)
_GM = ARCH.memory_names.index("GM")


class _Prepared(NamedTuple):
    call: Callable[..., Any]
    words: list[Any]
    # The words that are operands still to be completed: by an argument's start, and by the loaded index.
    patches: list[tuple[int, int | None, int]]
    statement: int


def _place_of(argument: Argument) -> tuple[int, int]:
    """Its buffer, and the bytes from the start of that."""
    ddr_id, raw, dtype = argument.info
    start = sum([offset * stride for offset, stride in zip(argument.offset, strides_of(raw), strict=True)])
    return ddr_id, start * SIZES[dtype]  # type: ignore[index]


class _Runner:
    """What is worked out once for a graph. Each program's first task is recorded, and the engine plays the others."""

    def __init__(self, graph: Contents) -> None:
        self._programs = [self._prepare(program) for program in graph.programs]
        self._places = [places.number_of(place) for place in graph.places]
        self._tasks = [
            ((task.program_id, lines), [*map(_place_of, task.arguments)])
            for task, lines in zip(graph.tasks, graph.task_places, strict=True)
        ]
        self._scripts: dict[tuple[int, tuple[int, ...]], scripts.Script | None] = {}
        self._index = self._value = 0
        topology, kinds = graph.topology, [task.graph_type for task in graph.tasks]
        all_places, task_places = graph.places, graph.task_places
        # Going by id keeps to the program's order, in which results are still in the host's cache when they are read.
        by_id = topology.order_by(range(len(topology)))
        self.tasks = Tasks(
            topology.pack(kinds),
            by_id,
            by_id,
            [task.program_id for task in graph.tasks],
            [kind == CoreType.AIC for kind in kinds],
            lambda task: all_places[task_places[task][-1]],
            topology.predecessors,
            topology.critical_path,
        )

    def _prepare(self, program: Program) -> list[_Prepared]:
        slots = {parameter.loc: slot for slot, parameter in enumerate(program.parameters.parameters)}
        return [self._prepare_step(step, slots) for step in program.steps]

    def _prepare_step(self, step: Step, slots: dict[int, int]) -> _Prepared:
        call: Callable[..., Any]
        operands = [
            Operand(given.address, ARCH.memory_names.index(given.memory), _DTYPES[given.dtype])
            for given in step.operands
        ]
        if step.name in SCALAR_STEPS:
            methods: dict[str, Callable[..., None]] = {"GetValue": self._get, "SetValue": self._set}
            call, size = methods.get(step.name, self._check), ARCH.dtypes[step.operands[0].dtype].bits // 8
            words = [size, *operands, *(step.params.get(name, 0) for name in SCALAR_STEPS[step.name][1])]
        else:
            entry = instruction_for(step.name, len(step.operands))
            assert entry
            call = _insert if step.name in _SYNCHRONIZATION else issue
            words = by_position(entry.index, operands, step.params)
        patches = [
            (word, slots[given.loc] if given.memory == "GM" else None, given.scale)
            for word, given in enumerate(step.operands, 1)
            if given.memory == "GM" or given.scale
        ]
        return _Prepared(call, words, patches, step.statement)

    def _get(self, size: int, operand: Operand, is_index: int) -> None:
        word = kernel_calls.load(operand, 0) & (1 << 8 * size) - 1
        self._index, self._value = (word, self._value) if is_index else (self._index, word)

    def _set(self, size: int, operand: Operand, value: int, use_loaded: int) -> None:
        kernel_calls.store(operand, 0, self._value if use_loaded else value, 0)

    def _check(self, size: int, operand: Operand, rows: int, pitch: int, columns: int, limit: int) -> None:
        scripts.depends_on_data()
        data = ctypes.string_at(kernel_calls.core_info()[-1] + operand.address, rows * pitch)
        indices = np.frombuffer(data, f"i{size}").reshape(rows, -1)[:, :columns]
        if (outside := indices[(indices < 0) | (indices >= limit)]).size:
            message = f"the index {outside[0]} lies outside an axis of {limit} elements"
            kernel_calls.report("library.out-of-bounds.error", message, "keep each index from 0 to below that", True, 0)

    def run_task(self, starts: list[Operand], task: int) -> None:
        form, arguments = self._tasks[task]
        owners = [starts[buffer].moved(offset) for buffer, offset in arguments]
        if form not in self._scripts:
            owners = [owner.marked(slot) for slot, owner in enumerate(owners, 1)]
            self._scripts[form], _ = scripts.record(lambda: self._issue(*form, owners), scripts.new(0), owners)
        elif not ((script := self._scripts[form]) and script.play(0, owners)):
            self._issue(*form, owners)

    def _issue(self, program: int, lines: tuple[int, ...], owners: list[Operand]) -> None:
        current = -1
        try:
            for call, words, patches, statement in self._programs[program]:
                if statement != current:
                    places.enter(self._places[lines[current := statement]])
                if patches:
                    words = words.copy()
                    for word, slot, scale in patches:
                        words[word] = words[word].moved(scale * self._index)
                        if slot is not None:
                            words[word] = words[word].moved(owners[slot].address).marked(slot + 1)
                call(*words)
        finally:
            places.enter(0)


_runners: dict[int, _Runner] = {}  # by the id of a live graph


def _runner_of(graph: Contents) -> _Runner:
    if id(graph) not in _runners:
        _runners[id(graph)] = _Runner(graph)
        weakref.finalize(graph, _runners.pop, id(graph), None)
    return _runners[id(graph)]


def _check_arguments(graph: Contents, given: dict[str, Any]) -> None:
    owners: dict[int, str] = {}
    for name, array in given.items():
        ddr_id, shape, dtype = graph.tensors[graph.parameters[name]]
        found = arrays.dtype_of(name, array), tuple(array.shape) or (1,)
        if found != (dtype, shape):
            raise InvalidInput(f"`{name}` is {found[0]}{list(found[1])}, and {graph.name} takes {dtype}{list(shape)}")
        if not arrays.are_same(given[first := owners.setdefault(ddr_id, name)], array):
            raise InvalidInput(f"{graph.name} was compiled for `{first}` and `{name}` being one array")
        if name in graph.steering and arrays.digest(array) != graph.steering[name]:
            raise InvalidInput(f"the values of `{name}` steered {graph.name}, and have changed; compile it again")


def run(graph: Contents, arguments: Sequence[Any], order: Sequence[int] | None) -> None:
    if len(arguments) != len(graph.parameters):
        raise InvalidInput(f"{graph.name} takes {', '.join(graph.parameters)}, and was given {len(arguments)} arrays")
    given = dict(zip(graph.parameters, arguments, strict=True))
    _check_arguments(graph, given)
    if lowering.current_memories() != lowering.memories_of(graph.soc):
        raise GraphError(f"{graph.name} was compiled for the memory sizes of {graph.soc}; compile it for this chip")
    if order is not None:
        graph.topology.check_order(order)
    runner = _runner_of(graph)
    tasks = runner.tasks if order is None else runner.tasks._replace(sequence=list(order))
    host = Arrays({name: arrays.in_plain_order(name, array) for name, array in given.items()})
    with visits.visit(host.regions) as visit:
        pointers, workspace = host.on_device(visit.addresses), visit.add_workspace(graph.workspace_size)
        starts = [workspace + (buffer.offset or 0) for buffer in graph.buffers]
        for name, magic in graph.parameters.items():
            starts[graph.tensors[magic].ddr_id] = pointers[name].address
        if graph.tasks:
            buffers = [Operand(start, _GM, 0) for start in starts]
            visit.run_tasks(graph.name, tasks, functools.partial(runner.run_task, buffers))
