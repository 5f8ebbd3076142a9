"""The host's other ways to reach a kernel: ACLRT_LAUNCH_KERNEL, and the aclnn calls of an operator project."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ascsim.errors import InvalidInput
from ascsim.toolchain import cache, compiler, diagnostics, processes

_HEADER = b'#pragma once\n#include "ascsim/launchers.h"\nASCSIM_LAUNCHER(%s)\n'


def headers_for(kernels: Iterable[str]) -> dict[str, bytes]:
    return {f"aclrtlaunch_{name}.h": _HEADER % name.encode() for name in kernels}


def launch_headers(sources: Sequence[Path]) -> list[Path]:
    """A folder with the aclrtlaunch_<kernel>.h that these sources include, if any. See also ascendc.cmake."""
    for source in sources:
        compiler.check_readable(source)
    found = (re.findall(rb"aclrtlaunch_(\w+)\.h", source.read_bytes()) for source in sources)
    names = sorted({name.decode() for names in found for name in names})
    return [cache.written(cache.OWN, headers_for(names))] if names else []


def aclnn_package(project: Path, includes: Sequence[Path]) -> Path:
    """A folder with include/ and lib/. Finding the operators runs their host code, so another process does it."""
    with cache.scratch_folder() as folder:
        options = [f"-I{each.absolute()}" for each in includes]
        succeeded, output = processes.capture([*processes.child("package"), *options, folder, project.absolute()])
        if not succeeded:
            raise diagnostics.worded_error(output) or InvalidInput(
                f"the host code of {project} crashes as it is loaded"
            )
        files = (file for file in sorted(folder.rglob("*")) if file.is_file())
        return cache.written(cache.OWN, {str(file.relative_to(folder)): file.read_bytes() for file in files})
