"""`ascsim diff`, on reports with known figures and on programs."""

import dataclasses
import json
from pathlib import Path

import made_up_reports as made_up
import pytest

from ascsim.findings.records import Reader
from ascsim.report import Report, Site
from ascsim.report.difference import Difference

EXAMPLES = Path(__file__).parents[2] / "examples"


def saved(workspace, name, *launches, **fields):
    workspace.write(name, json.dumps(Report("Ascend910B1", launches=list(launches), **fields).to_json()))
    return name


def test_a_finding_that_has_moved_stays(tmp_path):
    old = made_up.report(tmp_path)
    [race] = old.findings
    moved = dataclasses.replace(race, sites=[Site("new.asc", 60)])
    second, leak = dataclasses.replace(race, sites=[Site("new.asc", 70)]), dataclasses.replace(race, kind="leak")
    old.findings.append(leak)
    difference = Difference(old, dataclasses.replace(old, findings=[moved, second]))
    assert (difference.came, difference.went, difference.stayed) == ([second], [leak], [moved])


def test_launches_pair_by_kernel_and_lines_by_their_text(tmp_path):
    old, new = made_up.report(tmp_path), made_up.report(tmp_path, "new.asc", "\n" + made_up.SOURCE, tiles=3)
    for site in new.profiles[0].sites:
        site.line += 1
    for report in (old, new):
        report.launches[0].lines = report.profiles[0].line_times()
    new.launches.insert(0, made_up.launch("clear", tiles=1))
    difference = Difference(old, new)
    added, kept = difference.launches
    assert difference.total[1:] == (4, 8)
    assert (added.whole, kept.whole) == (("launch 0: clear (new)", None, 2), ("launch 0: add -> launch 1: add", 4, 6))
    assert ("aiv_mte2", 2, 3) in kept.pipes
    assert ("new.asc:7 aiv_vec Add(z, x, x, TILE);", 1, 1.5) in kept.lines and len(kept.lines) == 3


@pytest.mark.parametrize(
    ("new", "options", "code"),
    [
        (made_up.launch(task_us=4.2), ["--max-slowdown", "5%"], 0),
        (made_up.launch(task_us=4.21), ["--max-slowdown", "5"], 4),
        (made_up.launch(task_us=40), [], 0),
        (made_up.stopped("add"), ["--max-slowdown", "5"], 4),
        (made_up.launch(), ["--max-slowdown", "nan"], 2),
        (made_up.launch(), ["-DA"], 2),
    ],
)
def test_the_exit_status(workspace, new, options, code):
    old = saved(workspace, "old.json", made_up.launch())
    assert workspace.ascsim("diff", old, saved(workspace, "new one.JSON", new), *options).code == code


@pytest.mark.parametrize("text", ["", "[]", '{"soc": "", "findings": [], "launches": [], "status": 5}'])
def test_another_file_is_named(workspace, text):
    workspace.write("a.json", text)
    outcome = workspace.ascsim("diff", "a.json", "a.json")
    assert (outcome.code, "a.json is not what" in outcome.err) == (2, True)


def test_two_programs(workspace):
    outcome = workspace.ascsim("diff", EXAMPLES / "race.asc", EXAMPLES / "race.asc", "--old", "FIXED", "--json")
    found = json.loads(outcome.out)
    assert (outcome.code, [finding["kind"] for finding in found["came"]], found["went"]) == (1, ["race"], [])
    assert any("Muls(" in line["name"] and line["old_us"] for line in found["launches"][0]["lines"])


def test_a_finding_knows_its_launch(tmp_path):
    [race] = made_up.report(tmp_path).findings
    reader = Reader(part := Report(""))
    reader.take({"launch": dataclasses.asdict(made_up.launch())})
    reader.take({"finding": dataclasses.asdict(race), "times": 1})
    for kernel in ("another process's", "add", "add"):
        reader.take({"launch": dataclasses.asdict(made_up.launch(kernel))})
    Reader(whole := Report("", launches=[made_up.launch()])).add(part)
    assert (part.findings[0].launch, whole.findings[0].launch) == (2, 3)
