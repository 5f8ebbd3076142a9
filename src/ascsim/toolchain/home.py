"""The folder that stands in for the vendor's toolkit: headers, a compiler driver, CMake files and libraries.

It is built in the cache at first use, in two parts. What is slow to build is keyed by the headers' text and the
compiler, so it outlives a change that leaves the headers alone. The rest is keyed by all of ascsim, and by Python.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from ascsim.errors import InvalidInput
from ascsim.isa import DEFAULT_ARCH
from ascsim.isa.arch import Arch
from ascsim.toolchain import processes

_PACKAGE = Path(__file__).parent.parent
# Programs link these by name. Their functions are all in the headers, so the archives are empty.
_LIBRARIES = (
    "acl_rt acl_rtc acl_tdt_channel ascendalog ascendcl c_sec graph_base nnopbase platform register runtime "
    "tiling_api unified_dlog cust_opapi exe_graph graph metadef opp_registry rt2_registry"
)
_SUPPORT_FLAGS = "-std=gnu++17 -O2 -fPIC -fno-omit-frame-pointer -fno-optimize-sibling-calls -c".split()
# See support.cpp.
_WRAPPED = (
    "memcpy memmove memset memcmp read write pread pwrite fread fwrite _ZNSi4readEPcl _ZNSo5writeEPKcl __assert_fail"
)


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


def _files(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _files(entry.path)


def _package_stamp() -> str:
    """Changes with any file of ascsim. Every run needs it, so it reads none of them."""
    return "".join(f"{file.path} {file.stat().st_size} {file.stat().st_ctime_ns}\n" for file in _files(_PACKAGE))


def _contents(folder: str) -> Iterator[str | bytes]:
    for file in _files(folder):
        yield from (file.path.removeprefix(folder), Path(file).read_bytes())


def _find_compiler() -> list[str]:
    chosen = os.environ.get("CXX", "").strip()
    candidates = [[chosen], chosen.split()] if chosen else [["g++"], ["clang++"], ["c++"]]
    for name, *flags in candidates:
        if path := shutil.which(name):
            return [path, *flags]
    missing = f"CXX names {chosen}, which is not installed" if chosen else "no C++ compiler is installed"
    raise InvalidInput(f"{missing}; ascsim needs g++ 11 or clang++ 14 or later (on Debian or Ubuntu: apt install g++)")


class Home:
    def __init__(self, arch: Arch) -> None:
        self.arch, self.compiler = arch, _find_compiler()
        if not shutil.which("addr2line"):
            raise InvalidInput("addr2line is not installed; ascsim needs binutils to find source lines")
        binary = os.stat(self.compiler[0])
        self._identity = (*self.compiler, f"{binary.st_mtime_ns} {binary.st_size}", str(cache_folder()), arch.name)
        self.toolkit = cache_folder() / f"ascsim-{digest(*self._identity, sys.executable, _package_stamp())}"
        self._marker = self.toolkit / "built.json"
        try:
            if not self._recall():
                self._build()
        except OSError as error:
            raise InvalidInput(
                f"cannot use the cache: {error}; set ASCSIM_CACHE to a folder that you can write"
            ) from None

    @property
    def include(self) -> Path:
        return self.path / "include"

    @property
    def _start(self) -> Path:
        return self.path / f"lib64/start-{digest(sys.executable)}.o"

    def simulated_names(self) -> set[str]:
        return set((self.toolkit / "names.txt").read_text().split())

    def code_flags(self) -> list[str]:
        """What the precompiled header and every source are built with."""
        return [*self._language_flags(), "-isystem", str(self.include)]

    def _language_flags(self) -> list[str]:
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
        flags += ["-ffp-contract=off", "-fsanitize=thread", "-U__SANITIZE_THREAD__"]
        flags += [f"-fno-builtin-{name}" for name in ("memcpy", "memmove", "memset")]  # so that support.cpp sees them
        flags += [f"-D{macro}" for macro in self.arch.macros]
        if self.is_clang:
            flags += ["-fno-sanitize-thread-func-entry-exit", "-fno-optimize-sibling-calls", "-Wno-c++11-narrowing"]
            flags += ["-mno-omit-leaf-frame-pointer"]
        else:
            flags += [
                "--param=tsan-instrument-func-entry-exit=0",
                "-ftrack-macro-expansion=0",
                "-Wno-narrowing",
                "-fno-gnu-unique",
                "-fno-tree-loop-im",  # or a spin on a plain pointer would load it only once
            ]
        return flags

    def link_flags(self, *, is_executable: bool) -> list[str]:
        support = self._start if is_executable else self.path / "lib64/support.o"
        entry = ["-Wl,-e,ascsim_start", "-Wl,--no-undefined"] if is_executable else []
        # Without -Bsymbolic, a user's function named like one of Python's or libc's would lose to it.
        return [
            "-shared",
            str(support),
            *(f"-Wl,--wrap={name}" for name in _WRAPPED.split()),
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
            "ASCEND_HOME_PATH": str(self.toolkit),
            "ASCEND_OPP_PATH": str(self.path.parent / "opp"),
            "CMAKE_TOOLCHAIN_FILE": str(self.toolkit / "cmake/toolchain.cmake"),
            "CMAKE_PREFIX_PATH": first_in("CMAKE_PREFIX_PATH", self.toolkit / "cmake"),
            "PATH": first_in("PATH", self.toolkit / "bin"),
        }

    def _run(self, *arguments: str | Path) -> str:
        succeeded, output = processes.capture([*self.compiler, *arguments])
        if not succeeded:
            raise InvalidInput(
                f"{self.compiler[0]} cannot build ascsim's headers; it needs g++ 11 or clang++ 14 or later\n{output}"
            )
        return output

    def _recall(self) -> bool:
        if not self._marker.exists():
            return False
        built = json.loads(self._marker.read_bytes())
        self.is_clang: bool = built["is_clang"]
        # The headers, the libraries, and everything that is compiled against them.
        self.path: Path = cache_folder() / built["path"]
        return self._start.exists()

    def _build(self) -> None:
        import filelock

        self.toolkit.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.toolkit / "lock"), tempfile.TemporaryDirectory(dir=self.toolkit) as folder:
            if self._recall():
                return
            self.is_clang = "__clang__" in self._run("-dM", "-E", "-xc++", os.devnull)
            request = (str(self.arch.number), self.toolkit, folder)
            succeeded, output = processes.capture([sys.executable, "-P", "-m", "ascsim.sdk", *request])
            if not succeeded:
                raise OSError(f"the headers were not written\n{output}")
            recipe = (*self._identity, *self._language_flags(), *_SUPPORT_FLAGS, _LIBRARIES)
            self.path = cache_folder() / f"ascsim-{digest(*recipe, *_contents(folder))}"
            self.path.mkdir(exist_ok=True)
            with filelock.FileLock(self.path / "lock"):
                self._build_headers(Path(folder))
                self._build_start(Path(folder))
            self._build_driver()
            # Each marker is written last and in one step, so that an interrupted build is simply done again.
            Path(folder, "marker").write_text(json.dumps({"is_clang": self.is_clang, "path": self.path.name}))
            Path(folder, "marker").replace(self._marker)

    def _build_headers(self, generated: Path) -> None:
        if (self.path / "finished").exists():
            return
        shutil.copytree(generated, self.include, dirs_exist_ok=True)
        (self.path / "lib64").mkdir(exist_ok=True)
        for name in _LIBRARIES.split():
            (self.path / f"lib64/lib{name}.a").write_bytes(b"!<arch>\n")
        self._build_support(self.path / "lib64/support.o")
        if not self.is_clang:
            prelude = self.include / "ascsim/prelude.h"
            self._run(*self.code_flags(), "-xc++-header", prelude, "-o", f"{prelude}.gch")
        (self.path / "finished").touch()

    def _build_support(self, target: Path, *macros: str) -> None:
        self._run(*_SUPPORT_FLAGS, *macros, "-isystem", self.include, self.include / "ascsim/support.cpp", "-o", target)

    def _build_start(self, scratch: Path) -> None:
        if self._start.exists():
            return
        loader = re.search(r'-dynamic-linker"? "?([^\s"]+)', self._run("-###", "-xc++", os.devnull))
        if not loader:
            raise InvalidInput(f"{self.compiler[0]} does not build dynamic Linux programs")
        macros = (f"-DASCSIM_LOADER={quoted(loader[1])}", f"-DASCSIM_PYTHON={quoted(sys.executable)}")
        self._build_support(scratch / "start.o", *macros)
        (scratch / "start.o").replace(self._start)

    def _build_driver(self) -> None:
        for name in ("include", "lib64"):
            if not (self.toolkit / name).is_symlink():
                (self.toolkit / name).symlink_to(Path("..", self.path.name, name))
        (self.toolkit / "bin").mkdir(exist_ok=True)
        settings = f"CXX={shlex.quote(' '.join(self.compiler))} ASCSIM_CACHE={shlex.quote(str(self.path.parent))}"
        driver = [sys.executable, "-P", "-m", "ascsim.toolchain.driver"]
        for name, command in (("bisheng", driver), ("ascsim-package", processes.child("package"))):
            tool = self.toolkit / "bin" / name
            tool.write_text(f'#!/bin/sh\n{settings} exec {shlex.join(command)} "$@"\n')
            tool.chmod(0o755)
        # Projects' scripts source this. `ascsim env` has already set all that it would.
        (self.toolkit / "bin/setenv.bash").touch()
        # Where ascendc_library projects look for its definition.
        for top in ("compiler", "tools"):
            (folder := self.toolkit / top / "tikcpp/ascendc_kernel_cmake").mkdir(parents=True, exist_ok=True)
            (folder / "ascendc.cmake").write_text('include("${CMAKE_CURRENT_LIST_DIR}/../../../cmake/ascendc.cmake")\n')


@functools.cache
def home() -> Home:
    return Home(DEFAULT_ARCH)
