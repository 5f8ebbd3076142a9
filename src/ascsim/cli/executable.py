"""What starts when a program that was built under `ascsim env` is run. ASCSIM_OPTIONS holds `ascsim run`'s options.

Without any, a program that is started inside a run is a worker of that run.
"""

import os
import shlex
import sys
from pathlib import Path

from ascsim import cli
from ascsim.cli.exits import guarded
from ascsim.errors import InvalidInput


def _start() -> int | None:
    from ascsim.device import shared_run
    from ascsim.runner import child

    path, *arguments = sys.argv[1:]
    try:
        options = shlex.split(os.environ.get("ASCSIM_OPTIONS", ""))
    except ValueError as error:
        raise InvalidInput(f"ASCSIM_OPTIONS cannot be read: {error}") from None
    if not options and (run := shared_run.current()):
        return child.carry_out(run, "program", path, [Path(path).stem, *arguments])
    sys.argv[1:] = ["run", path, *options, "--", *arguments]
    cli.run_command()
    return None


if __name__ == "__main__":
    guarded(_start)
