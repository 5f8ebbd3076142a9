"""The table's enumerations."""

import enum
from typing import Any

from ascsim.isa.dav2201 import ARCH
from ascsim.isa.enums import enum_values

_TEXTS = {
    **ARCH.enums,
    **ARCH.global_enums,
    **ARCH.internal_enums,
    "TPosition": " ".join((*ARCH.positions, "MAX", f"LCM={ARCH.positions.index('VECCALC')}")),
    "Hardware": " ".join((*(memory.hardware for memory in ARCH.memories), "MAX")),
    "HardEvent": " ".join(ARCH.events),
    "Memory": " ".join((*ARCH.memory_names, "NONE")),
    "Register": " ".join(ARCH.registers),
    "DType": " ".join(ARCH.dtypes),
}
# pyasc has one mode, which means the only one that this chip has.
_TEXTS["GatherMaskMode"] += " DEFAULT=1"
_PYASC_NAMES = {"pipe_t": "PipeID", "SELMODE": "SelMode", "QuantMode_t": "QuantModes"}

# By their C++ names.
ENUMS: dict[str, Any] = {
    name: enum.IntEnum(_PYASC_NAMES.get(name, name), enum_values(text)) for name, text in _TEXTS.items()
}
_PRIVATE = (*ARCH.internal_enums, "Memory", "Register", "DType", "KernelMetaType")
PUBLIC = {kind.__name__: kind for name, kind in ENUMS.items() if name not in _PRIVATE}

TPosition, Hardware, HardEvent, Memory, PipeID = (
    ENUMS[name] for name in ("TPosition", "Hardware", "HardEvent", "Memory", "pipe_t")
)

_MEMORIES = {TPosition[name]: Memory[memory.name] for memory in ARCH.memories for name in memory.positions}


def memory_of(position: Any) -> Any:
    return _MEMORIES.get(TPosition(position), Memory.NONE)


def pipes_of(event: str) -> tuple[int, int]:
    source, target = event.split("_")
    return ARCH.pipes.index(source), ARCH.pipes.index(target)


EVENT_PIPES = [pipes_of(event) for event in ARCH.events]
