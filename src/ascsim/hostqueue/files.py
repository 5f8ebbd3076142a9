"""Queue names, and the files in shared memory that they stand for."""

import errno
import fcntl
import hashlib
import os
import stat
from pathlib import Path

from ascsim.errors import InvalidInput
from ascsim.hostqueue import linux
from ascsim.hostqueue.errors import OutOfSharedMemory, QueueError, QueueNotFound

MAX_NAME_BYTES = 127


def directory() -> Path:
    return Path(os.environ.get("ASCSIM_QUEUE_DIR") or "/dev/shm").absolute()


def _prefix() -> str:
    return f"ascsim-queue-{os.geteuid()}-"


def encode_name(name: str) -> bytes:
    if not isinstance(name, str) or not name or "\0" in name:
        raise InvalidInput(f"a queue's name is a string that is not empty and has no zero byte, not {name!r:.80}")
    try:
        encoded = name.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise InvalidInput(f"{name!r:.80} cannot be a queue's name: {error}") from error
    if len(encoded) > MAX_NAME_BYTES:
        raise InvalidInput(f"a queue's name has at most {MAX_NAME_BYTES} bytes, and this one has {len(encoded)}")
    return encoded


def path_of(name: str) -> Path:
    """A digest, because a name may hold any character, a slash included."""
    return directory() / (_prefix() + hashlib.sha256(encode_name(name)).hexdigest()[:32])


def all_paths() -> list[Path]:
    return sorted(directory().glob(_prefix() + "*"))


def storage_error(error: OSError, folder: Path, doing: str) -> QueueError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EFBIG):
        return OutOfSharedMemory(
            f"shared memory in {folder} ran out while {doing} ({error.strerror}). Lower the depth, enlarge {folder} "
            "(docker run --shm-size), or set ASCSIM_QUEUE_DIR to a folder with more room"
        )
    return QueueError(f"cannot use {folder} while {doing}: {error.strerror}")


def create_unnamed(folder: Path) -> int:
    """A file that nobody can open before `publish`, and that vanishes if this process dies first."""
    fd = os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600)
    os.fchmod(fd, 0o600)
    return fd


def publish(fd: int, path: Path) -> bool:
    """Gives the file its name, unless that is taken."""
    try:
        # The descriptor is ignored for an absolute path, but makes Python call linkat, which follows the /proc link.
        os.link(f"/proc/self/fd/{fd}", path, src_dir_fd=fd)
    except FileExistsError:
        return False
    return True


def open_private(path: Path, name: str) -> int:
    try:
        fd = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
    except FileNotFoundError:
        raise QueueNotFound(f"there is no queue {name!r}") from None
    except OSError as error:
        raise QueueError(f"cannot open the queue {name!r} at {path}: {error.strerror}") from error
    status = os.fstat(fd)
    if status.st_uid != os.geteuid() or status.st_mode & 0o077 or not stat.S_ISREG(status.st_mode):
        os.close(fd)
        raise QueueError(f"refusing the queue {name!r}: {path} is not a file that only this user can open")
    return fd


def unpublish(fd: int, path: Path) -> None:
    """Removes the name, unless it has passed to another queue meanwhile."""
    guard = linux.reopen(fd)
    try:
        fcntl.flock(guard, fcntl.LOCK_EX)
        if os.path.samestat(os.fstat(fd), path.lstat()):
            path.unlink()
    except FileNotFoundError:
        pass
    finally:
        fcntl.flock(guard, fcntl.LOCK_UN)
        os.close(guard)
