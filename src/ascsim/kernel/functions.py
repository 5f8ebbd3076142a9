"""The table's functions under their Python names. Each call picks its overload by the types of its arguments."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.findings.python_names import spelled
from ascsim.isa import model
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.overloads import MISMATCH, Overload
from ascsim.kernel.scalars import Scalar


def _shown(value: Any) -> str:
    dtype = getattr(value, "dtype", None)
    kind = str(dtype) if isinstance(value, Scalar) else type(value).__name__
    return f"{kind}[{dtype}]" if dtype and kind != str(dtype) else kind


def _kind(value: Any) -> type:
    """Every run-time number takes the same function, and so gives a call the same site."""
    return Scalar if isinstance(value, Scalar) else type(value)


def overloads_of(entries: Sequence[model.Function]) -> list[Overload]:
    # Of those that differ only in what they return, the fullest. The compiler's own built-ins come last.
    ranked = sorted(entries, key=lambda entry: entry.is_global)
    return sorted((Overload(entry, PUBLIC) for entry in ranked), key=lambda overload: -len(overload.outputs))


def _function(name: str, entries: Sequence[model.Function]) -> Callable[..., Any]:
    by_shape: dict[tuple[object, ...], list[Callable[..., Any]]] = {}

    @functools.cache
    def bound(positional: tuple[type, ...], named: tuple[tuple[str, type], ...]) -> list[Callable[..., Any]]:
        return [made for form in overloads_of(entries) if (made := form.bind(positional, dict(named)))]

    def candidates_for(arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Callable[..., Any]]:
        return bound(tuple(map(_kind, arguments)), tuple((name, _kind(value)) for name, value in keywords.items()))

    def call(*arguments: Any, **keywords: Any) -> Any:
        shape: tuple[object, ...] = tuple(map(type, arguments))
        if keywords:
            keywords = {keyword: value for keyword, value in keywords.items() if value is not None}
            shape += (*keywords, *map(type, keywords.values()))
        candidates = by_shape.get(shape)
        if candidates is None:
            candidates = by_shape[shape] = candidates_for(arguments, keywords)
        for candidate in candidates:
            result = candidate(*arguments, **keywords)
            if result is not MISMATCH:
                return result
        given = ", ".join((*map(_shown, arguments), *(f"{key}={_shown(value)}" for key, value in keywords.items())))
        if candidates:
            raise InvalidInput(f"the element types or list lengths in {name}({given}) do not go together")
        forms = "".join(dict.fromkeys(f"\n  {form}" for form in overloads_of(entries)))
        raise InvalidInput(f"{name}({given}) matches none of its forms:{forms}\n")

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"Ascend C's {entries[0].name}. `ascsim api {entries[0].name}` lists its forms and types."
    return call


ENTRIES: dict[str, list[model.Function]] = defaultdict(list)
for _entry in ARCH.functions:
    ENTRIES[spelled(_entry.name)].append(_entry)
PUBLIC: dict[str, Callable[..., Any]] = {name: _function(name, entries) for name, entries in ENTRIES.items()}
