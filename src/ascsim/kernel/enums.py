"""The table's enumerations."""

import enum
from typing import Any

from ascsim.isa.dav2201 import machine

_TEXTS = {
    **machine.ENUMS,
    **machine.GLOBAL_ENUMS,
    **machine.INTERNAL_ENUMS,
    "TPosition": " ".join((*machine.POSITIONS, "MAX", f"LCM={machine.POSITIONS.index('VECCALC')}")),
    "Hardware": " ".join((*(memory.hardware for memory in machine.MEMORIES), "MAX")),
    "HardEvent": " ".join(machine.EVENTS),
    "Memory": " ".join((*machine.MEMORY_NAMES, "NONE")),
    "Register": " ".join(machine.REGISTERS),
    "DType": " ".join(machine.DTYPES),
}
# pyasc has one mode, which means the only one that this chip has.
_TEXTS["GatherMaskMode"] += " DEFAULT=1"
_PYASC_NAMES = {"pipe_t": "PipeID", "SELMODE": "SelMode", "QuantMode_t": "QuantModes"}

# By their C++ names.
ENUMS: dict[str, Any] = {
    name: enum.IntEnum(_PYASC_NAMES.get(name, name), machine.enum_values(text)) for name, text in _TEXTS.items()
}
_PRIVATE = (*machine.INTERNAL_ENUMS, "Memory", "Register", "DType", "KernelMetaType")
PUBLIC = {kind.__name__: kind for name, kind in ENUMS.items() if name not in _PRIVATE}

TPosition, Hardware, HardEvent, Memory, PipeID = (
    ENUMS[name] for name in ("TPosition", "Hardware", "HardEvent", "Memory", "pipe_t")
)

_MEMORIES = {TPosition[name]: Memory[memory.name] for memory in machine.MEMORIES for name in memory.positions}


def memory_of(position: Any) -> Any:
    return _MEMORIES.get(TPosition(position), Memory.NONE)


def pipes_of(event: str) -> tuple[int, int]:
    source, target = event.split("_")
    return machine.PIPES.index(source), machine.PIPES.index(target)


EVENT_PIPES = [pipes_of(event) for event in machine.EVENTS]
