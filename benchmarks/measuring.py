"""What the benchmarks of kernels share."""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

KERNELS = Path(__file__).with_name("kernels")
ASCSIM = (sys.executable, "-m", "ascsim")
ROUNDS = 3
_HARNESS = Path(__file__).parents[1] / "tests/cases"
# On a busy machine, only CPU time says anything.
_now = time.process_time if os.environ.get("BENCHMARK_CPU_TIME") else time.perf_counter


class Run(NamedTuple):
    seconds: float  # of the quickest launch
    launch: dict[str, Any]  # the report's record of the last
    peak_bytes: int
    first_seconds: float  # of the first launch, which records calls and makes the estimate


def simulate(name: str, *options: str, threads: int | None = None) -> Run:
    """Runs a program of kernels/, which checks its own values and prints the time of each launch."""
    with tempfile.TemporaryDirectory() as folder:
        report, errors = Path(folder, "report.json"), Path(folder, "errors")
        command = [*ASCSIM, "run", str(KERNELS / name), "--strict", "--report", str(report), *options]
        command += [f"-I{_HARNESS}"] * name.endswith(".asc")
        env = os.environ | ({"ASCSIM_THREADS": str(threads)} if threads else {})
        with (
            errors.open("w") as stderr,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, env=env) as process,
        ):
            times = process.stdout.read().removesuffix(b"PASS\n")
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(errors.read_text())
        launch = json.loads(report.read_text())["launches"][-1]
        each = [float(word) for word in times.split()]
        return Run(min(each), launch, usage.ru_maxrss * 1024, each[0])


def launch_time(name: str, *options: str, threads: int | None = None) -> float:
    return simulate(name, *options, threads=threads).seconds


def seconds(work: Callable[[], object], repeat: int = 4) -> float:
    return min(timeit.repeat(work, timer=_now, number=1, repeat=repeat))


def compare(
    title: str, ours: Callable[[], float], rival: str, theirs: Callable[[], float], rounds: int = ROUNDS
) -> None:
    """Both give seconds. They take turns, so that a busy spell of the machine hits both."""
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    our_time, their_time = (min(times) for times in zip(*pairs, strict=True))
    print(
        f"{title}: {our_time / their_time:.2f} times {rival} ({our_time * 1e3:.4g} and {their_time * 1e3:.4g} ms)",
        flush=True,
    )
