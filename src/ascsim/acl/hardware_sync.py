"""The calls by which a host program readies flags between cores, in acl's spelling and in the lower runtime's."""

import ctypes

from ascsim.bridge.host_calls import declare, host_function, put
from ascsim.bridge.runtime import Runtime
from ascsim.platform.chip import number

_HEADER = "runtime/rt.h"
# On the chip these are registers, which a kernel only names to set_ffts_base_addr. No memory lies here.
_ADDRESS, _LENGTH = 0x8000_0000_0000_0000, 4096

declare(_HEADER, "using rtError_t = int32_t; using rtStream_t = void*; constexpr rtError_t RT_ERROR_NONE = 0;")


@host_function("aclError aclrtGetHardwareSyncAddr(void** addr)")
def sync_address(runtime: Runtime, address: int) -> None:
    put(address, _ADDRESS)


@host_function("rtError_t rtGetC2cCtrlAddr(uint64_t* addr, uint32_t* len)", _HEADER)
def sync_address_and_length(runtime: Runtime, address: int, length: int) -> None:
    put(address, _ADDRESS)
    put(length, _LENGTH, ctypes.c_uint32)


@host_function("rtError_t rtGetAiCoreCount(uint32_t* aiCoreCnt)", _HEADER)
def core_count(runtime: Runtime, count: int) -> None:
    put(count, number(runtime.device.platform, "SoCInfo", "ai_core_cnt"), ctypes.c_uint32)
