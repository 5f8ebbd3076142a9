"""The files that a job is expected to read: to tell whether it has changed, and to send it to another machine."""

import ast
import contextlib
import hashlib
import json
import os
import pickle
import stat
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from ascsim.batch.jobs import Task
from ascsim.batch.reads import Contents
from ascsim.errors import InvalidInput
from ascsim.platform.chip import select
from ascsim.toolchain import cache, includes
from ascsim.toolchain.cache import digest

MAX_FILES = 100_000
MAX_SENT_BYTES = 256 << 20
_MAX_SCANNED_BYTES = 64 << 20


def _imports(text: bytes) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # the job's own run will say so
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _is_generated(path: str) -> bool:
    name = os.path.basename(path)
    return name.startswith(".") or name == "__pycache__" or os.path.exists(os.path.join(path, "CMakeCache.txt"))


def _around_operator(task: Task) -> tuple[list[str], list[str]]:
    """What it uses of the repository that it lies in, and where its headers are looked for."""
    from ascsim.isa import arch_of
    from ascsim.operators.projects.project import SETTINGS, Project

    try:
        project = Project(Path(task.paths[0]), arch=arch_of(select(task.soc)))
        shared = (
            [project.root / name for name in ("common/inc", "common/src/op_host", SETTINGS)] if project.root else []
        )
        shared += [path.with_name(part) for path in project.neighbours.values() for part in ("op_host", path.name)]
        if opbase := project.opbase([*map(Path, task.includes)]):
            shared += opbase.folders
        return list(map(str, shared)), list(map(str, project.host_includes))
    except (InvalidInput, OSError):
        return [], []


class Inputs:
    """Reads each file once, however many jobs share it."""

    def __init__(self, outputs: Iterable[Path] = ()) -> None:
        self._outputs = {os.path.abspath(path) for path in outputs}
        self.contents = Contents(lambda path: path in self._outputs or _is_generated(path))
        self._scanned: dict[str, tuple[str, list[str]]] = {}
        self._last: tuple[object, dict[str, str]] = None, {}

    def _scan(self, file: str) -> tuple[str, list[str]]:
        """A digest of the file, and the names that it includes or imports."""
        if file not in self._scanned:
            with open(file, "rb") as stream:
                text = stream.read(_MAX_SCANNED_BYTES)
                checksum = digest(text, hashlib.file_digest(stream, "sha256").digest())
            if file.lower().endswith(".py"):
                names = [name + suffix for name in _imports(text) for suffix in (".py", "")]
            else:
                names = includes.named_in(text)
            self._scanned[file] = checksum, names
        return self._scanned[file]

    def of(self, task: Task) -> dict[str, str]:
        """Each file with its digest, and each folder with "". What cannot be read is left for the run to report."""
        # The jobs of a sweep all have the same files.
        key = task.paths, task.includes, task.files, task.uses, task.accept, task.soc, task.operator, task.named_files()
        if key != self._last[0]:
            self._last = key, self._find(task)
        return self._last[1]

    def _find(self, task: Task) -> dict[str, str]:
        found = {folder: "" for folder in task.includes if os.path.isdir(folder)}
        waiting = [*task.paths, *task.files, *task.uses, *task.accept, *[task.soc] * os.path.isabs(task.soc)]
        waiting += task.named_files()
        folders = [os.path.dirname(task.paths[0]), *task.includes]
        if task.operator and os.path.isdir(task.paths[0]):
            shared, searched = _around_operator(task)
            waiting, folders = waiting + shared, folders + searched
        seen = set(self._outputs)
        while waiting:
            if (path := os.path.normpath(waiting.pop())) in seen:
                continue
            seen.add(path)
            with contextlib.suppress(OSError):
                # A link to a folder above it would have no end.
                if os.path.isdir(path) and not Path(path).parent.resolve().is_relative_to(Path(path).resolve()):
                    found[path] = ""
                    waiting += [entry.path for entry in os.scandir(path) if not _is_generated(entry.path)]
                elif os.path.isfile(path):
                    found[path], names = self._scan(path)
                    waiting += [
                        os.path.join(root, name) for root in (os.path.dirname(path), *folders) for name in names
                    ]
            if len(found) > MAX_FILES:
                raise InvalidInput(f"{task.name} has more files than the limit of {MAX_FILES:,}")
        return dict(sorted(found.items()))

    def fingerprint(self, task: Task) -> str:
        """Leaves out the limits, and where the whole lies, so that a moved checkout is the same."""

        def relative(path: str) -> str:
            return os.path.relpath(path, task.paths[0])

        settings = task.moved(relative)._asdict()
        # Those that are unset are left out too, so that a later version can add some.
        kept = {key: value for key, value in settings.items() if value and key not in ("timeout", "memory")}
        files = {relative(path): checksum for path, checksum in self.of(task).items()}
        return digest(json.dumps([kept, files]), self.contents.of_ascsim)

    def pack(self, task: Task) -> tuple[str, bytes]:
        """A digest of the job's files, and the files: each one's full path, mode and content."""
        files = self.of(task)
        try:
            if sum(os.path.getsize(path) for path, checksum in files.items() if checksum) > MAX_SENT_BYTES:
                raise InvalidInput(f"its files are past the limit of {MAX_SENT_BYTES >> 20} MiB for a job on a cluster")
            entries = [(path, os.stat(path).st_mode, Path(path).read_bytes() if files[path] else b"") for path in files]
        except OSError as error:
            raise InvalidInput(f"cannot read {error.filename}: {error.strerror}") from None
        archive = pickle.dumps(entries)
        return digest(archive), archive


def unpack(checksum: str, archive: bytes) -> Path:
    """The same files always land in the same place, where the compiler's cache knows them."""

    def fill(root: Path) -> None:
        for path, mode, content in pickle.loads(archive):
            target = root / path.lstrip("/")
            (target if stat.S_ISDIR(mode) else target.parent).mkdir(parents=True, exist_ok=True)
            if not stat.S_ISDIR(mode):
                target.write_bytes(content)
                target.chmod(0o755 if mode & stat.S_IXUSR else 0o644)

    return cache.entry("received", [checksum], fill)
