"""The errors that clang gives once address spaces are part of types, as far as the vendor's is known to agree."""

import re
from collections.abc import Iterator
from typing import Any

from ascsim.cxx.lexer import Tokens
from ascsim.cxx.origins import USERS, origin_of
from ascsim.toolchain.inspection import cursors
from ascsim.toolchain.inspection.language import ADDRESS_SPACE

_ERROR = 3
_TYPE = r"'([^']*)'(?: \(aka '([^']*)'\))?"
_CAST = re.compile(rf"reinterpret_cast from {_TYPE} to {_TYPE}")
_INITIALIZED = re.compile(rf"cannot initialize .* of type {_TYPE} with an [lr]value of type {_TYPE}")
_ASSIGNED = re.compile(rf"assigning {_TYPE} to {_TYPE} changes address space")
_PASSED = re.compile(r"cannot pass pointer to (.*) as a pointer to (.*) in \w+ argument")
_CONVERTED = re.compile(rf"no known conversion from {_TYPE} to {_TYPE}")
_CAST_TO_PLAIN = re.compile(rb"(\(|reinterpret_cast\s*<)[\w:\s]+\*\s*[)>]")


def errors(unit: Any) -> list[Any]:
    return [diagnostic for diagnostic in unit.diagnostics if diagnostic.severity >= _ERROR]


def _types(message: str) -> tuple[str, str] | None:
    """What is converted to what."""
    for pattern in (_CAST, _ASSIGNED, _CONVERTED, _INITIALIZED):
        if found := pattern.search(message):
            first, second = found[2] or found[1], found[4] or found[3]
            return (second, first) if pattern is _INITIALIZED else (first, second)
    found = _PASSED.search(message)
    return (f"{found[1]} *".replace("'", ""), f"{found[2]} *".replace("'", "")) if found else None


def _rule(message: str, is_users: bool, text: bytes) -> str:
    if not (types := _types(message)) or not types[1].endswith("*"):
        return ""
    had, has = (ADDRESS_SPACE.search(spelled) for spelled in types)
    if had and had[1] == "global" and not has and is_users:
        return "space_dropped"
    if had and has and had[1] != has[1] and "global" in (had[1], has[1]) and is_users:
        return "space_changed"
    if has and has[1] == "global" and not had and _CAST_TO_PLAIN.match(text):
        return "space_missing"
    is_on_stack = types[0].endswith("]") or re.fullmatch(rb"&\s*\w+", text)
    return "stack_as_gm" if has and has[1] == "global" and not had and is_on_stack else ""


def _argument(call: bytes, note: str) -> bytes:
    """The one that a note names by its number."""
    tokens = Tokens(call.decode("latin-1"))
    number = re.search(r"(\d+)\w\w argument", note)
    arguments = tokens.arguments(1) if number and 1 in tokens.partner else []
    given = arguments[int(number[1]) - 1 :][:1] if number else []
    return tokens.spelled(given[0]).encode("latin-1") if given else b""


def breaches(unit: Any, text: bytes) -> Iterator[tuple[str, int]]:
    for error in errors(unit):
        if not error.location.file or error.location.file.name != unit.spelling:
            continue
        at = error.location.offset
        spans = [text[span.start.offset : span.end.offset] for span in error.ranges] or [b""]
        if "multiple address spaces" in error.spelling:
            yield "two_spaces", at
        elif rule := _rule(error.spelling, True, spans[-1]):
            yield rule, at
        elif error.spelling.startswith("no matching"):
            # Only where there is one candidate is it plain what was meant. Our own signatures may lack a qualifier.
            notes = [note for note in error.children if note.spelling.startswith("candidate")]
            notes = [note for note in notes if "requires" not in note.spelling]
            if len(notes) == 1:
                is_users = origin_of(cursors.file_of(notes[0])) == USERS
                if rule := _rule(notes[0].spelling, is_users, _argument(text[at : at + 2000], notes[0].spelling)):
                    yield rule, at
