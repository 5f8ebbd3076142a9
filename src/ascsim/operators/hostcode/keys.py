"""Tiling keys that pack a kernel's template arguments, from bit 0 upward."""

from collections.abc import Sequence
from typing import NamedTuple

from ascsim.errors import InvalidInput

INVALID_KEY = (1 << 64) - 1
_LIST, _MIX = 1, 2
_MAX_VALUES = 1 << 20


class Field(NamedTuple):
    kind: str  # UINT, BOOL, DTYPE, DATATYPE, FORMAT or KERNEL_TYPE
    name: str
    bits: int
    values: list[int]  # a UINT holds its value's position here; the others hold the value


def expanded(name: str, numbers: Sequence[int]) -> list[int]:
    """A mode; and then a list, or a count of ranges, their ends, and perhaps a list."""
    mode, *rest = numbers or [_LIST]
    if mode == _LIST or not rest:
        return rest
    end = 1 + 2 * rest[0]
    ranges = [range(low, high + 1) for low, high in zip(rest[1:end:2], rest[2:end:2], strict=False)]
    if len(rest) < end or sum(each.stop - each.start for each in ranges) > _MAX_VALUES:
        raise InvalidInput(
            f"the ranges of the template parameter {name} lack an end, or hold over {_MAX_VALUES} values"
        )
    return [value for each in ranges for value in each] + (rest[end:] if mode == _MIX else [])


def field(kind: str, name: str, numbers: Sequence[int]) -> Field:
    """`numbers` follow the name in ASCENDC_TPL_<kind>_DECL."""
    if kind == "UINT":
        return Field(kind, name, numbers[0] if numbers else 0, expanded(name, numbers[1:]))
    return Field(kind, name, 1 if kind == "BOOL" else 8, [])


def encode(fields: Sequence[Field], values: Sequence[int]) -> int:
    key = shift = 0
    for entry, value in zip(fields, values, strict=False):
        if entry.kind == "UINT" and value not in entry.values:
            raise InvalidInput(f"GET_TPL_TILING_KEY gives {entry.name} the value {value}, which is not declared")
        if shift + entry.bits > 64:
            raise InvalidInput("the template parameters need more than the 64 bits of a tiling key")
        key |= (entry.values.index(value) if entry.kind == "UINT" else value) << shift
        shift += entry.bits
    return key & INVALID_KEY


def decode(fields: Sequence[Field], key: int) -> list[int]:
    values, rest = [], key
    for entry in fields:
        rest, value = divmod(rest, 1 << min(entry.bits, 64))
        if entry.kind == "UINT" and value >= len(entry.values):
            raise InvalidInput(f"the tiling key {key} chooses value number {value} of {entry.name}, which has no such")
        values.append(entry.values[value] if entry.kind == "UINT" else value)
    if rest:
        raise InvalidInput(f"the tiling key {key} has more bits than ASCENDC_TPL_ARGS_DECL declares")
    return values
