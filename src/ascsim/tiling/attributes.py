"""The nine kinds of attribute."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from ascsim.errors import InvalidInput

KINDS = "int bool str float list_int list_bool list_str list_float list_list_int".split()


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _widest(kinds: Iterable[str]) -> str:
    found = set(kinds) or {"int"}
    return "float" if found == {"int", "float"} else found.pop() if len(found) == 1 else "mixed"


def _plain(value: Any) -> Any:
    """Python's own number, for a NumPy or torch scalar of any type."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _kind(value: Any) -> str:
    value = _plain(value)
    if _is_list(value):
        return f"list_{_widest(map(_kind, value))}"
    classes = {"bool": bool, "str": str, "int": numbers.Integral, "float": numbers.Real}
    return next((kind for kind, cls in classes.items() if isinstance(value, cls)), "")


def kind_of(name: str, value: Any) -> str:
    if (kind := _kind(value)) not in KINDS:
        raise InvalidInput(
            f"the attribute `{name}` is {value!r}; an attribute is an int, a bool, a str or a float, "
            "a list of one of those, or a list of lists of ints"
        )
    return kind


def _converted(kind: str, value: Any) -> Any:
    if kind.startswith("list_") and _is_list(value):
        return [_converted(kind.removeprefix("list_"), item) for item in value]
    given, value = _kind(value), _plain(value)
    if kind == "float" and given in ("int", "float"):
        with np.errstate(over="ignore"):
            return float(np.float32(value))
    if kind == given == "int" and -(1 << 63) <= value < 1 << 63:
        return int(value)
    if kind == "bool" and given in ("bool", "int") and value in (0, 1):
        return bool(value)
    if kind == given == "str" and "\0" not in value:
        return str(value)
    raise ValueError


def converted(name: str, kind: str, value: Any) -> Any:
    """The value as C++ will see it: floats have 32 bits."""
    try:
        return _converted(kind, value)
    except (ValueError, OverflowError):
        raise InvalidInput(f"the attribute `{name}` is of kind {kind}, and cannot be {value!r}") from None
