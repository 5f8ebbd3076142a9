"""The headers that users compile against: those in include/, and those generated from the tables."""

import re
from pathlib import Path

import jinja2

from ascsim import acl
from ascsim.bridge.host_calls import DECLARATIONS, HOST_FUNCTIONS, HostFunction
from ascsim.isa import WIDEST_ARCH, cpp, scalar
from ascsim.isa.arch import Arch
from ascsim.sdk import library_headers, operator_headers, signatures, vector_function_headers

_HERE = Path(__file__).parent
# What most programs include anyway, so that the precompiled header covers it.
_STANDARD = "algorithm cstdint cstdio cstdlib cstring fstream functional iostream iterator limits string tuple vector"
# Each header on the right is another name for the one on the left.
_ALIASES = {
    "runtime/rt.h": ["runtime/rt_ffts.h", "runtime/runtime/rt.h", "runtime/runtime/rt_ffts.h", "rt.h", "rt_ffts.h"],
    "tiling/tiling_api.h": ["adv_api/tiling_api.h", "lib/tiling_api.h", "tiling_api.h"],
    "acl/acl_rt.h": ["acl/acl.h", "acl/acl_mdl.h", "acl/acl_base_rt.h"],
    "tiling/platform/platform_ascendc.h": ["platform/platform_ascendc.h", "utils/tiling/platform/platform_ascendc.h"],
}


def _host_function(entry: HostFunction) -> str:
    names = "".join(f", (int64_t){parameter.split()[-1].lstrip('*')}" for parameter in entry.parameters)
    call = f'({entry.returns})::ascsim::call_host("{entry.target}"{names})'
    return f"ASCSIM_API {entry.returns} {entry.name}({', '.join(entry.parameters)}) {{ return {call}; }}"


def _host_header(name: str) -> str:
    base = "ascsim/bridge.h" if name == "acl/acl_base.h" else "acl/acl_base.h"
    functions = (_host_function(entry) for entry in HOST_FUNCTIONS.values() if entry.header == name)
    # Some programs include acl's headers inside `extern "C"`.
    return "\n".join(['#pragma once\nextern "C++" {', f'#include "{base}"', *DECLARATIONS[name], *functions, "}\n"])


def _version_header(prefix: str) -> str:
    major, minor, patch = acl.queries.TOOLKIT_VERSION
    values = {"MAJOR": major, "MINOR": minor, "PATCH": patch, "VERSION_STR": f'"{major}.{minor}.{patch}"'}
    values["VERSION_NUM"] = acl.queries.VERSION_NUMBER
    return "#pragma once\n" + "".join(f"#define {prefix}_{name} {value}\n" for name, value in values.items())


def _guarded(name: str, text: str) -> str:
    """A source is preprocessed with only the prelude's macros, so those must say which headers it has had."""
    guard = "ASCSIM_" + re.sub(r"\W", "_", name).upper()
    head, pragma, rest = text.partition("#pragma once\n")
    return f"{head}#ifndef {guard}\n#define {guard}\n{rest}\n#endif\n" if pragma else text


def generate(arch: Arch) -> dict[str, str]:
    """The text of each header, by its path."""
    files = {str(path.relative_to(_HERE / "include")): path.read_text() for path in (_HERE / "include").rglob("*.*")}
    template = jinja2.Template(
        (_HERE / "templates/machine.h.j2").read_text(), trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    standard = "".join(f"#include <{name}>\n" for name in _STANDARD.split())
    files |= {
        "ascsim/shared_tables.h": cpp.shared_header(arch, WIDEST_ARCH),
        "ascsim/machine.h": template.render(arch=arch, scalar=scalar),
        "ascsim/intrinsics.h": signatures.raw_header(arch),
        "ascsim/instructions.h": signatures.header(arch),
        "c_api/asc_simd.h": signatures.c_header(arch),
        "ascsim/whole_api.h": f'#pragma once\n{standard}#include "adv_api/kernel_api.h"\n',
        # A program that does not include this may have an int4b_t of its own.
        "kernel_operator.h": '#pragma once\n#include "ascsim/whole_api.h"\nusing AscendC::int4b_t;\n',
        "version/cann_version.h": _version_header("CANN"),
        "version/asc_devkit_version.h": _version_header("ASC_DEVKIT"),
        "ascsim/prelude.h": '#include "ascsim/whole_api.h"\n#include "securec.h"\n',
    }
    if arch.has_vector_functions:
        files |= vector_function_headers.generate()
        files["kernel_operator.h"] += vector_function_headers.WHOLE_UB
        files["ascsim/whole_api.h"] += "".join(
            f'#include "{name}"\n' for name in vector_function_headers.KERNEL_HEADERS
        )
    else:
        files = {name: text for name, text in files.items() if not name.startswith(vector_function_headers.FOLDER)}
    files |= library_headers.headers(arch)
    files |= {name: _host_header(name) for name in DECLARATIONS}
    files |= {alias: f'#include "{name}"\n' for name, aliases in _ALIASES.items() for alias in aliases}
    # On a chip that they are for, these must be opbase's own.
    absent = ("atvoss/",) * arch.has_vector_functions
    files = operator_headers.generate() | files
    return {name: _guarded(name, text) for name, text in files.items() if not name.startswith(absent)}
