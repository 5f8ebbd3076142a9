"""A function or a type that joins the instruction table needs a test."""

import functools
import re
from pathlib import Path

from instructions.arguments import type_of
from instructions.case import cases_of
from instructions.families import FAMILIES
from instructions.tensors import Tensor

from ascsim.isa import scalar
from ascsim.isa.dav2201 import ARCH
from ascsim.isa.legality import Legality
from ascsim.isa.model import Call
from ascsim.platform import Platform

ROOT = Path(__file__).parents[2]
ENUMS = ARCH.enums | ARCH.global_enums


def declared_type(argument):
    name = re.sub(r"^const |<.*|&$|Tensor(?=<.*&$)", "", argument.type)
    return name + "[]" * argument.suffix.startswith("[")


def is_number(name):
    return name not in ("Local", "Global", *ARCH.records, *ENUMS) and not name.endswith("[]")


def suitability(function, has_template_arguments, arguments):
    """None if an overload cannot take the arguments. As in C++, exact types rank higher, and so do fewer free ones."""
    required = sum("=" not in declared.suffix for declared in function.arguments)
    if not required <= len(arguments) <= len(function.arguments) or (has_template_arguments and not function.template):
        return None
    exact, bound = 0, {}
    for declared, argument in zip(function.arguments, arguments, strict=False):
        wanted, given = declared_type(declared), scalar.TYPE_ALIASES.get(type_of(argument), type_of(argument))
        if wanted != given and not (is_number(wanted) and is_number(given)):
            return None
        element = re.search(r"<(\w+)>", declared.type)
        if isinstance(argument, Tensor) and bound.setdefault(element[1], argument.dtype) != argument.dtype:
            return None
        exact += wanted == given
    return exact, -len(bound)


@functools.cache
def calls():
    """Each distinct call of the cases: its overload, and its arguments by their names."""
    distinct = {call.statement: call for family in FAMILIES for case in cases_of(family) for call in case.calls}
    found = []
    for call in distinct.values():
        name, _, template = call.function.partition("<")
        ranks = [(suitability(f, bool(template), call.arguments), f) for f in ARCH.functions if f.name == name]
        _, function = max((entry for entry in ranks if entry[0]), key=lambda entry: entry[0])
        found.append((function, {a.name: given for a, given in zip(function.arguments, call.arguments, strict=False)}))
    return found


def spelled(function):
    return f"{function.name}({', '.join(argument.type for argument in function.arguments)})"


def bears_on_values(function):
    """Whether it returns something, has a destination or sets a mode, unlike a barrier, a hint or a dump."""
    if re.search(r"Local<T>, Local<T>, .*Nd2NzParams", spelled(function)):
        return False  # UB reaches L1 only through the Matmul library
    handlers = {step.instruction.handler.name for step in function.steps if isinstance(step, Call)}
    return (
        function.returns != "void"
        or any(a.name.startswith("dst") or re.fullmatch(r"(?!const).*&", a.type) for a in function.arguments)
        or bool(handlers & {"set_register", "set_mask", "set_atomic", "compare", "compare_mask"})
    )


def test_every_function_has_a_test():
    """Each overload of a name that the cases call must have a case. Any other name must be in some other test."""
    called = {spelled(function) for function, _ in calls()}
    names = {text.partition("(")[0] for text in called}
    sources = [path for path in (ROOT / "tests").rglob("*") if path.suffix in (".py", ".asc", ".h", ".cpp")]
    elsewhere = set(re.findall(r"\w+", "".join(path.read_text(errors="replace") for path in sources)))
    untested = {
        spelled(function)
        for function in filter(bears_on_values, ARCH.functions)
        if (spelled(function) not in called if function.name in names else function.name not in elsewhere)
    }
    assert not untested, "\n".join(sorted(untested))


def test_every_legal_type_has_a_case():
    """Of each instruction whose types follow from the tensors that a case passes."""
    seen = {}
    for function, arguments in calls():
        for step in function.steps:
            if not isinstance(step, Call) or not step.instruction.signatures:
                continue
            entry = step.instruction
            tensors = [arguments.get(operand.name) for operand in entry.operands[: len(entry.signatures[0].types)]]
            if all(isinstance(tensor, Tensor) for tensor in tensors):
                seen.setdefault(entry, set()).add(tuple(tensor.dtype for tensor in tensors))
    legality = Legality(Platform("Ascend910B1"))
    missing = {
        (entry.name, signature.types)
        for entry, types in seen.items()
        for signature in legality.signatures(entry)
        if signature.types not in types
    }
    assert not missing
