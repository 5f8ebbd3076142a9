"""The part of the table that the engine and users' programs must agree on, as C++."""

import functools
import hashlib
from collections import Counter

from ascsim.isa.arch import Arch


@functools.cache
def opcode_names(arch: Arch) -> list[str]:
    """One identifier for each instruction. Overloads share a name, so the later ones are numbered."""
    seen: Counter[str] = Counter()
    names = []
    for entry in arch.instructions:
        seen[entry.name] += 1
        names.append(entry.name + (str(seen[entry.name]) if seen[entry.name] > 1 else ""))
    return names


def _enum(head: str, enumerators: str) -> str:
    return f"enum {head} {{ {', '.join(enumerators.split())} }};"


def _declarations(arch: Arch) -> str:
    own = {
        "Op : uint32_t": opcode_names(arch),
        "Memory : uint8_t": [*arch.memory_names, "NONE"],
        "DType : uint8_t": list(arch.dtypes),
        "Register": list(arch.registers),
    }
    return "\n".join(
        [
            *(_enum(f"{name} : int", values) for name, values in arch.global_enums.items()),
            "namespace AscendC {",
            *(_enum(f"class {name}", values) for name, values in arch.enums.items()),
            "}",
            "namespace ascsim {",
            *(_enum(f"class {head}", " ".join(values)) for head, values in own.items()),
            *(_enum(f"class {name}", values) for name, values in arch.internal_enums.items()),
            "}",
        ]
    )


@functools.cache
def version(arch: Arch) -> int:
    """Changes with any entry, so that a stale engine or program is refused instead of misread."""
    entries = [(e.handler, e.pipe, e.operands, e.signatures, e.compute, sorted(e.traits)) for e in arch.instructions]
    return int.from_bytes(hashlib.sha256(f"{_declarations(arch)}{entries}{arch.figures}".encode()).digest()[:7])


def shared_header(arch: Arch, widest: Arch) -> str:
    return (
        f"// Generated from the isa table.\n#pragma once\n#include <stdint.h>\n{_declarations(arch)}\n"
        f"namespace ascsim {{ constexpr uint64_t TABLE_VERSION = {version(widest)}; }}\n"
    )
