"""A program (psg): a straight run of instructions for one core, which every task of the same form shares."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ascsim.graph.enums import CoreType
from ascsim.graph.parameters import SubfuncParam
from ascsim.isa import model
from ascsim.isa.dav2201 import ARCH

# Steps that are no table entry as they stand, with their operands and parameters.
SCALAR_STEPS = {
    # Loads the index that later operands scale, or else the value for a later SetValue.
    "GetValue": (1, ("isIndex",)),
    "SetValue": (1, ("value", "useLoaded")),
    # The checker's, and no work for the chip: every index in a tile must be from 0 to below `limit`.
    "CheckIndices": (1, ("rows", "pitch", "columns", "limit")),
}


class Operand(NamedTuple):
    memory: str
    dtype: str  # as in the instruction table
    address: int  # in GM, bytes from the start of the argument at `loc`
    loc: int = 0
    scale: int = 0  # bytes to add for each unit of the index that was last loaded


class Step(NamedTuple):
    name: str  # an instruction's, and its handler's where several share that
    operands: tuple[Operand, ...]
    params: dict[str, int]  # those left out are 0
    statement: int  # which of the task's tile operations it is part of


@dataclass(frozen=True)
class Program:
    core_type: CoreType
    parameters: SubfuncParam
    statements: tuple[str, ...]  # the kinds of its tile operations
    steps: tuple[Step, ...]


@functools.cache
def instruction_for(name: str, operands: int) -> model.Instruction | None:
    """Saved graphs hold these names, which do not depend on the order of the table."""
    entries: Iterable[model.Instruction] = (entry for entry in ARCH.instructions if len(entry.operands) == operands)
    return next((entry for entry in entries if name in (entry.name, f"{entry.name}.{entry.handler.name}")), None)
