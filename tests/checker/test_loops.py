"""A loop that is taken as a run leaves the report and the values of one whose every call is issued."""

import json
import random
import re
import sys
from pathlib import Path

import pytest

KERNEL = Path(__file__).with_name("looping.asc")
TWISTS = re.findall(r"[A-Z_]{4,}", KERNEL.read_text().partition("enum Twist {")[2].partition("}")[0])
SOUND = TWISTS[: TWISTS.index("NEIGHBOUR_READS")]
SCRIPT = """
import hashlib, json, sys
import numpy as np
import ascsim
from ascsim.engine.native import engine

kernel, outcomes = ascsim.load_kernel(sys.argv[1]), []
for twist, tile, tiles, buffers, moment in json.load(open("plans.json")):
    x = np.random.default_rng(tiles).integers(-99, 99, 3 * tile * tiles).astype(np.float32)
    y, before = x[::-1].copy(), engine.periods_skipped()
    wanted = y + 1 if twist == 1 else x + 1
    with ascsim.simulate() as report:
        try:
            kernel[3](x, y, twist, tile, tiles, buffers, moment)
        except ascsim.Error as error:
            print(error)
    text = report.to_json()
    for launch in text["launches"]:
        del launch["checker_bytes"]
    outcomes.append((text, hashlib.sha1(y).hexdigest(), bool((y == wanted).all()), engine.periods_skipped() - before))
json.dump(outcomes, open("outcomes.json", "w"))
"""


def plans():
    chance = random.Random(19)
    for twist in range(len(TWISTS)):
        for tile in (32, 128, 1024):
            tiles = chance.randrange(500, 900) if tile < 1024 else chance.randrange(250, 350)
            yield twist, tile, tiles, chance.choice((1, 2, 2, 3)), chance.randrange(150, tiles - 40)


@pytest.fixture(scope="module")
def outcomes(module_workspace):
    module_workspace.write("main.py", SCRIPT)
    module_workspace.write("plans.json", json.dumps(list(plans())))
    both = []
    for environment in ({}, {"ASCSIM_EVERY_CALL": "1"}):
        done = module_workspace.call(sys.executable, "main.py", KERNEL, env=environment)
        assert done.code == 0, done.err
        both.append(json.loads((module_workspace.path / "outcomes.json").read_text()))
    cases = list(zip(plans(), *both, strict=True))
    return lambda twist: [case for case in cases if TWISTS[case[0][0]] == twist]


@pytest.mark.parametrize("twist", TWISTS)
def test_a_run_changes_nothing(outcomes, twist):
    for plan, as_run, call_by_call in outcomes(twist):
        assert as_run[:2] == call_by_call[:2], plan
        assert not call_by_call[3]
    assert any(as_run[0]["findings"] for _, as_run, _ in outcomes(twist)) == (twist not in SOUND)
    assert sum(as_run[3] for _, as_run, _ in outcomes(twist)) or twist == "SOME_WORK"


@pytest.mark.parametrize("twist", ["PLAIN", "IN_PLACE", "INTERLEAVED", "BACKWARDS", "COLUMNS"])
def test_a_run_gives_numpys_values(outcomes, twist):
    assert all(is_right and skipped for _, (_, _, is_right, skipped), _ in outcomes(twist))
