"""Some cases of the cube's and the sorting calls once more, through raw intrinsics on literal addresses: see raw.h."""

import copy
from collections import defaultdict

import pytest
from instructions.arguments import type_of
from instructions.case import cases_of
from instructions.program import Program

# Each call that raw.h has, with the types of its arguments that are no plain numbers.
ON_THE_CUBE = {
    "LoadData Local Local LoadData2DParams",
    "LoadData Local Local LoadData3DParamsV2",
    "LoadDataWithTranspose Local Local LoadData2dTransposeParams",
    "LoadDataWithSparse Local Local Local LoadData2dParams",
    "Mmad Local Local Local MmadParams",
    "Mmad Local Local Local Local MmadParams",
    "DataCopy Global Local DataCopyCO12DstParams",
    "DataCopy Local Local DataCopyCO12DstParams",
    "SetFixpipePreQuantFlag",
    "SetFixpipeNz2ndFlag",
    "SetFixPipeConfig Local",
}
ON_VECTORS = {
    "Sort32 Local Local Local",
    "MrgSort Local MrgSortSrcList MrgSort4Info",
    "Brcb Local Local BrcbRepeatParams",
    "Transpose Local Local",
    "TransDataTo5HD LocalTensor[] LocalTensor[] TransDataTo5HDParams",
}
EACH = 5


def form_of(call):
    name = call.function.partition("<")[0] if call.function.startswith("Trans") else call.function
    return " ".join([name, *filter(None, map(type_of, call.arguments))])


def respelled(case, forms):
    twin = copy.copy(case)
    twin.calls = []
    for call in case.calls:
        twin.call(f"raw::{call.function}", *call.arguments) if form_of(call) in forms else twin.calls.append(call)
    return twin


@pytest.mark.parametrize(
    ("families", "forms"),
    [(("loading", "multiplication", "fixpipe"), ON_THE_CUBE), (("rearrangement", "selection"), ON_VECTORS)],
    ids=["cube", "vector"],
)
def test_raw_intrinsics_give_the_reference_bytes(tmp_path, families, forms):
    users = defaultdict(list)
    for case in (case for family in families for case in cases_of(family)):
        if not any("warns" in call.statement for call in case.calls):
            for form in {form_of(call) for call in case.calls} & forms:
                users[form].append(case)
    assert set(users) == forms
    chosen = {case.name: case for form in sorted(forms) for case in users[form][:: -(-len(users[form]) // EACH)]}

    program = Program([respelled(case, forms) for case in chosen.values()], tmp_path, '#include "raw.h"')
    report, outcome = program.run()
    wrong = [line for lines in program.wrong_values(outcome).values() for line in lines]
    assert not wrong, "\n".join(wrong[:20])
    found, expected = program.findings(report)
    assert found == expected
