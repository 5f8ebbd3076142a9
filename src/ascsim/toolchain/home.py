"""The folder that stands in for the vendor's toolkit: headers, a compiler driver, CMake files and libraries.

It is built in the cache at first use, once for each version of ascsim, compiler and Python.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import platformdirs

from ascsim.errors import InvalidInput
from ascsim.toolchain import processes

_PACKAGE = Path(__file__).parent.parent
_SOURCES = (
    "library/**/*.py",
    "isa/**/*.py",
    "tiling/types.py",
    "acl/*.py",
    "bridge/*.py",
    "toolchain/*.*",
    "sdk/**/*.*",
)
# Programs link these by name. Their functions are all in the headers, so the archives are empty.
_LIBRARIES = (
    "acl_rt acl_rtc acl_tdt_channel ascendalog ascendcl c_sec graph_base nnopbase platform register runtime "
    "tiling_api unified_dlog cust_opapi exe_graph graph metadef opp_registry rt2_registry"
)
_WRAPPED_CALLS = "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=__assert_fail"


def cache_folder() -> Path:
    return Path(os.environ.get("ASCSIM_CACHE") or platformdirs.user_cache_path("ascsim")).absolute()


def digest(*parts: bytes | str | os.PathLike[str]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else os.fsencode(part)
        hashed.update(len(data).to_bytes(8) + data)
    return hashed.hexdigest()[:16]


def quoted(text: str | os.PathLike[str]) -> str:
    """A string literal for C or the assembler, whatever the text holds."""
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def _find_compiler() -> list[str]:
    chosen = os.environ.get("CXX", "").strip()
    candidates = [[chosen], chosen.split()] if chosen else [["g++"], ["clang++"], ["c++"]]
    for name, *flags in candidates:
        if path := shutil.which(name):
            return [path, *flags]
    missing = f"CXX names {chosen}, which is not installed" if chosen else "no C++ compiler is installed"
    raise InvalidInput(f"{missing}; ascsim needs g++ 11 or clang++ 14 or later (on Debian or Ubuntu: apt install g++)")


class Home:
    def __init__(self) -> None:
        self.compiler = _find_compiler()
        if not shutil.which("addr2line"):
            raise InvalidInput("addr2line is not installed; ascsim needs binutils to find source lines")
        files = sorted(path for pattern in _SOURCES for path in _PACKAGE.glob(pattern) if path.suffix != ".pyc")
        binary = os.stat(self.compiler[0])
        identity = (*self.compiler, f"{binary.st_mtime_ns} {binary.st_size}", sys.executable)
        self.path = cache_folder() / f"ascsim-{digest(*identity, *(file.read_bytes() for file in files))}"
        self.include = self.path / "include"
        self._marker = self.path / "compiler.json"
        try:
            if not self._marker.exists():
                self._build()
            self.is_clang: bool = json.loads(self._marker.read_bytes())["is_clang"]
        except OSError as error:
            raise InvalidInput(
                f"cannot use the cache: {error}; set ASCSIM_CACHE to a folder that you can write"
            ) from None

    def code_flags(self) -> list[str]:
        """What the precompiled header and every source are built with."""
        flags = [
            "-std=gnu++17",
            "-O1",
            "-g1",
            "-gdwarf-4",
            "-fPIC",
            "-fno-omit-frame-pointer",
            "-fno-strict-aliasing",
            "-w",
        ]
        flags += [
            "-ffp-contract=off",
            "-fsanitize=thread",
            "-U__SANITIZE_THREAD__",
            "-D__NPU_ARCH__=2201",
            "-D__CCE_AICORE__=220",
        ]
        if self.is_clang:
            flags += ["-fno-sanitize-thread-func-entry-exit", "-fno-optimize-sibling-calls", "-Wno-c++11-narrowing"]
            flags += ["-mno-omit-leaf-frame-pointer"]
        else:
            flags += [
                "--param=tsan-instrument-func-entry-exit=0",
                "-ftrack-macro-expansion=0",
                "-Wno-narrowing",
                "-fno-gnu-unique",
            ]
        return [*flags, "-isystem", str(self.include)]

    def link_flags(self, *, is_executable: bool) -> list[str]:
        support = self.path / "lib64" / ("start.o" if is_executable else "support.o")
        entry = ["-Wl,-e,ascsim_start", "-Wl,--no-undefined"] if is_executable else []
        # Without -Bsymbolic, a user's function named like one of Python's or libc's would lose to it.
        return [
            "-shared",
            str(support),
            _WRAPPED_CALLS,
            "-Wl,-Bsymbolic-functions",
            *entry,
            f"-L{self.path / 'lib64'}",
            "-ldl",
            "-pthread",
        ]

    def settings(self) -> dict[str, str]:
        """The environment under which a project's own commands use ascsim."""

        def first_in(variable: str, folder: Path) -> str:
            others = (entry for entry in os.environ.get(variable, "").split(":") if entry and "/ascsim-" not in entry)
            return ":".join([str(folder), *others])

        return {
            "ASCEND_HOME_PATH": str(self.path),
            "ASCEND_OPP_PATH": str(self.path.parent / "opp"),
            "CMAKE_TOOLCHAIN_FILE": str(self.path / "cmake/toolchain.cmake"),
            "CMAKE_PREFIX_PATH": first_in("CMAKE_PREFIX_PATH", self.path / "cmake"),
            "PATH": first_in("PATH", self.path / "bin"),
        }

    def _run(self, *arguments: str | Path) -> str:
        succeeded, output = processes.capture([*self.compiler, *arguments])
        if not succeeded:
            raise InvalidInput(
                f"{self.compiler[0]} cannot build ascsim's headers; it needs g++ 11 or clang++ 14 or later\n{output}"
            )
        return output

    def _build(self) -> None:
        import filelock

        from ascsim.sdk import headers

        self.path.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.path / "lock"):
            if self._marker.exists():
                return
            self.is_clang = "__clang__" in self._run("-dM", "-E", "-xc++", os.devnull)
            for name, text in headers.generate().items():
                (self.include / name).parent.mkdir(parents=True, exist_ok=True)
                (self.include / name).write_text(text)
            shutil.copytree(_PACKAGE / "sdk/cmake", self.path / "cmake", dirs_exist_ok=True)
            self._build_driver()
            self._build_libraries()
            if not self.is_clang:
                prelude = self.include / "ascsim/prelude.h"
                self._run(*self.code_flags(), "-xc++-header", prelude, "-o", f"{prelude}.gch")
            # Written last and in one step, so that an interrupted build is simply done again.
            self._marker.with_suffix(".new").write_text(json.dumps({"is_clang": self.is_clang}))
            self._marker.with_suffix(".new").replace(self._marker)

    def _build_driver(self) -> None:
        (self.path / "bin").mkdir(exist_ok=True)
        settings = f"CXX={shlex.quote(' '.join(self.compiler))} ASCSIM_CACHE={shlex.quote(str(self.path.parent))}"
        for name, module in (("bisheng", "toolchain.driver"), ("ascsim-package", "operators.projects.packaging")):
            tool = self.path / "bin" / name
            tool.write_text(f'#!/bin/sh\n{settings} exec {shlex.quote(sys.executable)} -P -m ascsim.{module} "$@"\n')
            tool.chmod(0o755)
        # Projects' scripts source this. `ascsim env` has already set all that it would.
        (self.path / "bin/setenv.bash").touch()
        # Where ascendc_library projects look for its definition.
        for top in ("compiler", "tools"):
            (folder := self.path / top / "tikcpp/ascendc_kernel_cmake").mkdir(parents=True, exist_ok=True)
            (folder / "ascendc.cmake").write_text('include("${CMAKE_CURRENT_LIST_DIR}/../../../cmake/ascendc.cmake")\n')

    def _build_libraries(self) -> None:
        folder = self.path / "lib64"
        folder.mkdir(exist_ok=True)
        for name in _LIBRARIES.split():
            (folder / f"lib{name}.a").write_bytes(b"!<arch>\n")
        loader = re.search(r'-dynamic-linker"? "?([^\s"]+)', self._run("-###", "-xc++", os.devnull))
        if not loader:
            raise InvalidInput(f"{self.compiler[0]} does not build dynamic Linux programs")
        source = ["-std=gnu++17", "-O2", "-fPIC", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-c"]
        source += ["-isystem", str(self.include), str(self.include / "ascsim/support.cpp")]
        escaped = [f"-DASCSIM_LOADER={quoted(loader[1])}", f"-DASCSIM_PYTHON={quoted(sys.executable)}"]
        self._run(*source, "-o", folder / "support.o")
        self._run(*source, *escaped, "-o", folder / "start.o")


@functools.cache
def home() -> Home:
    return Home()
