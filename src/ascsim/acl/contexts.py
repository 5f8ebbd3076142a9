"""Start-up, devices, contexts and errors."""

import ctypes
from typing import NamedTuple

from ascsim.bridge.host_calls import ERRORS, AclError, declare, host_function, put
from ascsim.bridge.runtime import Runtime
from ascsim.device.server import DEVICES, server
from ascsim.elements import BY_ACL_CODE

_TYPES = ", ".join(f"ACL_{entry.vendor_name} = {code}" for code, entry in BY_ACL_CODE.items())
_FORMATS = {"UNDEFINED": -1, "NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "FRACTAL_Z": 4, "FRACTAL_NZ": 29, "NCDHW": 30}

declare(
    "acl/acl_base.h",
    f"""
#include "ascsim/float16_bits.h"
typedef int aclError;
typedef uint16_t aclFloat16;
typedef void *aclrtStream, *aclrtEvent, *aclrtContext;
constexpr int ACL_SUCCESS = 0, ACL_ERROR_NONE = 0, ACL_RT_SUCCESS = 0;
constexpr int {", ".join(f"ACL_ERROR_{name} = {code}" for name, code in ERRORS.items())};
enum aclDataType {{ ACL_DT_UNDEFINED = -1, {_TYPES} }};
enum aclFormat {{ {", ".join(f"ACL_FORMAT_{name} = {code}" for name, code in _FORMATS.items())} }};
inline float aclFloat16ToFloat(aclFloat16 value) {{ return ::ascsim::half_to_float(value); }}
inline aclFloat16 aclFloatToFloat16(float value) {{ return ::ascsim::float_to_half(value); }}
""",
)
declare(
    "acl/acl_rt.h",
    """
enum aclrtRunMode { ACL_DEVICE, ACL_HOST };
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
""",
)


class Context(NamedTuple):
    device_id: int


@host_function("aclError aclInit(const char* configPath)")
def initialize(runtime: Runtime, config: int) -> None:
    if runtime.is_initialized:
        raise AclError("REPEAT_INITIALIZE", "it has been called already")
    runtime.is_initialized = True


@host_function("aclError aclFinalize()")
def finalize(runtime: Runtime) -> None:
    runtime.is_initialized = False
    runtime.streams.wait_for_all()


def _check_id(device_id: int) -> int:
    if not 0 <= device_id < DEVICES:
        raise AclError("RT_INVALID_DEVICEID", f"device {device_id} is outside 0 to {DEVICES - 1}")
    return device_id


@host_function("aclError aclrtSetDevice(int32_t deviceId)")
def set_device(runtime: Runtime, device_id: int) -> None:
    server.current, runtime.has_device = _check_id(device_id), True
    runtime.context = runtime.handle_for(Context(device_id))


@host_function("aclError aclrtResetDevice(int32_t deviceId)")
@host_function("aclError aclrtResetDeviceForce(int32_t deviceId)")
def reset_device(runtime: Runtime, device_id: int) -> None:
    _check_id(device_id)
    runtime.streams.wait_for_all()


@host_function("aclError aclrtGetDevice(int32_t* deviceId)")
def get_device(runtime: Runtime, device_id: int) -> None:
    runtime.require_device()
    put(device_id, server.current, ctypes.c_int32)


@host_function("aclError aclrtGetDeviceCount(uint32_t* count)")
def count_devices(runtime: Runtime, count: int) -> None:
    put(count, DEVICES, ctypes.c_uint32)


@host_function("aclError aclrtGetRunMode(aclrtRunMode* runMode)")
def get_run_mode(runtime: Runtime, mode: int) -> None:
    put(mode, 1, ctypes.c_int32)


@host_function("aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId)")
def create_context(runtime: Runtime, context: int, device_id: int) -> None:
    set_device(runtime, device_id)
    put(context, runtime.context)


@host_function("aclError aclrtDestroyContext(aclrtContext context)")
def destroy_context(runtime: Runtime, context: int) -> None:
    runtime.resolve(context, Context, release=True)
    runtime.streams.wait_for_all()


@host_function("aclError aclrtSetCurrentContext(aclrtContext context)")
def set_context(runtime: Runtime, context: int) -> None:
    server.current, runtime.context = runtime.resolve(context, Context).device_id, context


@host_function("aclError aclrtGetCurrentContext(aclrtContext* context)")
def get_context(runtime: Runtime, context: int) -> None:
    runtime.require_device()
    put(context, runtime.context)


@host_function("aclError aclrtPeekAtLastError(aclrtLastErrLevel level)")
def peek_at_error(runtime: Runtime, level: int) -> int:
    return runtime.last_error.code if runtime.last_error else 0


@host_function("aclError aclrtGetLastError(aclrtLastErrLevel level)")
def take_error(runtime: Runtime, level: int) -> int:
    code, runtime.last_error = peek_at_error(runtime, level), None
    return code


@host_function("const char* aclGetRecentErrMsg()")
def error_message(runtime: Runtime) -> int:
    return runtime.lasting_text(str(runtime.last_error).encode()) if runtime.last_error else 0
