"""`torch.npu`."""

from types import SimpleNamespace
from typing import Any

import torch

from ascsim.asc import missing
from ascsim.asc.lib import runtime
from ascsim.compat.torch_npu import capturing, memory, streams
from ascsim.device.server import server
from ascsim.platform.ascendc import PlatformAscendC

for _module, _names in (
    (runtime, "device_count is_available is_initialized"),
    (capturing, "NPUGraph graph graph_pool_handle is_current_stream_capturing synchronize"),
    (streams, "Event Stream current_device current_stream default_stream device set_device set_stream stream"),
    (memory, "empty_cache mem_get_info memory_stats memory_allocated memory_reserved reset_peak_memory_stats"),
    (memory, "max_memory_allocated max_memory_reserved"),
):
    globals().update({name: getattr(_module, name) for name in _names.split()})
reset_max_memory_allocated = memory.reset_peak_memory_stats

# These choose how the vendor's own operators work. npu_format_cast obeys whatever they say.
config = SimpleNamespace(allow_internal_format=False)
matmul, conv = SimpleNamespace(allow_hf32=False), SimpleNamespace(allow_hf32=True)


def set_compile_mode(jit_compile: bool = False) -> None:
    """The vendor's own operators run on the CPU in either mode."""


def init() -> None:
    """Each device is made at first use."""


def get_device_properties(device: Any = None) -> SimpleNamespace:
    chip = PlatformAscendC(server.platform())
    return SimpleNamespace(
        name=get_device_name(),
        total_memory=memory.mem_get_info(device)[1],
        cube_core_num=chip.core_num_aic(),
        vector_core_num=chip.core_num_aiv(),
        L2_cache_size=chip.core_mem_size("L2"),
    )


def is_bf16_supported() -> bool:
    return True


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]


def get_device_name(device: Any = None) -> str:
    return runtime.current_platform()


def get_soc_version() -> int:
    """torch_npu numbers the 910B chips from 220, and the 910_93 chips from 250."""
    return 250 if "910_93" in get_device_name() else 220


def manual_seed(seed: int) -> None:
    """Random tensors on this device come from the CPU's generator."""
    torch.default_generator.manual_seed(int(seed))


manual_seed_all = manual_seed


def get_rng_state(device: Any = None) -> torch.Tensor:
    return torch.get_rng_state()


def set_rng_state(new_state: torch.Tensor, device: Any = None) -> None:
    torch.set_rng_state(new_state)


def _is_in_bad_fork() -> bool:
    """torch.manual_seed asks every device."""
    return False


__getattr__ = missing.members_of("torch.npu")
