"""Known findings that the user accepts: by a comment in the source, or by an entry in a file. See docs/findings.md."""

import difflib
import functools
import linecache
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascsim.errors import InvalidInput
from ascsim.findings import paths, python_sites
from ascsim.report import KINDS, Finding, Location, source

MAX_FILE_BYTES = 1 << 20
_SOURCE_SUFFIXES = (".asc", ".cce", ".cpp", ".cc", ".cxx", ".h", ".hpp", ".py")
_COMMENT = re.compile(r"(?://|/\*|#).*?\bascsim\s*[:\uff1a]\s*accept\s+([a-z-]+(?:\s*[,\uff0c]\s*[a-z-]+)*)(.*)", re.I)
_ENTRY = re.compile(r"(\S+)\s+([^#\s].*?)(?:[:\uff1a](\d{1,9})(?:-(\d{1,9}))?)?(?:\s+#(.*))?")
_ALL_LINES = range(1 << 62)


class Entry(NamedTuple):
    kind: str
    file: re.Pattern[str]  # for a whole path
    lines: range
    place: str  # where the entry stands
    text: str
    reason: str

    def covers(self, finding: Finding) -> bool:
        if finding.kind != self.kind:
            return False
        # Only `*` matches a finding that has no line, such as one about an operator's output.
        if not finding.sites:
            return self.lines == _ALL_LINES and bool(self.file.search("/"))
        return any(place.line in self.lines and self.file.search(_absolute(place.file)) for place in _places(finding))


def _absolute(file: str) -> str:
    return os.path.normpath(os.path.join(paths.started_in, file))


def _places(finding: Finding) -> Iterator[Location]:
    for site in finding.sites:
        yield Location(site.file, site.line)
        yield from site.callers


def _path_pattern(text: str) -> re.Pattern[str]:
    """It matches the end of a path, so that an entry holds wherever the code is checked out."""
    parts = [part for part in text.strip("\"'").replace("\\", "/").split("/") if part not in ("", ".", "..")]
    return re.compile("/" + re.sub(r"(\\\*)+", "[^/]*", re.escape("/".join(parts))) + "$")


def _entry(line: str, place: str) -> Entry:
    match = _ENTRY.fullmatch(line)
    if not match:
        raise InvalidInput(f"{place}: an entry is a kind and a place, such as `race op_kernel/add.h:42  # why`")
    kind, file, first, last, reason = match.groups("")
    if kind.lower() not in KINDS:
        close = difflib.get_close_matches(kind.lower(), KINDS, n=1)
        advice = f"did you mean {close[0]}?" if close else "`ascsim explain` lists the kinds"
        raise InvalidInput(f"{place}: {kind!r} is no kind of finding; {advice}")
    lines = range(int(first), int(last or first) + 1) if first else _ALL_LINES
    if not lines:
        raise InvalidInput(f"{place}: the lines {first}-{last} end before they start")
    return Entry(kind.lower(), _path_pattern(file), lines, place, line.split(" #")[0].strip(), reason.strip())


@functools.lru_cache(maxsize=64)
def _parsed(name: str, content: bytes) -> list[Entry]:
    if b"\0" in content:
        raise InvalidInput(f"{name} is not UTF-8 text; save it as UTF-8")
    lines = (line.strip() for line in content.decode("utf-8-sig", errors="replace").split("\n"))
    return [_entry(line, f"{name}:{n}") for n, line in enumerate(lines, 1) if line and not line.startswith("#")]


def entries_of(files: Iterable[str]) -> list[Entry]:
    entries = []
    for file in files:
        name = paths.shorten(file)
        try:
            # Each process of a run reads it, which a pipe would not allow.
            if not Path(file).is_file():
                raise InvalidInput(f"cannot read {name}: {'not a file' if os.path.exists(file) else 'no such file'}")
            if os.path.getsize(file) > MAX_FILE_BYTES:
                raise InvalidInput(f"{name} is past the limit of 1 MiB for a file of accepted findings")
            entries += _parsed(name, Path(file).read_bytes())
        except OSError as error:
            raise InvalidInput(f"cannot read {name}: {error.strerror}") from None
    return entries


def checked(files: Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    """Their full paths, once they are known to be sound."""
    absolute = tuple(dict.fromkeys(map(os.path.abspath, files)))
    entries_of(absolute)
    return absolute


def _comments(file: str, number: int, line: str) -> list[Entry]:
    """A comment that has a line to itself is about the next one."""
    match = _COMMENT.search(line)
    if not match:
        return []
    target = number + (not line[: match.start()].strip())
    pattern, reason = re.compile(f"^{re.escape(_absolute(file))}$"), match[2].split("*/")[0].strip(" \t\r\n:-\uff1a")
    return [
        Entry(kind, pattern, range(target, target + 1), f"{file}:{number}", f"accept {kind}", reason)
        for kind in re.findall(r"[a-z-]+", match[1].lower())
    ]


def _comments_near(place: Location) -> Iterator[Entry]:
    # A notebook's cell is no file.
    lines = source.lines(_absolute(place.file)) or linecache.getlines(python_sites.file_of(place))
    for number in (place.line, place.line - 1):
        if 1 <= number <= len(lines):
            yield from _comments(place.file, number, lines[number - 1])


def acceptance(finding: Finding, entries: Sequence[Entry]) -> str:
    """Where the finding is accepted and why, if it is."""
    comments = (entry for place in _places(finding) for entry in _comments_near(place))
    entry = next((entry for entry in (*comments, *entries) if entry.covers(finding)), None)
    return ": ".join(filter(None, (entry.place, entry.reason))) if entry else ""


def _sources(given: Iterable[Path]) -> Iterator[Path]:
    for path in given:
        yield path
        for folder, folders, names in os.walk(path):
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (Path(folder, name) for name in names)


def comments_in(sources: Iterable[Path]) -> list[Entry]:
    """Those of the given files, and of the source files in the given folders."""
    entries = []
    for path in _sources(sources):
        if path.suffix.lower() in _SOURCE_SUFFIXES and path.is_file():
            file = paths.shorten(os.path.abspath(path))
            for number, line in enumerate(source.lines(_absolute(file)), 1):
                entries += _comments(file, number, line) if "ascsim" in line.lower() else []
    return entries


def unmatched(entries: Iterable[Entry], findings: Sequence[Finding]) -> list[str]:
    """A note for each entry that matches none of the findings."""
    by_line: dict[int, list[Finding]] = {}
    for finding in findings:
        for place in _places(finding):
            by_line.setdefault(place.line, []).append(finding)
    return [
        f"{entry.place}: `{entry.text}` matches no finding"
        for entry in entries
        if not any(map(entry.covers, by_line.get(entry.lines[0], ()) if len(entry.lines) == 1 else findings))
    ]
