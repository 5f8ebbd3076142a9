"""A graph's arguments on the host: NumPy arrays and torch tensors."""

import ctypes
import hashlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph.enums import NUMPY_NAMES, DataType
from ascsim.kernel.arguments import is_array, is_on_npu
from ascsim.tiling.formats import FORMATS

_BY_NAME = {name: dtype for dtype, name in NUMPY_NAMES.items()}


def dtype_of(name: str, array: Any) -> DataType:
    if not is_array(array):
        raise InvalidInput(f"`{name}` must be a NumPy array or a torch tensor, not {type(array).__name__}")
    type_name = array.dtype.name if isinstance(array, np.ndarray) else str(array.dtype).removeprefix("torch.")
    if type_name not in _BY_NAME:
        raise Unsupported(f"`{name}` has elements of type {type_name}, which tile graphs do not hold")
    return _BY_NAME[type_name]


def in_plain_order(name: str, array: Any) -> Any:
    """A tile graph reads row-major order. It is given a copy of a weight in the NZ format."""
    if not is_on_npu(array):
        return array
    if not array.is_contiguous():
        raise InvalidInput(f"`{name}` is on the npu, and must be contiguous")
    return array.clone() if sys.modules["torch"].ops.npu.get_npu_format(array) == FORMATS["FRACTAL_NZ"] else array


def address_of(array: Any) -> int:
    return int(array.ctypes.data if isinstance(array, np.ndarray) else array.data_ptr())


def bytes_of(array: Any) -> NDArray[np.uint8]:
    """A copy, in row-major order."""
    is_numpy = isinstance(array, np.ndarray)
    plain = (
        np.require(array, array.dtype.newbyteorder("="), "C") if is_numpy else array.cpu().resolve_neg().contiguous()
    )
    return np.frombuffer(ctypes.string_at(address_of(plain), plain.nbytes), np.uint8)


def digest(array: Any) -> str:
    return hashlib.sha256(bytes_of(array).data).hexdigest()


def are_same(one: Any, other: Any) -> bool:
    """Whether they are the same bytes in the same order."""
    is_plain = (a.flags.c_contiguous if isinstance(a, np.ndarray) else a.is_contiguous() for a in (one, other))
    return one is other or (address_of(one) == address_of(other) and one.nbytes == other.nbytes and all(is_plain))
