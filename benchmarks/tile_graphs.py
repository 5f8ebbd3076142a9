"""How a tile graph's cost grows with its tasks and, given another PyPTO, how a whole script compares.

python benchmarks/tile_graphs.py
python benchmarks/tile_graphs.py --against OTHER_PYTHON SCRIPT
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
from measuring import ASCSIM, compare

import ascsim
from ascsim import pypto

SIZES = (1_000, 10_000, 100_000)
SIDE = 16


@pypto.jit
def wide(x: pypto.Tensor(), weights: pypto.Tensor(), out: pypto.Tensor()):
    """One operation with a task for each tile, and no edges."""
    pypto.set_vec_tile_shapes(SIDE, SIDE)
    out[:] = x + 1


@pypto.jit
def chain(x: pypto.Tensor(), weights: pypto.Tensor(), out: pypto.Tensor()):
    """Each pass of a loop waits for the one before."""
    pypto.set_vec_tile_shapes(SIDE, SIDE)
    total = pypto.zeros(SIDE, SIDE)
    for row in pypto.loop(0, x.shape[0], SIDE):
        total = total + x[row : row + SIDE]
    out[:SIDE] = total


@pypto.jit
def layers(x: pypto.Tensor(), weights: pypto.Tensor(), out: pypto.Tensor()):
    """Cube and vector tasks through the workspace, which all wait for one task."""
    pypto.set_vec_tile_shapes(SIDE, SIDE)
    pypto.set_cube_tile_shapes([SIDE, SIDE], [SIDE, SIDE], [SIDE, SIDE])
    shared = weights * 2
    for row in pypto.loop(0, x.shape[0], SIDE):
        out[row:] = pypto.relu(x[row : row + SIDE] @ shared)


# The tasks that each takes for a tile, and its result.
GRAPHS = {
    "wide": (wide, 1, lambda x, weights: x + 1),
    "chain": (chain, 1, lambda x, weights: x.reshape(-1, SIDE, SIDE).sum(0)),
    "layers": (layers, 2, lambda x, weights: np.maximum(x @ weights * 2, 0)),
}


def measure(name: str, tasks: int) -> None:
    """From the call to its return, with checks and timing on. Memory is the peak's growth over a tiny graph's."""
    kernel, per_tile, reference = GRAPHS[name]
    random = np.random.default_rng(0)
    weights = random.integers(-3, 4, (SIDE, SIDE)).astype(np.float32)
    kernel(weights.copy(), weights, weights.copy())
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    x = random.integers(-3, 4, (tasks // per_tile * SIDE, SIDE), np.int8).astype(np.float32)
    out, start = np.zeros_like(x), time.process_time()
    with ascsim.simulate() as report:
        kernel(x, weights, out)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    expected = reference(x, weights)
    assert not report.findings and np.array_equal(out[: len(expected)], expected)
    print(json.dumps([report.launches[0].tasks, seconds, (peak - before) * 1024]))


def growth(name: str, rounds: int) -> None:
    commands = [[sys.executable, __file__, "--measure", name, str(tasks)] for tasks in SIZES]
    runs = [[json.loads(subprocess.check_output(command)) for command in commands] for _ in range(rounds)]
    last = None
    for tasks, seconds, memory in (min(each) for each in zip(*runs, strict=True)):
        ratios = f", {seconds / last[0]:.1f} times the time and {memory / last[1]:.1f} the memory" if last else ""
        print(f"{name}: {tasks:,} tasks take {seconds:.2f} CPU s and {memory / 2**20:.0f} MiB{ratios}", flush=True)
        last = seconds, memory


def against(python: str, script: str) -> None:
    def whole_process(*command: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            subprocess.run([*command, "--run_mode", "sim"], cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start

    python, script = os.path.abspath(python), os.path.abspath(script)
    ours, theirs = (*ASCSIM, "run", script, "--"), (python, script)
    compare(os.path.basename(script), lambda: whole_process(*ours), "the other PyPTO", lambda: whole_process(*theirs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", nargs=2, metavar=("PYTHON", "SCRIPT"), help="the script must take --run_mode sim")
    parser.add_argument("--rounds", type=int, default=2, help="of each size, of which the quickest counts")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(options.measure[0], int(options.measure[1]))
    elif options.against:
        against(*options.against)
    else:
        for graph in GRAPHS:
            growth(graph, options.rounds)
