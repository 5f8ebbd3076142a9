"""The architecture of the Atlas A2 and A3 chips."""

from ascsim.isa.dav2201.arch import ARCH

__all__ = ["ARCH"]
