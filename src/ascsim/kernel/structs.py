"""Structs that the host fills and a kernel takes by value, such as tiling data."""

import ctypes
from typing import Any, ClassVar, Self

from ascsim.engine import kernel_calls
from ascsim.errors import InvalidInput
from ascsim.kernel.scalars import DataType

_STORAGE = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}


class Field:
    """A number. It reads as a run-time scalar in a kernel, and as a Python number on the host."""

    def __init__(self, dtype: DataType, default: Any = None, name: str | None = None, enum: Any = None) -> None:
        self.dtype, self.default, self.cpp_name, self.enum = dtype, default, name, enum

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def storage(self) -> Any:
        return _STORAGE[self.dtype.sizeof()]

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        if struct is None:
            return self
        value = self.dtype.from_bits(getattr(struct._data, self.name))
        return value if kernel_calls.in_kernel() else value.value

    def __set__(self, struct: "Struct", value: Any) -> None:
        setattr(struct._data, self.name, self.dtype(value).bits())


class StructField(Field):
    def __init__(self, struct_cls: type["Struct"], default: Any = None, name: str | None = None) -> None:
        self.struct_cls, self.default, self.cpp_name = struct_cls, default, name

    def storage(self) -> Any:
        return self.struct_cls._layout

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        return self if struct is None else self.struct_cls._over(getattr(struct._data, self.name))

    def __set__(self, struct: "Struct", value: Any) -> None:
        if not isinstance(value, self.struct_cls):
            raise InvalidInput(f"{self.name} takes a {self.struct_cls.__name__}, not {type(value).__name__}")
        setattr(struct._data, self.name, value._data)


class Struct:
    """A subclass lists its Fields in order. They are laid out as in C."""

    _fields: ClassVar[dict[str, Field]] = {}
    _layout: ClassVar[Any]
    _data: Any

    def __init_subclass__(cls, pack: int = 8) -> None:
        cls._fields = cls._fields | {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        members = [(name, field.storage()) for name, field in cls._fields.items()]
        # Newer Pythons want the layout named beside _pack_. Without bit fields, it is also gcc's.
        cls._layout = type(cls.__name__, (ctypes.Structure,), {"_layout_": "ms", "_pack_": pack, "_fields_": members})

    def __init__(self, **values: Any) -> None:
        self._data = self._layout()
        for name, field in self._fields.items():
            if name not in values and isinstance(field, StructField):
                values[name] = field.default or field.struct_cls()
            elif name not in values and field.default is not None:
                values[name] = field.default
            elif name not in values and not kernel_calls.in_kernel():
                raise InvalidInput(f"{type(self).__name__} needs a value for {name}, which has no default")
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "_data" and name not in self._fields:
            raise InvalidInput(f"{type(self).__name__} has no field {name}; it has {', '.join(self._fields)}")
        super().__setattr__(name, value)

    @classmethod
    def _over(cls, data: Any) -> Self:
        struct = object.__new__(cls)
        struct._data = data
        return struct

    def __copy__(self) -> Self:
        return self._over(self._layout.from_buffer_copy(self._data))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields)})"

    def pack(self) -> bytes:
        return bytes(self._data)

    def addressof(self) -> int:
        return ctypes.addressof(self._data)
