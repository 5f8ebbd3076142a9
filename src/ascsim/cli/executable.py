"""What starts when a program that was built under `ascsim env` is run. ASCSIM_OPTIONS holds `ascsim run`'s options."""

import os
import shlex
import sys

from ascsim.cli import main

if __name__ == "__main__":
    _path, *_arguments = sys.argv[1:]
    try:
        _options = shlex.split(os.environ.get("ASCSIM_OPTIONS", ""))
    except ValueError as _error:
        print(f"ascsim: invalid: ASCSIM_OPTIONS cannot be read: {_error}", file=sys.stderr)
        sys.exit(2)
    sys.argv[1:] = ["run", _path, *_options, "--", *_arguments]
    main()
