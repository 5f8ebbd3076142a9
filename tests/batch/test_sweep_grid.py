"""`ascsim sweep` over macros, arguments and chips."""

from xml.etree import ElementTree

import pytest
from batch_support import CASES, MISHAPS, records_in

import ascsim
from ascsim.batch import Job, Result, grid, plot

SVG = "{http://www.w3.org/2000/svg}"


def test_ranks_the_correct_runs(workspace):
    options = ["-D", "TILE=256,1024", "-D", "MISHAP=none,wrong", "--results", "r.jsonl", "--plot", "plot.svg"]
    outcome = workspace.ascsim("sweep", MISHAPS, "-I", CASES, *options, "--", "{MISHAP}")
    assert outcome.code == 0 and "note" not in outcome.err
    table, unranked = (part.splitlines() for part in outcome.out.split("\nnot ranked:\n"))
    assert [line.split()[:3] for line in table] == [
        ["rank", "TILE", "MISHAP"],
        ["1", "1024", "none"],
        ["2", "256", "none"],
    ]
    assert [line.split(": ")[:2] for line in unranked] == [[f"  TILE={n} MISHAP=wrong", "failed"] for n in (256, 1024)]

    fast, slow = sorted(r["task_us"] for r in records_in(workspace.path / "r.jsonl") if r["status"] == "ok")
    assert fast == ascsim.run(MISHAPS, includes=CASES).launches[0].task_us
    assert table[2].split()[5] == f"{slow / fast:.2f}"
    bars = ElementTree.parse(workspace.path / "plot.svg").findall(f".//{SVG}rect[@class='bar']")
    assert float(bars[1].get("width")) / float(bars[0].get("width")) == pytest.approx(slow / fast, rel=0.01)


def test_chips_and_no_correct_run(workspace):
    outcome = workspace.ascsim("sweep", MISHAPS, "-I", CASES, "--soc", "Ascend910B1,Ascend310P3", "--", "race")
    assert outcome.code == 1
    assert "Ascend910B1: findings: race" in outcome.out and "Ascend310P3: unsupported" in outcome.out


def test_axes():
    axes = grid.axes_of(["A=1, 2", "B", r"T=Pair<int\,int>", "A=2,3", "EMPTY="], ["x,y"])
    assert axes == {"A": ["1", "2", "3"], "B": [None], "T": ["Pair<int,int>"], "EMPTY": [""], grid.CHIP: ["x", "y"]}
    job = grid.job_at(grid.points(axes)[-1], Job("a.asc", args=["--size={A}x{A}", "{other}"]))
    assert (job.soc, job.args, list(job.defines)) == ("y", ["--size=3x3", "{other}"], ["B", "T", "EMPTY"])
    with pytest.raises(ascsim.InvalidInput, match="empty value"):
        grid.axes_of(["A=1,"], [])


def test_a_name_without_effect_is_noted_and_text_stays_text():
    axes = grid.axes_of(["USED=1,2", "IDLE=</text>&,\x01"], [])
    launches = ([ascsim.Launch("k", 1, 1, task_us=float(point["USED"]))] for point in grid.points(axes))
    rows = grid.ranked(axes, [Result("", ascsim.Report("", launches=entry)) for entry in launches])
    assert grid.idle_names(rows) == ["IDLE"]
    texts = [text.text for text in ElementTree.fromstring(plot.render("<b>", rows)).iter(f"{SVG}text")]
    assert {"<b>", "USED=1 IDLE=</text>&"} <= set(texts)
