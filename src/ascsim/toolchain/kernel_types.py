"""The type of a kernel that states none, from the names that it can reach."""

import functools
from collections import defaultdict

from ascsim.cxx.lexer import is_name
from ascsim.isa.arch import Arch
from ascsim.isa.model import Call


@functools.cache
def _telltales(arch: Arch) -> tuple[set[str], set[str]]:
    """The names that only cube code uses, and those that only vector code does."""
    pipes: dict[str, set[str]] = defaultdict(set)
    for function in arch.functions:
        pipes[function.name] |= {str(step.instruction.pipe) for step in function.steps if isinstance(step, Call)}
    vector = {name for name, used in pipes.items() if "V" in used} | {"UB", "LCM", *arch.memories[1].positions}
    cube = {name for name, used in pipes.items() if used & {"M", "FIX", "MTE1"} and "V" not in used}
    cube |= {"MatmulImpl", "CubeMatmulRegistration", "MixedMatmulRegistration"}
    vector |= {"MixedMatmulRegistration"}
    # DataCopy has a form that runs on FIX, and serves both kinds of core.
    return cube - {"DataCopy"} | {"A1", "B1", "A2", "B2", "CO1", "L1"}, vector


def _definitions(arch: Arch, words: list[str], partner: dict[int, int]) -> dict[str, set[str]]:
    """The names inside each function, class and alias at namespace scope. Members count towards their class."""
    inside: dict[str, set[str]] = defaultdict(set)
    start = index = 0
    while index < len(words):
        word, end = words[index], max(partner.get(index, index), index)
        head = words[start:index]
        if word == "{" and ("namespace" in head[:2] or (len(head) == 2 and head[0] == "extern")):
            start = end = index + 1
            index = start
            continue
        if word in ("{", ";", "}"):
            for i, name in enumerate(head):
                defines = head[i + 1 : i + 2] in (["("], ["::"]) or head[i - 1] in ("class", "struct", "using")
                is_owner = head[i + 1 : i + 2] == ["<"] and "::" in head[i:]
                if is_name(name) and (defines or is_owner) and "(" not in head[:i] and name != "AscendC":
                    inside[name].update(_names(arch, words, range(start, end + 1)))
            start = end + 1
        index = end + 1 if word in ("{", "[") or (word == "(" and words[index - 1] == "__attribute__") else index + 1
    return inside


def _names(arch: Arch, words: list[str], span: range) -> set[str]:
    """A position counts only after `::`, since a user may well call a variable A1."""
    positions = {*arch.positions, "UB", "L1", "LCM"}
    return {words[i] for i in span if is_name(words[i]) and (words[i] not in positions or words[i - 1] == "::")}


def units_used(arch: Arch, words: list[str], partner: dict[int, int], body: range) -> frozenset[str]:
    inside = _definitions(arch, words, partner)
    reached: set[str] = set()
    waiting = _names(arch, words, body)
    while waiting:
        reached |= waiting
        waiting = {name for owner in waiting for name in inside.get(owner, ())} - reached
    return frozenset(unit for unit, names in zip(("cube", "vector"), _telltales(arch), strict=True) if reached & names)


def deduce(units: frozenset[str]) -> str:
    return "MIX_AIC_1_2" if len(units) == 2 else "AIC_ONLY" if "cube" in units else "AIV_ONLY"
