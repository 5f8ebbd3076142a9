"""What a call of the library adds to calls.py.

| C++ passes                                 | Python gets                                                   |
|--------------------------------------------|---------------------------------------------------------------|
| a pointer                                  | the GlobalAddress that the annotation asks for                |
| a LocalTensor or GlobalTensor; `Type<T>{}` | a tensor; a DataType                                          |
| a struct                                   | the annotation's Struct, over the caller's own bytes          |
| a function pointer                         | a callable that takes ints, tensors and Structs; None if null |

A Struct that must outlive the call has to be copied.
"""

import ctypes
import inspect
import struct
from collections.abc import Callable
from typing import Any

from ascsim.bridge.calls import CALLBACK, GLOBAL, INT, LOCAL, RECORD, TYPE, UINT, Argument, Function
from ascsim.bridge.runtime import Runtime
from ascsim.bridge.structs import shared
from ascsim.engine import kernel_calls
from ascsim.engine.issuing import Operand
from ascsim.engine.native import engine
from ascsim.kernel import core, scalars
from ascsim.kernel.buffers import TPipe
from ascsim.kernel.enums import ENUMS, TPosition
from ascsim.kernel.structs import Struct
from ascsim.kernel.tensors import MAX_DIMENSIONS, GlobalAddress, GlobalTensor, LocalTensor, ShapeInfo, Tensor

_POSITIONS = {position.value: position for position in TPosition}
_DTYPES = scalars.BY_INDEX
# Stands for a C++ kernel's TPipe, whose state is the engine's.
_PIPE = object.__new__(TPipe)


@shared("int64_t address; uint32_t buffer; uint16_t lease; uint8_t memory, dtype")
class _Place(ctypes.Structure):
    """An Operand. The engine is built from abi.h, which therefore spells its members out."""


@shared(
    f"""uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[{MAX_DIMENSIONS}] = {{}}, originalShape[{MAX_DIMENSIONS}] = {{}};
    DataFormat dataFormat = DataFormat::ND""",
    DataFormat=ctypes.c_int32,
)
class ShapeRecord(ctypes.Structure):
    """A ShapeInfo."""


@shared(
    """Operand place = {0, 0, 0, Memory::NONE, DType::u8}; uint64_t length = 0;
    AscendC::TPosition position = AscendC::TPosition::GM; AscendC::ShapeInfo shape""",
    Operand=_Place,
    TPosition=ctypes.c_int32,
    ShapeInfo=ShapeRecord,
)
class View(ctypes.Structure):
    """What a tensor is apart from its element type."""


# Its members up to `shapeDim`, read at one go.
_VIEW_HEAD = struct.Struct(f"<qIHBxQiB{ctypes.sizeof(View) - View.shape.offset - 1}x")
_NUMBERS = (int, scalars.Scalar, GlobalAddress)


def _tensor(kind: type[Tensor], address: int, dtype: scalars.DataType) -> Tensor:
    start, buffer, lease, memory, length, position, has_shape = _VIEW_HEAD.unpack(View.from_address(address))
    operand = Operand(start, memory, dtype.index, buffer, lease)
    tensor = object.__new__(kind)._place(dtype, operand, length, _POSITIONS[position])
    if has_shape:
        shape = View.from_address(address).shape
        sizes = shape.shape[: shape.shapeDim], shape.originalShape[: shape.originalShapeDim]
        tensor.shape_info = ShapeInfo(*sizes, ENUMS["DataFormat"](shape.dataFormat))
    return tensor


def _bytes_of(value: Tensor | Struct) -> bytes:
    if isinstance(value, Struct):
        return value.pack()
    operand, info = value.operand, value.get_shape_info()
    place = operand.address, operand.buffer, operand.lease, operand.memory, operand.dtype
    sizes = info._shape, info._original_shape
    return bytes(View(place, max(value.length, 0), value.position or 0, (*map(len, sizes), *sizes, info.data_format)))


def _callback(entry: int, function: int, count: int) -> Callable[..., int]:
    def call(*arguments: Any) -> int:
        assert len(arguments) == count, f"this callback takes {count} arguments"
        words = [_bytes_of(value) if isinstance(value, Tensor | Struct) else int(value) for value in arguments]
        return int(kernel_calls.call_back(entry, function, *words))

    return call


class LibraryFunction(Function):
    classes = (*Function.classes, Struct, GlobalAddress)

    def __init__(self, run: Callable[..., Any]) -> None:
        super().__init__(run)
        self._innermost = inspect.unwrap(run)

    def __call__(self, runtime: Runtime, arguments: list[Argument]) -> int:
        if not kernel_calls.in_kernel():
            return super().__call__(runtime, arguments)
        has_pipe, workspace = engine.kernel_setup()
        running, outer = core.borrow()
        try:
            running.called = self._innermost
            running.pipes = [_PIPE] if has_pipe else []
            running.workspace = GlobalAddress(workspace, scalars.uint8) if workspace else None
            return Function.__call__(self, runtime, arguments)
        finally:
            core.give_back(outer)

    def read(self, kind: int, word: int, size: int, extra: int, wanted: Any) -> Any:
        if kind in (LOCAL, GLOBAL):
            return _tensor(LocalTensor if kind == LOCAL else GlobalTensor, word, _DTYPES[size])
        if wanted is GlobalAddress and kind in (INT, UINT):
            return GlobalAddress(word, scalars.uint8)
        if kind == RECORD and issubclass(wanted, Struct):
            assert ctypes.sizeof(wanted._layout) <= size, f"C++ and Python disagree about {wanted.__name__}"
            return wanted._over(wanted._layout.from_address(word))
        if kind == CALLBACK:
            return _callback(extra, word, size)
        return _DTYPES[size] if kind == TYPE else Function.read(self, kind, word, size, extra, wanted)

    def word(self, value: Any) -> int:
        return int(scalars.int64.narrow(value or 0)) if isinstance(value, _NUMBERS) else 0

    def packed(self, kind: int, size: int, value: Any) -> bytes:
        return _bytes_of(value) if kind in (LOCAL, GLOBAL, RECORD) else super().packed(kind, size, value)
