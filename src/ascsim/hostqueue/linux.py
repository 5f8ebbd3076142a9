"""The three Linux facilities that a queue rests on: robust mutexes, futexes and open-file locks."""

import ctypes
import fcntl
import os
import platform
import struct
import time

from ascsim.errors import Unsupported

# Calls that cannot block keep the GIL. Giving it up while holding a queue's mutex would stall every other process
# for as long as one of our threads computes.
_quick = ctypes.PyDLL(None)
_blocking = ctypes.CDLL(None)

try_lock = _quick.pthread_mutex_trylock
unlock = _quick.pthread_mutex_unlock
mark_consistent = _quick.pthread_mutex_consistent

_PTHREAD_PROCESS_SHARED = 1
_PTHREAD_MUTEX_ROBUST = 1
_PTHREAD_MUTEX_ERRORCHECK = 2

_SYS_FUTEX = {"x86_64": 202, "aarch64": 98, "riscv64": 98, "loongarch64": 98, "ppc64le": 221}.get(platform.machine())
_FUTEX_WAIT = 0
_FUTEX_WAKE = 1
_EVERY_WAITER = 2**31 - 1

_Timespec = ctypes.c_long * 2
_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid


def check_machine() -> None:
    if _SYS_FUTEX is None:
        raise Unsupported(f"host queues do not run on {platform.machine()} processors")


def _timespec(seconds: float) -> object:
    return _Timespec(int(seconds), int(seconds % 1 * 1e9))


def init_mutex(mutex: object) -> None:
    """Makes a mutex that processes share, and that the kernel hands on when its holder dies."""
    attributes = ctypes.create_string_buffer(64)
    _quick.pthread_mutexattr_init(attributes)
    _quick.pthread_mutexattr_setpshared(attributes, _PTHREAD_PROCESS_SHARED)
    _quick.pthread_mutexattr_settype(attributes, _PTHREAD_MUTEX_ERRORCHECK)
    status = _quick.pthread_mutexattr_setrobust(attributes, _PTHREAD_MUTEX_ROBUST)
    if status := status or _quick.pthread_mutex_init(mutex, attributes):
        raise Unsupported(f"host queues need robust mutexes, which this system refuses: {os.strerror(status)}")


def timed_lock(mutex: object, seconds: float) -> int:
    return int(_blocking.pthread_mutex_timedlock(mutex, _timespec(time.time() + seconds)))


def sleep_while_set(flag: object, seconds: float) -> None:
    """Sleeps until `wake`, a signal or the time is up. Returns at once unless the flag is 1."""
    _blocking.syscall(_SYS_FUTEX, flag, _FUTEX_WAIT, 1, _timespec(seconds))


def wake(flag: object) -> None:
    _quick.syscall(_SYS_FUTEX, flag, _FUTEX_WAKE, _EVERY_WAITER)


def reopen(fd: int) -> int:
    """The same file under a description of its own, which locks belong to. It works after the name is gone."""
    return os.open(f"/proc/self/fd/{fd}", os.O_RDWR)


def hold_byte(fd: int, byte: int) -> None:
    """Locks a byte until `fd` is closed, as it is when its process dies in whatever way."""
    fcntl.fcntl(fd, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0))


def is_byte_held(fd: int, byte: int) -> bool:
    answer = fcntl.fcntl(fd, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0))
    return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)
