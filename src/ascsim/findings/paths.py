"""How findings name a file."""

import os
import re
from pathlib import Path

from ascsim.cxx.origins import OWN_FOLDER

started_in = Path.cwd()


def is_own(text: str) -> bool:
    return bool(re.search(OWN_FOLDER, text))


def shorten(file: str) -> str:
    path = Path(os.path.normpath(file))
    return str(path.relative_to(started_in) if path.is_relative_to(started_in) else path)
