"""Structs that C++ and Python both read. Each is declared once, here in C's words, and the headers get its members."""

import ctypes
import re
from collections.abc import Callable
from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type[ctypes.Structure])

_DECLARATION = re.compile(r"((?:const )?[\w:]+(?:<.+>)?\**) (.+)")
_MEMBER = re.compile(r"(\w+)(?:\[(\d+)\])?(?: = .+)?")
_TYPES: dict[str, Any] = {
    **{f"{sign}int{bits}_t": getattr(ctypes, f"c_{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "const char*": ctypes.c_char_p,
}
_MEMBERS: dict[str, str] = {}


def shared(members: str, **others: Any) -> Callable[[Kind], Kind]:
    """Gives a ctypes.Structure its fields. In C++, `ASCSIM_MEMBERS_<its name>` stands for the same members.

    A member's type is a number, a pointer, an earlier shared struct, or one of `others`, without its namespace.
    Python knows a pointer as an integer, and a member without the `_` that ends its name. It ignores initial values.
    """

    def declare(kind: Kind) -> Kind:
        fields = []
        for declaration in " ".join(members.split()).split("; "):
            cpp, names = _DECLARATION.findall(declaration)[0]
            known, bare = _TYPES | others, cpp.partition("<")[0].rpartition("::")[2]
            item = known.get(cpp, ctypes.c_uint64) if cpp.endswith("*") else known[bare]
            for name, length in (_MEMBER.findall(member)[0] for member in re.split(r", (?![^{]*\})", names)):
                fields.append((name.removesuffix("_"), item * int(length) if length else item))
        kind._fields_ = fields
        check = f'void check_size_() const {{ static_assert(sizeof *this == {ctypes.sizeof(kind)}, "see Python"); }}'
        _TYPES[kind.__name__], _MEMBERS[kind.__name__] = kind, f"{' '.join(members.split())}; {check}"
        return kind

    return declare


def header() -> str:
    """For the structs of all modules that have been imported."""
    lines = (f"#define ASCSIM_MEMBERS_{name} {members}\n" for name, members in sorted(_MEMBERS.items()))
    return "".join(["// Generated: see bridge/structs.py.\n#pragma once\n", *lines])
