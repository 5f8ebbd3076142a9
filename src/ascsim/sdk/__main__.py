"""`python -m ascsim.sdk ARCH TOOLKIT INCLUDE` writes CMake files and names to one folder, and headers to another.

toolchain/home.py runs it in a process of its own, since it imports every table and family of ascsim.
"""

import shutil
import sys
from pathlib import Path

from ascsim.isa import ARCHS
from ascsim.isa.arch import Arch
from ascsim.sdk import api_listing, headers, kernel_headers


def write(arch: Arch, toolkit: Path, include: Path) -> None:
    files = headers.generate(arch)
    for name, text in files.items():
        (include / name).parent.mkdir(parents=True, exist_ok=True)
        (include / name).write_text(text)
    (include / "ascsim/kernel_headers.hmap").write_bytes(kernel_headers.header_map(files))
    (toolkit / "cmake").mkdir(exist_ok=True)
    for file in Path(__file__).with_name("cmake").iterdir():
        shutil.copyfile(file, toolkit / "cmake" / file.name)
    (toolkit / "names.txt").write_text("\n".join(sorted(api_listing.names(arch))))


if __name__ == "__main__":
    write(ARCHS[int(sys.argv[1])], *map(Path, sys.argv[2:]))
