"""The macros of -D: giving them to the compiler, and finding those that a source overrides."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from ascsim.errors import InvalidInput
from ascsim.findings import paths
from ascsim.toolchain import cache, source

_DIRECTIVE = re.compile(r"^#(define|undef) (\w+)(.*)", re.MULTILINE)


def name_of(define: str) -> str:
    return re.split("[=(]", define)[0]


def _directive(define: str) -> str:
    name, has_value, value = define.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", name) or re.search(r"[\r\n]|\\$", value):
        raise InvalidInput(f"-D takes NAME or NAME=VALUE on one line, not {define!r}")
    return f"#undef {name_of(name)}\n#define {name} {value if has_value else 1}\n"


def file_of(defines: Sequence[str]) -> Path:
    """It is included after the precompiled header, so that a macro can neither spoil nor invalidate that."""
    return cache.own_file("macros.h", os.fsencode("".join(map(_directive, defines))))


def files_in(text: str) -> set[str]:
    """The user's files that went into a preprocessed text."""
    return {file for name in source.user_files(text) if os.path.isfile(file := os.fsdecode(name.encode("latin-1")))}


def _is_same(define: str, text: str) -> bool:
    head, has_value, value = define.partition("=")
    spellings = [head.removeprefix(name_of(define)) + value] if has_value else ["", "1"]
    bare = "".join(text.split())
    return any(bare in (each, f"({each})") for each in ("".join(spelling.split()) for spelling in spellings))


def overridden(defines: Sequence[str], files: Collection[str], with_directives: Callable[[], str]) -> Iterator[str]:
    """A sentence for each one that the source defines anew, or undefines before any use.

    `with_directives` preprocesses the source with -dD. It is called only if a file has such a line at all.
    """
    given = {name_of(define): define for define in defines}
    texts = {file: Path(file).read_bytes().decode("latin-1") for file in files} if given else {}
    suspect = re.compile(rf"(define|undef)[\s\\]+({'|'.join(map(re.escape, given))})\b")
    if not any(map(suspect.search, texts.values())):
        return
    for spelled, first, stretch in source.user_stretches(with_directives()):
        file = os.fsdecode(spelled.encode("latin-1"))
        for found in _DIRECTIVE.finditer(stretch):
            verb, name, value = found.groups()
            if name not in given or file not in texts:
                continue
            line = first + stretch.count("\n", 0, found.start())
            before = {**texts, file: "\n".join(texts[file].split("\n")[: line - 1])}
            start = f"-D {given[name]} does not take effect, since {paths.shorten(file)}:{line}"
            if verb == "define" and not _is_same(given[name], os.fsdecode(value.encode("latin-1"))):
                yield f"{start} defines {name} again; put `#ifndef {name}` around that line"
            elif verb == "undef" and not any(re.search(rf"\b{name}\b", text) for text in before.values()):
                yield f"{start} undefines {name}"


def check_kept(defines: Sequence[str], files: Collection[str], with_directives: Callable[[], str]) -> None:
    for complaint in overridden(defines, files, with_directives):
        raise InvalidInput(complaint)
