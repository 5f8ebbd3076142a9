"""Ascend C programs, with checks and timing on, beside NumPy and the C++ compiler."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from measuring import ASCSIM, KERNELS, compare, launch_time, seconds, simulate

CXX = os.environ.get("CXX", "g++")
EXAMPLE = Path(__file__).parents[1] / "examples/add.asc"


def beside_numpy() -> None:
    a, b, c = np.random.default_rng(0).random((3, 2048, 2048), np.float32)
    matmul = partial(seconds, lambda: np.matmul(a, b, out=c))
    compare("2048-cubed half matmul", partial(launch_time, "matmul.asc"), "NumPy's float32 matmul", matmul)


def beside_the_compiler(folder: Path) -> None:
    plain = folder / "plain"
    subprocess.run([CXX, "-O1", KERNELS / "scalar_plain.cpp", "-o", plain], check=True)
    scalar = partial(launch_time, "scalar.asc", "-DLAUNCHES=2")
    compare("1e8 GetValue and SetValue", scalar, "a plain loop", lambda: float(subprocess.check_output(plain)))

    def edit_and_run() -> None:
        (folder / "add.asc").write_text(f"{EXAMPLE.read_text()}long edited = {time.time_ns()};\n")
        subprocess.run([*ASCSIM, "run", folder / "add.asc"], check=True, capture_output=True)

    (folder / "small.cpp").write_text("#include <iostream>\n#include <vector>\nint main() { std::cout << 1; }\n")
    build = partial(subprocess.run, [CXX, "-O1", folder / "small.cpp", "-o", plain], check=True)
    compare("edit a small kernel and run it", partial(seconds, edit_and_run), f"{CXX} -O1", partial(seconds, build))


def growth() -> None:
    large, small = (partial(launch_time, "add.asc", f"-DROWS={rows}") for rows in (20480, 2048))
    compare("ten times the data", large, "the time", small)
    # One array on the host, and three on the device.
    data, peak = 4 * 20480 * 8192 * 2, simulate("add.asc", "-DROWS=20480").peak_bytes
    print(f"peak memory: {peak / data:.2f} times the program's own {data / 1e6:.0f} MB")
    for passes in (1, 4, 16):
        launch = simulate("add.asc", f"-DPASSES={passes}", "-DLAUNCHES=1").launch
        print(f"checker's memory at {launch['instructions']} instructions: {launch['checker_bytes'] / 2**10:.0f} KiB")


if __name__ == "__main__":
    beside_numpy()
    with tempfile.TemporaryDirectory() as temporary:
        beside_the_compiler(Path(temporary))
    growth()
