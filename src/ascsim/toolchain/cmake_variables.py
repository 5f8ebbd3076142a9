"""Which names of -D a CMake project takes as variables. That is read from a trace of the commands that it has run."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascsim.errors import InvalidInput
from ascsim.findings import paths

_CONDITIONS = ("if", "elseif", "while")
# What follows one of these in a condition is text.
_BEFORE_TEXT = ("STREQUAL", "MATCHES", "TARGET", "COMMAND", "EXISTS")
_OFF = ("", "0", "OFF", "NO", "FALSE", "N")


class Step(NamedTuple):
    file: str
    line: int
    command: str
    words: list[str]  # as they are written

    def reads(self, name: str) -> bool:
        if self.command in _CONDITIONS:
            pairs = zip(["", *self.words], self.words, strict=False)
            if any(word == name and before not in _BEFORE_TEXT for before, word in pairs):
                return True
        if self.command in ("list", "string", "foreach", "separate_arguments") and self._takes_by_name(name):
            return True
        return self.command != "message" and any(f"{{{name}}}" in word or f"@{name}@" in word for word in self.words)

    def _takes_by_name(self, name: str) -> bool:
        if self.command == "foreach":
            return "LISTS" in self.words and name in self.words[1:]
        return name in self.words[:2]

    def replaces(self, name: str, value: str) -> bool:
        if self.command not in ("set", "unset") or self.words[:1] != [name] or self.words[1:2] == [value]:
            return False
        return "CACHE" not in self.words or "FORCE" in self.words or "INTERNAL" in self.words

    def makes_local(self, name: str) -> bool:
        names = {"foreach": self.words[:1], "function": self.words[1:], "macro": self.words[1:]}
        return name in names.get(self.command, ())


def is_cmakes(name: str) -> bool:
    return name.startswith("CMAKE_") or name == "BUILD_SHARED_LIBS"


def split(define: str) -> tuple[str, str]:
    """CMake's own -D may give a type: NAME:BOOL=ON."""
    head, has_value, value = define.partition("=")
    return head.partition(":")[0], value if has_value else "1"


def steps_of(trace: Path, foreign: Sequence[Path]) -> Iterator[Step]:
    """The project's own, which are in no file under `foreign`."""
    prefixes = tuple(f"{folder}/" for folder in foreign)
    for line in trace.read_text(errors="replace").split("\n")[1:-1]:
        record = json.loads(line)
        if not record["file"].startswith(prefixes):
            yield Step(record["file"], record["line"], record["cmd"].lower(), record["args"])


def takes(steps: Sequence[Step], templates: str, define: str) -> bool:
    """Refuses a variable that the project sets itself before it reads it. `templates` is configure_file's input."""
    name, value = split(define)
    is_read = is_cmakes(name) or bool(re.search(rf"(@|\$\{{|cmakedefine(01)?\s+){re.escape(name)}\b", templates))
    replaced, is_option = None, False
    for step in steps:
        if step.reads(name):
            is_read = True
            break
        if step.makes_local(name) and not is_read:
            return any(step.command == "option" and step.words[0] == name for step in steps)
        replaced = replaced or (step if step.replaces(name, value) else None)
        is_option |= step.command == "option" and step.words[0] == name
    if is_read and replaced:
        raise InvalidInput(
            f"-D {define} does not take effect, since {paths.shorten(replaced.file)}:{replaced.line} sets {name} "
            f'itself; make that `set({name} ... CACHE STRING "")`'
        )
    # As a macro, an option that is off would be on for #ifdef.
    return is_read or (is_option and value.upper() in _OFF)
