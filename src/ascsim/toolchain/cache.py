"""What has been built, kept by key under a size limit. Any number of runs share it.

An entry is a folder, with a seal beside it that is written last. The seal's time is the entry's last use. Each entry
has two bytes of one file of locks: its users share the first, and its builder has the second. The kernel drops a lock
with its process, so a run that is killed blocks nobody, and the next build clears up after it.
"""

import contextlib
import functools
import hashlib
import itertools
import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ascsim import host, sizes
from ascsim.errors import InvalidInput

DEFAULT_LIMIT = "2G"
# The kind of the entries whose sources are ours, so that no finding points into them. See findings/paths.py.
OWN = "ascsim"
_TOTAL = "total"  # the name of the lock on the running total, which is the text of the file of locks
_SEAL = ".seal"

Part = bytes | str | os.PathLike[str]
Build = Callable[[Path], object]

_scope: ContextVar[Callable[[], int] | None] = ContextVar("scope", default=None)


class Usage(NamedTuple):
    entries: int
    size: int


def digest(*parts: Part) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else os.fsencode(part)
        hashed.update(len(data).to_bytes(8) + data)
    return hashed.hexdigest()[:16]


def folder() -> Path:
    return Path(os.environ.get("ASCSIM_CACHE") or platformdirs.user_cache_path("ascsim")).absolute()


def limit() -> int:
    return sizes.parse("ASCSIM_CACHE_SIZE", os.environ.get("ASCSIM_CACHE_SIZE") or DEFAULT_LIMIT)


def store() -> Path:
    """Nothing outside it is ever removed, since the user may keep other things in the cache's folder."""
    return folder() / "store.1"


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        named = Path(os.fsdecode(error.filename or "/"))
        if not (named.is_relative_to(folder()) or folder().is_relative_to(named)):
            raise
        raise InvalidInput(
            f"cannot use the cache in {folder()}: {error.strerror or error}; "
            "set ASCSIM_CACHE to a folder that you can write, and that has room"
        ) from None


def _open_locks() -> int:
    (store() / "work").mkdir(parents=True, exist_ok=True)
    return os.open(store() / "locks", os.O_RDWR | os.O_CREAT, 0o666)


@functools.cache
def _locks_of_process(pid: int, place: Path) -> int:
    """A fork has its own, or its parent would hold all that it has used."""
    return _open_locks()


@contextlib.contextmanager
def _new_locks() -> Iterator[int]:
    with _explained():
        locks = _open_locks()
    try:
        yield locks
    finally:
        host.lock_bytes(locks, "none", 0, 0)  # a fork may have a copy of the descriptor
        os.close(locks)


def _byte_of(name: str) -> int:
    return int(digest(name), 16) >> 3 << 1


def _hold(name: str, is_lasting: bool) -> None:
    scope = None if is_lasting else _scope.get()
    host.lock_bytes(scope() if scope else _locks_of_process(os.getpid(), store()), "shared", _byte_of(name))


def _claim(locks: int, name: str) -> bool:
    """Succeeds if nobody uses or builds it."""
    return host.lock_bytes(locks, "sole", _byte_of(name), 2, wait=False)


@contextlib.contextmanager
def holding() -> Iterator[None]:
    """The entries that this thread gets in here are held until the end of it, and not for the process's life."""
    with contextlib.ExitStack() as stack:
        # At first use, since a run that builds nothing needs no cache.
        token = _scope.set(functools.cache(lambda: stack.enter_context(_new_locks())))
        try:
            yield
        finally:
            _scope.reset(token)


def _files_in(top: Path) -> list[str]:
    paths = (os.path.join(parent, name) for parent, folders, files in os.walk(top) for name in (*folders, *files))
    return sorted(path[len(str(top)) + 1 :] for path in paths)


def _stamp(top: Path, files: list[str]) -> str:
    """While it is the same, no file needs to be read. A power cut changes it too."""
    found = (os.lstat(f"{top}/{file}") for file in files)
    return digest(host.boot_id(), " ".join(f"{each.st_size} {each.st_ctime_ns}" for each in found))


def _checksum(top: Path, files: list[str]) -> int:
    total = 0
    for path in (top / file for file in files):
        total = zlib.crc32(b"%d" % (path.lstat().st_mode & 0o170100), total)
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as stream:
                while block := stream.read(1 << 20):
                    total = zlib.crc32(block, total)
    return total


def _seal_of(name: str) -> Path:
    return store() / f"{name}{_SEAL}"


def _is_whole(name: str) -> bool:
    top, seal = store() / name, _seal_of(name)
    try:
        facts = json.loads(seal.read_bytes())
        if facts["stamp"] == (stamp := _stamp(top, facts["files"])):
            os.utime(seal)
        elif facts["checksum"] == _checksum(top, facts["files"]):
            seal.write_text(json.dumps(facts | {"stamp": stamp}))
        else:
            return False
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return top.is_dir()


def _size(top: Path, files: list[str]) -> int:
    """On the disk, with the folder and the seal."""
    return 8192 + sum(-(-os.lstat(top / file).st_size // 4096) * 4096 for file in files)


def _remove(name: str) -> None:
    _seal_of(name).unlink(missing_ok=True)
    shutil.rmtree(store() / name, ignore_errors=True)
    shutil.rmtree(store() / "work" / name, ignore_errors=True)


def _remove_if_unused(name: str) -> bool:
    with _new_locks() as locks:
        if is_unused := _claim(locks, name):
            _remove(name)
    return is_unused


def _clear_up() -> None:
    """After the runs that were killed in a build."""
    for name in os.listdir(store() / "work"):
        _remove_if_unused(name)


def _listing() -> list[tuple[int, int, str]]:
    """Each entry's last use, size and name, the oldest first."""
    found = []
    for name in {name.removesuffix(_SEAL) for name in os.listdir(store())} - {"work", "locks"}:
        try:
            found.append(
                (_seal_of(name).stat().st_mtime_ns, int(json.loads(_seal_of(name).read_bytes())["size"]), name)
            )
        except (OSError, ValueError, LookupError, TypeError):
            found.append((0, 0, name))
    return sorted(found)


def _evict(most: int) -> int:
    """Returns the size that is left."""
    entries = _listing()
    total = sum(size for _, size, _ in entries)
    for _, size, name in entries:
        if (total > most or not size) and _remove_if_unused(name):
            total -= size
    return total


def _account(added: int, most: int) -> None:
    """Looks at all entries only when the total passes the limit, and then makes room for many more."""
    with _new_locks() as locks:
        host.lock_bytes(locks, "sole", _byte_of(_TOTAL))
        before = os.pread(locks, 20, 0).strip()
        total = int(before) + added if before.isdigit() else usage().size
        os.pwrite(locks, b"%20d" % (_evict(most * 9 // 10) if total > most else total), 0)


def _build(name: str, build: Build) -> None:
    """In its final place, since compilers and CMake write their paths into what they make."""
    top, most = store() / name, limit()
    try:
        _remove(name)
        (store() / "work" / name).mkdir()
        _clear_up()
        top.mkdir()
        build(top)
        size = _size(top, files := _files_in(top))
        facts = {"size": size, "stamp": _stamp(top, files), "checksum": _checksum(top, files), "files": files}
        _seal_of(name).write_text(json.dumps(facts))
        (store() / "work" / name).rmdir()
    except BaseException:
        _remove(name)
        raise
    _account(size, most)


def place_of(kind: str, key: Iterable[Part]) -> Path:
    """Where that entry is, or will be."""
    return store() / f"{kind}-{digest(*key)}"


def entry(kind: str, key: Iterable[Part], build: Build, *, is_lasting: bool = False) -> Path:
    """The folder that `build` has filled for this key, now or in an earlier run. It must not be changed afterwards.

    It is not evicted before this process ends or, unless `is_lasting`, the `holding` around the call.
    """
    name = place_of(kind, key).name
    with _explained(), _new_locks() as locks:
        _hold(name, is_lasting)
        host.lock_bytes(locks, "sole", _byte_of(name) + 1)
        if not _is_whole(name):
            _build(name, build)
    return store() / name


def fresh(kind: str, key: Iterable[Part], build: Build) -> Path:
    """As `entry`, but always built anew. It has the same path each time, unless another run is using that."""
    parts = list(key)
    with _explained(), _new_locks() as locks:
        names = (f"{kind}-{digest(*parts, str(number))}" for number in itertools.count())
        name = next(name for name in names if _claim(locks, name))
        host.lock_bytes(locks, "shared", _byte_of(name))
        _hold(name, is_lasting=False)
        _build(name, build)
    return store() / name


def written(kind: str, files: Mapping[str, bytes]) -> Path:
    """A folder with these files."""

    def write(top: Path) -> None:
        for name, data in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(data)

    return entry(kind, [*files, *files.values()], write)


def own_file(name: str, data: bytes) -> Path:
    return written(OWN, {name: data}) / name


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """On the entries' file system. If the process is killed, the next build removes it."""
    name = f"scratch-{os.urandom(8).hex()}"
    with _explained(), _new_locks() as locks:
        _claim(locks, name)
        try:
            (store() / "work" / name).mkdir()
            yield store() / "work" / name
        finally:
            _remove(name)


def usage() -> Usage:
    with _explained():
        entries = _listing() if store().exists() else []
    return Usage(len(entries), sum(size for _, size, _ in entries))


def clear() -> None:
    """Leaves only what a run is using."""
    with _explained(), _new_locks():
        _clear_up()
        _evict(0)
        os.truncate(store() / "locks", 0)
