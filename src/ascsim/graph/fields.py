"""Reading the fields of a JSON record and filling a caller's buffer, with errors that name what is wrong."""

import enum
import operator
import reprlib
import struct
from collections.abc import Sequence
from typing import Any, TypeVar

from ascsim.errors import InvalidInput

_Enum = TypeVar("_Enum", bound=enum.IntEnum)
_NOUNS = {int: "a whole number", str: "text", bool: "true or false", list: "a list", dict: "an object"}


class GraphError(InvalidInput):
    """A graph, or one of its records, is malformed."""


def checked(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        raise GraphError(f"{what} must be {_NOUNS[kind]}, not {reprlib.repr(value)}")
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 63:
        raise GraphError(f"{what} does not fit in 64 bits")
    return value


def whole(value: Any, what: str) -> int:
    """An argument of a method, which may be one of NumPy's integers."""
    try:
        return operator.index(value)
    except TypeError:
        raise GraphError(f"{what} must be a whole number, not {reprlib.repr(value)}") from None


def field(record: Any, key: str, kind: type, owner: str) -> Any:
    if key not in checked(record, dict, owner):
        raise GraphError(f"{owner} has no `{key}`")
    # The vendor writes some empty lists as null.
    return [] if kind is list and record[key] is None else checked(record[key], kind, f"`{key}` of {owner}")


def numbers(record: Any, key: str, owner: str) -> tuple[int, ...]:
    what = f"each of `{key}` of {owner}"
    return tuple([checked(value, int, what) for value in field(record, key, list, owner)])


def member(kind: type[_Enum], value: Any, owner: str) -> _Enum:
    try:
        return kind(value)
    except ValueError:
        raise GraphError(f"{owner} has the unknown {kind.__name__} {reprlib.repr(value)}") from None


def packed(words: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(words)}q", *words)


def place_in(buffer: Any, offset: int, data: bytes, what: str) -> int:
    """Returns the offset just past the data. A refused call changes nothing."""
    try:
        view = memoryview(buffer).cast("B")
    except TypeError:
        raise GraphError(f"{what} needs a contiguous buffer, not {type(buffer).__name__}") from None
    if view.readonly:
        raise GraphError(f"the buffer for {what} is read-only")
    if whole(offset, f"the offset of {what}") < 0 or offset % 8:
        raise GraphError(f"the offset of {what} must be a multiple of 8 and not negative, but is {offset}")
    if offset + len(data) > len(view):
        raise GraphError(f"the buffer is too short: {what} takes {len(data)} bytes at {offset}, of {len(view)} in all")
    view[offset : offset + len(data)] = data
    return offset + len(data)
