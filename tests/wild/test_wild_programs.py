"""Wild parameters give findings, never a crash, an exception or a hang. ASCSIM_WILD_PROGRAMS asks for a longer run."""

import json
import os
import subprocess
import sys
from pathlib import Path

from ascsim.isa import model
from ascsim.isa.dav2201 import ARCH

PROGRAMS = int(os.environ.get("ASCSIM_WILD_PROGRAMS", 600))


def test_the_engine_survives():
    script = Path(__file__).with_name("wild_programs.py")
    done = subprocess.run([sys.executable, script, "0", str(PROGRAMS)], capture_output=True, text=True)
    last_seed = [line for line in done.stdout.splitlines() if line.startswith("seed")][-1:]
    assert done.returncode == 0, f"{last_seed}: {done.stderr}"
    outcome = json.loads(done.stdout.splitlines()[-1])
    assert outcome["faults"] == [], done.stderr

    # Programs that were all refused at the door would show nothing.
    steps = (step for entry in ARCH.functions for step in entry.steps if isinstance(step, model.Call))
    handlers = {step.instruction.handler.name for step in steps}
    assert len(handlers & outcome["completed"].keys()) > 0.75 * len(handlers)
    assert len(outcome["kinds"]) >= 10
