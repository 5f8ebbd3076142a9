"""The cases of each lane-by-lane instruction once more, through its names in the C API and as a raw intrinsic."""

import copy

from instructions.arguments import Address, Struct
from instructions.case import cases_of
from instructions.program import Program

from ascsim.isa.dav2201 import ARCH

C_FORMS = ("count", "sync", "strided")
ENTRIES = {entry.name: entry for entry in ARCH.instructions if entry.spellings.c or entry.spellings.raw}


def spellings(call):
    """The function and the arguments for each form that can say the same. Only a preset mask suits the strided ones."""
    name, _, template = call.function.partition("<")
    if not (entry := ENTRIES.get(name)):
        return {}
    c, raw, has_scalar = entry.spellings
    tensors = len(entry.operands)
    head = [Address(tensor, is_pointer=True) for tensor in call.arguments[:tensors]]
    head += call.arguments[tensors : tensors + has_scalar]
    match call.arguments[len(head) :]:
        case [count] if not template:
            forms = {"count": (c, count), "sync": (c and f"{c}_sync", count)}
        case [_, repeats, Struct(given=strides)] if template:
            forms = {"strided": (c, repeats, *strides), "raw": (raw, repeats, *strides)}
        case [_, repeats, int(block), int(repeat)] if template:
            forms = {"strided": (c, repeats, block, repeat), "raw": (raw, repeats, block, 0, repeat, 0)}
        case _:
            return {}
    return {(name, form): (function, *head, *tail) for form, (function, *tail) in forms.items() if function}


def respelled(case, form):
    twin = copy.copy(case)
    twin.name, twin.calls = f"{case.name} as {form}", []
    for call in case.calls:
        twin.call(*other) if (other := spellings(call).get(form)) else twin.calls.append(call)
    return twin


def test_c_and_raw_spellings_give_the_reference_bytes(tmp_path):
    chosen = [(case, form) for case in cases_of("elementwise") if case.calls for form in spellings(case.calls[-1])]
    wanted = {(name, form) for name, entry in ENTRIES.items() if entry.spellings.c for form in C_FORMS}
    wanted |= {(name, "raw") for name, entry in ENTRIES.items() if entry.spellings.raw}
    assert {form for _, form in chosen} == wanted

    program = Program([respelled(*pair) for pair in chosen], tmp_path, '#include "c_api/asc_simd.h"')
    report, outcome = program.run()
    wrong = [line for lines in program.wrong_values(outcome).values() for line in lines]
    assert not wrong, "\n".join(wrong[:20])
    found, expected = program.findings(report)
    assert found == expected
