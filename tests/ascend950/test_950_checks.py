"""Each rule of dav-3510, with a broken kernel and its repair."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest

import ascsim
from ascsim.findings import vector_rules
from ascsim.findings.rules import RULES

SOURCE = Path(__file__).with_name("faults.asc")
SOC = "Ascend950PR_9589"
MARKS = {
    int(found[1]): (line, found[2].split(", "))
    for line, text in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"// (\d+): (.*)", text))
}


@pytest.fixture(scope="module")
def findings_of():
    with ascsim.simulate(SOC):
        kernel = ascsim.load_kernel(SOURCE)

    def run(which, is_broken):
        with ascsim.simulate(SOC) as report:
            kernel[2 if 26 <= which <= 29 else 1](np.zeros(256, np.float32), which, is_broken)
        return report.findings

    return run


def is_of(finding, rule):
    pattern = ".*".join(map(re.escape, re.split(r"\{.*?\}", RULES[rule].message)))
    return finding.severity == RULES[rule].severity and re.fullmatch(pattern, finding.message)


@pytest.mark.parametrize("which", MARKS, ids=lambda which: f"{which}-{MARKS[which][1][0]}")
def test_the_fault_is_found_at_its_line_and_its_repair_is_silent(findings_of, which):
    line, rules = MARKS[which]
    assert [finding.message for finding in findings_of(which, False)] == []
    findings = findings_of(which, True)
    assert {next((rule for rule in rules if is_of(f, rule)), f.message) for f in findings} == set(rules)
    assert {finding.sites[0].line for finding in findings} == {line}


def test_every_rule_has_a_fault():
    rules = {rule for (kind, _), texts in vector_rules.RULES.items() if kind != "unsupported" for rule in texts}
    on_the_cube = re.findall(r"// \w+: (cube\.\w+)", SOURCE.with_name("cube.asc").read_text())
    assert rules <= {*on_the_cube, *(rule for _, marked in MARKS.values() for rule in marked)}


def test_a_pure_simt_kernel_is_not_loaded_as_scalar_code(tmp_path):
    (tmp_path / "k.asc").write_text('#include "kernel_operator.h"\n__global__ void k(float* y) { y[threadIdx.x] = 1; }')
    with ascsim.simulate(SOC), pytest.raises(ascsim.Unsupported, match="pure SIMT kernel k"):
        ascsim.load_kernel(tmp_path / "k.asc")


def test_a_stopped_vector_function_leaves_nothing_in_ub():
    with ascsim.simulate(SOC):
        kernel = ascsim.load_kernel(SOURCE.with_name("stopping.asc"))
    y = np.zeros(64, np.float32)
    with ascsim.simulate(SOC) as report, contextlib.suppress(ascsim.Error):
        kernel[1](y, True)
    assert [finding.kind for finding in report.findings] == ["out-of-bounds"]
    with ascsim.simulate(SOC) as report:
        kernel[1](y, False)
    assert [finding.kind for finding in report.findings] == ["uninitialized"] and 42 not in y
