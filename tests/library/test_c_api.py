"""The C API: values, arrays in UB, and findings in its own names."""

from pathlib import Path

import numpy as np
import pytest

import ascsim
from ascsim.toolchain import rewrite
from ascsim.toolchain.source import Source

SOURCE = Path(__file__).with_name("c_api.asc")
X = np.random.default_rng(0).uniform(-3, 3, (3, 2, 128)).astype(np.float32)


def launch(mode):
    y = np.zeros((3, 12, 128), np.float32)
    with ascsim.simulate() as report:
        ascsim.load_kernel(SOURCE)[3](X, y, mode)
    return y, report.findings


def test_values_on_several_cores():
    y, findings = launch(0)
    assert not findings
    for found, (a, b) in zip(y, X.astype(float), strict=True):
        for place, truth in ((found[7, 16:20], a < b), (found[7, 24:28], a >= 1)):
            assert place.tobytes() == np.packbits(truth, bitorder="little").tobytes()
            place[:] = 0
        towards_zero = (a.astype(np.float32).view(np.uint32) & 0xFFFFE000).view(np.float32)
        rows = [a - b, a * b, np.exp(a), a - 2, towards_zero, np.floor(a), a.reshape(2, 64).max(1)]
        rows += [a.reshape(16, 8).sum(1), np.repeat(a[:16], 8), a * a + b]
        rows += [np.maximum(a, 0) * np.isin(np.arange(128) % 64, [0, 2]), a[1:9] + np.pad(b[:3], (1, 4))]
        np.testing.assert_allclose(found, [np.pad(row, (0, 128 - len(row))) for row in rows], 1e-6, 1e-6)


@pytest.mark.parametrize(
    ("mode", "kind", "marker", "words"),
    [
        (1, "race", "too early", "`a`"),
        (2, "out-of-bounds", "past the end", "`whole`"),
        (3, "race", "needs the barrier", "`narrow`"),
    ],
)
def test_findings(mode, kind, marker, words):
    finding = next(finding for finding in launch(mode)[1] if finding.severity == "error")
    assert finding.kind == kind
    assert marker in SOURCE.read_text().splitlines()[finding.sites[0].line - 1]
    assert words in finding.message


@pytest.mark.parametrize(
    "text", ["void f(__ubuf__ float a[4]);", "void f() { __ubuf__ float* a[4]; __ubuf__ half* b = c[0]; }"]
)
def test_only_a_declaration_of_an_array_takes_room_in_ub(text):
    assert rewrite.for_running(Source(text), rewrite.Plan([], {})) == text


def test_an_array_in_ub_has_no_initial_values():
    with pytest.raises(ascsim.InvalidInput, match="no initial values"):
        rewrite.for_running(Source('# 1 "a.asc"\nvoid f() { __ubuf__ float a[2] = {1, 2}; }'), rewrite.Plan([], {}))
