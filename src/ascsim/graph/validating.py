"""Checks that a graph's records agree with each other, before any of them reaches the engine."""

import math

from ascsim.graph import lowering
from ascsim.graph.contents import Contents
from ascsim.graph.enums import ELEMENTS, SIZES, CoreType
from ascsim.graph.fields import GraphError
from ascsim.graph.program import SCALAR_STEPS, Program, Step, instruction_for
from ascsim.isa.dav2201 import ARCH

# What lowering emits. Other instructions take host addresses or wait for other cores.
_INSTRUCTIONS = frozenset(
    """
    Abs Add Adds And Brcb Cast Compare Compares Copy CreateVecIndex DataCopy.nd_to_nz DataCopyPad Div Duplicate Exp
    Fixpipe Gather Ln LoadData LoadDataWithTranspose Max Maxs Min Mins Mmad Mul Muls Not Or PipeBarrier ReduceRepeat
    Select SetAtomic SetFlag SetRegister ShiftLeft ShiftRight Sort Sqrt Sub WaitFlag
    """.split()
)
_LARGEST = {
    "scalar": 1 << 63,
    "value": 1 << 63,
    "limit": 1 << 63,
    "mask0": 1 << 63,
    "index": len(ARCH.registers) - 1,
}
_LARGEST |= {
    "maskForm": 3,
    "mode": 6,
    "repeatTime": 255,
    "repeatTimes": 255,
    "srcStride": 1 << 40,
    "dstStride": 1 << 40,
}
_LARGEST_OTHERWISE = 1 << 21


def _require(condition: object, message: str) -> None:
    if not condition:
        raise GraphError(message)


def _check_step(step: Step, program: Program, ub_size: int) -> None:
    if step.name in SCALAR_STEPS:
        count, names = SCALAR_STEPS[step.name]
        _require([operand.memory for operand in step.operands] == ["UB"] * count, f"{step.name} takes a tile in UB")
    else:
        entry = instruction_for(step.name, len(step.operands)) if step.name in _INSTRUCTIONS else None
        if not entry:
            raise GraphError(f"unknown instruction {step.name!r} with {len(step.operands)} operands")
        names = tuple(param.name for param in entry.handler.params)
    for name, value in step.params.items():
        _require(name in names, f"{step.name} has no parameter {name!r}")
        is_bits = name == "mask0" and step.params.get("maskForm") == 2
        _require(is_bits or 0 <= value <= _LARGEST.get(name, _LARGEST_OTHERWISE), f"{name} cannot be {value}")
    for operand in step.operands:
        _require(operand.memory in ARCH.memory_names, f"unknown memory {operand.memory!r}")
        _require(operand.dtype in ELEMENTS.values(), f"unknown element type {operand.dtype!r}")
        _require(operand.address >= 0 and operand.scale >= 0, "an address cannot be negative")
        if operand.memory == "GM":
            program.parameters.lookup(operand.loc)
    if step.name == "CheckIndices":
        rows, pitch = step.params.get("rows", 0), step.params.get("pitch", 0)
        _require(rows and pitch % 32 == 0 and step.operands[0].address + rows * pitch <= ub_size, "it leaves UB")
    _require(0 <= step.statement < len(program.statements), f"unknown statement {step.statement}")


def _check_tensors(graph: Contents) -> None:
    for magic, (ddr_id, shape, dtype) in enumerate(graph.tensors):
        _require(0 <= ddr_id < len(graph.buffers), f"tensor {magic} lies in the unknown buffer {ddr_id}")
        if dtype not in SIZES or min(shape, default=-1) < 0:
            raise GraphError(f"tensor {magic} cannot be {dtype}{list(shape)}")
        _require(
            math.prod(shape) * SIZES[dtype] == graph.buffers[ddr_id].size, f"tensor {magic} is not its buffer's size"
        )
    for name, magic in graph.parameters.items():
        _require(0 <= magic < len(graph.tensors), f"the parameter `{name}` names the unknown tensor {magic}")
    passed = {graph.tensors[magic].ddr_id for magic in graph.parameters.values()}
    for ddr_id, buffer in enumerate(graph.buffers):
        is_placed = buffer.offset is not None and buffer.offset >= 0
        _require(is_placed != (ddr_id in passed), f"buffer {ddr_id} must be either an argument or in the workspace")
    _require(graph.steering.keys() <= graph.parameters.keys(), "`steering` names an unknown parameter")


def _check_task(graph: Contents, task: int) -> None:
    invoke, lines = graph.tasks[task], graph.task_places[task]
    _require(0 <= invoke.program_id < len(graph.programs), f"it runs the unknown program {invoke.program_id}")
    program = graph.programs[invoke.program_id]
    _require(invoke.graph_type == program.core_type, "its program is for another kind of core")
    _require(not (mismatch := program.parameters.mismatch(invoke)), mismatch)
    _require(lines and len(lines) == len(program.statements), "it needs one place for each statement of its program")
    _require(min(lines) >= 0 and max(lines) < len(graph.places), "it names an unknown place")
    for argument in invoke.arguments:
        raw = argument.info.raw_shape
        box = zip(argument.offset, argument.shape, raw, strict=False)
        if len(raw) != len(argument.shape) or not all(0 <= start <= whole - size for start, size, whole in box):
            raise GraphError(f"{list(argument.shape)} at {list(argument.offset)} leaves a tensor of {list(raw)}")


def check(graph: Contents) -> None:
    counts = len(graph.tasks), len(graph.topology), len(graph.task_places)
    _require(len(set(counts)) == 1, "there are {} tasks, {} topology entries and {} lists of places".format(*counts))
    _check_tensors(graph)
    ub_size, owner = lowering.memories_of(graph.soc).UB, ""
    try:
        for number, program in enumerate(graph.programs):
            owner = f"program {number}"
            _require(program.core_type in (CoreType.AIV, CoreType.AIC), "only AIV and AIC programs can run")
            for position, step in enumerate(program.steps):
                owner = f"step {position} of program {number}"
                _check_step(step, program, ub_size)
        for task in range(len(graph.tasks)):
            owner = f"task {task}"
            _check_task(graph, task)
    except GraphError as error:
        raise GraphError(f"{owner}: {error}") from None
