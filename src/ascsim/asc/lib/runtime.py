"""Devices and streams. Every launch has ended by the time it returns."""

import enum
from typing import Any

from ascsim.asc import missing
from ascsim.device import session
from ascsim.device.contexts import contexts
from ascsim.device.server import DEVICES
from ascsim.errors import InvalidInput

_CHIPS = "B1 B2 B2C B3 B4 B4-1 _9362 _9372 _9381 _9382 _9391 _9392"
Platform: Any = enum.Enum(  # type: ignore[misc]
    "Platform", {f"Ascend910{chip.replace('-', '_')}": f"Ascend910{chip}" for chip in _CHIPS.split()}
)


class Stream:
    def synchronize(self) -> None:
        """No work is ever pending."""


_default_stream = Stream()
_is_model = True


def use_model(custom_lib_prefix: object = None) -> None:
    global _is_model
    _is_model = True


def use_npu(custom_lib_prefix: object = None) -> None:
    global _is_model
    _is_model = False


def is_model() -> bool:
    return _is_model


def is_available() -> bool:
    return True


def set_soc_version(soc_version: Any) -> None:
    session.choose_soc(getattr(soc_version, "value", soc_version))


def current_platform() -> str:
    return session.current_soc()


def get_soc_version() -> Any:
    return Platform(current_platform())


def device_count() -> int:
    return DEVICES


def current_device() -> int:
    return contexts.device().number


def set_device(device_id: int) -> None:
    if device_id not in range(DEVICES):
        raise InvalidInput(f"there is no device {device_id}; ascsim simulates devices 0 to {DEVICES - 1}")
    contexts.set_device(device_id)


def current_stream(device_id: int | None = None) -> Stream:
    return _default_stream


def create_stream(priority: int = 0) -> Stream:
    return Stream()


def destroy_stream(stream_handle: Stream) -> None:
    """A stream holds nothing."""


def synchronize(stream_handle: Stream | None = None, timeout: int = 0) -> None:
    """No work is ever pending."""


is_initialized, default_device, synchronize_device = is_available, current_device, synchronize
__getattr__ = missing.members_of("asc.lib.runtime")
