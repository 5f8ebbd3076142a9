"""A checked add of floats on the Ascend 950, on registers and in threads, beside NumPy's. Takes the count in Mi."""

import sys
from functools import partial

import numpy as np
from measuring import compare, launch_time, seconds

if __name__ == "__main__":
    count = int(sys.argv[1] if sys.argv[1:] else 64) << 20
    x, y, z = np.ones((3, count), np.float32)
    run = partial(
        launch_time, "add_950.asc", "--soc", "Ascend950PR_9589", f"-DCOUNT={count}", "-DLAUNCHES=3", threads=1
    )
    in_numpy = partial(seconds, partial(np.add, x, y, out=z))
    compare("Add on registers", run, "NumPy", in_numpy, rounds=2)
    for threads, each in ((256, 64), (1024, 16), (2048, 1)):
        in_threads = partial(run, f"-DTHREADS={threads}", f"-DEACH={each}")
        compare(f"Add in blocks of {threads} threads, {each} for each", in_threads, "NumPy", in_numpy, rounds=2)
