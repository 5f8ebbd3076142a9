"""The library's Structs and enumerations as C++."""

import enum
import re

from ascsim.isa import WIDEST_ARCH
from ascsim.kernel import scalars
from ascsim.kernel.structs import Field, Struct, StructField

CPP_NAMES = {dtype: entry.cpp for dtype, entry in zip(scalars.BY_INDEX, WIDEST_ARCH.dtypes.values(), strict=True)}
CPP_NAMES[scalars.int1] = "bool"


def camel(name: str) -> str:
    return re.sub(r"_(\w)", lambda match: match[1].upper(), name)


def literal(value: object) -> str:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}::{value.name}"
    return str(value).lower()


def enumeration(kind: type[enum.Enum], base: str = "int32_t", *, is_scoped: bool = True) -> str:
    members = ", ".join(f"{name} = {member.value}" for name, member in kind.__members__.items())
    return f"enum {'class ' * is_scoped}{kind.__name__} : {base} {{ {members} }};"


def _type(field: Field) -> str:
    if isinstance(field, StructField):
        return field.struct_cls.__name__
    return field.enum.__name__ if field.enum else CPP_NAMES[field.dtype]


def _members(kind: type[Struct]) -> list[tuple[str, str, str]]:
    return [
        (_type(field), field.cpp_name or camel(name), f" = {literal(field.default)}" if field.default else "{}")
        for name, field in kind._fields.items()
    ]


def record(kind: type[Struct], name: str = "", *, has_constructor: bool = False) -> str:
    """A field has the `name` that it was given, or else its own in camel case. A constructor takes the leading ones."""
    name, members = name or kind.__name__, _members(kind)
    text = " ".join(f"{t} {n}{value};" for t, n, value in members)
    if has_constructor:
        parameters = ", ".join(f"{t} {n}In = {value.removeprefix(' = ')}" for t, n, value in members)
        text += f" constexpr {name}({parameters}) : {', '.join(f'{n}({n}In)' for _, n, _ in members)} {{}}"
    return f"struct {name} {{ {text} }};"


def tiling(kind: type[Struct], name: str = "") -> str:
    """One type serves as the kernel's plain struct and as the host's class with accessors, under all their names."""
    name = name or kind.__name__
    members = "".join(
        f"{t} {n}{value}; void set_{n}({t} given) {{ {n} = given; }} {t} get_{n}() const {{ return {n}; }}\n"
        for t, n, value in _members(kind)
    )
    return (
        f"namespace AscendC::tiling {{ struct {name} {{\n{members}"
        "size_t GetDataSize() const { return sizeof *this; }\n"
        "void SaveToBuffer(void* buffer, size_t capacity) const { ::ascsim::save_tiling(this, buffer, capacity); }\n"
        f"}}; }}\nusing AscendC::tiling::{name}; namespace optiling {{ using AscendC::tiling::{name}; }}"
    )
