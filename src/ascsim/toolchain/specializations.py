"""Partial specializations that the vendor's clang can rank, and ours, which is newer, only in another spelling."""

import re

# One for any T<U>, whose T may have further parameters. Without the pack it matches the same types.
_UNUSED_PACK = re.compile(
    r"(template\s*<\s*(?:typename|class))\s*,\s*\w+\s*\.\.\.(?=\s*>\s*\w+\s+(\w+)\s*>\s*struct\s+\w+<\2<\w+>>)"
)
# One for a sequence of Ts, which gives their pack the type size_t.
_MISTYPED_PACK = re.compile(
    r"(template\s*<\s*(?:typename|class)\s+(\w+)\s*,[\w\s,]*?\s)size_t"
    r"(?=\s*\.\.\.\s*(\w+)\s*>\s*struct\s+\w+\s*<\s*\w+\s*<\s*\2\s*,\s*\3\s*\.\.\.\s*>\s*,\s*\2\b)"
)


def respelled(text: str) -> str:
    return _MISTYPED_PACK.sub(r"\1auto  ", _UNUSED_PACK.sub(r"\1", text))
