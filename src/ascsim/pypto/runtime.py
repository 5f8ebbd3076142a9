"""`pypto.runtime`."""

from collections.abc import Sequence

from ascsim.asc import missing
from ascsim.pypto import recording
from ascsim.pypto.enums import RunMode
from ascsim.pypto.handles import Tensor
from ascsim.pypto.verifying import set_verify_golden_data

__all__ = ["RunMode", "set_verify_golden_data"]

_device_run_once_data_from_host = recording.run_latest


def _cost_model_run_once_data_from_host(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
    recording.run_latest(*inputs, *outputs)


def _device_init() -> None:
    """The device is set up by its first launch, and holds nothing of a graph's afterwards."""


_device_fini = _device_init


def _device_synchronize() -> None:
    """Every launch has ended by the time it returns."""


__getattr__ = missing.members_of("pypto.runtime")
