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
    places = [place for f in report.findings if f.kind in kinds for place in (f.sites[0], *f.sites[0].callers)]
    found = {(Path(place.file).name, place.line) for place in places}
    assert found & marked
    assert report.status != "ok"
