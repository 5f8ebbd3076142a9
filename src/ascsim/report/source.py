"""The user's source files, as findings quote them."""

import functools
import os
from pathlib import Path

MAX_LINE_LENGTH = 300


@functools.lru_cache(maxsize=256)
def _read(file: str, version: object) -> list[str]:
    return Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")


def lines(file: str) -> list[str]:
    """As they are now, or none if the file is gone. Bytes that are not UTF-8, such as a GBK comment, are replaced."""
    try:
        found = os.stat(file)
        return _read(file, (found.st_ino, found.st_ctime_ns, found.st_size))
    except OSError:
        return []


def code_at(file: str, line: int) -> str:
    return " ".join("".join(lines(file)[line - 1 : line]).split())[:MAX_LINE_LENGTH] if file else ""
