"""Builds an operator's host code: plain C++, unoptimised, with debug information for its structs' layouts."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock

from ascsim.toolchain import compiler, rewrite
from ascsim.toolchain.home import digest, home

_FLAGS = "-std=gnu++17 -O0 -g -gdwarf-4 -fPIC -w -fvisibility=hidden -ffunction-sections -Wno-narrowing".split()
_CLANG_FLAGS = "-gdwarf-aranges -fstandalone-debug -Wno-c++11-narrowing -Wno-non-pod-varargs".split()
_MAX_JOBS = 4


def _flags() -> list[str]:
    return [*_FLAGS, *(_CLANG_FLAGS if home().is_clang else ["-fno-gnu-unique"]), "-isystem", str(home().include)]


def _prelude() -> Path:
    """Precompiled only when an operator is first built, since most programs have no use for it."""
    prelude = home().include / "ascsim/host/prelude.h"
    precompiled = Path(f"{prelude}.gch")
    if not home().is_clang and not precompiled.exists():
        with filelock.FileLock(home().path / "lock"), compiler.scratch_folder() as scratch:
            if not precompiled.exists():
                compiler.run(scratch, *_flags(), "-xc++-header", prelude, "-o", scratch / "out.gch")
                (scratch / "out.gch").replace(precompiled)
    return prelude


def _compile(source: Path, flags: Sequence[str | Path]) -> tuple[Path, set[str]]:
    compiler.check_readable(source)
    with compiler.scratch_folder() as scratch:
        precompiled = [] if home().is_clang else ["-fpch-preprocess", "-fno-working-directory"]
        compiler.run(scratch, *_flags(), *precompiled, *flags, "-E", "-xc++", source, "-o", scratch / "in.ii")
        text = (scratch / "in.ii").read_bytes()
        target = compiler.cached(f"{digest(text, 'host')}.o")
        if not target.exists():
            compiler.run(scratch, *_flags(), "-c", scratch / "in.ii", "-o", scratch / "out.o")
            (scratch / "out.o").replace(target)
    return target, {os.fsdecode(name.encode("latin-1")) for name in rewrite.user_files(text.decode("latin-1"))}


def build(sources: Sequence[Path], defines: Sequence[str], includes: Sequence[Path]) -> Path:
    """A header in another operator's op_host folder brings along the source of the same name."""
    head: list[str | Path] = ["-include", _prelude()]
    flags = [*head, "-include", compiler.macro_file(defines), *(f"-I{folder.absolute()}" for folder in includes)]
    objects = {Path(): _compile(home().include / "ascsim/host/entry.cpp", head)[0]}
    own_folders, waiting = {source.parent.resolve() for source in sources}, list(sources)
    with ThreadPoolExecutor(min(_MAX_JOBS, os.cpu_count() or 1)) as pool:
        while waiting:
            results = list(pool.map(lambda source: _compile(source, flags), waiting))
            objects |= {source: result[0] for source, result in zip(waiting, results, strict=True)}
            namesakes = {
                Path(file).resolve().with_suffix(".cpp")
                for _, files in results
                for file in files
                if file.endswith(".h")
            }
            borrowed = (path for path in namesakes - objects.keys() if path.parent not in own_folders)
            waiting = sorted(path for path in borrowed if path.parent.name == "op_host" and path.is_file())
    return compiler.link(list(objects.values()), is_executable=False, flags=["-Wl,--gc-sections"])
