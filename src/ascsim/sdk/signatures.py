"""The table's records and functions as C++."""

import re
from collections.abc import Iterable

from ascsim.isa import cpp, scalar
from ascsim.isa.arch import Arch
from ascsim.isa.c_api import c_functions
from ascsim.isa.model import Argument, Call, Function, Record
from ascsim.isa.raw import absent_functions, raw_functions
from ascsim.sdk.vector_function_headers import C_HEADER


def _record_of(arch: Arch, argument: Argument) -> Record | None:
    return arch.records.get(re.sub(r"^const |<.*|&$", "", argument.type))


def _parameter(arch: Arch, argument: Argument) -> str:
    declared = re.sub(r"^(Local|Global)(<.+>)$", r"const \1Tensor\2&", argument.type)
    # By value, so that a scalar in UB or GM is loaded in the user's code, where the load is seen.
    declared = re.sub(r"^const ([A-Z])&$", r"\1", declared)
    return f"{f'const {declared}&' if declared in arch.records else declared} {argument.name}{argument.suffix}"


def record(entry: Record) -> str:
    fields = {field.name: field for field in entry.fields}
    members = []
    for field in entry.fields:
        member = f"{field.type} {field.name}{field.suffix}{'' if '=' in field.suffix else '{}'};"
        alias = entry.aliases.get(field.name)
        members.append(f"union {{ {member} {field.type} {alias}; }};" if alias else member)
    for names in entry.constructors:
        taken = [fields[name] for name in names]
        # An array is taken as a pointer.
        parameters = ", ".join(f"const {f.type} {f.name}_{'[]' if '[' in f.suffix else ''}" for f in taken)
        copies = (
            f"__builtin_memcpy({f.name}, {f.name}_, sizeof {f.name});" if "[" in f.suffix else f"{f.name} = {f.name}_;"
            for f in taken
        )
        members.append(f"constexpr {entry.name}({parameters}) {{ {' '.join(copies)} }}")
    template = f"template <{entry.template}> " if entry.template else ""
    return f"{template}struct {entry.name} {{ constexpr {entry.name}() {{}} {' '.join(members)} }};"


def _binding(arch: Arch, function: Function, call: Call, name: str) -> str:
    if name in call.bindings:
        return call.bindings[name]
    for argument in function.arguments:
        if argument.name == name:
            return name
        entry = _record_of(arch, argument)
        if entry and any(field.name == name for field in entry.fields):
            return f"{argument.name}.{name}"
    return "0"


def _call(arch: Arch, function: Function, call: Call) -> str:
    call = arch.issued(call)
    entry = call.instruction
    if entry in arch.unsimulated:
        return f'result = 0, ::ascsim::unsupported("{function.name}");'
    operands = ", ".join(f"::ascsim::operand({_binding(arch, function, call, slot.name)})" for slot in entry.operands)
    words = "".join(f"(int64_t)({_binding(arch, function, call, param.name)}), " for param in entry.handler.params)
    return (f"if ({call.condition}) " if call.condition else "") + (
        f"{{ const Operand operands[] = {{{operands or '{}'}}}; int64_t words[] = {{{words}0}}; "
        f"result = ::ascsim::api().issue(Op::{cpp.opcode_names(arch)[entry.index]}, operands, words); }}"
    )


def _space_of(function_name: str, pointer: str) -> str:
    """The address space of a pointer parameter, if the vendor gives it one."""
    if pointer in ("workspace", "addr") or re.search("gm(2|_to)" if pointer == "src" else "(2|to_)gm", function_name):
        return "__gm__ "
    return "__ubuf__ " if function_name.startswith("asc_") else ""


def _spaces(entry: Function) -> dict[str, str]:
    pointers = (given.name for given in entry.arguments if re.fullmatch(r"(?!__|.*char).*\*", given.type))
    return {name: space for name in pointers if (space := _space_of(entry.name, name))}


def declaration(arch: Arch, entry: Function, specifier: str = "") -> str:
    template, spaces = f"template <{entry.template}> " if entry.template else "", _spaces(entry)
    parameters = ", ".join(spaces.get(given.name, "") + _parameter(arch, given) for given in entry.arguments)
    return f"{template}{specifier}{'__gm__ ' * (entry.returns == 'uint8_t*')}{entry.returns} {entry.name}({parameters})"


def _without_spaces(pointers: Iterable[str], body: str) -> str:
    """A function's body, in which these parameters have no address space."""
    for name in pointers:
        body = f"auto {name}_plain = ::ascsim::plain({name}); {{ auto {name} = {name}_plain; {body} }}"
    return body


def function(arch: Arch, entry: Function) -> str:
    steps = " ".join(step if isinstance(step, str) else _call(arch, entry, step) for step in entry.steps)
    if entry.returns == "uint8_t*":
        steps = re.sub(r"return ([^;]*);", r"return (__gm__ uint8_t*)(\1);", steps)
    specifier = "ASCSIM_BUILT_IN " if entry.is_global and entry.name.startswith("get_") else "ASCSIM_API "
    head, steps = declaration(arch, entry, specifier), _without_spaces(_spaces(entry), steps)
    text = f"{head} {{ using namespace ::ascsim; using namespace ::AscendC; [[maybe_unused]] int64_t result; {steps} }}"
    return text if entry.is_global else f"namespace AscendC {{ {text} }}"


def _absent(name: str) -> str:
    """Other chips' functions are declared on this one too, so a program may name them in code that never runs."""
    body = f'(const Arguments&...) {{ ::ascsim::unsupported("{name}"); }}'
    heads = ("class... Types", "class T, auto first, auto... rest", "auto first, auto... rest")
    return " ".join(f"template <{head}, class... Arguments> ASCSIM_API void {name}{body}" for head in heads)


def _absent_form(name: str, function_name: str, fields: str) -> str:
    body = f'{{ ::ascsim::unsupported("{function_name} with {name}"); }}'
    overload = f"template <class Dst, class Src> ASCSIM_API void {function_name}(const Dst&, const Src&, const {name}&)"
    return f"struct {name} {{ int32_t {', '.join(fields.split())}; }}; {overload} {body}"


def c_header(arch: Arch) -> str:
    included = C_HEADER if arch.has_vector_functions else "ascsim/c_arrays.h"
    head = f'// Generated from the isa table.\n#pragma once\n#include "{included}"'
    return "\n".join([head, *(function(arch, entry) for entry in c_functions(arch)), ""])


def raw_header(arch: Arch) -> str:
    head = '// Generated from the isa table.\n#pragma once\n#include "ascsim/addresses.h"'
    return "\n".join([head, *(function(arch, entry) for entry in (*raw_functions(arch), *absent_functions())), ""])


def header(arch: Arch) -> str:
    return "\n".join(
        [
            '// Generated from the isa table.\n#pragma once\n#include "ascsim/tensors.h"\nnamespace AscendC {',
            *map(record, arch.records.values()),
            *(f"using {alias} = {name};" for alias, name in scalar.TYPE_ALIASES.items()),
            *map(_absent, () if arch.has_vector_functions else scalar.OTHER_CHIPS),
            *(_absent_form(*form) for form in scalar.OTHER_CHIPS_FORMS if form[0] not in arch.records),
            "}",
            *(function(arch, entry) for entry in arch.functions),
            "",
        ]
    )
