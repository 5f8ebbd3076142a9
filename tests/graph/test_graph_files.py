"""Saved graphs, the vendor's topology files, and `ascsim graph`."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
from graph_support import clean, diamond, random
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import ascsim
from ascsim.cli.app import app
from ascsim.graph import Graph, GraphError, storing

# Saved by the first release. It must never be made again: later releases have to read it as it is.
VERSION_1 = Path(__file__).with_name("saved-version-1.json")
CSV = "seqNo,taskId,rootIndex,rootHash,opmagic,leafIndex,leafHash,coreType,psgId,successors\n"
CSV += "0,0,0,7,1,3,8,0,0,,1,2\n0,1,0,7,2,2,9,1,1,,3\n0,2,0,7,3,2,9,1,1,,3\n0,3,0,7,4,1,6,0,2,\n"


@pytest.fixture(scope="module")
def record():
    return json.loads(json.dumps(storing.to_json(diamond()[0])))


def shown(path, *options):
    return CliRunner().invoke(app, ["graph", str(path), *options], catch_exceptions=False).output


def test_a_graph_of_the_first_format_still_runs():
    a, index, out = random(20, 24), np.array([[3, 0]], np.int32), np.zeros((20, 2), np.float32)
    clean(Graph.load(VERSION_1).run, out, a, index)
    table = np.where(a > 0, a, 0) @ a.T
    table[0, index[0]] = -1
    np.testing.assert_allclose(out, np.sort(table.T - table.max(1))[:, :-3:-1].astype(np.int32), atol=0)


def test_a_file_that_is_cut_anywhere_says_so(record, tmp_path):
    text = json.dumps(record)
    for length in range(1, len(text), 37):
        (tmp_path / "cut.json").write_text(text[:length])
        with pytest.raises(GraphError, match=r"cut\.json is truncated"):
            Graph.load(tmp_path / "cut.json")


def changed(record, path, value):
    record = place = copy.deepcopy(record)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    return record


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["version"], 2, "format version 2"),
        (["format"], "other", "not a graph that ascsim saved"),
        (["topo", "entrys", 3, "ready_state"], -1, "ready count of task 3"),
        (["tasks", 1, "invoke_info", "program_id"], 9, "task 1: it runs the unknown program 9"),
        (["tasks", 2, "invoke_info", "incast_params", 0, "shape"], [8, 32], "task 2: the shape at 1:0_268435456"),
        (
            ["tasks", 2, "invoke_info", "incast_params", 0, "offset"],
            [17, 0],
            r"task 2: .* leaves a tensor of \[32, 32\]",
        ),
        (["tasks", 2, "invoke_info", "graph_type"], 0, "another kind of core"),
        (["programs", 0, "steps", 0, 0], "SyncAll", "step 0 of program 0: unknown instruction 'SyncAll'"),
        (["programs", 0, "steps", 0, 1, 1, 3], 7, "step 0 of program 0: unknown location 0:7_7"),
        (["buffers", 3, "offset"], None, "buffer 3 must be either"),
        (["tasks"], [], "0 tasks, 4 topology entries"),
    ],
)
def test_records_that_disagree_are_refused(record, path, value, cause):
    with pytest.raises(GraphError, match=cause):
        storing.from_json(changed(record, path, value))


def paths_of(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, item in items for found in [(*path, key), *paths_of(item, (*path, key))]]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.data(), st.sampled_from([None, -1, 0, 1, 3, 255, 70000, 1 << 40, 1 << 62, 1.5, "", "UB", [], {}]))
def test_a_damaged_graph_runs_or_raises_an_error_of_ours(record, data, value):
    damaged = changed(record, data.draw(st.sampled_from(paths_of(record))), value)
    try:
        with ascsim.simulate() as report:
            Graph(**vars(storing.from_json(damaged))).run(*(random(32, 32, seed=seed) for seed in range(3)))
    except ascsim.Error as error:
        assert not isinstance(error, ascsim.KernelError)
    else:
        assert len(report.launches) == 1


def test_a_graph_checks_its_arguments_and_a_failed_save_leaves_nothing(tmp_path):
    graph, (out, a, b), _ = diamond()
    with pytest.raises(ascsim.InvalidInput, match=r"`b` is DT_FP32\[32, 16\], and kernel takes DT_FP32\[32, 32\]"):
        graph.run(out, a, b[:, :16])
    with pytest.raises(ascsim.InvalidInput, match="takes out, a, b, and was given 2"):
        graph.run(out, a)
    (tmp_path / "folder").mkdir()
    with pytest.raises(GraphError, match="cannot write the graph"):
        graph.save(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_the_command_shows_a_saved_graph(tmp_path):
    diamond()[0].save(path := tmp_path / "my 图.json")
    assert "kernel: valid; 4 tasks, 4 edges, 1 ready at first\nlongest chain: 3 tasks (0, 1, 3)\n" in shown(path)
    assert "program 1 on AIC: 2 tasks" in shown(path)
    task = shown(path, "--task", "2")
    assert "1:0_268435456 incast: [16, 32] at [16, 0]" in task
    assert "Matmul, from " in task
    assert "  Mmad(L0C+0x0 f32" in task


def test_the_command_reads_each_of_the_vendor_s_forms(record, tmp_path):
    listed = [
        {"taskId": e["esg_id"], "funcName": "leaf\x1b", "successors": e["out_graph"]} for e in record["topo"]["entrys"]
    ]
    functions = {"version": "2.0", "functions": [{"rawname": "leaf"}, {"rawname": "root", "topo": record["topo"]}]}
    texts = [json.dumps(form) for form in (record["topo"], {"topo": record["topo"]}, functions, listed[::-1])]
    for text in (*texts, CSV, "\ufeff" + CSV.upper().replace("\n", "\r\n\r\n")):
        (tmp_path / "topology").write_bytes(text.encode())
        output = shown(tmp_path / "topology")
        assert "valid; 4 tasks, 4 edges" in output
        assert "order: 0, 1, 2, 3" in output
        assert "\x1b" not in output


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("null", "only a static function fills that in"),
        ("7", "must be an object"),
        ("{]", "not valid JSON"),
        ("[" * 100000, "nested too deeply"),
        (CSV + "0,4,0", "line 6 is truncated"),
        (CSV + "0,4,0,7,4,1,6,0,2,,9", "unknown successor 9"),
        (CSV + "0,3,0,7,4,1,6,0,2,", "task 3 is listed twice"),
        (CSV.replace("0,2,\n", "0,2,,0\n"), "the cycle 0 -> 1 -> 3 -> 0"),
    ],
    ids=lambda text: text[-20:],
)
def test_the_command_names_what_is_wrong(tmp_path, text, cause):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(GraphError, match=cause):
        shown(tmp_path / "bad")


def test_a_missing_file_ends_the_command_with_2(workspace):
    outcome = workspace.ascsim("graph", "missing.json")
    assert (outcome.code, outcome.err) == (2, "ascsim: invalid: cannot read missing.json: No such file or directory\n")


def test_a_table_that_a_spreadsheet_saved_again_reads_the_same(tmp_path):
    (path := tmp_path / "dyn_topo.txt").write_text(CSV)
    expected = shown(path)
    quoted = "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines())
    for text in (CSV.replace(",", ";"), CSV.replace(",", "\t"), quoted):
        path.write_text(text)
        assert shown(path) == expected and "4 tasks, 4 edges" in expected
