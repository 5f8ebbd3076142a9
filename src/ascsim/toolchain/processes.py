"""Child processes that never outlive us."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from ascsim.device.shared_run import CHILD
from ascsim.errors import InvalidInput

# Set below the first process that we start, whose group takes in all the rest.
IN_GROUP = "ASCSIM_IN_PROCESS_GROUP"
_SHORTAGES = {
    "No space left on device|Disk quota exceeded": "disk space; make room for the cache, or move it with ASCSIM_CACHE",
    "File size limit exceeded|File too large": "room for a file; raise `ulimit -f`",
    "out of memory allocating|ERROR: out of memory|memory exhausted": "memory; free some, or raise `ulimit -v`",
}

Command = Sequence[str | os.PathLike[str]]


def child(job: str, **request: Any) -> list[str]:
    """The command that runs a user's code: see runner/child.py."""
    return [sys.executable, "-P", "-m", CHILD, json.dumps({"job": job, **request})]


@contextlib.contextmanager
def started(command: Command, env: dict[str, str] | None = None, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Kills the process, and all that it has started, on the way out."""
    leads_group = IN_GROUP not in os.environ
    environment = {**os.environ, **(env or {}), IN_GROUP: "1"}
    with subprocess.Popen(command, env=environment, start_new_session=leads_group, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if leads_group else process.kill()
            process.wait()  # Popen does not after Ctrl-C, and the caller may be about to remove its files


def capture(command: Command, env: dict[str, str] | None = None) -> tuple[bool, str]:
    """Whether the command succeeded, and all that it printed."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    # Diagnostics are searched for names, so they must be in English.
    with started(command, {"LC_ALL": "C", **(env or {})}, **streams) as process:
        output = process.communicate()[0]
    text = output.decode(errors="replace")
    for pattern, cause in _SHORTAGES.items() if process.returncode else ():
        # Not in a quoted line of the user's.
        if re.search(rf'^[^\s"][^"\n]*({pattern})', text, re.MULTILINE):
            raise InvalidInput(f"the build ran out of {cause}")
    return process.returncode == 0, text
