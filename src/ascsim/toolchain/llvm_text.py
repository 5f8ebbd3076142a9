"""Changes the functions of a module in LLVM's text form."""

import re
from collections.abc import Callable

_FUNCTION = re.compile(r'^define [^@\n]*@("[^"]*"|[\w.$]+)([^\n]*)\n(.*?)^}$', re.M | re.S)
GLOBAL = re.compile(r'@("[^"]*"|[\w.$]+)')
_CHECKED = re.compile(r"^attributes (#\d+) = [^\n]* sanitize_thread", re.M)


def with_bodies(module: str, entry: str, changed: Callable[[str], str]) -> str:
    """For the user's functions that can be reached from one with `entry` in its name."""
    if entry not in module:
        return module
    # The API's own functions are those without the checks' hooks, and what they call is not the user's work either.
    checked = set(_CHECKED.findall(module))
    functions = {found[1]: found for found in _FUNCTION.finditer(module) if checked.intersection(found[2].split())}
    reached = {name for name in functions if entry in name}
    pending = list(reached)
    while pending:
        called = (set(GLOBAL.findall(functions[pending.pop()][3])) & functions.keys()) - reached
        reached |= called
        pending += called
    pieces, end = [], 0
    for name, function in functions.items():
        if name in reached:
            pieces += [module[end : function.start(3)], changed(function[3])]
            end = function.end(3)
    return "".join((*pieces, module[end:]))
