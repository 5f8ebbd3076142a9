"""Start-up, devices, contexts and errors."""

import contextlib
import ctypes
import json
import os
from pathlib import Path

from ascsim.bridge.host_calls import ERRORS, AclError, declare, host_function, put, required, text_at
from ascsim.bridge.runtime import Runtime
from ascsim.device.contexts import Context, contexts
from ascsim.device.server import DEVICES
from ascsim.elements import BY_ACL_CODE

_TYPES = ", ".join(f"ACL_{entry.vendor_name} = {code}" for code, entry in BY_ACL_CODE.items())
_FORMAT_NAMES = "NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1HWC0_C04 HWCN NDHWC FRACTAL_NZ NCDHW NDC1HWC0 FRACTAL_Z_3D NC NCL"
_FORMAT_CODES = (0, 1, 2, 3, 4, 12, 16, 27, 29, 30, 32, 33, 35, 47)
_FORMATS = {"UNDEFINED": -1} | dict(zip(_FORMAT_NAMES.split(), _FORMAT_CODES, strict=True))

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


@host_function("aclError aclInit(const char* configPath)")
def initialize(runtime: Runtime, config: int) -> None:
    if runtime.is_initialized:
        raise AclError("REPEAT_INITIALIZE", "it has been called already")
    runtime.is_initialized = True
    # The file's other settings are for dumps and profiles.
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        settings = json.loads(Path(os.fsdecode(text_at(config))).read_bytes()) if config else {}
        contexts.implicit_device = _check_id(int(settings["defaultDevice"]["default_device"]))


@host_function("aclError aclFinalize()")
def finalize(runtime: Runtime) -> None:
    runtime.is_initialized = False
    contexts.wait_for_all()


def _check_id(device_id: int) -> int:
    if not 0 <= device_id < DEVICES:
        raise AclError("RT_INVALID_DEVICEID", f"device {device_id} is outside 0 to {DEVICES - 1}")
    return device_id


@host_function("aclError aclrtSetDevice(int32_t deviceId)")
def set_device(runtime: Runtime, device_id: int) -> None:
    contexts.set_device(_check_id(device_id))


@host_function("aclError aclrtResetDevice(int32_t deviceId)")
def reset_device(runtime: Runtime, device_id: int, force: bool = False) -> None:
    if not contexts.reset_device(_check_id(device_id), force, runtime.site):
        raise AclError("RT_CONTEXT_RELEASE_ERROR", f"device {device_id} is reset more often than it was set")


@host_function("aclError aclrtResetDeviceForce(int32_t deviceId)")
def force_reset(runtime: Runtime, device_id: int) -> None:
    reset_device(runtime, device_id, force=True)


@host_function("aclError aclrtGetDevice(int32_t* deviceId)")
def get_device(runtime: Runtime, device_id: int) -> None:
    put(device_id, runtime.context.device.number, ctypes.c_int32)


def _check_peer(device_id: int, peer_id: int) -> int:
    if _check_id(device_id) == _check_id(peer_id):
        raise AclError("INVALID_PARAM", f"device {device_id} cannot be its own peer")
    return peer_id


@host_function("aclError aclrtDeviceCanAccessPeer(int32_t* canAccessPeer, int32_t deviceId, int32_t peerDeviceId)")
def can_access_peer(runtime: Runtime, result: int, device_id: int, peer_id: int) -> None:
    _check_peer(device_id, peer_id)
    put(result, 1, ctypes.c_int32)


@host_function("aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags)")
def enable_peer(runtime: Runtime, peer_id: int, flags: int) -> None:
    if flags:
        raise AclError("FEATURE_UNSUPPORTED", "the flags are reserved, and must be 0")
    device = runtime.context.device
    device.set_peers(device.peers | {_check_peer(device.number, peer_id)})


@host_function("aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId)")
def disable_peer(runtime: Runtime, peer_id: int) -> None:
    device = runtime.context.device
    device.set_peers(device.peers - {_check_peer(device.number, peer_id)})


@host_function("aclError aclrtGetDeviceCount(uint32_t* count)")
def count_devices(runtime: Runtime, count: int) -> None:
    put(count, DEVICES, ctypes.c_uint32)


@host_function("aclError aclrtGetRunMode(aclrtRunMode* runMode)")
def get_run_mode(runtime: Runtime, mode: int) -> None:
    put(mode, 1, ctypes.c_int32)


@host_function("aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId)")
def create_context(runtime: Runtime, context: int, device_id: int) -> None:
    put(required(context), runtime.lasting_handle(contexts.create(_check_id(device_id))))


def _live_context(runtime: Runtime, handle: int) -> Context:
    context = runtime.resolve(required(handle), Context)
    if not context.is_live:
        raise AclError("RT_CONTEXT_NULL", "the context has been destroyed, or its device reset")
    return context


@host_function("aclError aclrtDestroyContext(aclrtContext context)")
def destroy_context(runtime: Runtime, handle: int) -> None:
    context = _live_context(runtime, handle)
    if contexts.is_default(context):
        raise AclError("RT_CONTEXT_NULL", "a device's default context ends only with aclrtResetDevice")
    contexts.destroy(context, runtime.site)


@host_function("aclError aclrtSetCurrentContext(aclrtContext context)")
def set_context(runtime: Runtime, context: int) -> None:
    contexts.choose(_live_context(runtime, context))


@host_function("aclError aclrtGetCurrentContext(aclrtContext* context)")
def get_context(runtime: Runtime, context: int) -> None:
    put(context, runtime.lasting_handle(runtime.context))


@host_function("aclError aclrtCtxGetCurrentDefaultStream(aclrtStream* stream)")
def get_default_stream(runtime: Runtime, stream: int) -> None:
    put(stream, runtime.lasting_handle(runtime.context.default_stream))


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
