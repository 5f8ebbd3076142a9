"""How findings name a file."""

import os
import re
from pathlib import Path

started_in = Path.cwd()
# A pattern for the folders of the cache that hold our own headers and sources.
OWN_FOLDER = "/ascsim-[0-9a-f]{16}/"


def is_own(text: str) -> bool:
    return bool(re.search(OWN_FOLDER, text))


def shorten(file: str) -> str:
    path = Path(os.path.normpath(file))
    return str(path.relative_to(started_in) if path.is_relative_to(started_in) else path)
