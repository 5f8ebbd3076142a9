"""The programs in cases/ are correct as they stand, and have a fault from the field under -D FAULT."""

from pathlib import Path

import pytest

from ascsim.runner.program import Request, run

CASES = sorted(Path(__file__).with_name("cases").glob("*.asc"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_correct_program_passes_with_no_finding(case, capfd):
    report = run(Request([case]))
    assert (report.status, report.findings, capfd.readouterr().out) == ("ok", [], "PASS\n")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_fault_is_found_at_a_marked_line(case):
    lines = case.read_text().splitlines()
    kinds = lines[0].removeprefix("// expect: ").split("|")
    marked = {(case.name, number) for number, line in enumerate(lines, 1) if "// <- here" in line}
    report = run(Request([case], defines=["FAULT"]))
    found = {(Path(f.sites[0].file).name, f.sites[0].line) for f in report.findings if f.kind in kinds}
    assert found & marked
    assert report.status != "ok"
