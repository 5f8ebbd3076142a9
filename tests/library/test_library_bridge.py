"""A C++ kernel calls Python, which calls it back."""

import sys
import types
from pathlib import Path

import numpy as np
import pytest

import ascsim
from ascsim.bridge import dispatch
from ascsim.errors import Unsupported
from ascsim.findings.python_sites import GENERATED

SOURCE = Path(__file__).with_name("bridge.asc")
CORRECT, RACE, STOPPED_IN_CALLBACK, REFUSED, UNSUPPORTED = range(5)
X = np.arange(128, dtype=np.float32)


@pytest.fixture
def run(monkeypatch):
    # Under this file name it counts as ascsim's own code, which findings look past.
    probe = types.ModuleType("probe")
    exec(compile(SOURCE.with_name("bridge_probe.py").read_text(), GENERATED, "exec"), vars(probe))
    monkeypatch.setitem(sys.modules, "ascsim.library.probe", probe)
    dispatch._resolve.cache_clear()
    loaded = ascsim.load_kernel(SOURCE)

    def launch(mode):
        y = np.zeros_like(X)
        with ascsim.simulate() as report:
            loaded[2](X, y, mode)
        return y, report.findings

    return launch


def line_of(text):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def test_every_kind_of_argument_and_result_crosses(run):
    y, findings = run(CORRECT)
    assert not findings
    np.testing.assert_array_equal(y, X * 3 + 0.5)


def test_a_finding_inside_points_at_the_call_and_names_it(run):
    race, *_ = run(RACE)[1]
    assert race.kind == "race" and "Scale" in race.message
    assert [site.line for site in race.sites] == [line_of(":scale"), line_of("the copy in")]


def test_a_callback_can_be_stopped_and_the_next_launch_works(run):
    finding, *_ = run(STOPPED_IN_CALLBACK)[1]
    assert (finding.kind, finding.sites[0].line) == ("bad-parameter", line_of("in the callback"))
    np.testing.assert_array_equal(run(CORRECT)[0], X * 3 + 0.5)


def test_the_library_words_findings_of_its_own(run):
    [finding] = run(REFUSED)[1]
    assert (finding.kind, finding.message, finding.fix) == ("bad-parameter", "Scale cannot do {that}", "do less")
    assert finding.sites[0].line == line_of(":scale")


def test_what_is_not_simulated_stops_the_run_at_the_call(run):
    with pytest.raises(Unsupported, match=rf"bridge.asc:{line_of(':scale')}: Scale is not simulated"):
        run(UNSUPPORTED)
