"""The Python end of `ascsim::call_library`, in bridge.h and library.h.

| C++ passes                                   | Python gets                                                   |
|----------------------------------------------|---------------------------------------------------------------|
| a number, `nullptr`, a C string              | a bool, int or float; None; a str                             |
| an enumerator                                | an int, or a member of the parameter's Enum annotation        |
| a pointer                                    | an int, or the GlobalAddress that the annotation asks for     |
| a LocalTensor or GlobalTensor; `Type<T>{}`   | a tensor; a DataType                                          |
| a struct                                     | the annotation's Struct, over the caller's own bytes          |
| `list(items, count)`                         | a list of ints                                                |
| a function pointer                           | a callable that takes ints, tensors and Structs; None if null |
| a `Handle`                                   | the object that an earlier call returned                      |
| `result(variable)`                           | nothing: the function's returned values fill these, in order  |

The call's own value is what remains of the returned ones: an int as it is, None as 0, and any other object as a
Handle's number. A Struct that must outlive the call has to be copied.
"""

import ctypes
import enum
import functools
import importlib
import inspect
import itertools
import struct
import typing
from collections.abc import Callable
from typing import Any

from ascsim.engine import kernel_calls
from ascsim.engine.issuing import Operand
from ascsim.errors import InvalidInput
from ascsim.kernel import core, scalars
from ascsim.kernel.buffers import TPipe
from ascsim.kernel.enums import ENUMS, TPosition
from ascsim.kernel.structs import Struct
from ascsim.kernel.tensors import MAX_DIMENSIONS, GlobalAddress, GlobalTensor, LocalTensor, ShapeInfo, Tensor

NONE, BOOL, INT, UINT, REAL, TEXT, RECORD, LIST, HANDLE, TYPE, LOCAL, GLOBAL, CALLBACK = range(13)
_ARGUMENT = struct.Struct("iiqqq")
_VIEW = struct.Struct("qIHBBQi")
_SHAPE = struct.Struct(f"2B{2 * MAX_DIMENSIONS}Ii")
_ViewBytes = ctypes.c_char * (_VIEW.size + _SHAPE.size)
_POSITIONS = {position.value: position for position in TPosition}
_DTYPES = list(scalars.BY_CPP_NAME.values())
_ITEM_CODES = {1: "B", 2: "H", 4: "I", 8: "q"}
_ALL_BITS = (1 << 64) - 1

_objects: dict[int, Any] = {}
_numbers = itertools.count(1)
# Stands for a C++ kernel's TPipe, whose state is the engine's.
_PIPE = object.__new__(TPipe)


def release(number: int) -> None:
    _objects.pop(number, None)


@functools.cache
def _function(name: bytes) -> Callable[..., Any]:
    module, _, path = name.decode().partition(":")
    found: Any = importlib.import_module(f"ascsim.library.{module}")
    return functools.reduce(getattr, path.split("."), found)  # type: ignore[no-any-return]


@functools.cache
def _wanted(function: Callable[..., Any]) -> list[Any]:
    """For each parameter, the class that its annotation asks for, where the argument alone cannot say."""
    classes = (Struct, enum.Enum, GlobalAddress)
    wanted = []
    for parameter in inspect.signature(function, eval_str=True).parameters.values():
        options = typing.get_args(parameter.annotation) or [parameter.annotation]
        wanted.append(next((kind for kind in options if isinstance(kind, type) and issubclass(kind, classes)), None))
    return wanted


def _tensor(kind: type[Tensor], address: int, dtype: scalars.DataType) -> Tensor:
    data = bytes(_ViewBytes.from_address(address))
    start, buffer, lease, memory, _, length, position = _VIEW.unpack_from(data)
    operand = Operand(start, memory, dtype.index, buffer, lease)  # a View does not keep the element type
    tensor = object.__new__(kind)._place(dtype, operand, length, _POSITIONS[position])
    if data[_VIEW.size]:
        rank, original_rank, *sizes, layout = _SHAPE.unpack_from(data, _VIEW.size)
        original = sizes[MAX_DIMENSIONS : MAX_DIMENSIONS + original_rank]
        tensor.shape_info = ShapeInfo(sizes[:rank], original, ENUMS["DataFormat"](layout))
    return tensor


def _bytes_of(value: Tensor | Struct) -> bytes:
    if isinstance(value, Struct):
        return value.pack()
    operand = value.operand
    fields = operand.address, operand.buffer, operand.lease, operand.memory, operand.dtype
    return _VIEW.pack(*fields, value.length, value.position or 0) + bytes(value.get_shape_info())


def _callback(entry: int, function: int, count: int) -> Callable[..., int]:
    def call(*arguments: Any) -> int:
        assert len(arguments) == count, f"this callback takes {count} arguments"
        words = [_bytes_of(value) if isinstance(value, Tensor | Struct) else int(value) for value in arguments]
        return int(kernel_calls.call_back(entry, function, *words))

    return call


def _value(kind: int, word: int, size: int, extra: int, wanted: Any) -> Any:
    if kind in (LOCAL, GLOBAL):
        return _tensor(LocalTensor if kind == LOCAL else GlobalTensor, word, _DTYPES[size])
    if kind in (INT, UINT):
        number = word if kind == INT else word & _ALL_BITS
        if wanted is GlobalAddress:
            return GlobalAddress(number, scalars.uint8)
        try:
            return wanted(number) if isinstance(wanted, enum.EnumType) else number
        except ValueError as error:
            raise InvalidInput(str(error)) from None
    if kind == RECORD:
        assert ctypes.sizeof(wanted._layout) <= size, f"C++ and Python disagree about {wanted.__name__}"
        return wanted._over(wanted._layout.from_address(word))
    if kind == LIST:
        return list(memoryview(ctypes.string_at(word, size * extra)).cast(_ITEM_CODES[size]))  # type: ignore[call-overload]
    if kind == REAL:
        return struct.unpack("d", struct.pack("q", word))[0]
    if kind == TEXT:
        return ctypes.string_at(word).decode(errors="replace") if word else None
    if kind == CALLBACK:
        return _callback(extra, word, size)
    if kind == HANDLE:
        return _objects.get(word)
    return _DTYPES[size] if kind == TYPE else bool(word) if kind == BOOL else None


def _word(value: Any) -> int:
    if value is None or isinstance(value, int | scalars.Scalar | GlobalAddress):
        return int(scalars.int64.narrow(value or 0))
    number = next(_numbers)
    _objects[number] = value
    return number


def _fill(kind: int, address: int, size: int, value: Any) -> None:
    if kind in (LOCAL, GLOBAL, RECORD):
        data = _bytes_of(value)
    elif kind == REAL:
        data = struct.pack("f" if size == 4 else "d", value)
    else:
        data = (_word(value) & _ALL_BITS).to_bytes(8, "little")[:size]
    ctypes.memmove(address, data, len(data))


def _call(name: bytes, arguments: list[tuple[int, int, int, int, int]]) -> int:
    if name.startswith(b"."):
        owner = _objects.get(arguments[0][2])
        if owner is None:
            raise InvalidInput(f"{name[1:].decode()} is called on an object that has not been set up, or has ended")
        function = getattr(type(owner), name[1:].decode())
    else:
        function = _function(name)
    given = (argument for argument in arguments if not argument[1])
    wanted = itertools.chain(_wanted(function), itertools.repeat(None))
    returned = function(*(_value(kind, word, size, extra, next(wanted)) for kind, _, word, size, extra in given))
    results = [argument for argument in arguments if argument[1]]
    if not results:
        return _word(returned)
    values = list(returned) if isinstance(returned, tuple) else [returned]
    for kind, _, address, size, _ in results:
        _fill(kind, address, size, values.pop(0))
    return _word(values[0] if values else None)


def call(name: int, arguments: int, count: int, has_pipe: int, workspace: int) -> int:
    text = ctypes.string_at(name)
    described = list(_ARGUMENT.iter_unpack(ctypes.string_at(arguments, count * _ARGUMENT.size)))
    if not kernel_calls.in_kernel():
        return _call(text, described)
    with core.borrowed() as running:
        running.pipe = _PIPE if has_pipe else None
        running.workspace = GlobalAddress(workspace, scalars.uint8) if workspace else None
        return _call(text, described)
