"""`pypto.runtime`."""

from ascsim.asc import missing
from ascsim.pypto.enums import RunMode

__all__ = ["RunMode"]


def _device_synchronize() -> None:
    """Every launch has ended by the time it returns."""


__getattr__ = missing.members_of("pypto.runtime")
