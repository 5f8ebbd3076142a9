"""Tells torch of the device and its kernels."""

import atexit
import functools

import torch

from ascsim.compat.torch_npu import backend, copies, fallback, formats, memory, npu

_DEVICE = "PrivateUse1"
# torch would take these apart for an unknown device, and the parts round otherwise, or do not exist.
_KEPT_WHOLE = "convolution convolution_backward native_layer_norm native_group_norm"
# A registration lasts as long as its library.
_libraries = {name: torch.library.Library(name, "IMPL") for name in ("_", "aten")}
_libraries["npu"] = torch.library.Library("npu", "FRAGMENT")


def _judge_the_dead() -> None:
    with backend.call() as runtime:
        memory.collect(runtime)


def register() -> None:
    torch._register_device_module("npu", npu)
    torch.utils.generate_methods_for_privateuse1_backend()
    aten = _libraries["aten"]
    aten.impl("_copy_from", copies.copy_from, _DEVICE)
    # torch would resolve such a view with a copy, which comes back here.
    for view in ("Conjugate", "Negative"):
        aten.impl("_copy_from", torch.library.fallthrough_kernel, view)
        for name in ("get_npu_format", "_base_of", "_stored_bytes"):
            _libraries["npu"].impl(name, torch.library.fallthrough_kernel, view)
    aten.impl("_copy_from_and_resize", lambda source, target: target.resize_(source.shape).copy_(source), _DEVICE)
    aten.impl("_local_scalar_dense", copies.item, _DEVICE)
    aten.impl("_to_copy", copies.to_copy, _DEVICE)
    aten.impl("set_", lambda tensor: tensor.set_(tensor.new_empty(0)), _DEVICE)
    for name in _KEPT_WHOLE.split():
        aten.impl(name, functools.partial(fallback.fall_back, getattr(torch.ops.aten, name).default), _DEVICE)
    _libraries["_"].fallback(fallback.fall_back, _DEVICE)
    _libraries["npu"].define("npu_format_cast(Tensor self, int acl_format) -> Tensor")
    _libraries["npu"].impl("npu_format_cast", formats.npu_format_cast, _DEVICE)
    # A launch in a backward pass then belongs to the caller's session.
    torch.autograd.set_multithreading_enabled(False)
    atexit.register(_judge_the_dead)
