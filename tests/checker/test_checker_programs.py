"""Whole programs in the styles that people write. Each is correct, and has one fault from the field under -D FAULT."""

from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.asc"))
each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)


@each_program
def test_correct_program_gives_its_values_and_no_finding(program, check):
    report = check(program)
    assert (report.status, report.findings) == ("ok", [])


@each_program
def test_fault_gives_its_kind_at_a_marked_line(program, check):
    lines = program.read_text().splitlines()
    marked = {number for number, line in enumerate(lines, 1) if "// <- here" in line}
    kind = lines[0].removeprefix("// expect: ")
    found = {error.sites[0].line for error in check(program, defines=("FAULT",)).errors if error.kind == kind}
    assert found and found <= marked
