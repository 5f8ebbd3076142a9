"""Questions about the chip."""

import ctypes
import functools
import os

from ascsim.bridge.host_calls import AclError, declare, host_function, put, required, text_at
from ascsim.bridge.runtime import Runtime
from ascsim.platform import Platform, PlatformError, catalog
from ascsim.platform.ascendc import MEMORY_FIGURES, PlatformAscendC
from ascsim.platform.chip import number

# The release of the toolkit whose API is simulated.
TOOLKIT_VERSION = (9, 1, 0)
VERSION_NUMBER = TOOLKIT_VERSION[0] * 10_000_000 + TOOLKIT_VERSION[1] * 100_000 + TOOLKIT_VERSION[2] * 1000
_HEADER = "acl/acl_platform.h"
_KEYS = list(catalog.device_keys())
_CORES = list(catalog.INSTRUCTION_SECTIONS)
_ATTRIBUTES = {101: ("SoCInfo", "ai_core_cnt"), 102: ("SoCInfo", "cube_core_cnt"), 201: ("SoCInfo", "vector_core_cnt")}

declare(_HEADER, f"enum aclplatformDevInfo : int {{ {', '.join(f'ACL_PLATFORM_{key}' for key in _KEYS)} }};")
declare(
    _HEADER, "enum aclplatformCoreType : int { ACL_PLATFORM_CORE_TYPE_AI_CORE, ACL_PLATFORM_CORE_TYPE_VECTOR_CORE };"
)
declare(
    "acl/acl_rt.h",
    "enum aclrtDevAttr { ACL_DEV_ATTR_AICORE_CORE_NUM = 101, ACL_DEV_ATTR_CUBE_CORE_NUM, "
    "ACL_DEV_ATTR_VECTOR_CORE_NUM = 201 };\n"
    "enum aclDeviceInfo { ACL_DEVICE_INFO_UNDEFINED = -1, ACL_DEVICE_INFO_AI_CORE_NUM, "
    "ACL_DEVICE_INFO_VECTOR_CORE_NUM, ACL_DEVICE_INFO_L2_SIZE };",
)


def _choose(choices: list[str], index: int) -> str:
    if not 0 <= index < len(choices):
        raise AclError("INVALID_PARAM", f"the type {index} is outside 0 to {len(choices) - 1}")
    return choices[index]


def _answer(question: "functools.partial[str]", buffer: int, room: int) -> None:
    try:
        text = question().encode() + b"\0"
    except PlatformError as error:
        raise AclError("INVALID_PARAM", str(error)) from None
    if len(text) > room:
        raise AclError("INVALID_PARAM", f"the answer needs {len(text)} bytes, and maxLen is {room}")
    ctypes.memmove(required(buffer), text, len(text))


@host_function("aclError aclplatformGetDeviceInfo(aclplatformDevInfo infoType, char* value, uint32_t maxLen)", _HEADER)
def device_info(runtime: Runtime, key: int, buffer: int, room: int) -> None:
    _answer(functools.partial(runtime.device.platform.device_info, _choose(_KEYS, key)), buffer, room)


@host_function(
    "aclError aclplatformGetInstructionInfo(aclplatformCoreType type, const char* instruction, "
    "char* value, uint32_t maxLen)",
    _HEADER,
)
def instruction_info(runtime: Runtime, core: int, name: int, buffer: int, room: int) -> None:
    question = runtime.device.platform.instruction_info
    _answer(functools.partial(question, _choose(_CORES, core), os.fsdecode(text_at(name))), buffer, room)


@host_function("aclError aclsysGetVersionNum(char* pkgName, int32_t* versionNum)")
def package_version(runtime: Runtime, package: int, result: int) -> None:
    """All of the toolkit's packages have one version."""
    put(result, VERSION_NUMBER, ctypes.c_int32)


@host_function("const char* aclrtGetSocName()")
def soc_name(runtime: Runtime) -> int:
    return runtime.lasting_text(runtime.device.platform.name.encode())


@host_function("aclError aclrtGetDeviceInfo(uint32_t deviceId, aclrtDevAttr attr, int64_t* value)")
def device_attribute(runtime: Runtime, device_id: int, attribute: int, result: int) -> None:
    if attribute not in _ATTRIBUTES:
        raise AclError("INVALID_PARAM", f"there is no attribute {attribute}")
    put(result, number(runtime.device.platform, *_ATTRIBUTES[attribute]))


@host_function("aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, int64_t* value)")
def device_capability(runtime: Runtime, device_id: int, kind: int, result: int) -> None:
    put(
        result, number(runtime.device.platform, "SoCInfo", _choose(["ai_core_cnt", "vector_core_cnt", "l2_size"], kind))
    )


@host_function("void* open_platform(const char* soc)", header="")
def open_platform(runtime: Runtime, soc: int) -> int:
    """Null for an unknown chip."""
    try:
        platform = Platform(os.fsdecode(text_at(soc))) if soc else runtime.device.platform
    except PlatformError:
        return 0
    return runtime.handle_for(platform)


@host_function("int64_t ask_platform(void* platform, const char* question, ...)", header="")
def ask_platform(runtime: Runtime, handle: int, question: int, *arguments: int) -> int:
    """Calls the method of PlatformAscendC that `question` names."""
    chip = PlatformAscendC(runtime.platform(handle))
    name = text_at(question).decode()
    answer = getattr(chip, name)
    if name.startswith("core_mem"):
        return int(answer(_choose(list(MEMORY_FIGURES), arguments[0]), *arguments[1:]))
    return int(answer(*arguments) if callable(answer) else answer)
