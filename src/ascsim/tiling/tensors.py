"""A tensor as host code sees it, and the values of a constant one."""

import ctypes
import math
import operator
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ascsim.elements import TYPES, numpy_dtype, type_name
from ascsim.errors import InvalidInput
from ascsim.tiling.formats import format_name

MAX_RANK = 25
Array = np.ndarray[Any, Any]
# NumPy has no pair of halves.
_COMPLEX32 = np.dtype([("real", np.float16), ("imag", np.float16)])


def numpy_type(name: str) -> np.dtype[Any]:
    """Bytes, for a type that is packed or that NumPy lacks."""
    if name == "complex32":
        return _COMPLEX32
    return numpy_dtype(name if TYPES[name].fills_arrays else "uint8")


def is_torch(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def as_array(value: Any) -> Array:
    """Shares the memory of a torch tensor."""
    if not is_torch(value):
        return np.asarray(value)
    torch = sys.modules["torch"]
    if value.layout != torch.strided or value.device.type not in ("cpu", "npu"):
        raise InvalidInput("a torch tensor must be dense, and on the cpu or the npu")
    plain = value.detach().as_subclass(torch.Tensor).resolve_conj().resolve_neg()
    if plain.device.type == "npu":
        # The simulated device's memory is the host's too.
        storage = plain.untyped_storage()
        memory: Any = (ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr())
        strides, start = [step * plain.itemsize for step in plain.stride()], plain.storage_offset() * plain.itemsize
        memory.owner = storage
        return np.ndarray(plain.shape, numpy_type(type_name(value.dtype)), memory, start, strides)
    # NumPy's own types do not cover torch's, so the bits travel as integers.
    bits = plain if plain.element_size() > 8 else plain.view(getattr(torch, f"int{8 * plain.element_size()}"))
    return np.asarray(bits.numpy()).view(numpy_type(type_name(value.dtype)))


def as_torch(array: Array, dtype: str) -> Any:
    torch = sys.modules["torch"]
    bits = array if array.itemsize > 8 else array.view(f"i{array.itemsize}")
    return torch.from_numpy(bits).view(getattr(torch, dtype if TYPES[dtype].bits >= 8 else "uint8"))


def dimensions(shape: Any) -> tuple[int, ...]:
    try:
        dims = tuple(map(operator.index, shape))
    except TypeError:
        raise InvalidInput(f"a shape is a list of whole numbers, not {shape!r}") from None
    if len(dims) > MAX_RANK or any(abs(dim) >> 63 for dim in (*dims, math.prod(dims))):
        raise InvalidInput(f"the shape {list(dims)} has more than {MAX_RANK} dimensions, or 2**63 elements")
    return dims


@dataclass(frozen=True, eq=False, init=False)
class Tensor:
    """`shape` and `format` are the origin's. Those of the storage are the same unless they are given."""

    dtype: str
    shape: tuple[int, ...]
    format: str
    storage_shape: tuple[int, ...]
    storage_format: str
    values: Array | None = field(repr=False)

    def __init__(
        self,
        dtype: Any,
        shape: Sequence[int],
        format: str = "ND",
        *,
        storage_shape: Sequence[int] | None = None,
        storage_format: str | None = None,
        values: Any = None,
    ) -> None:
        vars(self).update(
            dtype=type_name(dtype),
            shape=dimensions(shape),
            format=format_name(format),
            storage_shape=dimensions(shape if storage_shape is None else storage_shape),
            storage_format=format_name(storage_format or format),
            values=None if values is None else as_array(values),
        )
        if self.values is not None and self.values.nbytes != self.nbytes:
            raise InvalidInput(f"{self} takes {self.nbytes} bytes, and its values have {self.values.nbytes}")

    @classmethod
    def of(cls, values: Any, format: str = "ND") -> Self:
        array = as_array(values)
        return cls("complex32" if array.dtype == _COMPLEX32 else array.dtype, array.shape, format, values=array)

    @property
    def size(self) -> int:
        """The number of elements in storage."""
        return math.prod(self.storage_shape)

    @property
    def nbytes(self) -> int:
        return -(-self.size * TYPES[self.dtype].bits // 8)

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}" + f" {self.storage_format}" * (self.storage_format != "ND")


def empty(tensor: Tensor) -> Array:
    """Zeros, in the storage shape; or the bytes, if the type is packed."""
    shape = tensor.storage_shape if TYPES[tensor.dtype].bits >= 8 else tensor.nbytes
    try:
        return np.zeros(shape, numpy_type(tensor.dtype))
    except (MemoryError, ValueError):
        raise InvalidInput(f"there is no room for {tensor}, which takes {tensor.nbytes} bytes") from None


def to_half_bits(values: Array) -> Array:
    """As the vendor's builder converts: ties go away from zero."""
    with np.errstate(over="ignore", invalid="ignore"):
        # In float64 this is too small a step to move anything but a tie.
        rounded = (values.astype(np.float64) * (1 + 2.0**-30)).astype(np.float16).view(np.uint16)
    return np.where(np.isnan(values), values.view(np.uint32) >> 16 & 0x8000 | 0x7FFF, rounded).astype(np.uint16)


def constant_values(tensor: Tensor, given: Any) -> Array:
    """Numbers for a half or bfloat16 tensor pass through float32 and the vendor's conversions."""
    target = numpy_type(tensor.dtype)
    try:
        array = as_array(given)
    except ValueError:
        raise InvalidInput(f"the values of {tensor} have rows of different lengths") from None
    if array.size != tensor.size:
        raise InvalidInput(f"{tensor} has {tensor.size} elements, and is given {array.size} values")
    array = array.reshape(-1)
    is_unfit = array.dtype.kind in "USO" or (array.dtype.kind == "c" and target.kind != "c")
    if TYPES[tensor.dtype].bits != 8 * target.itemsize or is_unfit or target.names:
        raise InvalidInput(f"{tensor} cannot be filled from {array.dtype.name} values; give numbers, or a .bin file")
    if array.dtype != target and tensor.dtype in ("float16", "bfloat16"):
        single = array.astype(np.float32)
        bits = to_half_bits(single) if tensor.dtype == "float16" else (single.view(np.uint32) >> 16).astype(np.uint16)
        return bits.view(target).reshape(tensor.storage_shape)
    with np.errstate(all="ignore"):
        converted = array.astype(target)
    if target.kind in "iub" and not np.array_equal(converted, array):
        raise InvalidInput(f"{array[converted != array][0]} does not fit in {tensor}")
    return converted.reshape(tensor.storage_shape)


def file_values(tensor: Tensor, path: str | os.PathLike[str]) -> Array:
    """The file's first bytes, with no conversion."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size < tensor.nbytes:
                raise InvalidInput(f"{path} has {size} bytes, and {tensor} takes {tensor.nbytes}")
            values = empty(tensor)
            file.readinto(values.reshape(-1).view(np.uint8).data)
    except OSError as error:
        raise InvalidInput(f"cannot read {os.fspath(path)!r}: {error.strerror}") from None
    return values
