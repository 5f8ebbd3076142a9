"""How findings name a file."""

import os
from pathlib import Path

started_in = Path.cwd()


def shorten(file: str) -> str:
    path = Path(os.path.normpath(file))
    return str(path.relative_to(started_in) if path.is_relative_to(started_in) else path)
