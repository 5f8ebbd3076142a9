"""The kernels of the scripts in these tests."""

import os
import signal
import subprocess
import sys

import asc
import numpy as np


@asc.jit
def copy(x, y, count: asc.ConstExpr[int], synchronised: asc.ConstExpr[bool], then: asc.ConstExpr):
    tile = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 16)
    asc.data_copy(tile, asc.GlobalTensor(x), count)
    if synchronised:
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(asc.GlobalTensor(y), tile, 8)
    then()


def launch(count=8, synchronised=True, then=lambda: None):
    x, y = np.arange(16, dtype=np.float32), np.zeros(8, np.float32)
    copy[1](x, y, count, synchronised, then)
    assert y.tolist() == list(range(8))


def racy(then=lambda: None):
    launch(synchronised=False, then=then)


def ragged():
    launch(count=9)


def racy_and_killed():
    racy(then=lambda: os.kill(os.getpid(), signal.SIGKILL))


def in_python(code, **options):
    return subprocess.run([sys.executable, "-c", f"from copying import *; {code}"], **options).returncode
