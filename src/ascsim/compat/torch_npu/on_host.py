"""A tensor on the npu as torch's CPU kernels see it: the simulated device's memory is the host's too."""

import ctypes
from typing import Any

import torch

from ascsim.device.views import View


def is_on_npu(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == "npu"


def view_of(tensor: Any) -> View:
    return View(tensor.data_ptr(), tuple(tensor.shape), tensor.stride(), tensor.itemsize)


def alias_of(tensor: Any) -> Any:
    """A tensor on the CPU with the same bytes."""
    if not (view := view_of(tensor)).size:
        return torch.empty_strided(view.shape, view.strides, dtype=tensor.dtype, device="cpu")
    memory = (ctypes.c_char * view.reach).from_address(view.address)
    alias = torch.frombuffer(memory, dtype=tensor.dtype).as_strided(view.shape, view.strides)
    torch._C._set_conj(alias, tensor.is_conj())
    torch._C._set_neg(alias, tensor.is_neg())
    return alias
