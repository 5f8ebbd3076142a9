"""Python's part in noting what a batch's job reads. The rest is in native/reads.cpp."""

import contextlib
import os
import posix
import sys
from typing import Any

from ascsim.device.shared_run import READS_VARIABLE

# Ends the name of a folder that is listed only to find a module, which says nothing of its other files.
FOR_IMPORT = "/././."


def start() -> None:
    if not (log := os.environ.get(READS_VARIABLE)) or posix.listdir is not os.listdir:
        return
    # The import system alone looks the function up in `posix`.
    posix.listdir = lambda path=".": os.listdir(path + FOR_IMPORT if isinstance(path, str) else path)  # type: ignore[assignment]
    look_up, noted = type(os.environ).__getitem__, set[tuple[Any, str]]()

    def noting(environment: Any, name: Any) -> Any:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_name in ("get", "getenv", "__contains__", "setdefault"):
            if frame.f_globals.get("__name__") not in ("os", "collections.abc"):
                break
            frame = frame.f_back
        if (name, file := frame.f_code.co_filename) not in noted:
            noted.add((name, file))
            with contextlib.suppress(OSError, TypeError), open(os.open(log, os.O_WRONLY | os.O_APPEND), "wb") as stream:
                stream.write(b"v%s=%s\0" % (os.fsencode(name), os.fsencode(file)))
        return look_up(environment, name)

    type(os.environ).__getitem__ = noting  # type: ignore[method-assign]
