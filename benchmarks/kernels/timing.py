"""Runs a launch several times, and prints the seconds that each took on the host."""

import os
import time
from collections.abc import Callable

LAUNCHES = 4
now = time.process_time if os.environ.get("BENCHMARK_CPU_TIME") else time.perf_counter


def time_launches(launch: Callable[[], object]) -> None:
    for _ in range(LAUNCHES):
        start = now()
        launch()
        print(now() - start)
