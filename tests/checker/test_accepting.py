"""Known findings, accepted by a comment or by a file."""

import json
import re
import sys
import warnings

import numpy as np
import pytest

import ascsim
from ascsim import asc
from ascsim.report import Report, page

KERNEL = """import numpy as np
from ascsim import asc

@asc.jit
def copy(x, y):
    tile = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, 8)
    asc.data_copy(tile, asc.GlobalTensor(x), 8)
    asc.data_copy(asc.GlobalTensor(y), tile, 8){}

def test_copy():
    y = np.zeros(8, np.float32)
    copy[1](np.ones(8, np.float32), y)
    assert y.all()

if __name__ == "__main__":
    test_copy()
"""
PROGRAM = """
__aicore__ inline void Raise() { SetFlag<HardEvent::V_MTE2>(EVENT_ID0); }
__global__ __vector__ void kernel() {
    Raise();
    Raise(); // ascsim: accept unpaired-event: it ships like this
    WaitFlag<HardEvent::V_MTE2>(EVENT_ID0), WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);
    LocalTensor<float> tile(TPosition::VECCALC, 0, 16);
    /* ascsim: accept race, misaligned */
    Duplicate(tile[1], 1.0f, 8);
    Raise();
    Raise();
    WaitFlag<HardEvent::V_MTE2>(EVENT_ID0), WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);
}
int main() { harness::Device device; kernel<<<1, 0, device.stream>>>(); device.Wait(); }
"""


@pytest.fixture
def kernel(tmp_path):
    def load(comment=""):
        path = tmp_path / "my ops" / "copy.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(KERNEL.format(comment))
        scope = {"__name__": "copying"}
        exec(compile(path.read_text(), str(path), "exec"), scope)
        return scope["test_copy"]

    return load


def simulated(launch, tmp_path, entries, **options):
    (tmp_path / "known.txt").write_bytes(entries if isinstance(entries, bytes) else entries.encode())
    with ascsim.simulate(accept=tmp_path / "known.txt", **options) as report:
        launch()
    return report


def test_a_comment_accepts_a_finding_outside_any_session_until_it_is_removed(kernel):
    with warnings.catch_warnings(action="error"):
        kernel("  # ascsim: accept race")()
    for comment in ("", "  # ascsim: accept core-race"):
        with pytest.raises(ascsim.FindingsError):
            kernel(comment)()


@pytest.mark.parametrize(
    "entries",
    [
        "race copy.py:8",
        "race copy.py:7",
        "race copy.py",
        "race my ops/copy.py:5-9  # it ships",
        "race ./my ops/*.py",
        "\ufeff# 已知问题\r\n\r\nRace\tmy ops\\copy.py:8 # 原因\r\n",
        "# 已知\nrace copy.py:8 # 原因\n".encode("gbk"),
    ],
)
def test_an_entry_accepts_a_finding_which_stays_in_the_report(entries, kernel, tmp_path):
    report = simulated(kernel(), tmp_path, entries, strict=True)
    assert (report.status, report.errors, report.notes) == ("ok", [], [])
    [finding] = Report.from_json(report.to_json()).findings
    assert (finding.kind, finding.severity) == ("race", "error")
    assert re.search(r"known.txt:\d", finding.accepted)


@pytest.mark.parametrize("entry", ["race copy.py:9", "core-race copy.py:8", "race opy.py", "race ops/copy.py"])
def test_an_entry_that_matches_nothing_is_named(entry, kernel, tmp_path):
    report = simulated(kernel(), tmp_path, f"\n{entry}  # why\n")
    assert (report.status, len(report.errors)) == ("findings", 1)
    assert report.notes == [f"{tmp_path}/known.txt:2: `{entry}` matches no finding"]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("rase copy.py", "known.txt:1: 'rase' is no kind of finding; did you mean race"),
        ("race", "known.txt:1: an entry is a kind and a place"),
        ("race # copy.py", "known.txt:1: an entry is a kind and a place"),
        ("race copy.py:9-3", "end before they start"),
        ("race copy.py".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_wrong_file_is_refused(entries, message, tmp_path):
    with pytest.raises(ascsim.InvalidInput, match=message):
        simulated(None, tmp_path, entries)


def test_what_stops_the_launch_cannot_be_accepted():
    @asc.jit
    def hang():
        asc.wait_flag(asc.HardEvent.MTE2_V, 0)  # ascsim: accept deadlock

    @asc.jit
    def overrun(x):
        asc.GlobalTensor(x).get_value(1 << 40)  # ascsim: accept out-of-bounds

    for launch in (hang[1], lambda: overrun[1](np.ones(8, np.float32))):
        with ascsim.simulate() as report:
            launch()
        assert report.status == "findings"
        assert "not accepted, since the launch cannot go on" in report.notes[0]


def test_a_report_from_before_findings_could_be_accepted_opens():
    finding = {"kind": "race", "severity": "error", "message": "m", "fix": "f", "count": 1, "sites": []}
    record = {"schema": 1, "soc": "Ascend910B1", "status": "findings", "findings": [finding], "launches": []}
    assert len(Report.from_json(record).errors) == 1


def test_comments_in_cpp_hold_for_their_own_call(workspace):
    outcome = workspace.program(PROGRAM)
    line = workspace.line_of("main.asc", "it ships")
    assert sorted((finding["kind"], finding["accepted"]) for finding in outcome.report["findings"]) == [
        ("misaligned", f"main.asc:{line + 3}"),
        ("unpaired-event", ""),
        ("unpaired-event", f"main.asc:{line}: it ships like this"),
    ]
    assert outcome.code == 1
    assert outcome.report["notes"] == [f"main.asc:{line + 3}: `accept race` matches no finding"]

    workspace.write("known.txt", f"unpaired-event main.asc:{line + 6}")
    outcome = workspace.run("main.asc", "--accept", "known.txt")
    assert outcome.code == 0
    assert "accepted error[misaligned]" in outcome.err and "ascsim: 3 accepted findings in 1 launch" in outcome.err
    assert "estimated" in outcome.err
    assert workspace.ascsim("run", "main.asc", "--accept", "known.txt", "--report", "known.txt").code == 2


def test_the_page_marks_it(kernel, tmp_path, open_page):
    report = simulated(kernel(), tmp_path, "race copy.py # <b>known</b>")
    (tmp_path / "page.html").write_text(page.render(report, "copy"))
    text = open_page(tmp_path / "page.html").inner_text("body").lower()
    assert "1 accepted finding" in text and "known.txt:1: <b>known</b>" in text


@pytest.fixture
def project(workspace):
    workspace.write("test_copy.py", KERNEL.format(""))
    workspace.write("known.txt", "race test_copy.py:8 # ships\nleak other.py\n")
    return workspace


def test_run_from_python(project):
    report = ascsim.run(project.path / "test_copy.py", accept=[project.path / "known.txt"])
    assert (report.status, len(report.findings), len(report.notes)) == ("ok", 1, 1)


def test_batch_reruns_a_job_when_the_file_changes(project):
    command = "batch", "test_copy.py", "--accept", "known.txt", "--results", "results.jsonl"
    outcome = project.ascsim(*command)
    assert outcome.code == 0
    assert re.findall("note: .*", outcome.err) == ["note: known.txt:2: `leak other.py` matches no finding of any job"]
    assert json.loads((project.path / "results.jsonl").read_text())["report"]["findings"][0]["accepted"]
    project.write("known.txt", "")
    assert project.ascsim(*command).code == 1


@pytest.mark.parametrize("more", [(), ("-n", "1")])
def test_pytest(more, project):
    if more:
        pytest.importorskip("xdist")
    outcome = project.call(sys.executable, "-m", "pytest", "--ascsim", "--ascsim-accept", "known.txt", *more)
    assert outcome.code == 0
    assert "by known.txt:1: ships" in outcome.out
    assert re.findall("note: .*", outcome.out) == ["note: known.txt:2: `leak other.py` matches no finding"]
