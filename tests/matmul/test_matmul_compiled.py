"""The C++ proxies, through one program that is compiled once for each mode."""

from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("library.asc")


def run(workspace, case, *options):
    return workspace.run(PROGRAM, *options, "--", case)


def line_of(mark):
    return next(n for n, line in enumerate(PROGRAM.read_text().splitlines(), 1) if line.endswith(f"// <- {mark}"))


@pytest.mark.parametrize(("options", "kernel_type"), [((), "MIX_AIC_1_2"), (("-DCUBE_ONLY",), "AIC_ONLY")])
def test_plain_custom_and_constant_objects_give_the_product(workspace, options, kernel_type):
    outcome = run(workspace, "values", "--strict", *options)
    assert (outcome.code, outcome.out) == (0, "0 0 48 40 72 32\n"), outcome.err
    assert [launch["type"] for launch in outcome.report["launches"]] == ["AIC_ONLY", "AIV_ONLY", *[kernel_type] * 3]


@pytest.mark.parametrize(("case", "mark"), [("overread", "iterate"), ("callback", "callback")])
def test_a_fault_on_the_cube_core_points_at_the_users_line(workspace, case, mark):
    outcome = run(workspace, case)
    finding = outcome.report["findings"][0]
    assert (outcome.code, finding["kind"], finding["sites"][0]["line"]) == (1, "out-of-bounds", line_of(mark))


def test_a_vector_core_may_leave_the_tiling_to_its_cube_core(workspace):
    outcome = run(workspace, "cube's tiling")
    assert (outcome.code, outcome.kinds) == (0, []), outcome.err


def test_an_option_that_is_not_simulated_exits_3(workspace):
    outcome = run(workspace, "relu")
    assert outcome.code == 3
    assert "enableRelu" in outcome.err


def test_an_impossible_tiling_returns_minus_one_and_says_why(workspace):
    outcome = run(workspace, "impossible")
    assert outcome.out == "-1 -1 0 0 0 0\n"
    assert "baseM is 64, more than the 48 of M" in outcome.err
