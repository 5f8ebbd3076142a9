"""The table's parameter records as Python classes."""

import re
import struct
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from ascsim.errors import InvalidInput
from ascsim.findings.python_names import spelled
from ascsim.isa import model
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import spelling
from ascsim.kernel.enums import ENUMS
from ascsim.kernel.scalars import BY_CPP_NAME, DataType, int32

SCALAR_TYPES = BY_CPP_NAME | {"int": int32}


def converter(cpp_type: str) -> Callable[[Any], Any] | None:
    """C's conversion to a plain type. An integer becomes a Python int, and a floating value a Scalar."""
    if dtype := SCALAR_TYPES.get(cpp_type):
        return dtype if dtype.is_float() else dtype.narrow
    return bool if cpp_type == "bool" else ENUMS.get(cpp_type)


def fixed_array(convert: Callable[[Any], Any], length: int) -> Callable[[Any], list[Any]]:
    """As C initialises an array: what is left out is 0."""

    def converted(values: Any) -> list[Any]:
        if len(values) > length:
            raise InvalidInput(f"{len(values)} values are too many for an array of {length}")
        return [convert(value) for value in (*values, *[0] * (length - len(values)))]

    return converted


def packed(values: Any, cpp_type: str) -> bytes:
    """An array as it lies in C's memory, for an instruction that takes its address."""
    if cpp_type in ARCH.records:
        fields = ARCH.records[cpp_type].fields
        codes = "".join({1: "B", 2: "H", 4: "I", 8: "Q"}[len(packed([0], field.type))] for field in fields)
        words = (
            [int.from_bytes(packed([getattr(v, spelled(f.name))], f.type), "little") for f in fields] for v in values
        )
        return b"".join(struct.pack(f"{codes}0{max(codes, key=struct.calcsize)}", *row) for row in words)
    dtype = SCALAR_TYPES.get(cpp_type, SCALAR_TYPES["uint8_t"])
    return b"".join(dtype(value).bits().to_bytes(dtype.sizeof(), "little") for value in values)


class Record:
    """Takes its fields by position or by name. Like C, it narrows each value to the field's type."""

    _converters: ClassVar[dict[str, Callable[[Any], Any]]]
    _defaults: ClassVar[dict[str, Any]]
    _aliases: ClassVar[dict[str, str]]
    # The order of positional arguments, by their number. 0 stands for any other number.
    _orders: ClassVar[dict[int, tuple[str, ...]]]

    def __init__(self, *values: Any, **named: Any) -> None:
        order = self._orders.get(len(values)) or self._orders[0]
        if order[0] == "dtype" and values and not isinstance(values[0], DataType):
            order = order[1:]
        if len(values) > len(order):
            raise InvalidInput(f"{type(self).__name__} has {len(order)} fields, and is given {len(values)}")
        fields = vars(self)
        for name, default in self._defaults.items():
            fields[name] = default if isinstance(default, int) else self._converters[name](default)
        for name, value in (*zip(order, values, strict=False), *named.items()):
            if value is not None:
                setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        name = self._aliases.get(name, name)
        if name not in self._converters:
            raise InvalidInput(f"{type(self).__name__} has no field {name}; it has {', '.join(self._converters)}")
        vars(self)[name] = self._converters[name](value)

    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, self._aliases.get(name, name))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def _unchanged(value: Any) -> Any:
    return value


def _field(field: model.Argument) -> tuple[Callable[[Any], Any], Any]:
    """How a value is stored, and the default."""
    convert = converter(field.type)
    if field.type in ARCH.records:
        return lambda value: CLASSES[field.type](**vars(value) if value else {}), None
    if length := re.match(r"\[(\d+)\]", field.suffix):
        return fixed_array(convert or _unchanged, int(length[1])), ()
    text = field.suffix.removeprefix(" = ") or "0"
    if field.type in ENUMS and not text.isdigit():
        return ENUMS[field.type], ENUMS[field.type][text.rpartition("::")[2]]
    return convert or _unchanged, int({"true": "1", "false": "0"}.get(text, text), 0)


def _derive(entry: model.Record) -> type[Record]:
    fields = {spelled(field.name): _field(field) for field in entry.fields}
    defaults = {name: default for name, (_, default) in fields.items()}
    converters = {name: convert for name, (convert, _) in fields.items()}
    words = [word.partition("=") for word in spelling.CONSTRUCTORS.get(entry.name, "").split()]
    defaults |= {name: int(default) for name, _, default in words if default}
    orders = {0: tuple(dict.fromkeys((*(name for name, _, _ in words), *fields)))}
    if not words:
        orders |= {len(names): tuple(map(spelled, names)) for names in entry.constructors}
    if entry.template:
        converters["dtype"] = _unchanged  # the instruction's tensors decide the type
    aliases = {alias: name for alias, name in spelling.FIELDS.items() if name in fields}
    aliases |= {spelled(alias): spelled(name) for name, alias in entry.aliases.items()}
    members = {"_converters": converters, "_defaults": defaults, "_aliases": aliases, "_orders": orders}
    return type(entry.name, (Record,), members | {"__doc__": f"{entry.name}({', '.join(orders[0])})"})


class FixpipeConfig(NamedTuple):
    layout: Any

    @property
    def format(self) -> Any:
        return self.layout

    @classmethod
    def cfg_nz(cls) -> "FixpipeConfig":
        return cls(ENUMS["CO2Layout"].NZ)

    @classmethod
    def cfg_row_major(cls) -> "FixpipeConfig":
        return cls(ENUMS["CO2Layout"].ROW_MAJOR)


class IsResetLoad3dConfig(NamedTuple):
    is_set_f_matrix: bool = True
    is_set_padding: bool = True


CLASSES: dict[str, Any] = {name: _derive(entry) for name, entry in ARCH.records.items()}
CLASSES |= {"FixpipeConfig": FixpipeConfig, "IsResetLoad3dConfig": IsResetLoad3dConfig}
