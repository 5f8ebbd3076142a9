"""PyPTO scripts under `ascsim run` and pytest, and their tasks in the trace and the page."""

import importlib.util
import itertools
import json
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

EXAMPLE = Path(__file__).parents[2] / "examples" / "attention.py"


@pytest.fixture(scope="module")
def outputs(module_workspace):
    workspace = module_workspace
    outcome = workspace.ascsim("run", EXAMPLE, "--report=report.json", "--trace=trace.json", "--html=page.html")
    assert (outcome.code, outcome.kinds, outcome.out) == (0, [], "all 200 rows are right\n")
    assert "25 tasks of 6 programs; the critical path takes" in outcome.err
    return workspace.path, outcome.report["launches"][0]


def test_the_trace_has_tasks_edges_and_the_critical_path(outputs):
    folder, launch = outputs
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    tasks = {int(event["name"][5:]): event for event in events if (event["ph"], event["tid"]) == ("X", "TASKS")}
    assert (len(tasks), len({task["pid"] for task in tasks.values()})) == (launch["tasks"], launch["cores"])
    edges = [(tasks[other], task) for task in tasks.values() for other in task["args"]["predecessors"]]
    assert all(earlier["ts"] + earlier["dur"] < later["ts"] for earlier, later in edges)
    assert len(edges) == sum(event["ph"] == "s" for event in events) == sum(event["ph"] == "f" for event in events) > 0
    for event in events:
        if "task" in event.get("args", ()):
            task = tasks[event["args"]["task"]]
            assert event["pid"] == task["pid"]
            assert task["ts"] - 0.002 <= event["ts"] <= task["ts"] + task["dur"] - event["dur"] + 0.002
            assert event["tid"] not in (("VECTOR",) if "cube" in task["pid"] else ("CUBE", "FIXP"))
    path = [event for event in events if event["tid"] == "CRITICAL PATH"]
    assert all(int(a["name"][5:]) in b["args"]["predecessors"] for a, b in itertools.pairwise(path))
    assert (len(path), sum(event["dur"] for event in path)) == (3, pytest.approx(launch["critical_path_us"], abs=0.01))


def test_the_page_leads_from_the_critical_path_to_a_task_and_its_neighbours(outputs, open_page):
    tab = open_page(outputs[0] / "page.html")
    expect(tab.locator("#summary")).to_contain_text("25 tasks of 6 programs")
    tab.set_viewport_size({"width": 1280, "height": 1200})
    expect(tab.locator("#tasks .cores [aria-current=false]")).to_have_count(0)
    expect(tab.locator("#buffers")).to_have_count(0)
    expect(tab.locator("#critical button")).to_have_count(3)
    tab.locator("#critical button").nth(1).click()
    expect(tab.locator("#task")).to_contain_text("on the critical path")
    expect(tab.locator("#task .row.first")).to_contain_text("pypto.cast(weights")
    tab.locator("#edges button").first.click()
    expect(tab.locator("#task")).to_contain_text("cubecore0")
    expect(tab.locator("#edges")).to_contain_text("Waits for: none")


def test_a_tile_that_cannot_fit_ends_the_run_at_its_line(workspace):
    text = EXAMPLE.read_text().replace("64, 64\n", "64, 256\n").replace("(16, 256)", "(256, 256)")
    workspace.write("wide.py", text.replace("[64, 64], [64, 128], [128, 128]", "[64, 64], [64, 64], [64, 64]"))
    outcome = workspace.ascsim("run", "wide.py", "--report=report.json")
    assert (outcome.code, outcome.report["sites"][0]["line"]) == (2, workspace.line_of("wide.py", "pypto.softmax"))
    assert "262144 bytes of UB" in outcome.report["message"]


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
def test_pytest_offers_pypto_with_torch_on_the_npu(workspace):

    workspace.write("test_torch.py", Path(__file__).with_name("torch_graphs.py").read_text())
    outcome = workspace.call(sys.executable, "-m", "pytest", "--ascsim", "--ascsim-strict", "-q", "test_torch.py")
    assert "4 passed" in outcome.out, outcome.out


def test_bfloat16_is_loaded_only_by_a_program_that_uses_it(workspace):
    workspace.write(
        "late.py",
        """
import sys
import numpy as np
from ascsim import asc, pypto

@pypto.jit
def rounded(x, narrow):
    pypto.set_vec_tile_shapes(8)
    x[:] = pypto.cast(pypto.full([8], 1.001, narrow), pypto.DT_FP32)

for narrow in (pypto.DT_FP16, pypto.DT_BF16):
    rounded(x := np.zeros(8, np.float32), narrow)
    print(float(x[0]), "ml_dtypes" in sys.modules)
""",
    )
    assert workspace.call(sys.executable, "late.py").out.split() == ["1.0009765625", "False", "1.0", "True"]
