"""`torch.npu`. There is one device, and no work is ever pending on it."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch

from ascsim.asc import missing
from ascsim.asc.lib import runtime
from ascsim.asc.lib.runtime import is_available, is_initialized
from ascsim.compat.torch_npu.capturing import NPUGraph, graph, is_current_stream_capturing
from ascsim.errors import InvalidInput

__all__ = [
    "NPUGraph",
    "current_device",
    "device_count",
    "graph",
    "is_available",
    "is_current_stream_capturing",
    "is_initialized",
]


class Stream(runtime.Stream):
    def __init__(self, device: Any = None, priority: int = 0) -> None:
        self.npu_stream = self

    def wait_stream(self, stream: "Stream") -> None:
        """Its work has ended already."""


_default_stream = Stream()
# Every tensor is kept in row-major order here, whatever this says.
config = SimpleNamespace(allow_internal_format=True)


def current_stream(device: Any = None) -> Stream:
    return _default_stream


default_stream = current_stream


def stream(stream: Stream | None) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def device_count() -> int:
    """A tensor here cannot say which device it is on."""
    return 1


def current_device() -> int:
    return 0


def set_device(device: Any) -> None:
    if index := device if isinstance(device, int) else torch.device(device).index:
        raise InvalidInput(f"there is no device {index}; torch's tensors are on device 0")


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    set_device(device)
    yield


def get_device_name(device: Any = None) -> str:
    return runtime.current_platform()


def get_soc_version() -> int:
    """torch_npu numbers the 910B chips from 220, and the 910_93 chips from 250."""
    return 250 if "910_93" in get_device_name() else 220


def synchronize(device: Any = None) -> None:
    """No work is ever pending."""


def empty_cache() -> None:
    """Nothing is cached."""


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
