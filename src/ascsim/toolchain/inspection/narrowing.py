"""Where an integer becomes narrower on its way into an argument of ours, or into a field of one of our structs."""

import re
from collections.abc import Iterator

from ascsim.cxx.origins import OURS
from ascsim.toolchain.inspection import cursors
from ascsim.toolchain.inspection.cursors import CASTS, INTEGERS, Cursor, as_written, children, is_a, kind, type_kind
from ascsim.toolchain.inspection.reach import Function, Program

WANTED = cursors.kinds("CALL_EXPR", "BINARY_OPERATOR", "INIT_LIST_EXPR")
# A parameter of a template's own type is an element's value, whose bits are what is meant.
_FIXED_WIDTH = re.compile(r"(?:const )?u?int(8|16|32)_t(?: &)?")


def _targets(program: Program, node: Cursor) -> Iterator[tuple[Cursor, Cursor]]:
    """Each parameter or field, with what it is given."""
    if is_a(node, "BINARY_OPERATOR"):
        sides = children(node)
        if is_a(sides[0], "MEMBER_REF_EXPR") and (field := sides[0].referenced) and program.origin(field) == OURS:
            sign = program.text[sides[0].extent.end.offset : sides[1].extent.start.offset].strip()
            yield from [(field, sides[1])] * (sign == b"=")
    elif is_a(node, "INIT_LIST_EXPR"):
        record = node.type.get_canonical()
        if record._kind_id == cursors.RECORD and program.origin(record.get_declaration()) == OURS:
            yield from zip(record.get_fields(), children(node), strict=False)
    elif (function := node.referenced) and kind(function) in cursors.FUNCTIONS and program.origin(function) == OURS:
        # An index or a helper's operand is no instruction's argument.
        is_call = not function.spelling.startswith("operator") and function.result_type.spelling == "void"
        yield from zip(function.get_arguments() if is_call else (), node.get_arguments(), strict=False)


def narrowings(program: Program, function: Function) -> Iterator[tuple[int, int, int, str]]:
    """The start and end of each such value, the bits that are kept, and the name of what takes it."""
    for node in function.nodes:
        for target, given in _targets(program, node) if kind(node) in WANTED else ():
            if not (width := _FIXED_WIDTH.fullmatch(target.type.spelling)):
                continue
            value, bits = as_written(given), int(width[1])
            if kind(value) in CASTS and type_kind(value) in INTEGERS and value.type.get_size() * 8 >= bits:
                value = as_written(children(value)[-1])
            if type_kind(value) not in INTEGERS or value.type.get_size() * 8 <= bits:
                continue
            constant = cursors.value_of(value)
            is_written_here = node.extent.start.offset <= value.extent.start.offset < node.extent.end.offset
            if is_written_here and (constant is None or not -(1 << bits - 1) <= constant < 1 << bits):
                yield value.extent.start.offset, value.extent.end.offset, bits, target.spelling.rstrip("_")
