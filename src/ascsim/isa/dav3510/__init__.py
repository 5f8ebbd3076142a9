"""The architecture of the Ascend 950."""

from ascsim.isa.dav3510.arch import ARCH

__all__ = ["ARCH"]
