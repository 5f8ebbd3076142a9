"""The calls that tie ascsim's Python to Linux and its C library. The engine's are in native/host/."""

import ctypes
import os

libc = ctypes.CDLL(None)


def flush_c_output() -> None:
    libc.fflush(None)


def usable_processors() -> int:
    return len(os.sched_getaffinity(0))
