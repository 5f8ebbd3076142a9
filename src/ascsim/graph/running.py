"""Runs a compiled graph: the engine takes the packed topology, and each task issues its program's instructions."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ascsim.device import visits
from ascsim.engine import kernel_calls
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


class _Prepared(NamedTuple):
    call: Callable[..., Any]
    words: list[Any]
    # The words that are operands still to be completed: by an argument's start, and by the loaded index.
    patches: list[tuple[int, int | None, int]]
    statement: int


class _Runner:
    def __init__(self, graph: Contents, starts: list[int]) -> None:
        self._graph, self._starts = graph, starts
        self._programs = [self._prepare(program) for program in graph.programs]
        self._places = [places.number_of(place) for place in graph.places]
        self._index = self._value = 0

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
        data = ctypes.string_at(kernel_calls.core_info()[-1] + operand.address, rows * pitch)
        indices = np.frombuffer(data, f"i{size}").reshape(rows, -1)[:, :columns]
        if (outside := indices[(indices < 0) | (indices >= limit)]).size:
            message = f"the index {outside[0]} lies outside an axis of {limit} elements"
            kernel_calls.report("library.out-of-bounds.error", message, "keep each index from 0 to below that", True, 0)

    def _address(self, argument: Argument) -> int:
        ddr_id, raw, dtype = argument.info
        start = sum([offset * stride for offset, stride in zip(argument.offset, strides_of(raw), strict=True)])
        return self._starts[ddr_id] + start * SIZES[dtype]  # type: ignore[index]

    def run_task(self, task: int) -> None:
        invoke, lines = self._graph.tasks[task], self._graph.task_places[task]
        addresses = [self._address(argument) for argument in invoke.arguments]
        current = -1
        try:
            for call, words, patches, statement in self._programs[invoke.program_id]:
                if statement != current:
                    places.enter(self._places[lines[current := statement]])
                if patches:
                    words = words.copy()
                    for word, slot, scale in patches:
                        words[word] = words[word].moved((0 if slot is None else addresses[slot]) + scale * self._index)
                call(*words)
        finally:
            places.enter(0)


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
    topology = graph.topology
    if order is not None:
        topology.check_order(order)
    # Going by id keeps to the program's order, in which results are still in the host's cache when they are read.
    by_id = topology.order_by(range(len(topology)))
    tasks = Tasks(
        topology.pack([task.graph_type for task in graph.tasks]),
        by_id if order is None else list(order),
        by_id,
        [task.program_id for task in graph.tasks],
        [task.graph_type == CoreType.AIC for task in graph.tasks],
        lambda task: graph.places[graph.task_places[task][-1]],
        topology.predecessors,
        topology.critical_path,
    )
    host = Arrays({name: arrays.in_plain_order(name, array) for name, array in given.items()})
    with visits.visit(host.regions) as visit:
        pointers, workspace = host.on_device(visit.addresses), visit.add_workspace(graph.workspace_size)
        starts = [workspace + (buffer.offset or 0) for buffer in graph.buffers]
        for name, magic in graph.parameters.items():
            starts[graph.tensors[magic].ddr_id] = pointers[name].address
        if graph.tasks:
            visit.run_tasks(graph.name, tasks, _Runner(graph, starts).run_task)
