import csv
import io
import json
from itertools import pairwise
from pathlib import Path

import made_up_reports as made_up
import pytest

from ascsim.report import Report, summary_csv, trace

EXAMPLES = Path(__file__).parents[2] / "examples"


def rows_of(report):
    return list(csv.DictReader(io.StringIO(summary_csv.render(report, 24), newline="")))


def trace_of(report):
    return json.loads("".join(trace.render(report)))


def test_a_trace_has_the_vendors_lanes_and_says_what_was_waited_for(tmp_path):
    events = trace_of(made_up.report(tmp_path))["traceEvents"]
    on_a_core = [event for event in events if event["pid"] == "core0.veccore1"]
    assert [(event["tid"], event["name"], event["ts"], event["dur"]) for event in on_a_core[:3]] == [
        ("MTE2", "DataCopy", 0, 1),
        ("VECTOR", "Add", 1, 0.5),
        ("MTE3", "DataCopy", 1.5, 0.5),
    ]
    file = tmp_path / "add.asc"
    details = {"code": f"{file}:6\n{file}:20", "block": 1, "waited_us": 1, "waited_for": f"DataCopy {file}:5"}
    assert on_a_core[1]["args"] == details


def test_a_stopped_launch_has_a_note_and_no_times():
    report = Report("Ascend910B1", launches=[made_up.stopped()])
    assert [event["name"] for event in trace_of(report)["traceEvents"]] == ["broken was stopped, and has no time"]
    [row] = rows_of(report)
    assert (row["OP State"], row["Task Duration(us)"]) == ("stopped", "N/A")


def test_the_summary_has_msprofs_columns_and_ratios(tmp_path):
    [row] = rows_of(made_up.report(tmp_path))
    assert list(row)[:6] == ["Device_id", "Model ID", "Task ID", "Stream ID", "Op Name", "OP Type"]
    expected = {
        "Task Type": "AI_VECTOR_CORE",
        "Task Duration(us)": "4.000",
        "Block Dim": "2",
        "aiv_total_cycles": str(4 * 1850 * 2),
        "aiv_mte2_time(us)": "2.000",
        "aiv_mte2_ratio": "0.500",
        "cube_utilization(%)": "0.000",
    }
    assert expected.items() <= row.items()


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", 'add<"a,b">\n加'])
def test_a_kernels_name_stays_text_in_the_summary(name):
    [row] = rows_of(Report("Ascend910B1", launches=[made_up.launch(name)]))
    assert row["Op Name"] == (name if name.startswith("add") else f"'{name}")


@pytest.mark.parametrize("example", ["matmul.asc", "softmax.py"])
def test_the_report_the_trace_and_the_summary_of_a_run_agree(workspace, example):
    files = ("--report", "report.json", "--trace", "a trace.json", "--csv", "times.csv")
    outcome = workspace.ascsim("run", EXAMPLES / example, *files)
    [launch] = outcome.report["launches"]
    assert "estimated" in outcome.err
    [row] = csv.DictReader((workspace.path / "times.csv").read_text().splitlines())
    assert float(row["Task Duration(us)"]) == pytest.approx(launch["task_us"], abs=1e-3)

    lanes = {}
    for event in json.loads((workspace.path / "a trace.json").read_text())["traceEvents"]:
        lanes.setdefault((event["pid"], event["tid"]), []).append(event)
    for events in lanes.values():
        assert all(first["ts"] + first["dur"] <= second["ts"] + 1e-9 for first, second in pairwise(events))
    drawn = [event for (_, lane), events in lanes.items() for event in events if lane not in ("SCALAR", "LAUNCHES")]
    assert len(drawn) == launch["instructions"]
    assert all(f"{example}:" in event["args"]["code"] for event in drawn)
    loading = sum(event["dur"] for event in drawn if event["tid"] == "MTE2") / launch["cores"]
    assert loading == pytest.approx(sum(time for pipe, time in launch["pipes_us"].items() if "mte2" in pipe), rel=0.01)


def test_a_long_launch_is_thinned_and_says_so(workspace):
    text = """
__global__ __vector__ void fill() {
    LocalTensor<float> a(TPosition::VECCALC, 0, 64);
    for (int i = 0; i < 250000; ++i) Duplicate(a, 1.0f, 64);
}
int main() { aclrtSetDevice(0); fill<<<1, 0, nullptr>>>(); return aclrtSynchronizeDevice(); }
"""
    assert workspace.program(text, "--trace", "trace.json").code == 0
    written = json.loads((workspace.path / "trace.json").read_text())
    events = [event for event in written["traceEvents"] if event["tid"] == "VECTOR"]
    assert len(events) <= 100_000
    assert sum(event["args"].get("instructions", 1) for event in events) == 250_000
    assert "each event stands for up to 3 instructions" in written["otherData"]["thinned"]


@pytest.mark.parametrize("option", ["--trace", "--html", "--csv"])
def test_a_file_that_cannot_be_written_is_refused_before_the_run(workspace, option):
    outcome = workspace.ascsim("run", EXAMPLES / "add.py", option, "no folder/out")
    assert (outcome.code, outcome.out) == (2, "")
    assert "no folder/out" in outcome.err


def test_timing_can_be_turned_off(workspace):
    outcome = workspace.run(EXAMPLES / "add.asc", "--no-timing")
    assert (outcome.code, outcome.report["launches"][0]["task_us"]) == (0, None)
    assert "estimated" not in outcome.err
    assert "do not go with --no-timing" in workspace.run(EXAMPLES / "add.asc", "--no-timing", "--csv", "a.csv").err
