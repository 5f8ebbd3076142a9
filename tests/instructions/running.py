"""Each family's program runs once in a session, for every test and worker that needs its outcome."""

import fcntl
import os
import pickle

from instructions.case import cases_of
from instructions.program import Program


def first_run_of(family, tmp_path_factory):
    """The program, its report and its outcome."""
    program, base = Program(cases_of(family), tmp_path_factory.mktemp(family)), tmp_path_factory.getbasetemp()
    with ((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"{family}.run").open("a+b") as shared:
        fcntl.flock(shared, fcntl.LOCK_EX)
        shared.seek(0)
        if not (saved := shared.read()):
            shared.write(saved := pickle.dumps(program.run()))
    return program, *pickle.loads(saved)
