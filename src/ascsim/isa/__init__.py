"""The simulated architectures, with every instruction defined once."""

from ascsim.isa import dav2201, dav3510
from ascsim.isa.arch import Arch
from ascsim.platform import Platform
from ascsim.platform.ascendc import PlatformAscendC

ARCHS = {arch.number: arch for arch in (dav2201.ARCH, dav3510.ARCH)}
# The engine is built from this one. Its instructions, types and registers begin with those of each of the others.
WIDEST_ARCH = dav3510.ARCH
# For what is done with no chip in hand, such as a build by the user's own CMake.
DEFAULT_ARCH = dav2201.ARCH


def arch_of(platform: Platform) -> Arch:
    """A chip that runs no kernels gets the default, since host calls on it are still checked."""
    return ARCHS.get(PlatformAscendC(platform).arch, DEFAULT_ARCH)
