"""The kinds of kernel that users bring, with checks and timing on, beside float32 torch or NumPy on one thread.

Names on the command line choose among the rows, as in `workloads.py attention add`.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from measuring import Run, compare, launch_time, seconds, simulate
from torch.nn import functional

Work = Callable[[], object]
ROUNDS = 2  # of several launches each
IN_A_ROW = 200


def attention(heads: int) -> Work:
    q, (k, v) = torch.randn(1, heads, 8192 // heads, 128), torch.randn(2, 1, heads, 1024, 128)
    return lambda: functional.scaled_dot_product_attention(q, k, v)


def norm_rows() -> Work:
    (x, residual, gate, h, y), gamma = torch.randn(5, 8192, 2048), torch.randn(2048)

    def work() -> None:
        for first in range(0, len(x), 16):
            rows = slice(first, first + 16)
            total = torch.add(x[rows], residual[rows], out=h[rows])
            inverse = torch.rsqrt(total.square().mean(1, keepdim=True) + 1e-6)
            torch.mul(total * inverse * gamma, functional.silu(gate[rows]), out=y[rows])

    return work


def convolution() -> Work:
    return partial(functional.conv2d, torch.randn(3, 8, 64, 64), torch.randn(16, 8, 3, 3), padding=1)


def small_adds() -> Work:
    x, y = np.ones((2, 48 * 256), np.float32)
    return lambda: [np.add(x, y, out=x) for _ in range(IN_A_ROW)]


def softmax() -> Work:
    return partial(torch.softmax, torch.randn(4096, 2048), 1)


def large_add() -> Work:
    x, y, z = np.ones((3, 8192, 8192), np.float32)
    return partial(np.add, x, y, out=z)


# The program with its options, and its rival's name and maker.
ROWS: list[tuple[str, str, Callable[[], Work]]] = [
    ("attention.asc", "scaled_dot_product_attention", partial(attention, 8)),
    ("norm_rows.asc", "torch in blocks of 16 rows", norm_rows),
    ("scalar_gm.asc", "conv2d", convolution),
    (f"many_launches.asc -DIN_A_ROW={IN_A_ROW}", "np.add", small_adds),
    ("pypto_attention.py", "scaled_dot_product_attention", partial(attention, 1)),
    ("pyasc_rows.py", "torch.softmax", softmax),
    ("add.asc -DTILE=4096", "NumPy's add", large_add),
    ("add.asc -DTILE=128", "NumPy's add", large_add),
]
ON_TWO_THREADS = ("attention.asc", "scalar_gm.asc", "add.asc -DTILE=128")


def main(names: list[str]) -> None:
    torch.set_num_threads(1)
    for program, rival, make in ROWS:
        if names and not program.startswith(tuple(names)):
            continue
        runs: list[Run] = []

        def on_one_thread(program: str = program, runs: list[Run] = runs) -> float:
            runs.append(simulate(*program.split(), threads=1))
            return runs[-1].seconds

        compare(program, on_one_thread, rival, partial(seconds, make(), 6), ROUNDS)
        quickest, first = min(run.seconds for run in runs), min(run.first_seconds for run in runs)
        print(f"{program}: the first launch takes {first / quickest:.2f} times as long as the quickest")
        if program in ON_TWO_THREADS:
            on_two = min(launch_time(*program.split(), threads=2) for _ in range(ROUNDS))
            print(f"{program}: two threads are {quickest / on_two:.2f} times as fast as one ({on_two * 1e3:.4g} ms)")


if __name__ == "__main__":
    main(sys.argv[1:])
