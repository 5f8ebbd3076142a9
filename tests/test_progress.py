"""A long launch tells a terminal how far it is, and nothing else."""

import os
import pty
import subprocess
import sys

SCRIPT = """
import time
from ascsim import asc
from ascsim.device import progress

progress._FIRST_SECONDS = 0.3

@asc.jit
def slow(seconds: asc.ConstExpr):
    if asc.get_block_idx() == 3:
        time.sleep(seconds)

@asc.jit
def quick():
    pass

quick[4]()
slow[4](1.5)
"""


def test_a_terminal_hears_of_a_long_launch_and_a_pipe_does_not(tmp_path):
    (script := tmp_path / "slow.py").write_text(SCRIPT)
    ours, theirs = pty.openpty()
    with (
        subprocess.Popen([sys.executable, script], stderr=theirs) as on_terminal,
        subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE) as piped,
    ):
        assert (piped.stderr.read(), piped.wait(), on_terminal.wait()) == (b"", 0, 0)
    os.set_blocking(ours, False)
    shown = os.read(ours, 4096).decode()
    os.close(ours), os.close(theirs)
    assert "ascsim: slow has run for" in shown and "3 of 4 cores have finished" in shown
    assert "quick" not in shown
