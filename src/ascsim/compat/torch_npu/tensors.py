"""Tensors on the `npu` device. torch computes with them on the CPU; only kernels are simulated."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ascsim.compat.torch_npu import npu


class NpuTensor(torch.Tensor):
    """torch gives the results of its operations the class of their operands, which carries the device along."""

    @property
    def device(self) -> torch.device:
        # Inside its own functions torch suspends this class, and makes further tensors where this one says it is.
        return torch.device("npu", 0) if torch._C._is_torch_function_enabled() else torch.device("cpu")

    @property
    def is_cpu(self) -> bool:
        return False

    def __repr__(self, *, tensor_contents: object = None) -> str:
        return f"{repr(self.as_subclass(torch.Tensor))[:-1]}, device='npu:0')"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if self.dim() == 0 else format(repr(self), spec)


def _place_of(value: object) -> str:
    """The type of the device that an argument names, if it names one."""
    device = value.device if isinstance(value, torch.Tensor) else value
    device = f"npu:{device}" if type(device) is int else device  # a bare index means the accelerator
    kind = str(device).partition(":")[0] if isinstance(device, str | torch.device) else ""
    if kind == "npu":
        npu.set_device(device)
    return kind


def _topk(input: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """The vendor's tests expect a sorted result even if they do not ask for one, with ties in their first order."""
    ordered = torch.sort(input, dim=dim, descending=largest, stable=True)
    parts = [part.narrow(dim, 0, k).contiguous() for part in ordered] if input.dim() else list(ordered)
    return getattr(torch.return_types, "topk")(parts)  # noqa: B009 - torch does not declare it


class _Placement(TorchFunctionMode):
    """Has torch do on the CPU what it is asked to do on the npu, and marks the results."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        place = "cpu" if func is torch.Tensor.cpu else _place_of(kwargs.get("device"))
        if func is torch.Tensor.to and len(args) > 1 and not place:
            place = _place_of(args[1])
            if place == "npu" and not isinstance(args[1], torch.Tensor):
                args = (args[0], "cpu", *args[2:])
        elif place == "npu" and func is not torch._C._nn._parse_to:
            kwargs = kwargs | {"device": "cpu"}
        if func is torch.rand and place == "npu" and not (kwargs.get("dtype") or torch.float32).is_floating_point:
            # torch_npu draws from [0, 1) for whole numbers too, which leaves only 0.
            func = torch.zeros
        if func in (torch.topk, torch.Tensor.topk) and args and isinstance(args[0], NpuTensor) and "out" not in kwargs:
            func = _topk
        result = func(*args, **kwargs)
        if place not in ("cpu", "npu") or not isinstance(result, torch.Tensor):
            return result
        kind = NpuTensor if place == "npu" else torch.Tensor
        if isinstance(result, NpuTensor) == (kind is NpuTensor):
            return result
        with torch._C.DisableTorchFunctionSubclass():
            # A move between devices never shares memory.
            is_shared = any(isinstance(arg, torch.Tensor) and arg.data_ptr() == result.data_ptr() for arg in args)
            moved = result.clone() if is_shared else result
            if moved.is_leaf:
                return moved.detach().as_subclass(kind).requires_grad_(moved.requires_grad)
            return moved.as_subclass(kind)


def _to_npu(self: Any, device: Any = None, non_blocking: bool = False) -> Any:
    return self.to(f"npu:{device}" if isinstance(device, int) else device or "npu")


def install() -> None:
    for owner in (torch.Tensor, torch.nn.Module):
        setattr(owner, "npu", _to_npu)  # noqa: B010 - torch does not declare it
    setattr(torch.Tensor, "is_npu", property(lambda self: isinstance(self, NpuTensor)))  # noqa: B010
    _Placement().__enter__()
