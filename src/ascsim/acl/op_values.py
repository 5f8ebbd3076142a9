"""The arguments of aclnn calls: tensors, arrays, scalars and lists. An operator's op_api code reads their records."""

import ctypes
import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ascsim.bridge.host_calls import put, words_at
from ascsim.bridge.runtime import Runtime
from ascsim.bridge.structs import shared
from ascsim.device.views import View, dense_strides
from ascsim.elements import TYPE_NAMES, TYPES
from ascsim.errors import Unsupported
from ascsim.operators.hostcode import contexts  # noqa: F401 - it declares Shape
from ascsim.tiling.formats import FORMAT_NAMES, PLAIN_FORMATS
from ascsim.tiling.tensors import Array, numpy_type


@shared(
    """gert::Shape view_, storage_, original_, steps_; int64_t offset_; void* data_;
    ge::DataType dtype_; ge::Format view_format_, storage_format_, original_format_""",
    DataType=ctypes.c_int32,
    Format=ctypes.c_int32,
)
class AclTensor(ctypes.Structure): ...


@shared("void* data_; uint64_t size_; ge::DataType dtype_", DataType=ctypes.c_int32)
class AclArray(ctypes.Structure): ...


@dataclasses.dataclass(eq=False)
class Block:
    """A tensor's storage. An executor's own get their addresses as it runs."""

    address: int = 0
    is_temporary: bool = False
    size: int = 0  # the bytes that its views reach
    values: Array | None = None  # of one that the host has made up
    alias: "Placed | None" = None  # the caller's tensor in which a temporary one lies


class Placed(NamedTuple):
    """A tensor as it was when a step took it."""

    block: Block
    start: int  # in bytes
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str

    @property
    def address(self) -> int:
        return self.start + (self.block.alias.address if self.block.alias else self.block.address)

    def view(self) -> View:
        bits = TYPES[self.dtype].bits
        view = View(self.address, self.shape, self.strides, bits // 8)
        if bits >= 8:
            return view
        if not view.is_dense:
            raise Unsupported(f"a strided view of {self.dtype} is not simulated")
        return View(self.address, (-(-view.size * bits // 8),), (1,), 1)


class Tensor:
    def __init__(self, record: AclTensor, block: Block) -> None:
        self.record, self.block = record, block

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.record.view.read())

    @property
    def dtype(self) -> str:
        return TYPE_NAMES.get(self.record.dtype, "undefined")

    @property
    def format(self) -> str:
        return FORMAT_NAMES.get(self.record.storage_format & 0xFF, "ND")

    @property
    def strides(self) -> tuple[int, ...]:
        given = self.record.steps.read()
        return tuple(given) if len(given) == len(self.shape) else dense_strides(self.shape)

    @property
    def is_dense(self) -> bool:
        return self.format not in PLAIN_FORMATS or View(0, self.shape, self.strides, 1).is_dense

    def lay_out(self, shape: Sequence[int], strides: Sequence[int] | None = None) -> None:
        for each in (self.record.view, self.record.storage, self.record.original):
            each.write(shape)
        self.record.steps.write(dense_strides(tuple(shape)) if strides is None else strides)

    def placed(self) -> Placed:
        shape, strides = self.shape, self.strides
        if self.format not in PLAIN_FORMATS:
            strides = dense_strides(shape := tuple(self.record.storage.read()))
        bits = TYPES[self.dtype].bits
        start, reach = self.record.offset * bits // 8, View(0, shape, strides, 1).reach
        self.block.size = max(self.block.size, start + -(-reach * bits // 8))
        return Placed(self.block, start, shape, strides, self.dtype)


class Values:
    """An array, a scalar, or a list of tensors or scalars."""

    def __init__(self, array: Array, code: int, items: list[Any] | None = None) -> None:
        self.array, self.items = array, items
        self.record = AclArray(array.ctypes.data, array.size, code)


def handle_for(runtime: Runtime, value: Tensor | Values) -> int:
    return runtime.handle_for(value, ctypes.addressof(value.record))


def _signed(pointer: int, count: int) -> list[int]:
    return [ctypes.c_int64(word).value for word in words_at(pointer, count)] if pointer else []


def tensor(runtime: Runtime, *arguments: int) -> int:
    view, rank, code, strides, offset, form, storage, storage_rank, data = arguments
    made = Tensor(AclTensor(offset=offset, data=data, dtype=code), Block(data))
    made.record.view_format = made.record.storage_format = made.record.original_format = form
    made.lay_out(_signed(view, rank), _signed(strides, rank) or None)
    for each in (made.record.storage, made.record.original) if storage else ():
        each.write(_signed(storage, storage_rank))
    return handle_for(runtime, made)


def numbers_at(values: int, count: int, code: int) -> Values:
    dtype = numpy_type(TYPE_NAMES.get(code, "undefined"))
    return Values(np.frombuffer(bytearray(ctypes.string_at(values, count * dtype.itemsize)), dtype), code)


def numbers(runtime: Runtime, values: int, count: int, code: int) -> int:
    return handle_for(runtime, numbers_at(values, count, code)) if values or not count else 0


def group_at(runtime: Runtime, items: int, count: int) -> Values:
    handles = words_at(items, count)
    return Values(np.array(handles, np.uint64), 0, [each and runtime.resolve(each, object) for each in handles])


def group(runtime: Runtime, items: int, count: int) -> int:
    return handle_for(runtime, group_at(runtime, items, count))


def count(runtime: Runtime, handle: int, result: int) -> None:
    put(result, runtime.resolve(handle, Values).array.size)


def set_address(runtime: Runtime, handle: int, address: int) -> None:
    given = runtime.resolve(handle, Tensor)
    given.block.address = given.record.data = address
    given.block.is_temporary = False


def describe(runtime: Runtime, handle: int, part: str, target: int, rank: int) -> None:
    """Copies out a member of a tensor's record: a number, or the dimensions of a shape."""
    value = getattr(runtime.resolve(handle, Tensor).record, part)
    if isinstance(value, int):
        return put(target, value, ctypes.c_int64 if part in ("offset", "data") else ctypes.c_int32)
    put(rank, value.rank)
    (ctypes.c_int64 * value.rank).from_address(target)[:] = list(value.read())
    return None
