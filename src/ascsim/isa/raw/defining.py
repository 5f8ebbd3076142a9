"""What the definitions of intrinsics share."""

import re

from ascsim.isa.arch import Arch
from ascsim.isa.model import Call, Function, Instruction, arguments

SPACES = {
    "__gm__": "GM",
    "__ubuf__": "UB",
    "__cbuf__": "L1",
    "__ca__": "L0A",
    "__cb__": "L0B",
    "__cc__": "L0C",
    "__fbuf__": "FB",
}


def find(arch: Arch, name: str, handler: str = "", operands: int = 0) -> Instruction:
    """Where instructions share a name, the handler or the number of operands tells them apart."""
    return next(
        entry
        for entry in arch.instructions
        if entry.name == name and handler in ("", entry.handler.name) and operands in (0, len(entry.operands))
    )


def place(memory: str, address: str, element: str = "uint8_t") -> str:
    return f"::ascsim::place<Memory::{memory}, {element}>(uint64_t({address}))"


def refuse(condition: str, what: str) -> str:
    return f'if ({condition}) unsupported("{what}");'


def field(word: str, low: int, bits: int) -> str:
    return f"(uint64_t({word}) >> {low} & {(1 << bits) - 1:#x})"


def define(name: str, args: str, *steps: Call | str, returns: str = "void", element: str = "uint8_t") -> Function:
    """An operand that is not bound is the pointer of its name. One to void has elements of the type `element`."""
    parsed = arguments(args)
    places = {}
    for argument in parsed:
        if found := re.fullmatch(r"(__\w+__) (?:const )?(\w+)\*", argument.type):
            places[argument.name] = place(SPACES[found[1]], argument.name, element if found[2] == "void" else found[2])

    def bound(step: Call | str) -> Call | str:
        if isinstance(step, str):
            return step
        given = {slot: places.get(value, value) for slot, value in step.bindings.items()}
        return step._replace(bindings=places | given)

    template = ", ".join(f"class {letter}" for letter in dict.fromkeys(re.findall(r"\b[TUV]\b", args)))
    return Function(name, template, parsed, tuple(map(bound, steps)), returns, is_global=True)
