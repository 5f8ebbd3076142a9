"""The part of the table that the engine and users' programs must agree on, as C++."""

import functools
import hashlib
from collections import Counter

from ascsim.isa import INSTRUCTIONS
from ascsim.isa.dav2201 import machine


@functools.cache
def opcode_names() -> list[str]:
    """One identifier for each instruction. Overloads share a name, so the later ones are numbered."""
    seen: Counter[str] = Counter()
    names = []
    for entry in INSTRUCTIONS:
        seen[entry.name] += 1
        names.append(entry.name + (str(seen[entry.name]) if seen[entry.name] > 1 else ""))
    return names


def _enum(head: str, enumerators: str) -> str:
    return f"enum {head} {{ {', '.join(enumerators.split())} }};"


def _declarations() -> str:
    own = {
        "Op : uint32_t": opcode_names(),
        "Memory : uint8_t": [*machine.MEMORY_NAMES, "NONE"],
        "DType : uint8_t": list(machine.DTYPES),
        "Register": list(machine.REGISTERS),
    }
    return "\n".join(
        [
            *(_enum(f"{name} : int", values) for name, values in machine.GLOBAL_ENUMS.items()),
            "namespace AscendC {",
            *(_enum(f"class {name}", values) for name, values in machine.ENUMS.items()),
            "}",
            "namespace ascsim {",
            *(_enum(f"class {head}", " ".join(values)) for head, values in own.items()),
            *(_enum(f"class {name}", values) for name, values in machine.INTERNAL_ENUMS.items()),
            "}",
        ]
    )


@functools.cache
def version() -> int:
    """Changes with any entry, so that a stale engine or program is refused instead of misread."""
    entries = [(e.handler, e.pipe, e.operands, e.signatures, e.compute, sorted(e.traits)) for e in INSTRUCTIONS]
    return int.from_bytes(hashlib.sha256(f"{_declarations()}{entries}".encode()).digest()[:7])


def shared_header() -> str:
    return (
        f"// Generated from the isa table.\n#pragma once\n#include <stdint.h>\n{_declarations()}\n"
        f"namespace ascsim {{ constexpr uint64_t TABLE_VERSION = {version()}; }}\n"
    )
