"""The run that this process is a part of, which `ascsim run` or `pytest --ascsim` holds in another process.

A fork remembers it, and any other child finds it in its environment. Every Python worker imports this as it starts.
"""

import contextlib
import functools
import json
import os
import signal
from typing import Any, NamedTuple, Self

from ascsim import host
from ascsim.device.options import Options

# The module that every run begins with. Its first argument is the request, as JSON.
CHILD = "ascsim.runner.child"
_VARIABLE = "ASCSIM_RUN"
# In a batch's job, the file in which its reads are noted: see native/reads.cpp.
READS_VARIABLE = "ASCSIM_READS"
_STARTUP = os.path.join(os.path.dirname(os.path.dirname(__file__)), "runner", "startup")


class SharedRun(NamedTuple):
    owner: int  # the process that reads the records
    log: host.SharedFile
    soc: str | None  # None leaves the choice to the program
    options: Options
    folder: str  # findings name their files from here
    is_of_tests: bool  # if so, what a `simulate` has collected is the test's own business

    @classmethod
    def from_json(cls, fields: list[Any]) -> Self:
        owner, log, soc, options, *others = fields
        return cls(owner, host.SharedFile(*log), soc, Options(*options), *others)

    def send(self, *records: dict[str, Any]) -> None:
        """See findings/records.py. A worker that has outlived its run, or cannot be heard, ends here."""
        global _announced
        if _announced != (self.log, pid := os.getpid()):
            _announced, records = (self.log, pid), ({"process": [pid, host.start_time(pid)]}, *records)
        # The line break in front parts these from a line that a kill has cut off.
        if not self.log.append("".join(f"\n{json.dumps(record)}\n" for record in records).encode()):
            os.kill(pid, signal.SIGKILL)

    def environment(self) -> dict[str, str]:
        """What makes a child a part of the run."""
        others = os.environ.get("PYTHONPATH")
        return {_VARIABLE: json.dumps(self), "PYTHONPATH": f"{_STARTUP}{os.pathsep}{others}" if others else _STARTUP}


_joined: SharedRun | None = None
_announced: object = None


@functools.cache
def _inherited() -> SharedRun | None:
    """Where the environment has been cleared, the request of the nearest run above this process tells the same."""
    requests = (words[4] for words in host.commands_of_ancestors() if words[2:4] == ["-m", CHILD])
    with contextlib.suppress(StopIteration, OSError, KeyError, TypeError, ValueError):
        run = SharedRun.from_json(
            json.loads(os.environ[_VARIABLE]) if _VARIABLE in os.environ else json.loads(next(requests))["run"]
        )
        return run if run.log.exists() else None
    return None


def current() -> SharedRun | None:
    run = _joined or _inherited()
    return run if run and run.owner != os.getpid() else None


def join(run: SharedRun | None) -> SharedRun | None:
    """For this process and its forks. Returns the one that it had joined before."""
    global _joined
    before, _joined = _joined, run
    return before


def announce() -> None:
    """Has this process ended with the run, even if it leaves the program's process group and launches nothing."""
    if (run := current()) and not run.is_of_tests:
        run.send()


os.register_at_fork(after_in_child=announce)
