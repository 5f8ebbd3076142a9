"""Builds an operator's host code: plain C++, unoptimised, with debug information for its structs' layouts."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock

from ascsim.toolchain import compiler
from ascsim.toolchain.home import digest, home

_FLAGS = "-std=gnu++17 -O0 -g -gdwarf-4 -fPIC -w -fvisibility=hidden -ffunction-sections -Wno-narrowing".split()
_CLANG_FLAGS = "-gdwarf-aranges -fstandalone-debug -Wno-c++11-narrowing -Wno-non-pod-varargs".split()
# For the probe of the stack in host/entry.cpp. Some functions of the compiler's own headers have no address to pass it.
_CLANG_FLAGS += ["-finstrument-functions-after-inlining"]
_GCC_FLAGS = [
    "-fno-gnu-unique",
    "-finstrument-functions",
    "-finstrument-functions-exclude-file-list=/c++/,/gcc/,/bits/",
]
_MAX_JOBS = 4


def _flags() -> list[str]:
    return [*_FLAGS, *(_CLANG_FLAGS if home().is_clang else _GCC_FLAGS), "-isystem", str(home().include)]


def _prelude() -> Path:
    """Precompiled only when an operator is first built, since most programs have no use for it."""
    prelude = compiler.stored(compiler.cached(f"{digest(*_flags())}.h"), b'#include "ascsim/host/prelude.h"\n')
    precompiled = Path(f"{prelude}.gch")
    if not home().is_clang and not precompiled.exists():
        with filelock.FileLock(home().path / "lock"), compiler.scratch_folder() as scratch:
            if not precompiled.exists():
                compiler.run(scratch, *_flags(), "-xc++-header", prelude, "-o", scratch / "out.gch")
                (scratch / "out.gch").replace(precompiled)
    return prelude


def _compile(source: Path, flags: Sequence[str | Path]) -> Path:
    compiler.check_readable(source)
    with compiler.scratch_folder() as scratch:
        precompiled = [] if home().is_clang else ["-fpch-preprocess", "-fno-working-directory"]
        compiler.run(scratch, *_flags(), *precompiled, *flags, "-E", "-xc++", source, "-o", scratch / "in.ii")
        text = (scratch / "in.ii").read_bytes()
        target = compiler.cached(f"{digest(text, *_flags())}.o")
        if not target.exists():
            compiler.run(scratch, *_flags(), "-c", scratch / "in.ii", "-o", scratch / "out.o")
            (scratch / "out.o").replace(target)
    return target


def build(sources: Sequence[Path], defines: Sequence[str], includes: Sequence[Path], left_out: Sequence[str]) -> Path:
    """`left_out` are the symbols of functions for other chips."""
    head: list[str | Path] = ["-include", _prelude()]
    flags = [*head, "-include", compiler.macro_file(defines), *(f"-I{folder.absolute()}" for folder in includes)]
    jobs = [(source, flags) for source in sources] + [(home().include / "ascsim/host/entry.cpp", head)]
    with ThreadPoolExecutor(min(_MAX_JOBS, os.cpu_count() or 1)) as pool:
        objects = list(pool.map(lambda job: _compile(*job), jobs))
    stand_ins = [f"-Wl,--defsym={symbol}=ascsim_other_chip" for symbol in left_out]
    return compiler.link(objects, is_executable=False, flags=["-Wl,--gc-sections", *stand_ins])
