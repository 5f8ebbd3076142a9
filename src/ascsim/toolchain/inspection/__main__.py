"""`python -m ascsim.toolchain.inspection REQUEST` reads a text, and writes what it finds as JSON: see reading.py.

Places are offsets in that text.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from clang.cindex import TranslationUnit

from ascsim.toolchain.inspection import cursors, language, narrowing, spaces
from ascsim.toolchain.inspection.reach import Function, Program

_KEEP_GOING = 0x200
_MAX_CALLERS = 3


def _precompile(prelude: str, flags: list[str], target: str) -> None:
    """Nothing looks inside our own functions, and without them nothing is instantiated for them."""
    options = TranslationUnit.PARSE_SKIP_FUNCTION_BODIES | TranslationUnit.PARSE_INCOMPLETE
    cursors.index().parse(prelude, ["-xc++-header", *flags], options=options).save(target)


def _callers(function: Function | None) -> list[int]:
    found: list[int] = []
    while function and function.caller and len(found) < _MAX_CALLERS:
        found.append(function.called_at)
        function = function.caller
    return found


def _inspect(source: str, with_spaces: list[str], without: list[str], stack_size: int) -> dict[str, Any]:
    text = Path(source).read_bytes()
    unit = cursors.index().parse(source, with_spaces, options=_KEEP_GOING)
    breaches: list[Any] = [(rule, offset, "", []) for rule, offset in spaces.breaches(unit, text)]
    # An error in a template takes the whole body with it.
    if spaces.errors(unit):
        unit = cursors.index().parse(source, without, options=_KEEP_GOING)
    program = Program(unit.cursor, text, language.wanted(text) | narrowing.WANTED)
    rules = language.Rules(program, stack_size)
    functions = list(program.functions.values())
    found = [
        *((None, breach) for breach in rules.on_host()),
        *((None, breach) for kernel in program.kernels for breach in rules.of_kernel(kernel.cursor)),
        *((function, breach) for function in functions for breach in rules.inside(function)),
        *rules.recursion(),
    ]
    breaches += [(rule, node.location.offset, name, _callers(function)) for function, (rule, node, name) in found]
    names: dict[str, set[str]] = {}
    for kernel in program.kernels:
        names.setdefault(kernel.cursor.spelling, set()).update(*(each.names for each in kernel.reached()))
    in_source = (error for error in spaces.errors(unit) if error.location.file and error.location.file.name == source)
    return {
        "breaches": breaches,
        "names": {kernel: sorted(used) for kernel, used in names.items()},
        "narrowings": sorted({entry for function in functions for entry in narrowing.narrowings(program, function)}),
        "unread": [(error.location.offset, error.spelling) for error in in_source],
    }


def main(request: dict[str, Any]) -> None:
    if "prelude" in request:
        _precompile(**request)
    else:
        target = Path(request.pop("target"))
        target.write_text(json.dumps(_inspect(**request)))
    # Taking the syntax tree apart would only cost time.
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
