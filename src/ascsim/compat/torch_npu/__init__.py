"""A stand-in for torch_npu. Importing it gives torch an `npu` device, whose tensors are CPU tensors in disguise."""

import torch

from ascsim.asc import missing
from ascsim.compat.torch_npu import npu, tensors
from ascsim.compat.torch_npu.operators import (
    Format,
    get_npu_format,
    npu_dynamic_quant,
    npu_format_cast,
    npu_quant_matmul,
    npu_quantize,
    npu_swiglu,
)

__all__ = [
    "Format",
    "get_npu_format",
    "npu",
    "npu_dynamic_quant",
    "npu_format_cast",
    "npu_quant_matmul",
    "npu_quantize",
    "npu_swiglu",
]

torch.utils.rename_privateuse1_backend("npu")
torch._register_device_module("npu", npu)
tensors.install()

# The vendor's other operators, such as torch_npu.npu_rms_norm.
__getattr__ = missing.members_of("torch_npu")
