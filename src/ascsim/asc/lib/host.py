"""pyasc's host tiling library."""

from ascsim.device import session
from ascsim.library.matmul import host
from ascsim.library.matmul.host import BatchMatmulTiling, MatmulApiTiling, MatmulConfigParams, MultiCoreMatmulTiling
from ascsim.platform import Platform
from ascsim.platform.ascendc import PlatformAscendC

globals().update(host.ENUMS)
__all__ = ["BatchMatmulTiling", "MatmulApiTiling", "MatmulConfigParams", "MultiCoreMatmulTiling", "PlatformAscendC"]
__all__ += ["PlatformAscendCManager", "get_ascendc_platform", *host.ENUMS]


class PlatformAscendCManager:
    @staticmethod
    def get_instance(soc_version: str | None = None) -> PlatformAscendC:
        return PlatformAscendC(Platform(soc_version or session.current_soc()))


def get_ascendc_platform() -> PlatformAscendC:
    return PlatformAscendCManager.get_instance()
