"""A stand-in for torch_npu. Importing it gives torch an `npu` device, whose tensors are CPU tensors in disguise."""

import torch

from ascsim.asc import missing
from ascsim.compat.torch_npu import npu, tensors

__all__ = ["npu"]

torch.utils.rename_privateuse1_backend("npu")
torch._register_device_module("npu", npu)
tensors.install()

# The vendor's own operators, such as torch_npu.npu_rms_norm.
__getattr__ = missing.members_of("torch_npu")
