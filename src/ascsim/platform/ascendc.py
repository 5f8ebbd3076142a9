"""The answers of the vendor's PlatformAscendC class."""

from ascsim.platform.chip import Platform, number

MIB = 1 << 20
NO_VALUE = 0xFFFFFFFF
UNKNOWN_ARCH = 0xFFFF
UNKNOWN_SOC_VERSION = 99999

MEMORY_FIGURES = {
    "L0_A": ("AICoreSpec", "l0_a_size"),
    "L0_B": ("AICoreSpec", "l0_b_size"),
    "L0_C": ("AICoreSpec", "l0_c_size"),
    "L1": ("AICoreSpec", "l1_size"),
    "L2": ("SoCInfo", "l2_size"),
    "UB": ("AICoreSpec", "ub_size"),
    "HBM": ("SoCInfo", "memory_size"),
    "FB": ("AICoreSpec", "fb0_size"),
    "BT": ("AICoreSpec", "bt_size"),
}
_BANDWIDTH_FIGURES = {"L2": "l2_rate", "HBM": "ddr_rate"}
_SOC_VERSIONS = {
    "Ascend910": 0,
    "Ascend910B": 1,
    "Ascend910_93": 1,
    "Ascend310P": 2,
    "Ascend310B": 3,
    "Ascend950": 4,
    "KirinX90": 20,
    "Kirin9030": 21,
    "Ascend350": 23,
}
_ARCH_OF_FAMILY = {"Ascend910B": 2201, "Ascend910_93": 2201, "Ascend910": 1001, "Ascend310P": 2002, "Ascend310B": 3002}


class PlatformAscendC:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._family = platform.figure("version", "Short_SoC_version") or ""
        self._split_cores = platform.figure("SoCInfo", "core_type_list") == "CubeCore,VectorCore"
        # The ini files of older toolkits have no NpuArch key.
        self.arch = number(platform, "version", "NpuArch") or _ARCH_OF_FAMILY.get(self._family, UNKNOWN_ARCH)
        self.soc_version = _SOC_VERSIONS.get(self._family, UNKNOWN_SOC_VERSION)

    def _cores(self, key: str) -> int:
        return number(self._platform, "SoCInfo", key)

    def core_num(self) -> int:
        return self._cores("ai_core_cnt" if self._family in ("Ascend910", "Ascend310P") else "vector_core_cnt")

    def core_num_aic(self) -> int:
        return self._cores("cube_core_cnt" if self._split_cores else "ai_core_cnt")

    def core_num_aiv(self) -> int:
        return self._cores("vector_core_cnt" if self._split_cores else "ai_core_cnt")

    def core_num_vector(self) -> int:
        return self._cores("vector_core_cnt") if self._family == "Ascend310P" else 0

    def core_mem_size(self, memory: str, reserved: int = 0) -> int:
        size = number(self._platform, *MEMORY_FIGURES[memory])
        if self.arch == 2201 and memory in ("UB", "L1"):
            size -= 256
        return max(size - reserved if memory == "UB" else size, 0)

    def core_mem_bw(self, memory: str) -> int:
        key = _BANDWIDTH_FIGURES.get(memory)
        return number(self._platform, "AICoreMemoryRates", key) if key else 0

    def lib_api_workspace_size(self) -> int:
        return {2201: 16 * MIB, 3510: 16 * MIB, UNKNOWN_ARCH: NO_VALUE}.get(self.arch, 2 * MIB)

    def group_workspace_size(self) -> int:
        return MIB if self.arch == 2201 else NO_VALUE

    def vec_reg_len(self) -> int:
        return number(self._platform, "AICoreSpec", "vector_reg_width") if self.arch == 3510 else 0

    @staticmethod
    def tsch_num_blocks(slices: int, aic: int, aiv: int) -> int:
        if aic == 0 or aiv == 0 or aic > aiv:
            return slices
        ratio = aiv // aic
        blocks = -(-slices // ratio)
        return 0 if ratio == 2 and blocks > aic else blocks
