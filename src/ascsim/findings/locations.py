"""From return addresses to lines of the user's code, and what the text there says."""

import bisect
import functools
import itertools
import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from ascsim.cxx.lexer import Tokens, is_name
from ascsim.cxx.origins import USERS, origin_of
from ascsim.findings import paths, python_sites
from ascsim.findings.paths import shorten
from ascsim.report import Location, Site, source

MAX_CALLERS = 4
# Modules that hold user code carry this string, so that libc and Python are never searched for lines.
MODULE_MARK = b"ascsim_connect"


@functools.cache
def _holds_user_code(module: bytes) -> bool:
    path = Path(os.fsdecode(module))
    return (
        not path.name.startswith(("_engine.", "libpython", "libc."))
        and path.is_file()
        and MODULE_MARK in path.read_bytes()
    )


@functools.cache
def _lines_at(module: bytes, offsets: tuple[int, ...]) -> list[Location]:
    # A return address lies just past its call.
    command = [b"addr2line", b"-i", b"-e", module, *(b"%#x" % (offset - 1) for offset in offsets)]
    output = os.fsdecode(subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout)
    found = re.findall(r"^(.+):([1-9]\d*)(?: \(discriminator \d+\))?$", output, re.MULTILINE)
    return [Location(shorten(file), int(line)) for file, line in found if origin_of(file) == USERS]


def user_lines(frames: Iterable[tuple[bytes, int]]) -> list[Location]:
    """The user's lines among a site's (module, offset) frames, innermost first."""
    by_module: dict[bytes, list[int]] = {}
    for module, offset in frames:
        if _holds_user_code(module):
            by_module.setdefault(module, []).append(offset)
    lines = [line for module, offsets in by_module.items() for line in _lines_at(module, tuple(offsets))]
    return list(dict.fromkeys(lines))


def site_at(lines: list[Location], label: str = "") -> list[Site]:
    """A list of one, or of none if the code has no line information."""
    return [Site(line.file, line.line, label, lines[1 : 1 + MAX_CALLERS]) for line in lines[:1]]


@functools.lru_cache(maxsize=16)
def _code(file: str) -> tuple[Tokens, list[int]]:
    """Its tokens, and where each line starts."""
    lines = source.lines(str(paths.started_in / file))
    return Tokens("\n".join(lines)), [*itertools.accumulate((len(line) + 1 for line in lines), initial=0)]


def _outline(code: Tokens, argument: range) -> str:
    """Without its brackets and template arguments."""
    kept, index = [], argument.start
    while index < argument.stop:
        end = code.skip_template_arguments(index)
        end = end if index < end <= argument.stop else code.skip(index)
        kept += [index] * (end == index + 1)
        index = end
    return code.spelled(kept)


def call_at(location: Location, names: Iterable[str]) -> tuple[str, str, list[str]] | None:
    """The call to one of `names` on this line: its name, the object that it is called on, and its arguments."""
    if python_sites.is_python(location):
        return python_sites.call_at(location, names)
    code, line_starts = _code(location.file)
    if location.line >= len(line_starts):
        return None
    words, wanted = code.words, set(names)
    first, stop = (bisect.bisect_left(code.starts, at) for at in line_starts[location.line - 1 : location.line + 1])
    openings = {i: code.skip_template_arguments(i + 1) for i in range(first, stop) if words[i] in wanted}
    calls = {index: opening for index, opening in openings.items() if words[opening] == "("}
    if len({words[index] for index in calls}) != 1:
        return None
    index, opening = next(iter(calls.items()))
    if len(calls) > 1:
        # A line number does not say which of them it is, so no tensor is named.
        return words[index], "", []
    owner = code.partner.get(index - 2, index - 1) - 1 if words[index - 2] == "]" else index - 2
    is_owned = words[index - 1] in (".", "->") and is_name(words[owner])
    return words[index], words[owner] * is_owned, [_outline(code, each) for each in code.arguments(opening)]
