"""The checker's memory depends on the bytes that a kernel touches, and not on how long it runs."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("way", ["copies", "atomics", "barriers", "scalars", "unlike reads"])
def test_memory_does_not_grow_with_the_instruction_count(way, check):
    reports = [check(Path(__file__).with_name("long_runs.asc"), way, passes) for passes in (512, 4096)]
    assert [(report.status, report.findings) for report in reports] == [("ok", [])] * 2
    [short], [long] = (report.launches for report in reports)
    assert long.instructions == 8 * short.instructions
    assert 0 < long.checker_bytes <= short.checker_bytes + 8192
    assert long.checker_bytes < 1 << 20
