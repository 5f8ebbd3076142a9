"""`torch_npu.testing.common_utils`."""

from typing import Any

import numpy as np
import torch

from ascsim.asc import missing
from ascsim.compat.torch_npu import formats


def create_common_tensor(item: Any, minValue: float, maxValue: float, device: Any = None) -> tuple[Any, Any]:
    """`item` is a NumPy type, a format and a shape. Gives the same random values on the CPU and on the npu."""
    dtype, wanted, shape = item
    values = torch.from_numpy(np.random.uniform(minValue, maxValue, shape).astype(dtype))
    on_npu = values.to(device or "npu")
    return values, on_npu if wanted == formats.Format.UNDEFINED else formats.npu_format_cast(on_npu, wanted)


__getattr__ = missing.members_of("torch_npu.testing.common_utils")
