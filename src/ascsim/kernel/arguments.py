"""A launch's arrays: NumPy's and torch's, as stretches of memory. The device gets a copy of the host's."""

import sys
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ascsim.device import launch_scope
from ascsim.device.visits import HostBytes
from ascsim.errors import InvalidInput
from ascsim.kernel import scalars
from ascsim.kernel.scalars import DataType
from ascsim.kernel.tensors import GlobalAddress


class Blank(np.ndarray[Any, Any]):
    """A view that marks an output: its copy on the device starts uninitialised."""


class Scratch(Blank):
    """A view that marks a workspace, which is not copied back either."""


class TensorList(tuple[Any, ...]):
    """An operator's dynamic parameter, which a Python kernel sees as a tuple of addresses."""


# An optional tensor that is left out, which a Python kernel sees as None.
ABSENT = object()
_LAUNCHERS_PADDING = 512  # the bytes that pyasc leaves free after its copy of an array


_workspaces: set[int] = set()


def declare_workspace(array: Any) -> None:
    if not is_array(array):
        raise InvalidInput(f"a workspace is a NumPy array or a torch tensor, not {type(array).__name__}")
    if id(array) not in _workspaces:
        _workspaces.add(id(array))
        weakref.finalize(array, _workspaces.discard, id(array))


def is_array(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return isinstance(value, np.ndarray) or (torch is not None and isinstance(value, torch.Tensor))


class _Array(NamedTuple):
    name: str
    dtype: DataType
    bytes: HostBytes
    owner: Any  # keeps the bytes alive


def _element_type(name: str, dtype_name: str) -> DataType:
    if dtype_name in ("int4", "int2"):
        raise InvalidInput(f"`{name}` holds one {dtype_name} in each byte; pack them, and pass the bytes as uint8")
    try:
        return scalars.uint8 if dtype_name == "bool" else DataType(dtype_name)
    except InvalidInput:
        raise InvalidInput(f"`{name}` has elements of type {dtype_name}, which the chip does not have") from None


def is_on_npu(array: Any) -> bool:
    return bool(getattr(array, "is_npu", False))


def _resident(name: str, tensor: Any) -> _Array:
    """A kernel gets the address of its first element, as on the chip, whatever its strides."""
    reach = 1 + sum((length - 1) * stride for length, stride in zip(tensor.shape, tensor.stride(), strict=True))
    place = HostBytes(tensor.data_ptr(), reach * tensor.itemsize * bool(tensor.numel()), "", is_resident=True)
    place = place._replace(is_workspace=id(tensor) in _workspaces)
    return _Array(name, _element_type(name, str(tensor.dtype).removeprefix("torch.")), place, tensor)


def _describe(name: str, array: Any, is_padded: bool) -> _Array:
    """An input may have any layout, since it can be copied into the right one."""
    if is_on_npu(array):
        return _resident(name, array)
    if isinstance(array, np.ndarray):
        dtype = _element_type(name, array.dtype.name)
        plain = np.require(array, array.dtype.newbyteorder("="), "C")
        address, fault = plain.ctypes.data, "" if array.flags.writeable else "is read-only"
        if address != array.ctypes.data:
            fault = "is not contiguous" if array.dtype.isnative else "is not in this machine's byte order"
    else:
        dtype = _element_type(name, str(array.dtype).removeprefix("torch."))
        if str(array.layout) != "torch.strided" or array.device.type != "cpu":
            raise InvalidInput(f"`{name}` must be a dense tensor on the cpu or the npu")
        plain = array.resolve_neg().contiguous()
        address, fault = plain.data_ptr(), "" if array.is_contiguous() and not array.is_neg() else "is not contiguous"
    refusal = fault and f"the kernel writes to `{name}`, which {fault}; no argument was changed"
    travels = not isinstance(array, Blank), not isinstance(array, Scratch)
    padding = _LAUNCHERS_PADDING * is_padded
    is_workspace = id(array) in _workspaces
    return _Array(name, dtype, HostBytes(address, plain.nbytes, refusal, padding, *travels, is_workspace), plain)


class Arrays:
    """Arrays that overlap on the host share an allocation, so that they overlap on the device too."""

    def __init__(self, arrays: Mapping[str, Any], *, is_padded: bool = False) -> None:
        self._arrays = sorted((_describe(*entry, is_padded) for entry in arrays.items()), key=lambda array: array.bytes)
        self.regions: list[HostBytes] = []
        self._region_of: list[int] = []
        for array in self._arrays:
            start, size, refusal, padding, *_ = self.regions[-1] if self.regions else HostBytes(0, 0, "")
            if array.bytes.address < start + size and not array.bytes.is_resident:
                size = max(size, array.bytes.address + array.bytes.size - start)
                # A read-only view of an output does not make the output read-only.
                self.regions[-1] = HostBytes(start, size, array.bytes.refusal and refusal, padding)
            else:
                self.regions.append(array.bytes)
            self._region_of.append(len(self.regions) - 1)

    def dtype_of(self, name: str) -> DataType:
        return next(array.dtype for array in self._arrays if array.name == name)

    def on_device(self, addresses: list[int]) -> dict[str, GlobalAddress]:
        """`addresses` are those of the regions' copies. The launch that follows is told the arrays' names."""
        pointers = {
            array.name: GlobalAddress(addresses[index] + array.bytes.address - self.regions[index].address, array.dtype)
            for array, index in zip(self._arrays, self._region_of, strict=True)
        }
        for name, dtype, placed, owner in self._arrays:
            shape = () if placed.is_resident and not owner.is_contiguous() else tuple(owner.shape)
            launch_scope.arrays[name] = pointers[name].address, dtype.name, placed.size, shape
        return pointers
