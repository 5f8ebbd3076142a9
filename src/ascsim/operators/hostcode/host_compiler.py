"""Builds an operator's host code: plain C++, unoptimised, with debug information for its structs' layouts."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ascsim.toolchain import cache, compiler, macros
from ascsim.toolchain.home import building_for, home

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
_SOURCES_FOR_PRECOMPILING = 3


def _flags() -> list[str]:
    return [*_FLAGS, *(_CLANG_FLAGS if home().is_clang else _GCC_FLAGS), "-isystem", str(home().include)]


def _prelude(sources: int) -> Path:
    """Precompiled once an operator has enough sources to repay that."""
    if sources < _SOURCES_FOR_PRECOMPILING and not cache.place_of(cache.OWN, _flags()).exists():
        return home().include / "ascsim/host/prelude.h"

    def precompile(folder: Path) -> None:
        (folder / "prelude.h").write_text('#include "ascsim/host/prelude.h"\n')
        if not home().is_clang:
            with cache.scratch_folder() as scratch:
                compiler.run(scratch, *_flags(), "-xc++-header", folder / "prelude.h", "-o", folder / "prelude.h.gch")

    return cache.entry(cache.OWN, _flags(), precompile) / "prelude.h"


def _compile(source: Path, flags: Sequence[str | Path], defines: Sequence[str], is_exported: bool) -> Path:
    compiler.check_readable(source)
    visibility = ["-fvisibility=default"] * is_exported
    with cache.scratch_folder() as scratch:
        precompiled = [] if home().is_clang else ["-fpch-preprocess", "-fno-working-directory"]

        def preprocess(name: str, *options: str) -> str:
            compiler.run(
                scratch, *_flags(), *precompiled, *flags, *options, "-E", "-xc++", source, "-o", scratch / name
            )
            return (scratch / name).read_bytes().decode("latin-1")

        def compile_into(folder: Path) -> None:
            compiler.run(scratch, *_flags(), *visibility, "-c", scratch / "in.ii", "-o", folder / "out.o")

        text = preprocess("in.ii")
        macros.check_kept(defines, macros.files_in(text) if defines else (), lambda: preprocess("macros.ii", "-dD"))
        return cache.entry("object", (text.encode("latin-1"), *_flags(), *visibility), compile_into) / "out.o"


def objects(
    sources: Sequence[Path], defines: Sequence[str], options: Sequence[str], is_exported: bool = False
) -> list[Path]:
    """`defines` are the user's, which must take effect."""
    ours = {source for source in sources if source.is_relative_to(home().include)}
    flags: list[str | Path] = ["-include", _prelude(len(sources) - len(ours))]
    flags += ["-include", macros.file_of(defines), *options]

    arch = home().arch

    def compile_one(source: Path) -> Path:
        with building_for(arch):
            is_ours = source in ours
            return _compile(source, () if is_ours else flags, () if is_ours else defines, is_exported)

    with ThreadPoolExecutor(min(_MAX_JOBS, os.cpu_count() or 1)) as pool:
        return list(pool.map(compile_one, sources))
