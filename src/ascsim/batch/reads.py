"""What a job has really read, and a digest of that as it is now. native/reads.cpp notes it while the job runs.

Each read is a word: `file:PATH`, `absent:PATH`, `folder:PATH` for a listing, `tested:PATH` for a look at whether it
exists, `variable:NAME`, or `package:NAME`, which stands for all the small files of something in site-packages.
A large file there is `package:NAME/PATH`.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import re
import stat
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ascsim.runner import noting
from ascsim.toolchain import cache

MAX_READS = 100_000
_MAX_LOG_BYTES = 256 << 20
_SMALL_BYTES = 1 << 20
_PACKAGE = str(Path(__file__).parents[1])
_IN_SITE = re.compile(r".*/(?:site|dist)-packages/([^/]+)(.*)", re.DOTALL)
# What the system's packages have installed. The programs among it are followed, and stand for the rest.
_SYSTEM = re.compile(r"/(usr/)?(lib(32|64|exec)?|s?bin|include|share)(/|$)")
_INTERPRETER = re.compile(r"/(libpython[^/]*|python[\d.]*)$")
_TRANSIENT = re.compile(r"/(proc|sys|dev(?!/shm/))(/|$)")
# ascsim, Python, CMake and the compiler read these on the job's behalf.
_VARIABLES = (
    "ASCSIM_DEVICE_RULES ASCSIM_ENGINE CPATH CPLUS_INCLUDE_PATH CXX LDFLAGS LD_LIBRARY_PATH LIBRARY_PATH "
    "PYTHONHASHSEED PYTHONOPTIMIZE PYTHONPATH"
)


def _engine_file() -> str:
    found = importlib.util.find_spec("ascsim.engine._engine")
    return found.origin if found and found.origin else ""


def library() -> Path:
    return Path(_engine_file()).parent / "_reads.so"


def _source_of(path: str) -> str:
    """Python does not open a module's source if it has the bytecode."""
    return re.sub(r"/__pycache__/([^/]+?)\.[^/.]+(\.opt-\d)?\.pyc$", r"/\1.py", path)


def _is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


class _Notes:
    def __init__(self, job_folder: Path) -> None:
        self._store = str(cache.store())
        self._made = {form(folder) for folder in (str(job_folder), self._store) for form in (str, os.path.realpath)}
        self._python = {
            form(folder) for folder in (_PACKAGE, sysconfig.get_path("stdlib")) for form in (str, os.path.realpath)
        }

    def _is_made_by_us(self, path: str) -> bool:
        return any(_is_under(path, folder) for folder in self._made) and not re.search("/received-[0-9a-f]{16}/", path)

    def settled(self, path: str) -> str:
        """Links stay as they are, so that one that is pointed elsewhere shows. Ours do not, since they will go."""
        plain = os.path.normpath(path)
        is_resolved = self._is_made_by_us(plain) or ("/../" in path and not _SYSTEM.match(plain))
        return os.path.realpath(path) if is_resolved else plain

    def is_installed(self, path: str) -> bool:
        is_pythons = any(_is_under(path, folder) for folder in self._python)
        return is_pythons or bool(_SYSTEM.match(path) or _IN_SITE.match(path))

    def word_for(self, kind: str, path: str) -> str:
        if not path.startswith("/") or _TRANSIENT.match(path) or self._is_made_by_us(path) or _is_under(path, _PACKAGE):
            return ""
        if found := _IN_SITE.match(path):
            if found[1].endswith((".dist-info", ".egg-info")) or found[1] == "__pycache__":
                return ""
            is_large = kind == "r" and os.path.isfile(path) and os.path.getsize(path) > _SMALL_BYTES
            return f"package:{found[1]}{found[2] * is_large}" if kind == "r" else ""
        if self.is_installed(path):
            is_program = kind == "r" and "." not in os.path.basename(path) and os.access(path, os.X_OK)
            return f"file:{path}" if is_program and os.path.isfile(path) else ""
        if kind == "r" and not os.path.isfile(path) and os.path.exists(path):
            return ""
        return f"{ {'r': 'file', 'm': 'absent', 'l': 'folder', 't': 'tested'}[kind] }:{path}"


def noted_in(log: Path, job_folder: Path) -> list[str] | None:
    """None if they are not all known."""
    if not (library().exists() and log.exists() and log.stat().st_size < _MAX_LOG_BYTES):
        return None
    notes, words = _Notes(job_folder), {f"variable:{name}" for name in _VARIABLES.split()}
    written, found_elsewhere, tools = set[str](), set[str](), set[str]()
    for note in dict.fromkeys(filter(None, os.fsdecode(log.read_bytes()).split("\0"))):
        kind, text = note[0], note[1:]
        if kind == "v":
            name, _, reader = text.partition("=")
            if "/" in reader and not _INTERPRETER.search(reader) and not notes.is_installed(os.path.normpath(reader)):
                words.add(f"variable:{name}")
        elif kind == "w":
            written.add(notes.settled(text))
        elif not text.endswith((noting.FOR_IMPORT, ".gch")) and (kind == "r" or not text.endswith(".pyc")):
            path = notes.settled(_source_of(text))
            word = "" if path in written else notes.word_for(kind, path)
            words.add(word)
            if kind == "r" and not word.startswith("file:"):
                found_elsewhere.add(os.path.basename(path))
            elif kind == "t" and notes.is_installed(path):
                tools.add(os.path.basename(path))
    # The compiler looks for each of its tools along PATH.
    searched = os.get_exec_path()
    words -= {f"tested:{os.path.join(folder, tool)}" for folder in searched for tool in tools}
    # The compiler looks for each of the system's headers in each -I folder first.
    kept = [w for w in words if w and not (w.startswith("absent:") and os.path.basename(w) in found_elsewhere)]
    return sorted(kept) if len(kept) <= MAX_READS else None


def _presence(path: str) -> str:
    return "present" * os.path.exists(path)


def _files_below(top: str) -> Iterator[str]:
    for parent, folders, files in os.walk(top):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        yield from (os.path.join(parent, name) for name in sorted(files))


class Contents:
    """Reads each file once, however many jobs have read it. Listings leave out what `is_ignored`."""

    def __init__(self, is_ignored: Callable[[str], bool]) -> None:
        self._is_ignored = is_ignored
        self._checksums: dict[tuple[str, int, int], str] = {}
        self._package = functools.cache(self._package_state)

    def _file(self, path: str) -> str:
        try:
            found = os.stat(path)
            if not stat.S_ISREG(found.st_mode):
                return "no file"
            if (key := (path, found.st_ino, found.st_ctime_ns)) not in self._checksums:
                with open(path, "rb") as stream:
                    self._checksums[key] = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError:
            return ""
        return self._checksums[key]

    def _folder(self, path: str) -> str:
        try:
            return "/".join(
                ["", *(name for name in sorted(os.listdir(path)) if not self._is_ignored(f"{path}/{name}"))]
            )
        except OSError:
            return ""

    def _tree(self, top: str) -> str:
        small = (path for path in _files_below(top) if os.path.isfile(path) and os.path.getsize(path) <= _SMALL_BYTES)
        return cache.digest(self._file(top), *(path.removeprefix(top) + self._file(path) for path in small))

    def _package_state(self, name: str) -> str:
        places = (f"{folder}/{name}" for folder in sys.path if folder.endswith("-packages"))
        return next((self._tree(place) for place in places if os.path.exists(place)), "")

    @functools.cached_property
    def of_ascsim(self) -> str:
        return cache.digest(sys.version, self._tree(_PACKAGE), self._file(_engine_file()))

    def digest(self, reads: Sequence[str], was_at: str, is_at: str) -> str:
        """If the job has been moved, each file counts where it was, and where it would now be."""
        states = []
        for kind, _, name in (word.partition(":") for word in reads):
            if kind == "variable":
                states.append(repr(os.environ.get(name)))
            elif kind == "package":
                states.append(self._package(name))
            else:
                places = (
                    {name, os.path.normpath(os.path.join(is_at, os.path.relpath(name, was_at)))}
                    if was_at != is_at
                    else {name}
                )
                state = {"folder": self._folder, "tested": _presence}.get(kind, self._file)
                states.append("\0".join(sorted(set(map(state, places)) - {""})))
        return cache.digest(*states)


def are_as_read(reads: Sequence[str], since_ns: int) -> bool:
    """Whether a digest that is taken now is one of what the job has seen."""
    for kind, _, path in (word.partition(":") for word in reads):
        changed = None
        with contextlib.suppress(OSError):
            changed = max(os.stat(path).st_ctime_ns, os.lstat(path).st_ctime_ns) if kind in ("file", "absent") else None
        if changed >= since_ns if changed else kind == "file":
            return False
    return True
