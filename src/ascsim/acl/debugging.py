"""What tikicpulib.h calls. Such a program sets up no device, and every launch blocks."""

from ascsim.bridge.runtime import Runtime
from ascsim.device.contexts import contexts
from ascsim.engine.native import engine
from ascsim.errors import InvalidInput


def prepare(runtime: Runtime) -> None:
    contexts.implicit_device = 0


def finish(runtime: Runtime) -> None:
    contexts.wait_for_all()


def allocate(runtime: Runtime, size: int) -> int:
    """The vendor maps a new file, so the bytes start as zeros."""
    prepare(runtime)
    size %= 1 << 64
    if not (address := runtime.device.allocate(max(size, 1), runtime.site)):
        raise InvalidInput(f"GmAlloc: {size} more bytes do not fit in the device's memory")
    engine.fill(address, 0, size)
    return address
