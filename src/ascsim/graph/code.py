"""What lowering reads and writes: a task's statements, and instructions on blocks that have no addresses yet."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ascsim.graph.enums import DataType
from ascsim.graph.tensors import Constant, Shape


class Use(NamedTuple):
    """An operand as a program sees it, free of all that may differ between two of its tasks."""

    value: int | None  # its number among the task's tiles in UB
    loc: int | None  # the parameter that it is loaded from or stored to at this point, or in which it stays
    shape: Shape
    strides: Shape  # in GM, in elements
    dtype: DataType


class Statement(NamedTuple):
    kind: str
    attributes: tuple[Any, ...]
    output: Use
    inputs: tuple[Use | Constant, ...]


@dataclass(eq=False)
class Block:
    """A stretch of on-chip memory or, in GM, a parameter."""

    memory: str
    size: int = 0
    loc: int = 0
    address: int = 0


class Ref(NamedTuple):
    block: Block
    offset: int
    dtype: str
    scale: int = 0


class Draft(NamedTuple):
    name: str
    pipe: str
    operands: tuple[Ref, ...]
    written: int | None  # which operand
    params: dict[str, int]
    statement: int
    is_disjoint: bool  # it goes on with the work of the instruction before it, on other bytes


class Code:
    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self.statement = 0

    def add(
        self, name: str, pipe: str, /, *operands: Ref, written: int | None = 0, is_disjoint: int = False, **params: int
    ) -> None:
        kept = {key: int(value) for key, value in params.items() if value}
        self.drafts.append(Draft(name, pipe, operands, written, kept, self.statement, bool(is_disjoint)))


def ceil_div(value: int, unit: int) -> int:
    return -(-value // unit)


def round_up(value: int, unit: int) -> int:
    return ceil_div(value, unit) * unit


def pieces(total: int, size: int) -> list[tuple[int, int]]:
    """The start and length of each."""
    return [(start, min(size, total - start)) for start in range(0, total, size)]
