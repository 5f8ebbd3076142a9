"""The engine, as the code of a Python kernel calls it."""

import ctypes
import sys
from types import FrameType
from typing import NoReturn

from ascsim.engine.native import engine, libc
from ascsim.errors import InvalidInput

# What a Python kernel calls: see native/bindings/python_kernels.cpp.
issue, ask, insert, load, store = engine.issue, engine.ask, engine.insert, engine.load, engine.store
core_info, in_kernel, current_site = engine.core_info, engine.in_kernel, engine.python_site
issue_at, ask_at, spend, cores_of_block = engine.issue_at, engine.ask_at, engine.spend, engine.cores_of_block
send_signal, await_signal, wait_for_any = engine.signal, engine.await_signal, engine.wait_for_any
on_copy_to_l1, memory_size, fail_at = engine.on_copy_to_l1, engine.memory_size, engine.fail_at
call_back, report, spoil = engine.call_back, engine.report, engine.spoil


def _refuse_host_call() -> NoReturn:
    raise InvalidInput("this call works only inside a kernel; launch one with kernel[cores](arguments)")


engine.on_call_outside_kernel(_refuse_host_call)


def flush_c_output() -> None:
    libc.fflush(None)


def running_frame() -> FrameType | None:
    """From another thread: where the running core's Python code is."""
    return sys._current_frames().get(engine.running_thread())


def write(address: int, data: bytes) -> None:
    """To device memory."""
    engine.copy(address, ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value, len(data))
