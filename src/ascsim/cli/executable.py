"""What starts when a program that was built under `ascsim env` is run. ASCSIM_OPTIONS holds `ascsim run`'s options.

Without any, a program that is started inside a run is a worker of that run.
"""

import os
import shlex
import sys
from pathlib import Path

from ascsim.cli import main
from ascsim.device import shared_run
from ascsim.runner import child

if __name__ == "__main__":
    _path, *_arguments = sys.argv[1:]
    try:
        _options = shlex.split(os.environ.get("ASCSIM_OPTIONS", ""))
    except ValueError as _error:
        print(f"ascsim: invalid: ASCSIM_OPTIONS cannot be read: {_error}", file=sys.stderr)
        sys.exit(2)
    if not _options and (_run := shared_run.current()):
        sys.exit(child.carry_out(_run, "program", _path, [Path(_path).stem, *_arguments]))
    sys.argv[1:] = ["run", _path, *_options, "--", *_arguments]
    main()
