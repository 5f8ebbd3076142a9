"""From Python frames to lines of the user's code, and what the text there says."""

import ast
import functools
import itertools
import linecache
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType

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


def is_own(code: CodeType) -> bool:
    return code.co_filename.startswith(_OWN)


def is_python(location: Location) -> bool:
    return location.file in _FILES


def library_call(frames: Iterable[tuple[CodeType, int]]) -> str:
    """The library function that the user called to get to these frames, if any."""
    name = ""
    for code, _ in itertools.takewhile(lambda frame: is_own(frame[0]), frames):
        name = code.co_name if code.co_filename == LIBRARY else name
    return name


def user_lines(frames: Iterable[tuple[CodeType, int]]) -> list[Location]:
    """The user's lines among (code, bytecode offset) frames, innermost first."""
    lines: list[Location] = []
    for code, offset in frames:
        if _RUNNERS.search(code.co_filename):
            if lines:
                break
        elif not is_own(code):
            file = shorten(code.co_filename)
            _FILES[file] = code.co_filename
            line = next((line for start, end, line in code.co_lines() if start <= offset < end), None)
            lines.append(Location(file, line or code.co_firstlineno))
    return list(dict.fromkeys(lines))


@functools.lru_cache(maxsize=16)
def _calls(text: str) -> list[ast.Call]:
    try:
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    except SyntaxError:  # the file has changed since it was imported
        return []


def _around(location: Location) -> Iterator[ast.Call]:
    nodes = _calls("".join(linecache.getlines(_FILES[location.file])))
    return (node for node in nodes if node.lineno <= location.line <= (node.end_lineno or 0))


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
    for node in _around(location):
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
