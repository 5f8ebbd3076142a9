"""Notes in a module which lines the preprocessor left out, since device/polling.py judges a loop by its text."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ascsim.findings import locations
from ascsim.toolchain.rewrite import user_stretches

_CONDITIONAL = re.compile(r"\s*#\s*(?:if|el|endif)")


def _branches(file: str) -> Iterator[list[int]]:
    """For each stretch between two conditional directives, the lines that hold code."""
    text = Path(file).read_text(encoding="utf-8-sig", errors="replace")
    branch: list[int] | None = None
    is_directive = False
    for number, line in enumerate(locations.only_code(text) if "endif" in text else (), 1):
        is_directive = is_directive or line.lstrip().startswith("#")
        if _CONDITIONAL.match(line):
            if branch:
                yield branch
            branch = []
        elif branch is not None and line.strip() and not is_directive:
            branch.append(number)
        is_directive = is_directive and line.endswith("\\")


def noted(text: str) -> str:
    """`text` is preprocessed, and in Latin-1."""
    kept: dict[str, set[int]] = {}
    start = len(text)
    for name, first, marker, stretch in user_stretches(text):
        if lines := {number for number, line in zip(itertools.count(first), stretch.split("\n")) if line.strip()}:
            kept.setdefault(os.fsdecode(name.encode("latin-1")), set()).update(lines)
            start = min(start, marker)
    left_out = {
        os.path.normpath(file): dead
        for file in filter(os.path.isfile, kept)
        if (dead := [line for branch in _branches(file) if kept[file].isdisjoint(branch) for line in branch])
    }
    if not left_out:
        return text
    note = locations.LEFT_OUT_MARK + json.dumps(left_out).encode().hex()
    # Before the user's first line, where it moves no line and can be blamed for no error.
    return f'{text[:start]}__asm__(".pushsection .rodata; .asciz \\"{note}\\"; .popsection");\n{text[start:]}'
