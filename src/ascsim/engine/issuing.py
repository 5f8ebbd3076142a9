"""The one way for Python to issue an instruction on the running core.

    issue(op, *operands, **params, site=..., within=...)

Parameters have their names in the isa table, and are 0 if left out. Generated code gives them by position instead.
A bytes object stands for its address. The result is a number or, from an instruction that `gives_memory`, that number
with the memory's start, length and lease.

The instruction is blamed on the present call stack, or on that of `site`. With `site=INSERTED` it is one that the user
did not write. With `within`, it is part of the instruction at that site, and findings name that one.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ascsim.engine.native import engine
from ascsim.isa import WIDEST_ARCH as ARCH

if TYPE_CHECKING:

    class Operand:
        """abi.h's, immutable. `memory` and `dtype` are numbers of the table."""

        address: int
        memory: int
        dtype: int
        buffer: int
        lease: int

        def __init__(self, address: int, memory: int, dtype: int, buffer: int = 0, lease: int = 0) -> None: ...
        def moved(self, offset: int, /) -> "Operand": ...
        def viewed(self, dtype: int, /) -> "Operand": ...
        def unleased(self) -> "Operand": ...
        def marked(self, buffer: int, /) -> "Operand": ...

else:
    Operand = engine.Operand

# `issue` with its site given in advance, which is much quicker to call than a partial with a keyword.
issue_from: Callable[[int], Callable[..., Any]] = engine.issue_from
issue = issue_from(0)
INSERTED: int = engine.INSERTED
_PLACES = [{param.name: place for place, param in enumerate(entry.handler.params)} for entry in ARCH.instructions]
engine.name_params(_PLACES)


def by_position(op: int, operands: Sequence[Any], params: Mapping[str, int]) -> list[Any]:
    """The arguments of a call that is kept, to be made many times."""
    values = [0] * len(ARCH.instructions[op].handler.params)
    for name, value in params.items():
        values[_PLACES[op][name]] = value
    return [op, *operands, *values]
