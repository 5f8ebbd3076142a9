"""Whether a read of GM is one core waiting for another, judged by the loop that it stands in.

The engine can see a read spin, but not if the host happened to run the writer first. The source text settles that.
"""

import enum
import functools
import re

from ascsim.findings import python_sites
from ascsim.findings.locations import call_at, closing, code_lines
from ascsim.report import Location

_CLEAN = re.compile(r"DataCacheCleanAndInvalid|data_cache_clean_and_invalid|\bdcci\b")
_NAMED_LIKE_A_CLEAN = re.compile("dcci|clean|flush|invalid|refresh", re.IGNORECASE)
_LOAD = "GetValue|get_value"
# Calls that are sure to leave the data cache alone.
_PLAIN_CALL = re.compile(
    rf"while|for|if|sizeof|\w+_cast|{_LOAD}|PipeBarrier|pipe_barrier|DataSyncBarrier|data_sync_barrier|[Nn]op"
    r"|Get(?:Sub)?Block(?:Idx|Num)|get_(?:sub_)?block_(?:idx|num)"
)
_HELPER_LINES = 30


class Loop(enum.IntEnum):
    """As in the engine's launch.h."""

    NONE = 0
    OPEN = 1  # it has no fixed end
    SPINS = 2  # and only loads from the data cache
    POLLS = 3  # and can act on a new value


def _is_counted(loop: str) -> bool:
    """Whether a while loop only compares a variable that it steps, as a for loop would."""
    test = re.search(r"\bwhile\s*\(?\s*(\w+)\s*(?:[<>]=?|!=)[\w\s.*/+-]+[):]", loop)
    if not test or re.search(rf"\b(break|return)\b|\b{test[1]}\s*=[^=]|\b{test[1]}\s*[+-]=[^;\n]*({_LOAD})", loop):
        return False
    return bool(re.search(rf"(\+\+|--)\s*{test[1]}\b|\b{test[1]}\s*(\+\+|--|[+-]=)", loop))


def _only_counts_tries(head: str, body: str) -> bool:
    """Whether a for loop can end early, and has no use for its counter."""
    parts = head.split(";")
    counter = re.search(r"\w+", parts[-1]) if len(parts) == 3 else None
    if not counter or re.search(rf"\b{counter[0]}\b|\+\+|--|[+-]=", body):
        return False
    return bool(re.search(r"\b(break|return)\b", body) or re.search(_LOAD, parts[1]))


@functools.cache
def _while_loops(file: str, module: bytes) -> list[tuple[int, int, str]]:
    """The first line, last line and text of each C++ loop that has a condition, or a limit on its tries, at most."""
    text = "\n".join(code_lines(file, module))
    loops = []
    for head in re.finditer(r"\bdo\b|\b(?:while|for)\s*(?=\()", text):
        body = head.end() if head[0] == "do" else closing(text, head.end())
        opening = re.compile(r"\s*\{").match(text, body)
        end = closing(text, opening.end() - 1) if opening else text.find(";", body)
        if head[0] == "do":
            end = text.find(";", end + (not opening))
        header = text[head.end() : body]
        if head[0].startswith("for") and not (
            re.search(r";\s*;", header) or _only_counts_tries(header, text[body:end])
        ):
            continue
        loops.append((text.count("\n", 0, head.start()) + 1, text.count("\n", 0, end) + 1, text[head.start() : end]))
    return loops


def _loops_around(line: Location, module: bytes) -> list[str]:
    if python_sites.is_python(line):
        return python_sites.while_loops_around(line)
    return [text for first, last, text in _while_loops(line.file, module) if first <= line.line <= last]


def _is_looked_at(copy: Location, loop: str) -> bool:
    """Whether a scalar load follows a copy: in the loop, or in the rest of the helper that the loop calls."""
    rest = "{" + "\n".join(code_lines(copy.file)[copy.line - 1 : copy.line + _HELPER_LINES])
    call = call_at(copy, ("DataCopy", "DataCopyPad"))
    subscript = rf"|\b{re.escape(call[2][0])}\s*\(" if call and call[2] and call[2][0] else ""
    return bool(re.search(_LOAD + subscript, loop + ("" if python_sites.is_python(copy) else rest[: closing(rest, 0)])))


def _kind(loop: str, lines: list[Location], instruction: str, module: bytes) -> Loop:
    if instruction == "ReadGmByPassDCache":
        return Loop.POLLS
    if instruction not in ("GetValue", "Load"):
        return Loop.POLLS if _is_looked_at(lines[0], loop) else Loop.OPEN
    if all(map(_PLAIN_CALL.fullmatch, re.findall(r"(\w+|>)\s*(?:<[\w\s:,*]*>\s*)?\(", loop))):
        return Loop.SPINS
    files = ("\n".join(code_lines(line.file, module)) for line in lines)
    return Loop.POLLS if _NAMED_LIKE_A_CLEAN.search(loop) or any(map(_CLEAN.search, files)) else Loop.OPEN


def loop_around(lines: list[Location], instruction: str, module: bytes) -> Loop:
    """`lines` are those of the read and its callers, and `module` is what they were compiled into, if anything."""
    loops = (loop for line in lines for loop in _loops_around(line, module) if not _is_counted(loop))
    return max((_kind(loop, lines, instruction, module) for loop in loops), default=Loop.NONE)
