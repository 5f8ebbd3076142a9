"""An operator's first call, which compiles a variant, beside later calls of that variant with new shapes."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import ascsim
from ascsim.toolchain import cache

EXAMPLE = Path(__file__).parents[1] / "examples/operators/weighted_sum"


def timed_call(op, size: int) -> float:
    x = np.ones(size, np.float32)
    start = time.perf_counter()
    y = op([x, x], [1, 2])
    elapsed = time.perf_counter() - start
    np.testing.assert_array_equal(y, 3 * x)
    return elapsed


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        # A new path keeps the kernel out of the cache. The toolkit itself is built before anything is timed.
        op = ascsim.load_operator(shutil.copytree(EXAMPLE, Path(temporary, "weighted_sum")))
        first = timed_call(op, 1000)
        built = set(cache.store().iterdir())
        second, *later = (timed_call(op, size) for size in range(1001, 1022))
        compiled = len(set(cache.store().iterdir()) - built)
    print(f"an operator's second call, with a new shape: {second / first:.2%} of the first call's time")
    print(f"the median of {len(later)} more: {statistics.median(later) / first:.2%}; files compiled: {compiled}")


if __name__ == "__main__":
    main()
