"""The functions that the headers of host code call by name."""

import sys
from contextvars import ContextVar

import numpy as np

from ascsim.bridge.host_calls import AclError
from ascsim.bridge.runtime import Runtime
from ascsim.device.contexts import contexts
from ascsim.elements import TYPE_NAMES, TYPES
from ascsim.errors import InvalidInput
from ascsim.findings import paths
from ascsim.operators.hostcode import keys
from ascsim.operators.hostcode.contexts import Shape
from ascsim.platform.ascendc import MEMORY_FIGURES
from ascsim.platform.chip import number

MAX_ERRORS = 20
_LEVELS = ("debug", "info", "warning", "error")
_ORDER = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex32 complex64 complex128"
_WIDENING = {name: place for place, name in enumerate(_ORDER.split())}
# Where neither type holds the other.
_MEETINGS = {("uint8", "int8"): "int16", ("float16", "bfloat16"): "float32", ("float32", "complex32"): "complex64"}
_MEETINGS |= {("float64", "complex32"): "complex128", ("float64", "complex64"): "complex128"}
# While Python waits for a function of the host code: the errors that it has logged.
logged_errors: ContextVar[list[str] | None] = ContextVar("logged_errors", default=None)


def log_error(message: str) -> None:
    if (errors := logged_errors.get()) is None:
        print(f"[error] {message}", file=sys.stderr)
        contexts.thread.last_error = contexts.thread.last_error or AclError("INVALID_PARAM", message)
    elif len(errors) < MAX_ERRORS:
        errors.append(message)


def log(level: int, path: str, line: int, text: bytes) -> None:
    place = "" if not line or paths.is_own(path) else f"{paths.shorten(path)}:{line}: "
    message = place + text.decode(errors="replace").strip()
    if _LEVELS[level] == "error":
        log_error(message)
    else:
        print(f"[{_LEVELS[level]}] {message}", file=sys.stderr)


def memory_size(runtime: Runtime, platform: int, memory: int) -> int:
    """Unlike PlatformAscendC, this keeps nothing back."""
    return number(runtime.platform(platform), *list(MEMORY_FIGURES.values())[memory]) if 0 <= memory < 7 else 0


def figure(runtime: Runtime, platform: int, section: str, key: str) -> int:
    value = runtime.platform(platform).figure(section, key)
    return runtime.lasting_text(value.encode()) if value else 0


def broadcast(addresses: list[int], result: int) -> bool:
    if not (result and all(addresses)):
        return False
    given = [Shape.from_address(address).read() for address in addresses]
    try:
        Shape.from_address(result).write(np.broadcast_shapes(*given))
    except ValueError:
        log_error(f"the shapes {' and '.join(str(list(shape)) for shape in given)} do not broadcast")
        return False
    return True


def promote(*codes: int) -> int:
    """As torch does. The wider unsigned types go only with themselves and with complex ones."""
    names = sorted({TYPE_NAMES.get(code, "undefined") for code in codes}, key=lambda name: _WIDENING.get(name, -1))
    narrow, wide = names[0], names[-1]
    if narrow not in _WIDENING and narrow != wide and not wide.startswith("complex"):
        wide = "undefined"
    return TYPES[_MEETINGS.get((narrow, wide), wide)].code


def encode_key(declared: list[tuple[str, str, list[int]]], values: list[int]) -> int:
    fields = [keys.field(*field) for field in declared]
    try:
        return keys.encode(fields, values)
    except InvalidInput as error:
        log_error(str(error))
        return -1
