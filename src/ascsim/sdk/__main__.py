"""`python -m ascsim.sdk TOOLKIT INCLUDE` writes the CMake files and names to one folder, and the headers to another.

toolchain/home.py runs it in a process of its own, since it imports every table and family of ascsim.
"""

import shutil
import sys
from pathlib import Path

from ascsim.sdk import api_listing, headers


def write(toolkit: Path, include: Path) -> None:
    for name, text in headers.generate().items():
        (include / name).parent.mkdir(parents=True, exist_ok=True)
        (include / name).write_text(text)
    (toolkit / "cmake").mkdir(exist_ok=True)
    for file in Path(__file__).with_name("cmake").iterdir():
        shutil.copyfile(file, toolkit / "cmake" / file.name)
    (toolkit / "names.txt").write_text("\n".join(sorted(api_listing.names())))


if __name__ == "__main__":
    write(*map(Path, sys.argv[1:]))
