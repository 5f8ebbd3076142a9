"""Blocks that run on other processors leave the report, the values and the output of one processor."""

import json
import re
import sys
from pathlib import Path

import pytest

KERNEL = Path(__file__).with_name("scouted.asc")
MODES = re.findall(r"[A-Z_]{4,}", KERNEL.read_text().partition("enum Mode {")[2].partition("}")[0])
APART = MODES[: MODES.index("RACES")]
SCRIPT = """
import ctypes, json, sys
import numpy as np
import ascsim
from ascsim.engine.native import engine

kernel, outcomes = ascsim.load_kernel(sys.argv[1]), {}
for mode, name in enumerate(sys.argv[2:]):
    for blocks in (9, 48 if name in ("POLLS", "MEETS") else 101):
        x = np.random.default_rng(mode).standard_normal(blocks * 64, np.float32)
        y, flags, before = np.zeros_like(x), np.zeros(blocks * 16, np.int32), engine.scouted_blocks()
        with ascsim.simulate() as report:
            try:
                kernel[blocks](x, y, flags, mode)
            except ascsim.Error as error:
                print(error)
        ctypes.CDLL(None).fflush(None)
        values = y.tobytes().hex(), flags.tolist()
        outcomes[f"{name} {blocks}"] = report.to_json(), values, engine.scouted_blocks() - before
json.dump(outcomes, open("outcomes.json", "w"))
"""


def environment(threads):
    # The rules would refuse the kernel's global variable.
    return {"ASCSIM_THREADS": str(threads), "ASCSIM_ALWAYS_SCOUT": "1", "ASCSIM_DEVICE_RULES": "off"}


@pytest.fixture(scope="module")
def runs(module_workspace):
    module_workspace.write("main.py", SCRIPT)
    found = {}
    for threads in (1, 2, 5):
        done = module_workspace.call(sys.executable, "main.py", KERNEL, *MODES, env=environment(threads))
        assert done.code == 0, done.err
        found[threads] = done.out, json.loads((module_workspace.path / "outcomes.json").read_text())
    return found


@pytest.mark.parametrize("mode", MODES)
def test_the_thread_count_changes_nothing(runs, mode):
    for case in (case for case in runs[1][1] if case.split()[0] == mode):
        for threads in (2, 5):
            assert runs[threads][1][case][:2] == runs[1][1][case][:2], (case, threads)


def test_each_print_comes_once_and_in_order(runs):
    assert runs[1][0] == runs[2][0] == runs[5][0] and runs[1][0].count("block 8\n") == 2


def test_blocks_are_taken_over_only_where_they_keep_apart(runs):
    # Now and then a scout finds a lock held, and gets nothing done.
    taken = {mode: max(runs[threads][1][f"{mode} 9"][2] for threads in (2, 5)) for mode in MODES}
    assert taken == {mode: 8 if mode in APART else 0 for mode in MODES}


def test_each_core_has_its_own_block_local_variables(runs):
    assert runs[1][1]["KEEPS_ITS_OWN 101"][1][1][::16] == [5 + block for block in range(101)]


def test_the_faults_are_found(runs):
    kinds = {mode: {finding["kind"] for finding in runs[5][1][f"{mode} 9"][0]["findings"]} for mode in MODES}
    assert not kinds["PLAIN"] | kinds["SCALAR"] | kinds["POLLS"] | kinds["ADDS_ATOMICALLY"]
    wanted = {"RACES": "core-race", "READS_NEIGHBOUR": "core-race", "SHARES_A_LINE": "stale-cache"}
    wanted |= {"UNWRITTEN": "uninitialized", "LAST_OVERRUNS": "out-of-bounds", "LAST_HANGS": "deadlock"}
    assert all(kind in kinds[mode] for mode, kind in wanted.items()), kinds


def test_a_mixed_kernel_with_the_library(workspace):
    source = Path(__file__).parents[2] / "benchmarks/kernels/attention.asc"
    options = ("-DHEADS=3", "-DSEQ=512", "-DROWS=32", "-DLAUNCHES=1")
    alone, shared = (workspace.run(source, *options, env=environment(threads)) for threads in (1, 3))
    assert alone.code == shared.code == 0 and alone.report == shared.report
