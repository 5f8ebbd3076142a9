"""The folder that stands in for the vendor's toolkit: headers, a compiler driver, CMake files and libraries.

It is built in the cache at first use, in two parts. What is slow to build is keyed by the headers' text and the
compiler, so it outlives a change that leaves the headers alone. The rest is keyed by all of ascsim, and by Python.
"""

import contextlib
import functools
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path

from ascsim.cxx.origins import OWN_FOLDER
from ascsim.errors import InvalidInput
from ascsim.isa import DEFAULT_ARCH
from ascsim.isa.arch import Arch
from ascsim.toolchain import cache, processes

_PACKAGE = Path(__file__).parent.parent
# Programs link these by name. Their functions are all in the headers, so the archives are empty.
_LIBRARIES = (
    "acl_rt acl_rtc acl_tdt_channel ascendalog ascendcl c_sec graph_base nnopbase platform register runtime "
    "tiling_api unified_dlog cust_opapi exe_graph graph metadef opp_registry rt2_registry "
    "ascendc_runtime profapi mmpa ascend_dump error_manager ascend_hal runtime_camodel opapi_math opapi_nn "
    "opapi_transformer"
)
_SUPPORT_FLAGS = "-std=gnu++17 -O2 -fPIC -fno-omit-frame-pointer -fno-optimize-sibling-calls -c".split()
# See support.cpp.
_WRAPPED = (
    "memcpy memmove memset memcmp read write pread pwrite fread fwrite _ZNSi4readEPcl _ZNSo5writeEPKcl __assert_fail"
)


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


def first_in(variable: str, folder: Path) -> str:
    """The value of a search path, with one of our folders in front."""
    entries = os.environ[variable].split(":") if os.environ.get(variable) else []
    # Only what an earlier `ascsim env` has put there goes.
    earlier = re.compile(rf".*/{re.escape(cache.store().name)}{OWN_FOLDER}{folder.name}")
    return ":".join([str(folder), *(entry for entry in entries if not earlier.fullmatch(entry))])


class Home:
    def __init__(self, arch: Arch) -> None:
        self.arch, self.compiler = arch, _find_compiler()
        if not shutil.which("addr2line"):
            raise InvalidInput("addr2line is not installed; ascsim needs binutils to find source lines")
        binary = os.stat(self.compiler[0])
        self._identity = (*self.compiler, f"{binary.st_mtime_ns} {binary.st_size}", str(cache.folder()), arch.name)
        key = (*self._identity, sys.executable, _package_stamp())
        self.toolkit = cache.entry(cache.OWN, key, self._build_toolkit, is_lasting=True)
        built = json.loads((self.toolkit / "built.json").read_bytes())
        self.is_clang: bool = built["is_clang"]
        # The headers and the libraries. It is a part of the key of all that is compiled against them.
        self.path = cache.entry(cache.OWN, [built["key"]], self._build_headers, is_lasting=True)

    @functools.cached_property
    def _start(self) -> Path:
        return cache.entry("start", (self.path, sys.executable), self._build_start, is_lasting=True) / "start.o"

    @property
    def include(self) -> Path:
        return self.path / "include"

    def simulated_names(self) -> set[str]:
        return set((self.toolkit / "names.txt").read_text().split())

    def link_flags(self, *, is_executable: bool) -> list[str]:
        support = self._start if is_executable else self.path / "lib64/support.o"
        entry = ["-Wl,-e,ascsim_start", "-Wl,--no-undefined", "-Wl,-u,main"] if is_executable else []
        # Without -Bsymbolic, a user's function named like one of Python's or libc's would lose to it.
        return [
            "-shared",
            str(support),
            *(f"-Wl,--wrap={name}" for name in _WRAPPED.split()),
            "-Wl,-Bsymbolic-functions",
            *entry,
            f"-L{self.path / 'lib64'}",
            # For a program that opens libopapi.so.
            *("-Xlinker", "-rpath", "-Xlinker", str(self.path / "lib64")),
            "-ldl",
            "-pthread",
        ]

    def settings(self) -> dict[str, str]:
        """The environment under which a project's own commands use ascsim."""
        return {
            "ASCEND_HOME_PATH": str(self.toolkit),
            "ASCEND_TOOLKIT_HOME": str(self.toolkit),
            "ASCEND_OPP_PATH": str(cache.folder() / "opp"),
            "CMAKE_TOOLCHAIN_FILE": str(self.toolkit / "cmake/toolchain.cmake"),
            "CMAKE_PREFIX_PATH": first_in("CMAKE_PREFIX_PATH", self.toolkit / "cmake"),
            "PATH": first_in("PATH", self.toolkit / "bin"),
        }

    def _run(self, *arguments: str | Path) -> str:
        with cache.scratch_folder() as scratch:
            succeeded, output = processes.capture([*self.compiler, *arguments], {"TMPDIR": str(scratch)})
        if not succeeded:
            raise InvalidInput(
                f"{self.compiler[0]} cannot build ascsim's headers; it needs g++ 11 or clang++ 14 or later\n{output}"
            )
        return output

    def _build_toolkit(self, toolkit: Path) -> None:
        self.toolkit, generated = toolkit, toolkit / "generated"
        self.is_clang = "__clang__" in self._run("-dM", "-E", "-xc++", os.devnull)
        request = (str(self.arch.number), toolkit, generated)
        succeeded, output = processes.capture([sys.executable, "-P", "-m", "ascsim.sdk", *request])
        if not succeeded:
            raise InvalidInput(f"ascsim's headers were not written: {output.strip().rpartition(os.linesep)[2]}")
        recipe = (*self._identity, *_SUPPORT_FLAGS, _LIBRARIES)
        key = cache.digest(*recipe, *_contents(str(generated)))
        self.path = cache.entry(cache.OWN, [key], self._build_headers, is_lasting=True)
        self._build_driver()
        (toolkit / "built.json").write_text(json.dumps({"is_clang": self.is_clang, "key": key}))

    def _build_headers(self, folder: Path) -> None:
        self.path = folder
        shutil.copytree(self.toolkit / "generated", self.include)
        (self.path / "lib64").mkdir(exist_ok=True)
        for name in _LIBRARIES.split():
            (self.path / f"lib64/lib{name}.a").write_bytes(b"!<arch>\n")
        shared = ("-std=gnu++17", "-fPIC", "-shared", "-fno-omit-frame-pointer", "-Wl,-soname,libopapi.so", "-ldl")
        source, target = self.include / "ascsim/opapi.cpp", self.path / "lib64/libopapi.so"
        with ThreadPoolExecutor(1) as pool:
            support = pool.submit(self._build_support, self.path / "lib64/support.o")
            self._run("-isystem", self.include, source, *shared, "-o", target)
            support.result()

    def _build_support(self, target: Path, *macros: str) -> None:
        self._run(*_SUPPORT_FLAGS, *macros, "-isystem", self.include, self.include / "ascsim/support.cpp", "-o", target)

    def _build_start(self, folder: Path) -> None:
        loader = re.search(r'-dynamic-linker"? "?([^\s"]+)', self._run("-###", "-xc++", os.devnull))
        if not loader:
            raise InvalidInput(f"{self.compiler[0]} does not build dynamic Linux programs")
        macros = (f"-DASCSIM_LOADER={quoted(loader[1])}", f"-DASCSIM_PYTHON={quoted(sys.executable)}")
        self._build_support(folder / "start.o", *macros)

    def _build_driver(self) -> None:
        for name in ("include", "lib64"):
            (self.toolkit / name).symlink_to(Path("..", self.path.name, name))
        (self.toolkit / "bin").mkdir(exist_ok=True)
        settings = f"CXX={shlex.quote(' '.join(self.compiler))} ASCSIM_CACHE={shlex.quote(str(cache.folder()))}"
        driver = [sys.executable, "-P", "-m", "ascsim.toolchain.driver", f"--npu-arch={self.arch.name}"]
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


_home_of = functools.cache(Home)
_arch: ContextVar[Arch] = ContextVar("arch", default=DEFAULT_ARCH)


def home() -> Home:
    return _home_of(_arch.get())


@contextlib.contextmanager
def building_for(arch: Arch) -> Iterator[None]:
    token = _arch.set(arch)
    try:
        yield
    finally:
        _arch.reset(token)
