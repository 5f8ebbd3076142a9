"""The calls that tie ascsim's Python to Linux and its C library. The engine's are in native/host/."""

import contextlib
import ctypes
import fcntl
import functools
import os
import signal
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

libc = ctypes.CDLL(None)
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_RTLD_DI_LINKMAP = 2
_HAS_A_GAP = 0o600
_exit_handlers: list[object] = []


def flush_c_output() -> None:
    libc.fflush(None)


def usable_processors() -> int:
    return len(os.sched_getaffinity(0))


def end_with_parent() -> None:
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def adopt_orphans() -> None:
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)


def on_exit(action: Callable[[int], None]) -> None:
    """C's `exit` calls it with the status, after all that is registered later."""
    _exit_handlers.append(ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)(lambda status, _: action(status)))
    libc.on_exit(_exit_handlers[-1], None)


def lock_bytes(descriptor: int, how: str, start: int, count: int = 1, *, wait: bool = True) -> bool:
    """`how` is shared, sole or none. The lock is the open file's, so it also keeps out this process's other threads."""
    kind = {"shared": fcntl.F_RDLCK, "sole": fcntl.F_WRLCK, "none": fcntl.F_UNLCK}[how]
    request = struct.pack("hhqqi4x", kind, os.SEEK_SET, start, count, 0)
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, request)
    except BlockingIOError:
        return False
    return True


@functools.cache
def boot_id() -> bytes:
    with open("/proc/sys/kernel/random/boot_id", "rb") as file:
        return file.read()


def _process_file(pid: int, name: str) -> bytes:
    """Empty if the process is gone."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()
    return b""


def _process_figure(pid: int, column: int) -> int:
    """Columns are numbered as in proc_pid_stat(5)."""
    figures = _process_file(pid, "stat").rpartition(b")")[2].split()
    return int(figures[column - 3]) if figures else 0


def start_time(pid: int) -> int:
    """Tells a process from a later one with its id. It is 0 if there is none."""
    return _process_figure(pid, 22)


def commands_of_ancestors() -> Iterator[list[str]]:
    """The nearest comes first."""
    pid = os.getppid()
    while pid > 1:
        yield os.fsdecode(_process_file(pid, "cmdline")).split("\0")
        pid = _process_figure(pid, 4)


class SharedFile(NamedTuple):
    """A file with no name, which other processes reach through its owner's descriptor. They keep none of their own."""

    path: str
    device: int
    inode: int

    def exists(self) -> bool:
        """Once the owner has closed it, the path may lead to another file."""
        try:
            found = os.stat(self.path)
        except FileNotFoundError:
            return False
        return (found.st_dev, found.st_ino) == (self.device, self.inode)

    def append(self, data: bytes) -> bool:
        """In one piece, whoever else is writing. Fails if the file is gone or cannot grow."""
        if not self.exists():
            return False
        try:
            with open(os.open(self.path, os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as file:
                while data:
                    data = data[file.write(data) :]
        except OSError:
            os.chmod(self.path, _HAS_A_GAP)  # which takes no room
            return False
        return True

    def has_a_gap(self) -> bool:
        """Whether something could not be appended."""
        return os.stat(self.path).st_mode & 0o777 == _HAS_A_GAP


def create_shared_file() -> tuple[int, SharedFile]:
    """Also gives the owner's descriptor."""
    found = os.fstat(descriptor := os.memfd_create("ascsim"))
    return descriptor, SharedFile(f"/proc/{os.getpid()}/fd/{descriptor}", found.st_dev, found.st_ino)


def load_image(image: bytes) -> ctypes.CDLL:
    """The descriptor stays open, so that addr2line can read the module by its path."""
    descriptor, file = create_shared_file()
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(image)
    return ctypes.CDLL(file.path, os.RTLD_LAZY)


def load_address(module: ctypes.CDLL) -> int:
    link_map = ctypes.POINTER(ctypes.c_uint64)()
    libc.dlinfo(ctypes.c_void_p(module._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return int(link_map[0])
