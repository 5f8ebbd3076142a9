"""An operator's own aclnn function, in op_api/."""

import ctypes
import shutil
from pathlib import Path

import numpy as np

import ascsim

LAYERED = Path(__file__).with_name("layered")


def test_it_runs_with_its_casts_and_broadcasts(workspace):
    outcome = workspace.run(LAYERED / "main.cpp", "--op", LAYERED, "--", "10.5")
    assert (outcome.code, outcome.kinds, outcome.out) == (0, [], "done\n11 12 13 11 12 13 "), outcome.err
    assert outcome.report["untimed"] == {"l0op::Contiguous": 1, "l0op::Cast": 2, "l0op::BroadcastTo": 1}
    assert [launch["kernel"] for launch in outcome.report["launches"]] == ["offset"]


def test_a_step_that_is_not_simulated_stops_with_its_name(workspace):
    outcome = workspace.run(LAYERED / "main.cpp", "--op", LAYERED, "--", "-1")
    assert outcome.code == 3 and "l0op::TransData" in outcome.err


def test_without_the_layer_an_absent_input_keeps_its_index(tmp_path):
    shutil.copytree(LAYERED, tmp_path / "bare", ignore=shutil.ignore_patterns("op_api"))
    operator = ascsim.load_operator(tmp_path / "bare", defines={"KEEPS_INDEX": "true"})
    assert operator(x=np.ones(3, np.float32), attr0=0.5).tolist() == [1.5] * 3


def test_a_package_has_a_function_for_each_version(workspace):
    assert workspace.ascsim("install", LAYERED, "--to", "package").code == 0
    library = ctypes.CDLL(str(workspace.path / "package/op_api/lib/libcust_opapi.so"))
    assert [hasattr(library, f"aclnnOffset{version}") for version in ("", "V1", "V2")] == [True, False, True]
