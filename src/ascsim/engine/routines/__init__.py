"""Instructions that are rare enough to be written in Python. The isa table names each one's function."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from ascsim.isa import WIDEST_ARCH as ARCH
from ascsim.isa.model import Instruction

_FAMILIES = ("debug", "layout", "quantization", "sorting", "synchronization")
# The routines that belong to a library, which puts them here before it turns them on.
OFFERED: dict[str, Callable[[Any], None]] = {}


@functools.cache
def _routine(name: str) -> Callable[[Any, Instruction, list[int]], int]:
    # Imported at first use, because NumPy takes longer to load than most programs take to run.
    from ascsim.engine.routines.step import Step

    modules = (importlib.import_module(f"{__name__}.{family}") for family in _FAMILIES)
    function = OFFERED.get(name) or next(getattr(module, name) for module in modules if hasattr(module, name))
    return lambda native, entry, params: function(Step(native, entry, params)) or 0


def run(native_step: Any, opcode: int, params: list[int]) -> int:
    entry = ARCH.instructions[opcode]
    return _routine(entry.relay.routine if entry.relay else entry.handler.name)(native_step, entry, params)
