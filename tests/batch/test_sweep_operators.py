"""Operators in a batch, and the search of their shapes and types."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from batch_support import lines_of, records_in
from hypothesis import given, settings
from hypothesis import strategies as st

import ascsim
from ascsim.batch import Job, inputs, jobs, search, shapes, shrinking
from ascsim.operators import Definition, Parameter, files

TWICE = Path(__file__).with_name("twice.py")
INPUTS = [
    shapes.Input("x", "required", False),
    shapes.Input("more", "dynamic", False),
    shapes.Input("bias", "optional", False),
]
TYPES = [["float16", "float16", "float16"], ["float16", "float16", "float32"], ["int8", "int32", "int32"]]


def space(*arguments, sizes=(), elements=1 << 20, declared=INPUTS):
    return shapes.Space(declared, TYPES, arguments, shapes.allowed_sizes(sizes), elements)


def test_a_failure_is_found_shrunk_and_repeated(workspace):
    workspace.write("my op.py", TWICE.read_text())
    options = ["--reference", "my op.py", "--cases", "6", "--size", "n=7,31,33,65,1001"]
    outcome = workspace.ascsim("sweep", "my op.py", *options, "--", "random:{n}")
    lines = outcome.out.splitlines()
    assert outcome.code == 4 and lines[:2] == ["float32: 2 ok, 1 failed", "float16: 2 ok, 1 refused"]
    assert "1 of 6 cases fail like this one, the smallest found: float32 n=33" in lines
    assert any("were refused" in line and "1001 elements are too many" in line for line in lines)

    command = next(line for line in lines if line.startswith("repeat it: "))
    repeated = workspace.ascsim(*shlex.split(command.removeprefix("repeat it: ascsim")))
    assert repeated.code == 4 and "[32] is " in repeated.err and set(repeated.err.splitlines()[:2]) <= set(lines)


def test_operators_in_a_batch(workspace):
    workspace.write("jobs/twice.py", TWICE.read_text())
    np.save(workspace.path / "jobs/x.npy", np.arange(1, 34, dtype=np.float32))
    job = {"path": "twice.py", "reference": "twice.py:reference", "args": ["x=x.npy"]}
    workspace.write("jobs/list.jsonl", lines_of(job | {"name": "exact"}, job | {"name": "lenient", "atol": 33}))
    assert workspace.ascsim("batch", "jobs/list.jsonl", "--results", "r.jsonl", "-j1").code == 4
    exact, lenient = records_in(workspace.path / "r.jsonl")
    assert "differs from the reference in 1 of 33 values" in exact["summary"] and lenient["status"] == "ok"


def test_an_operator_takes_its_surroundings_to_a_cluster(workspace):
    used = ["ops/add/op_host/add.cpp", "ops/common/inc/log.h", "ops/shared/tiling.h", "data/x.bin", "reference.py"]
    for name in [*used, "ops/other/op_host/other.cpp"]:
        workspace.write(name, '#include "shared/tiling.h"')
    root = workspace.path
    task = jobs.task_of(Job(root / "ops/add", args=[f"x={root}/data/x.bin:int8:4"], reference=f"{root}/reference.py:f"))
    assert {path for path, checksum in inputs.Inputs().of(task).items() if checksum} == {f"{root}/{n}" for n in used}
    moved = task.moved(lambda path: f"/far{path}")
    assert (moved.args, moved.reference) == ([f"x=/far{root}/data/x.bin:int8:4"], f"/far{root}/reference.py:f")
    with pytest.raises(ascsim.InvalidInput, match="needs arguments"):
        jobs.task_of(Job(root / "ops/add"))


def test_cases_reach_the_edges():
    usual, chip = space(), search.chip_of("Ascend910B1")
    cases = usual.cases(100, 0, chip)
    assert len(set(cases)) == 100 and cases == usual.cases(100, 0, chip) != usual.cases(100, 1, chip)
    assert usual.arguments(cases[3]) == ["x=random:int8:33x33", *["more=random:int32:33x33"] * 2]
    assert len(usual.types) == 2  # the optional input is absent, so its type makes no case
    totals = [m * n for types, (m, n) in cases if types[0] == "float16"]
    assert min(totals) == 1 and 192 << 10 < max(totals) <= 1 << 20
    assert {0, 1, 15} <= {total % 16 for total in totals} and sum(total < 48 * 16 for total in totals) >= 5


def test_arguments_and_sizes_narrow_the_cases():
    arguments = "random:float16:{m}x{k}:0..1", "more=w.npy", "bias=random:{k}", "axis={m}"
    narrowed = space(*arguments, sizes=["k=16..64/16", "m=5, 3"])
    cases = narrowed.cases(100, 0, search.chip_of("Ascend910B1"))
    assert {case.sizes for case in cases} == {(m, k) for m in (3, 5) for k in (16, 32, 48, 64)} and len(cases) == 16
    assert narrowed.arguments(cases[1]) == [
        "x=random:float16:3x16:0..1",
        "more=w.npy",
        "bias=random:float32:16",
        "axis=3",
    ]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: space(sizes=["n=9..1"]), "--size takes"),
        (lambda: space(sizes=["k=1..9"]), "the arguments have m, n"),
        (lambda: space("x.npy", "y.npy"), "nothing to search"),
        (lambda: space("random:float64:{n}"), "no combination"),
        (lambda: space("random:{n}x100", elements=99), "even the smallest"),
        (lambda: space().keep_types(["half", "bool"]), "names bool, and the first random input can be float16, int8"),
        (lambda: space(declared=[shapes.Input("axes", "required", True)]), "the host reads `axes`"),
    ],
)
def test_a_search_that_cannot_work_is_refused(attempt, message):
    with pytest.raises(ascsim.InvalidInput, match=message):
        attempt()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 40), st.integers(0, 70_000), st.sampled_from([None, 8, 16, 32]), st.integers(1, 10**5))
def test_shrinking_finds_the_least_failure(rows, columns, block, excess):
    def fails(m, n):
        return m > rows and n > columns and (not block or n % block != 0)

    tried = set()

    def test(trials):
        tried.update(trials)
        return [fails(*sizes) for sizes in trials]

    least, start = (next(n for n in range(low, low + 3) if fails(99, n)) for low in (columns + 1, columns + excess))
    assert shrinking.shrink((rows + 1 + excess % 50, start), [range(1, 1 << 20)] * 2, test) == (rows + 1, least)
    assert len(tried) < search.MAX_SHRINKING_RUNS


def test_random_inputs():
    definition = Definition("Any", [Parameter("x", "float32", kind="dynamic")], [Parameter("y", "float32")])

    def made(*arguments):
        return files.keywords_from(definition, arguments)["x"]

    first, second, whole = made("random:bfloat16:4x50", "random:bfloat16:4x50", "random:uint8:500:254..255")
    assert (first.dtype.name, first.shape) == ("bfloat16", (4, 50)) and -2 <= first.min() < -1 < 1 < first.max() <= 2
    assert (first != second).any() and (first == made("random:bfloat16:4x50")[0]).all()
    assert set(whole) == {254, 255} and set(made("random:bool:99")[0]) == {False, True}
    for text, message in [("8", "a type and a shape"), ("int8:8:0..300", "no range"), ("int4:8", "no random values")]:
        with pytest.raises(ascsim.InvalidInput, match=message):
            made(f"random:{text}")
