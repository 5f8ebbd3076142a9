"""The functions that the headers of host code call by name."""

import sys
from contextvars import ContextVar

import numpy as np

from ascsim.bridge.runtime import Runtime
from ascsim.errors import InvalidInput
from ascsim.findings import paths
from ascsim.operators.hostcode import keys
from ascsim.operators.hostcode.contexts import Shape
from ascsim.platform.ascendc import MEMORY_FIGURES
from ascsim.platform.chip import number

MAX_ERRORS = 20
_LEVELS = ("debug", "info", "warning", "error")
# While Python waits for a function of the host code: the errors that it has logged.
logged_errors: ContextVar[list[str] | None] = ContextVar("logged_errors", default=None)


def log_error(message: str) -> None:
    if (errors := logged_errors.get()) is None:
        print(f"[error] {message}", file=sys.stderr)
    elif len(errors) < MAX_ERRORS:
        errors.append(message)


def log(level: int, path: str, line: int, text: bytes) -> None:
    place = "" if paths.is_own(path) else f"{paths.shorten(path)}:{line}: "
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


def encode_key(declared: list[tuple[str, str, list[int]]], *values: int) -> int:
    fields = [keys.field(*field) for field in declared]
    try:
        return keys.encode(fields, values)
    except InvalidInput as error:
        log_error(str(error))
        return -1
