"""What `ascsim api` says, from the same tables that the headers come from."""

import functools
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

from ascsim import acl  # noqa: F401 - the import fills HOST_FUNCTIONS
from ascsim.bridge.host_calls import HOST_FUNCTIONS
from ascsim.findings.wording import describe_types
from ascsim.isa import buffers, scalar
from ascsim.isa.arch import Arch
from ascsim.isa.c_api import c_functions
from ascsim.isa.catalog import simulated_names
from ascsim.isa.enums import enum_values
from ascsim.isa.model import NOT_SIMULATED, Call, Function, Instruction
from ascsim.isa.raw import raw_functions
from ascsim.sdk import signatures, vector_function_headers
from ascsim.sdk import vector_headers as vector

_MATMUL_CLASSES = {
    "matmul.h": "Matmul MatmulImpl",
    "matmul_tiling.h": "MatmulApiTiling MultiCoreMatmulTiling BatchMatmulTiling",
}


def _host_names() -> list[str]:
    return [name for name, entry in HOST_FUNCTIONS.items() if entry.header]


@functools.cache
def _classes() -> dict[str, str]:
    """Each class's members. Matmul's are read from its proxies."""
    found = dict(buffers.CLASSES)
    for header, owners in _MATMUL_CLASSES.items():
        text = (Path(__file__).parent / "include/ascsim" / header).read_text()
        bodies = dict(re.findall(r"class (\w+)[^{;,\n]*\{\n(.*?)^\};", text, re.MULTILINE | re.DOTALL))
        for owner in owners.split():
            body = "".join(bodies.get(name, "") for name in ("MatmulProxy", "MatmulApiTilingBase", owner))
            found[owner] = " ".join(re.findall(r"^    \w.*? ((?!Matmul)[A-Z]\w+)\(", body, re.MULTILINE))
    return found


def names(arch: Arch) -> set[str]:
    library = (*vector.described(arch), *_classes(), *" ".join(_classes().values()).split())
    return {
        *simulated_names(arch),
        *_host_names(),
        *("platform_ascendc", "matmul_tiling"),
        *(function.name for function in (*c_functions(arch), *raw_functions(arch))),
        *library,
        *(name for group in _written_groups(arch).values() for name in group),
    }


def _written_groups(arch: Arch) -> dict[str, frozenset[str]]:
    """The names that come from headers, and not from the table."""
    if not arch.has_vector_functions:
        return {}
    headers = vector_function_headers
    return {"vector functions": headers.names(), "the tensor API": headers.tensor_api_names()}


def _paragraph(title: str, words: list[str], separator: str = ", ") -> str:
    return textwrap.fill(f"{title}: {separator.join(dict.fromkeys(words))}", 110, subsequent_indent="    ")


def _issued(arch: Arch, function: Function) -> list[Instruction]:
    return [arch.issued(step).instruction for step in function.steps if isinstance(step, Call)]


def _simulated(arch: Arch, functions: Iterable[Function]) -> list[Function]:
    return [function for function in functions if arch.unsimulated.isdisjoint(_issued(arch, function))]


def overview(arch: Arch) -> str:
    raw = _simulated(arch, raw_functions(arch))
    c_names = [function.name for function in _simulated(arch, c_functions(arch))]
    groups = {
        "Functions": [function.name for function in _simulated(arch, arch.functions)],
        "Classes": list(_classes()),
        "Parameter structs": [*arch.records, *scalar.TYPE_ALIASES],
        "Enumerations": [*arch.enums, *arch.global_enums],
        "Other names": scalar.UTILITIES,
        **vector.names_by_group(arch),
        **{f"In {place}": list(group) for place, group in _written_groups(arch).items()},
        "C API": [name for name in c_names if not name.endswith("_sync")] + ["asc_sync"],
        "Raw intrinsics": [function.name for function in raw if function.is_global],
        "Internal functions": [function.name for function in raw if not function.is_global],
        "Host functions": _host_names(),
    }
    return "\n\n".join(_paragraph(title, sorted(words)) for title, words in groups.items())


def _pipes(entry: Instruction) -> list[str]:
    if isinstance(entry.pipe, str):
        return [entry.pipe]
    return [f"{pipe} ({src} to {dst})" for (dst, src), pipe in entry.pipe.items() if pipe != NOT_SIMULATED]


def describe(arch: Arch, name: str) -> str:
    """Empty for a name that is not simulated."""
    functions = (*arch.functions, *c_functions(arch), *raw_functions(arch))
    overloads = [function for function in functions if function.name == name]
    is_declared, overloads = overloads or name in vector.described(arch), _simulated(arch, overloads)
    entries = [entry for function in overloads for entry in _issued(arch, function) if "internal" not in entry.traits]
    lines = [signatures.declaration(arch, function) for function in overloads]
    if entries:
        lines.append(_paragraph("Pipe", [pipe for entry in entries for pipe in _pipes(entry)]))
    if types := [describe_types(arch, entry, signature) for entry in entries for signature in entry.signatures]:
        lines.append(_paragraph("Types", types, "; "))
    lines += vector.described(arch).get(name, [])
    lines += [f"{name} is simulated in {place}" for place, group in _written_groups(arch).items() if name in group]
    if record := arch.records.get(scalar.TYPE_ALIASES.get(name, name)):
        lines.append(_paragraph(f"struct {name}", [f"{f.type} {f.name}{f.suffix}" for f in record.fields], "; "))
    if enumerators := (arch.enums | arch.global_enums).get(name):
        lines.append(_paragraph(f"enum {name}", list(enum_values(enumerators))))
    if members := _classes().get(name):
        lines.append(_paragraph(f"class {name}", members.split()))
    if owners := [owner for owner, members in _classes().items() if name in members.split()]:
        lines.append(_paragraph("A member of", owners))
    if name in _host_names():
        host = HOST_FUNCTIONS[name]
        lines.append(f"{host.returns} {name}({', '.join(host.parameters)})  // {host.header}")
    return "\n".join(lines) or (f"{name} is simulated" if name in names(arch) and not is_declared else "")
