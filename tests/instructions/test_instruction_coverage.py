"""A function or a type that joins the instruction table needs a case that has run, and has given its values."""

import re
from pathlib import Path

import pytest
from instructions.arguments import type_of
from instructions.families import FAMILIES
from instructions.running import first_run_of
from instructions.tensors import Tensor

from ascsim.isa import scalar
from ascsim.isa.dav2201 import ARCH
from ascsim.isa.legality import Legality
from ascsim.isa.model import Call
from ascsim.platform import Platform
from ascsim.runner.program import Request, run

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


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """Each distinct call of the cases that have passed: its overload, and its arguments by their names."""
    distinct = {}
    for family in FAMILIES:
        program, _, outcome = first_run_of(family, tmp_path_factory)
        failed = program.wrong_values(outcome)
        distinct |= {call.statement: call for case in program.cases if case not in failed for call in case.calls}
    found = []
    for call in distinct.values():
        name, _, template = call.function.partition("<")
        ranks = [(suitability(f, bool(template), call.arguments), f) for f in ARCH.functions if f.name == name]
        if not ranks:
            continue  # a header's own function, which calls one of the table's
        _, function = max((entry for entry in ranks if entry[0]), key=lambda entry: entry[0])
        found.append((function, {a.name: given for a, given in zip(function.arguments, call.arguments, strict=False)}))
    return found


def spelled(function):
    return f"{function.name}({', '.join(argument.type for argument in function.arguments)})"


def bears_on_values(function):
    """Whether it returns something, has a destination or sets a mode, unlike a barrier, a hint or a dump."""
    if re.search(r"Local<T>, Local<T>, .*Nd2NzParams", spelled(function)):
        return False  # UB reaches L1 only through the Matmul library
    if all(str(step).startswith("unsupported(") for step in function.steps or [""]):
        return False
    handlers = {step.instruction.handler.name for step in function.steps if isinstance(step, Call)}
    return (
        function.returns != "void"
        or any(a.name.startswith("dst") or re.fullmatch(r"(?!const).*&", a.type) for a in function.arguments)
        or bool(handlers & {"set_register", "set_mask", "set_atomic", "compare", "compare_mask"})
    )


def identity(block, place):
    """What identity.asc must print. `place` is -1 on the cube core, and else the vector core's number in its block."""
    ratio, part = (1, 0) if place < 0 else (2, place)
    return {
        "GetBlockIdx()": block * ratio + part,
        "get_block_idx()": block,
        **dict.fromkeys(("GetBlockNum()", "get_block_num()"), 3),
        **dict.fromkeys(("GetSubBlockIdx()", "get_subblockid()"), part),
        **dict.fromkeys(("GetSubBlockNum()", "GetTaskRatio()", "GetTaskRation()", "get_subblockdim()"), ratio),
        "GetArchVersion(version), version": 220,
        "GetTPipePtr() == &pipe": 1,
        "GetSysWorkSpacePtr() - workspace": 0,
        "GetUserWorkspace(workspace) - workspace": 16 << 20,
        "GetSystemCycle() > before": 1,
        "ReadGmByPassDCache(own)": 7,
        "DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(line), ReadGmByPassDCache(own)": 8,
    }


@pytest.fixture
def identity_calls(capfd):
    """A case has one core, so these functions have a mixed kernel of their own. Returns the names that it printed."""
    report = run(Request([Path(__file__).with_name("identity.asc")]))
    assert (report.status, report.findings) == ("ok", [])
    printed = capfd.readouterr().out
    cores = [(block, place) for block in range(3) for place in (-1, 0, 1)]
    expected = [f"{b} {place}: {call} = {value}" for b, place in cores for call, value in identity(b, place).items()]
    assert sorted(printed.splitlines()) == sorted(expected)
    return set(re.findall(r": (\w+)[(<]", printed))


def test_every_overload_has_run_against_a_reference(calls, identity_calls):
    called = {spelled(function) for function, _ in calls}
    needed = {spelled(f) for f in ARCH.functions if bears_on_values(f) and f.name not in identity_calls}
    assert not needed - called, "\n".join(sorted(needed - called))


def test_every_legal_type_has_a_case(calls):
    """Of each instruction whose types follow from the tensors that a case passes."""
    seen = {}
    for function, arguments in calls:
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
