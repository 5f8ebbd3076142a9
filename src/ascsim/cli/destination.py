"""A file that a command was asked to write: checked before the work, and never left half-written."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ascsim.errors import InvalidInput
from ascsim.toolchain.driver import SOURCE_SUFFIXES

# Which headers and modules a program uses is known only once it has run, so their names have to tell.
_SOURCE_ENDINGS = (*SOURCE_SUFFIXES, ".c", ".h", ".hh", ".hpp", ".inc", ".py", ".cmake", "cmakelists.txt")


@dataclass(frozen=True)
class Destination:
    what: str  # "report", "trace" and so on
    path: Path

    @property
    def _is_stream(self) -> bool:
        """A pipe or a device, which is written in place."""
        return self.path.exists() and not self.path.is_file()

    @property
    def _file(self) -> Path:
        return Path(os.path.realpath(self.path))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InvalidInput(f"cannot write the {self.what} to {self.path}: {error.strerror}") from None

    def check(self, inputs: Sequence[Path], others: Sequence["Destination"] = ()) -> None:
        with self._explained():
            if self.path.is_dir():
                raise InvalidInput(f"cannot write the {self.what} to {self.path}: it is a folder")
            if self.path.exists() and not os.access(self.path, os.W_OK):
                raise InvalidInput(f"cannot write the {self.what} to {self.path}: it is read-only")
            if self._is_stream:
                return
            tempfile.TemporaryFile(dir=self._file.parent).close()
        if self.path.exists() and (
            self._file.name.lower().endswith(_SOURCE_ENDINGS)
            or any(os.path.exists(source) and self.path.samefile(source) for source in inputs)
        ):
            raise InvalidInput(f"the {self.what} would overwrite the source {self.path}")
        for other in others:
            if other._file == self._file:
                raise InvalidInput(f"the {other.what} and the {self.what} would both be written to {self.path}")

    def write(self, parts: Iterable[str]) -> None:
        def fill(path: Path) -> None:
            # A file name that is not UTF-8 reaches us with surrogates in it.
            with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(parts)

        self._fill(fill)

    def copy_from(self, source: Path) -> None:
        self._fill(lambda path: path.write_bytes(source.read_bytes()))

    def _fill(self, fill: Callable[[Path], object]) -> None:
        with self._explained():
            if self._is_stream:
                fill(self.path)
                return
            partial = self._file.with_name(f".ascsim-{os.getpid()}.partial")
            try:
                # With the mode of the file that it replaces, before it has anything to show.
                partial.touch()
                if self._file.exists():
                    old = self._file.stat()
                    with contextlib.suppress(OSError):  # only root can give a file away
                        os.chown(partial, -1, old.st_gid)
                        os.chown(partial, old.st_uid, -1)
                    shutil.copymode(self._file, partial)
                fill(partial)
                partial.replace(self._file)
            finally:
                partial.unlink(missing_ok=True)
