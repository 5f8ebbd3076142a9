"""Checked Ascend C launches beside NumPy's float32 operations of the same size, in one run."""

import json
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).with_name("kernels")
ROUNDS = 3


def simulate(name: str, *options: str) -> tuple[float, dict[str, int]]:
    """The best time of the program's launches, and the record of the last. The program checks its own values."""
    with tempfile.NamedTemporaryFile() as report:
        command = [sys.executable, "-m", "ascsim", "run", str(KERNELS / name), "--strict", "--report", report.name]
        done = subprocess.run([*command, *options], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return min(map(float, done.stdout.split())), json.loads(Path(report.name).read_text())["launches"][-1]


def compare(title: str, name: str, reference: Callable[[], object]) -> None:
    # Interleaved, so that a busy spell of the machine hits both.
    rounds = [(simulate(name)[0], min(timeit.repeat(reference, number=1, repeat=4))) for _ in range(ROUNDS)]
    ours, numpy = (min(times) for times in zip(*rounds, strict=True))
    print(f"{title}: {ours * 1e3:.0f} ms, NumPy {numpy * 1e3:.0f} ms, ratio {ours / numpy:.1f}")


def main() -> None:
    x, y, z = np.random.default_rng(0).random((3, 8192, 8192), np.float32)
    compare("8192 x 8192 half add", "add.asc", lambda: np.add(x, y, out=z))
    a, b, c = (matrix[:2048, :2048].copy() for matrix in (x, y, z))
    compare("2048-cubed half matmul", "matmul.asc", lambda: np.matmul(a, b, out=c))
    for passes in (1, 4, 16):
        launch = simulate("add.asc", f"-DPASSES={passes}")[1]
        print(
            f"checker's memory after {launch['instructions']} instructions: {launch['checker_bytes'] / 2**20:.1f} MiB"
        )


if __name__ == "__main__":
    main()
