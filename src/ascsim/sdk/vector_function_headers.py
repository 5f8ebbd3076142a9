"""The headers of an architecture that has vector functions: registers and SIMT threads."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

import jinja2

from ascsim.isa.dav3510 import lanes
from ascsim.sdk import kernel_headers

_HERE = Path(__file__).parent
FOLDER = "ascsim/dav3510/"
_ON_TENSORS = ("tensor_calls", "library", "quantization")
# Included by kernel_operator.h, and by c_api/asc_simd.h.
KERNEL_HEADERS = tuple(f"{FOLDER}{name}.h" for name in (*_ON_TENSORS, "groups", "packed_params", "raw_registers"))
WHOLE_UB = """#ifdef __ASC_DISABLE_VF_STACK_RESERVED__
[[maybe_unused]] static const bool ascsim_has_whole_ub = ::ascsim::has_whole_ub = true;
#endif
"""
C_HEADER = f"{FOLDER}c_lanes.h"
_OF_TENSOR_API = ("tensor_api/tensor.h", "tensor_api/tensor/tensor.h", "include/tensor_api/tensor.h")


def _rendered(name: str) -> str:
    text = (_HERE / f"templates/{name}.j2").read_text()
    template: jinja2.Template = jinja2.Template(text, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return template.render(ops=lanes.OPS, casts=lanes.REGISTER_CASTS)


def _c_lanes() -> Iterator[str]:
    for op in lanes.OPS:
        other = "ascsim::Vector<U> b" if "shifts" in op.traits else "ascsim::Vector<T> b"
        for form, second in ((op.on_registers, other * (op.sources > 1)), (op.with_scalar, "std::common_type_t<T> b")):
            if form and form.c:
                parameters = ", ".join(filter(None, ["ascsim::Vector<T>& dst", "ascsim::Vector<T> a", second]))
                call = f"AscendC::Reg::{form.names.split()[0]}(dst, a, {'b, ' * bool(second)}mask)"
                head = "class T, class U" if "<U>" in second else "class T"
                yield f"template <{head}> void asc_{form.c}({parameters}, vector_bool mask) {{ {call}; }}\n"


@functools.cache
def generate() -> dict[str, str]:
    """The text of each header that is not written by hand, by its path."""
    # A program that includes none of these may have functions of its own under the same names.
    of_threads = [name for name in kernel_headers.aliases() if re.match("(include/)?simt_api/", name)]
    return {
        **dict.fromkeys(of_threads, f'#include "{FOLDER}simt_maths.h"\n'),
        **{f"{FOLDER}{name}": _rendered(name) for name in ("registers.h", "simt_maths.h")},
        **dict.fromkeys(_OF_TENSOR_API, f'#include "kernel_operator.h"\n#include "{FOLDER}tensor_api/atoms.h"\n'),
        C_HEADER: f'#pragma once\n#include "{FOLDER}c_registers.h"\n{"".join(_c_lanes())}',
    }


@functools.cache
def names() -> frozenset[str]:
    """The functions on registers and of threads. Our own helpers have lower-case words, and no asc_ before them."""
    written = [(_HERE / "include" / FOLDER / f"{name}.h").read_text() for name in ("c_registers", "simt", *_ON_TENSORS)]
    declared = r"\b(?:void|MaskReg|AddrReg|vector_bool|float|u?int32_t|T) ((?:asc_|__)\w+|[a-zA-Z\d]+)\("
    return frozenset(re.findall(declared, "".join([*written, *generate().values()])))


@functools.cache
def tensor_api_names() -> frozenset[str]:
    """Its functions that make something, its patterns and its operations."""
    text = "".join(path.read_text() for path in (_HERE / "include" / FOLDER / "tensor_api").glob("*.h"))
    found = {*re.findall(r"\b(Make[A-Z]\w+|MmadOperation)\b", text), *re.findall(r"OF_LAYOUT\((?!Name)(\w+)", text)}
    for macro, form in (("PATTERN", "{}LayoutPtn"), ("COPY", "Copy{}"), ("NEST", "Make{}"), ("ATOM", "Make{}")):
        found |= {form.format(name) for name in re.findall(rf"(?m)^ASCSIM_{macro}\((\w+)", text)}
    return frozenset(found)
