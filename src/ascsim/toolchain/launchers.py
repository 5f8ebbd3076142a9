"""The host's other ways to reach a kernel: ACLRT_LAUNCH_KERNEL, and the aclnn calls of an operator project."""

import re
from collections.abc import Sequence
from pathlib import Path

from ascsim.errors import InvalidInput
from ascsim.toolchain import compiler, diagnostics, processes
from ascsim.toolchain.home import digest, home

_HEADER = b'#pragma once\n#include "ascsim/launchers.h"\nASCSIM_LAUNCHER(%s)\n'


def launch_headers(sources: Sequence[Path]) -> list[Path]:
    """A folder with the aclrtlaunch_<kernel>.h that these sources include, if any. See also ascendc.cmake."""
    for source in sources:
        compiler.check_readable(source)
    found = (re.findall(rb"aclrtlaunch_(\w+)\.h", source.read_bytes()) for source in sources)
    names = sorted({name for names in found for name in names})
    folder = home().path / f"launchers-{digest(_HEADER, *names)}"
    for name in names:
        folder.mkdir(exist_ok=True)
        compiler.stored(folder / f"aclrtlaunch_{name.decode()}.h", _HEADER % name)
    return [folder] if names else []


def aclnn_headers(project: Path) -> Path:
    """Finding the operators runs their host code, so it is done in another process."""
    folder = home().toolkit / f"aclnn-{digest(project.resolve())}"
    succeeded, output = processes.capture([*processes.child("package"), folder, project])
    if not succeeded:
        raise diagnostics.worded_error(output) or InvalidInput(f"the host code of {project} crashes as it is loaded")
    return folder
