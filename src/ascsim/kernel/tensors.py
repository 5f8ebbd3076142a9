"""Addresses in GM, and tensors in every memory."""

import math
import operator
import struct
from collections.abc import Sequence
from typing import Any, Self

from ascsim.engine.issuing import Operand, issue
from ascsim.errors import InvalidInput
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, scalars
from ascsim.kernel.core import Op
from ascsim.kernel.enums import ENUMS, Hardware, Memory, TPosition, memory_of
from ascsim.kernel.scalars import DataType, Number, Scalar, int32, uint32, uint64
from ascsim.kernel.tracing import Traced

MEMORY_WINDOW = 16 << 20  # as in abi.h
MAX_DIMENSIONS = 8


def checked_dtype(dtype: Any) -> DataType:
    if type(dtype) is not DataType:
        raise InvalidInput(f"expected an element type such as asc.float32, not {dtype!r}")
    return dtype


_GM = TPosition.GM
_NO_SIZE = -1  # the length of a GlobalTensor that was given none


class GlobalAddress:
    """A typed pointer into GM, which is what an array argument becomes. Adding to it counts elements."""

    __slots__ = ("address", "dtype")

    def __init__(self, address: int, dtype: DataType) -> None:
        self.address, self.dtype = address, dtype

    def __add__(self, offset: Number) -> "GlobalAddress":
        return GlobalAddress(self.address + (operator.index(offset) * self.dtype.bitwidth >> 3), self.dtype)

    __radd__ = __add__

    def __int__(self) -> int:
        return self.address

    def __repr__(self) -> str:
        return f"GlobalAddress({self.dtype}, {self.address:#x})"

    def cast(self, dtype: DataType) -> "GlobalAddress":
        return GlobalAddress(self.address, checked_dtype(dtype))


class ShapeInfo:
    def __init__(self, shape: Any = (), original_shape: Any = None, data_format: Any = None) -> None:
        self._shape = tuple(map(uint32.narrow, shape or ()))
        self._original_shape = self._shape if original_shape is None else tuple(map(uint32.narrow, original_shape))
        self.data_format = ENUMS["DataFormat"](data_format or 0)
        if max(len(self._shape), len(self._original_shape)) > MAX_DIMENSIONS:
            raise InvalidInput(f"a ShapeInfo has at most {MAX_DIMENSIONS} dimensions")

    def shape(self, dim: Number) -> Scalar:
        return int32(self._shape[dim])

    def original_shape(self, dim: Number) -> Scalar:
        return int32(self._original_shape[dim])

    def __bytes__(self) -> bytes:
        shapes = (self._shape, self._original_shape)
        sizes = (size for shape in shapes for size in (*shape, *[0] * (MAX_DIMENSIONS - len(shape))))
        return struct.pack(f"2B{2 * MAX_DIMENSIONS}Ii", *map(len, shapes), *sizes, self.data_format)


def get_shape_size(shape_info: ShapeInfo) -> Scalar:
    return int32(math.prod(shape_info._shape))


class Tensor:
    """`length` is in bytes."""

    __slots__ = ("dtype", "length", "operand", "position", "shape", "shape_info")
    dtype: DataType
    length: int
    operand: Operand
    position: Any
    shape: tuple[int, ...] | None
    shape_info: ShapeInfo | None

    @property
    def address(self) -> int:
        return self.operand.address

    def _place(self, dtype: DataType, operand: Operand, length: int, position: Any) -> Self:
        self.dtype, self.operand, self.length, self.position = dtype, operand, length, position
        self.shape = self.shape_info = None
        return self

    def _become(self, other: "Tensor") -> Self:
        self._place(other.dtype, other.operand, other.length, other.position)
        self.shape, self.shape_info = other.shape, other.shape_info
        return self

    def __getitem__(self, index: Any) -> Self:
        """`tensor[n:]` and `tensor[n]` both start n elements further on. Neither reads."""
        if type(index) is slice:
            if index.stop is not None or index.step is not None:
                raise InvalidInput("a tensor's slice has a start only, as in tensor[8:]; the call gives the count")
            index = 0 if index.start is None else index.start
        place, length = self.operand, self.length
        if type(index) is Traced and self.position is _GM and index.dtype.is_int() and self.dtype.bitwidth >= 8:
            place, offset = index.moved(place, self.dtype.sizeof())
        else:
            offset = operator.index(index) * self.dtype.bitwidth >> 3
        if self.position is not _GM:
            length = length - offset if 0 <= offset < length else 0
        moved = object.__new__(type(self))
        moved.dtype, moved.operand, moved.length = self.dtype, place.moved(offset), length
        moved.position, moved.shape, moved.shape_info = self.position, self.shape, self.shape_info
        return moved

    __call__ = __getitem__
    # Without this, Python would iterate through __getitem__ for ever.
    __iter__ = None

    def __setitem__(self, index: Any, value: Any) -> None:
        raise InvalidInput("a tensor's element is written with set_value(index, value)")

    def __repr__(self) -> str:
        place = f"{Memory(self.operand.memory).name} {self.address:#x}"
        return f"{type(self).__name__}({self.dtype}[{max(self.length, 0) * 8 // self.dtype.bitwidth}] at {place})"

    def get_value(self, index: Number = None, *, offset: Number = None) -> Scalar:
        first_bit = operator.index(offset if index is None else index) * self.dtype.bitwidth
        running = core.current()
        word: Any = running.load(self.operand, first_bit >> 3)
        if running.tracing:
            return running.tracing.loaded(self.dtype.from_bits(word[0] >> (first_bit & 7)), word[1])  # type: ignore[no-any-return]
        return self.dtype.from_bits(word >> (first_bit & 7))

    def set_value(self, index: Number = None, value: Number = None, *, offset: Number = None) -> None:
        width = self.dtype.bitwidth
        first_bit = operator.index(offset if index is None else index) * width
        shift = first_bit & 7
        kept = 0xFF ^ ((1 << width) - 1) << shift if width < 8 else 0
        core.current().store(self.operand, first_bit >> 3, self.dtype(value).bits() << shift, kept)

    def reinterpret_cast(self, dtype: DataType) -> Self:
        other = self[0]
        other.dtype, other.operand = checked_dtype(dtype), self.operand.viewed(dtype.index)
        return other

    def get_size(self) -> Scalar:
        if self.length == _NO_SIZE:
            issue(Op.GetSize)
        return int32(max(self.length, 0) * 8 // self.dtype.bitwidth)

    def set_shape_info(self, shape_info: ShapeInfo) -> None:
        self.shape_info = shape_info

    def get_shape_info(self) -> ShapeInfo:
        return self.shape_info or ShapeInfo()


class GlobalTensor(Tensor):
    __slots__ = ()

    def __init__(self, buffer: GlobalAddress | None = None, buffer_size: Number = None) -> None:
        self.set_global_buffer(buffer or GlobalAddress(0, scalars.void), buffer_size)

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: Number = None) -> None:
        if not isinstance(buffer, GlobalAddress):
            raise InvalidInput(f"a GlobalTensor takes an array argument of the kernel, not {type(buffer).__name__}")
        length = _NO_SIZE if buffer_size is None else operator.index(buffer_size) * buffer.dtype.bitwidth >> 3
        self._place(buffer.dtype, Operand(buffer.address, Memory.GM, buffer.dtype.index), length, TPosition.GM)

    def get_phy_addr(self, offset: Number = 0) -> GlobalAddress:
        return GlobalAddress(self[offset].address, self.dtype)

    def set_l2_cache_hint(self, mode: Any = None, rw_mode: Any = None) -> None:
        """The engine keeps the hint where a local tensor has its lease."""
        bypasses = mode is not None and mode == ENUMS["CacheMode"].CACHE_MODE_DISABLE
        self.operand = Operand(self.address, Memory.GM, self.dtype.index, lease=bool(bypasses))


class LocalTensor(Tensor):
    __slots__ = ()

    def __init__(
        self, dtype: DataType = scalars.void, pos: Any = None, addr: Number = 0, tile_size: Number = 0
    ) -> None:
        """With a position, `tile_size` elements at byte `addr` of that memory. Without, a tensor still to be set."""
        self._place(checked_dtype(dtype), Operand(0, Memory.NONE, dtype.index), 0, TPosition.GM)
        if pos is not None or addr or tile_size:
            self._declare(TPosition.VECIN if pos is None else TPosition(pos), addr, tile_size, is_allocated=False)

    def _declare(self, position: Any, address: Number, count: Number, is_allocated: bool) -> Self:
        memory, length = memory_of(position), uint32.narrow(count) * self.dtype.bitwidth >> 3
        answer = issue(
            Op.LocalTensor, memory=memory, address=uint32.narrow(address), length=length, isAllocator=is_allocated
        )
        self._become(from_answer(answer, self.dtype, position, memory)).length = length
        return self

    def get_phy_addr(self, offset: Number = 0) -> Scalar:
        running = core.current()
        running.addressed_dtype = self.dtype
        window = (self.operand.memory - Memory.UB) * MEMORY_WINDOW
        return uint64(running.base + window + self[offset].address)

    def get_length(self) -> Scalar:
        return int32(self.length)

    def set_size(self, size: Number = 0) -> None:
        self.length = uint32.narrow(size) * self.dtype.bitwidth >> 3

    def set_buffer_len(self, data_len: Number) -> None:
        self.length = uint32.narrow(data_len)

    def get_position(self) -> Scalar:
        return int32(self.position)

    def set_user_tag(self, tag: Number = 0) -> None:
        issue(Op.UserTag, buffer=self.operand.buffer, store=True, value=int32.narrow(tag))

    def get_user_tag(self) -> Scalar:
        return int32(issue(Op.UserTag, buffer=self.operand.buffer))

    def set_addr_with_offset(self, src: "LocalTensor", offset: Number) -> None:
        self._become(src[offset].reinterpret_cast(self.dtype)).length = src.length


def from_answer(answer: Sequence[int], dtype: DataType, position: Any, memory: int) -> LocalTensor:
    """A buffer as the engine describes it."""
    buffer, address, length, lease = answer
    tensor = object.__new__(LocalTensor)
    tensor.dtype, tensor.operand = dtype, Operand(address, memory, dtype.index, buffer, lease)
    tensor.length, tensor.position, tensor.shape, tensor.shape_info = length, position, None, None
    return tensor


def operand(address: int, buffer: int, lease: int, memory: int, dtype: DataType) -> Tensor:
    """What the table's entries build where they have no tensor."""
    return Tensor()._place(dtype, Operand(address, memory, dtype.index, buffer, lease), 0, None)


class LocalMemAllocator:
    def __init__(self, hard: Any = Hardware.UB) -> None:
        self._memory, self._head = ARCH.memories[Hardware(hard)], 0

    def get_cur_addr(self) -> Scalar:
        return uint32(self._head)

    def alloc(self, pos: Any, data_type: DataType, tile_size: Number) -> LocalTensor:
        if memory_of(pos).name != self._memory.name:
            raise InvalidInput(f"{TPosition(pos).name} is not in this allocator's memory, {self._memory.name}")
        tensor = LocalTensor(data_type)._declare(TPosition(pos), self._head, tile_size, is_allocated=True)
        self._head += tensor.length
        return tensor
