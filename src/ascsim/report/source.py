"""The user's source files, as findings quote them."""

import functools
from pathlib import Path


@functools.cache
def lines(file: str) -> list[str]:
    """Empty if the file is gone. Bytes that are not UTF-8, such as a GBK comment, are replaced."""
    try:
        return Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError:
        return []
