"""Each kind of advice, with a slow kernel and the same kernel after following it."""

from pathlib import Path

import pytest
import timed_kernels
from timed_kernels import adds, exponentials, floats, held_up_by_scalars, loads, side_by_side, staged, timed

pytestmark = pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
SOURCE = Path(timed_kernels.__file__).read_text().splitlines()
X, Y = floats(1 << 20), floats(64)

# The kernel and its cores, the slow arguments, the mended ones, and the mark on the line to blame.
CASES = {
    "bank-conflict": (adds, 1, (0x20000, 0, 0x4000, 4096, 100), (0x20000, 0, 0x4100, 4096, 100), "add"),
    "small-copy": (loads, 1, (X, 0, 32, 2048, 1, 0), (X, 0, 8192, 8, 1, 0), "load"),
    "misaligned-copy": (loads, 1, (X, 8, 768, 1000, 1, 0), (X, 0, 768, 1000, 1, 0), "load"),
    "single-buffer": (exponentials, 1, (X, Y, 1, 40, 40), (X, Y, 2, 40, 40), "queued load"),
    "single-buffer on all cores": (
        exponentials,
        12,
        (X, floats(96), 1, 360, 360),
        (X, floats(96), 2, 360, 360),
        "queued load",
    ),
    "barrier": (side_by_side, 1, (X, 1), (X, 0), "barrier"),
    "barrier between stages": (staged, 1, (X, floats(81920), 1), (X, floats(81920), 0), "barrier"),
    "uneven-cores": (exponentials, 4, (X, Y, 2, 10, 90), (X, Y, 2, 30, 30), None),
}


@pytest.mark.parametrize("case", CASES)
def test_following_the_advice_gains_about_what_it_says(case):
    kernel, cores, slow_arguments, mended_arguments, mark = CASES[case]
    slow, mended = timed(kernel, cores, *slow_arguments), timed(kernel, cores, *mended_arguments)
    [advice] = slow.advice
    assert advice.kind == case.split()[0] not in [left.kind for left in mended.advice]
    assert 0.75 < (slow.task_us - mended.task_us) / advice.time_us < 2.5
    line = SOURCE[advice.sites[0].line - 1]
    assert line.endswith(f"# <- {mark}") if mark else "kernel[cores]" in line


def test_a_short_launch_gets_no_advice():
    launch = timed(adds, 8, 0x20000, 0, 0x4000, 256, 2)
    assert (launch.advice, launch.bound) == ([], "launch overhead")


def test_a_buffer_that_would_gain_nothing_is_not_advised():
    single, double = (timed(held_up_by_scalars, 1, X, buffers) for buffers in (1, 2))
    assert double.task_us > 0.9 * single.task_us
    assert single.advice == double.advice == []
