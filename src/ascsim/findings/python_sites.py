"""From Python frames to lines of the user's code, and what the text there says."""

import ast
import bisect
import contextlib
import functools
import itertools
import linecache
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Generic, TypeVar

from ascsim.findings import python_names
from ascsim.findings.paths import shorten
from ascsim.report import Finding, Location

# The file name of the functions that are derived from the table.
GENERATED = "<ascsim>"
# That of the frames that only carry the name of a library function.
LIBRARY = "<ascsim library>"
_OWN = (f"{Path(__file__).parents[1]}{os.sep}", GENERATED, LIBRARY)
# What calls the user's code: beyond it nothing is of interest.
_RUNNERS = re.compile(rf"/(_pytest|IPython)/|^<frozen |^{re.escape(os.path.dirname(os.__file__))}/(?!\w+-packages)")
# The files seen so far, by the name that findings give them.
_FILES: dict[str, str] = {}


_Value = TypeVar("_Value")


@dataclass(frozen=True, eq=False)
class _Same(Generic[_Value]):
    """A cache's key for this very object. Hashing a long function or file would cost as much as the work."""

    value: _Value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def is_own(code: CodeType) -> bool:
    return code.co_filename.startswith(_OWN)


def is_python(location: Location) -> bool:
    return location.file in _FILES


def file_of(location: Location) -> str:
    """As Python names it, or nothing if it is not Python's."""
    return _FILES.get(location.file, "")


def library_call(frames: Iterable[tuple[CodeType, int]]) -> str:
    """The library function that the user called to get to these frames, if any."""
    name = ""
    for code, _ in itertools.takewhile(lambda frame: is_own(frame[0]), frames):
        name = code.co_name if code.co_filename == LIBRARY else name
    return name


@functools.lru_cache(maxsize=64)
def _line_table(code: _Same[CodeType]) -> list[tuple[int, int, int | None]]:
    return list(code.value.co_lines())


def _line_at(code: CodeType, offset: int) -> int:
    table = _line_table(_Same(code))
    index = bisect.bisect_right(table, offset, key=lambda entry: entry[0])
    return (index and table[index - 1][2]) or code.co_firstlineno


def _package_of(code: CodeType) -> str:
    """The installed package that it belongs to, if any."""
    return "".join(re.findall(r"/(?:site|dist)-packages/([^/]+)", code.co_filename)[-1:])


def without_packages(frames: Sequence[tuple[CodeType, int]]) -> list[tuple[CodeType, int]]:
    """Of frames that come outermost first, those that are not inside a library such as NumPy.

    The code that was started may itself be installed, and its package is then the user's.
    """
    users = (code for code, _ in frames if not is_own(code) and not _RUNNERS.search(code.co_filename))
    own = ("", *map(_package_of, itertools.islice(users, 1)))
    return [frame for frame in frames if _package_of(frame[0]) in own]


def is_in_matmul(frames: Iterable[tuple[CodeType, int]]) -> bool:
    return any(code.co_filename.startswith(f"{_OWN[0]}library{os.sep}matmul") for code, _ in frames)


def user_lines(frames: Iterable[tuple[CodeType, int]]) -> list[Location]:
    """The user's lines among (code, bytecode offset) frames, innermost first."""
    lines: list[Location] = []
    for code, offset in frames:
        if _RUNNERS.search(code.co_filename):
            if lines:
                break
        elif not is_own(code) and _package_of(code) != "torch":
            file = shorten(code.co_filename)
            _FILES[file] = code.co_filename
            lines.append(Location(file, _line_at(code, offset)))
    return list(dict.fromkeys(lines))


@functools.lru_cache(maxsize=16)
def _calls(lines: _Same[list[str]]) -> dict[int, list[ast.Call]]:
    """By each line that they span."""
    calls: dict[int, list[ast.Call]] = {}
    with contextlib.suppress(SyntaxError):  # the file has changed since it was imported
        for node in ast.walk(ast.parse("".join(lines.value))):
            if isinstance(node, ast.Call):
                for line in range(node.lineno, (node.end_lineno or 0) + 1):
                    calls.setdefault(line, []).append(node)
    return calls


def _tensor_name(node: ast.expr) -> str:
    """`x` of `x[8:]`, and of `x.get(dtype)`."""
    if isinstance(node, ast.Subscript):
        return _tensor_name(node.value)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return _tensor_name(node.func.value) if re.match("get|reinterpret_cast", node.func.attr) else ""
    return ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""


def call_at(location: Location, names: Iterable[str]) -> tuple[str, str, list[str]] | None:
    """As `locations.call_at`. Only positional arguments are known."""
    wanted = {python_names.spelled(name): name for name in names}
    for node in _calls(_Same(linecache.getlines(_FILES[location.file]))).get(location.line, ()):
        if name := wanted.get(ast.unparse(node.func).rpartition(".")[2]):
            owner = _tensor_name(getattr(node.func, "value", node)) if name in ("GetValue", "SetValue") else ""
            return name, owner, [_tensor_name(argument) for argument in node.args]
    return None


def reworded(finding: Finding) -> Finding:
    """In Python's names, if the finding is about Python code."""
    if finding.sites and finding.sites[0].file in _FILES:
        translated = python_names.translated
        finding.message, finding.fix = translated(finding.message), translated(finding.fix)
        finding.buffer = translated(finding.buffer)
        for site in finding.sites:
            site.label = translated(site.label)
    return finding
