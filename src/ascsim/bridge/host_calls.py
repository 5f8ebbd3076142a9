"""C functions that are written in Python. The headers' declarations are generated from the same signatures."""

import ctypes
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Function = TypeVar("Function", bound=Callable[..., int | None])

ERRORS = {
    "INVALID_PARAM": 100000,
    "UNINITIALIZE": 100001,
    "REPEAT_INITIALIZE": 100002,
    "INVALID_FILE": 100003,
    "REPEAT_FINALIZE": 100037,
    "RT_PARAM_INVALID": 107000,
    "RT_INVALID_DEVICEID": 107001,
    "RT_CONTEXT_NULL": 107002,
    "RT_STREAM_CONTEXT": 107003,
    "RT_MODEL_CONTEXT": 107004,
    "RT_EVENT_TIMESTAMP_INVALID": 107006,
    "RT_CAPTURE_DEPENDENCY": 107024,
    "RT_STREAM_UNJOINED": 107025,
    "RT_STREAM_CAPTURED": 107027,
    "RT_EVENT_CAPTURED": 107028,
    "RT_STREAM_NOT_CAPTURED": 107029,
    "RT_CAPTURE_MODE_NOT_SUPPORT": 107030,
    "RT_STREAM_CAPTURE_IMPLICIT": 107031,
    "STREAM_CAPTURE_CONFLICT": 107032,
    "RT_STREAM_CAPTURE_UNMATCHED": 107036,
    "RT_STREAM_CAPTURE_WRONG_THREAD": 107038,
    "RT_CAPTURE_MODE_BLOCK_ASYNC": 107041,
    "BAD_ALLOC": 200000,
    "API_NOT_SUPPORT": 200001,
    "INVALID_DEVICE": 200002,
    "FEATURE_UNSUPPORTED": 200006,
    "RT_FEATURE_NOT_SUPPORT": 207000,
    "RT_MEMORY_ALLOCATION": 207001,
    "RT_NO_STREAM_RESOURCE": 207008,
    "RT_QUEUE_EMPTY": 207013,
    "RT_QUEUE_FULL": 207014,
    "INTERNAL_ERROR": 500000,
    "FAILURE": 500001,
    "RT_FAILURE": 500003,
    "RT_CONTEXT_RELEASE_ERROR": 507007,
    "RT_AICORE_TIMEOUT": 507014,
    "RT_AICORE_EXCEPTION": 507015,
    "RT_KERNEL_LOOKUP": 507027,
    "RT_VECTOR_CORE_TIMEOUT": 507034,
    "RT_VECTOR_CORE_EXCEPTION": 507035,
    "RT_STREAM_SYNC_TIMEOUT": 507046,
    "RT_EVENT_SYNC_TIMEOUT": 507047,
    "RT_DRV_INTERNAL_ERROR": 507899,
    "RT_STREAM_CAPTURE_INVALIDATED": 507903,
}


class AclError(Exception):
    """Makes the call return that error's code; or 0, which is null, if it does not return an aclError."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.code = ERRORS[name]


class HostFunction(NamedTuple):
    name: str
    returns: str
    parameters: tuple[str, ...]  # as C declares them
    header: str  # empty for a call that only ascsim's own headers make
    is_exclusive: bool
    run: Callable[..., int | None]

    @property
    def target(self) -> str:
        """Its name for `call_host`."""
        return f"{self.run.__module__.removeprefix('ascsim.')}:{self.name}"


HOST_FUNCTIONS: dict[str, HostFunction] = {}
DECLARATIONS: dict[str, list[str]] = {}


def declare(header: str, text: str) -> None:
    """Adds types or constants to a header, before its functions."""
    DECLARATIONS.setdefault(header, []).append(text)


def host_function(
    signature: str, header: str = "acl/acl_rt.h", *, exclusive: bool = True
) -> Callable[[Function], Function]:
    """The function gets the Runtime, then each argument as an integer. None counts as 0, which is ACL_SUCCESS.

    One that may block passes `exclusive=False`. It runs beside other threads' calls, and leaves the device alone.
    """
    match = re.fullmatch(r"(.+?) ?(\w+)\((.*)\)", signature)
    assert match, signature
    returns, name, parameters = match.groups()

    def register(run: Function) -> Function:
        HOST_FUNCTIONS[name] = HostFunction(
            name, returns, tuple(filter(None, parameters.split(", "))), header, exclusive, run
        )
        return run

    return register


def required(pointer: int) -> int:
    if not pointer:
        raise AclError("INVALID_PARAM", "a pointer argument is null")
    return pointer


def put(pointer: int, value: float, ctype: Any = ctypes.c_uint64) -> None:
    """Stores an output argument."""
    ctype.from_address(required(pointer)).value = value


def text_at(pointer: int) -> bytes:
    return ctypes.string_at(required(pointer))


def words_at(pointer: int, count: int) -> list[int]:
    return list((ctypes.c_uint64 * count).from_address(required(pointer))) if count > 0 else []
