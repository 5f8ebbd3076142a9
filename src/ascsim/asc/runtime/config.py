"""The chip that launches run on, and the kinds of kernel."""

import enum
from typing import Any

from ascsim.asc.lib import runtime
from ascsim.errors import InvalidInput
from ascsim.platform.chip import DEFAULT_SOC


class Backend(enum.Enum):
    """Both are simulated."""

    Model = "Model"
    NPU = "NPU"


Platform = runtime.Platform


class KernelType(enum.Enum):
    AIV_ONLY = 0
    AIC_ONLY = 1
    MIX_AIV_HARD_SYNC = 2
    MIX_AIC_HARD_SYNC = 3
    MIX_AIV_1_0 = 4
    MIX_AIC_1_0 = 5
    MIX_AIC_1_1 = 6
    MIX_AIC_1_2 = 7


def set_platform(
    backend: Backend | str, soc_version: Any = None, device_id: int | None = None, check: bool = True
) -> None:
    if backend not in (*Backend, *Backend.__members__):
        raise InvalidInput(f"the backend is Model or NPU, not {backend!r}")
    runtime.use_model() if Backend(backend) is Backend.Model else runtime.use_npu()
    runtime.set_soc_version(soc_version or DEFAULT_SOC)
    if device_id is not None:
        runtime.set_device(device_id)
