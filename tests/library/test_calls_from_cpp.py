"""Compiled code reaches Python however it was built and loaded, and imports only what it calls."""

import sys

import pytest

from ascsim.operators.hostcode import linking
from ascsim.toolchain import processes
from ascsim.toolchain.home import home

LIBRARY = """
#include "acl/acl.h"
__global__ __vector__ void store(__gm__ int* y, int index) { y[index] = 7; }
extern "C" int demo(int index) {
    int *y, found = 0;
    aclInit(nullptr), aclrtSetDevice(0), aclrtMalloc((void**)&y, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    store<<<1, 0, nullptr>>>(y, index);
    aclrtSynchronizeDevice(), aclrtMemcpy(&found, 4, y, 4, ACL_MEMCPY_DEVICE_TO_HOST), aclrtFree(y);
    return found;
}
"""
SCRIPT = """
import ctypes, sys
print(ctypes.CDLL("./libdemo.so").demo(int(sys.argv[1])), {"numpy", "ascsim.library"} & set(sys.modules))
"""


def test_a_library_that_ctypes_loads_finds_the_runtime(workspace):
    workspace.write("demo.asc", LIBRARY)
    workspace.write("main.py", SCRIPT)
    assert workspace.call(str(home().toolkit / "bin/bisheng"), "-shared", "demo.asc", "-o", "libdemo.so").code == 0
    alone = workspace.call(sys.executable, "main.py", "0")
    assert (alone.code, alone.out) == (0, "7 set()\n"), alone.err
    outcome = workspace.call(*workspace.command, "run", "main.py", "--", "1000")
    assert outcome.code == 1 and "error[out-of-bounds]" in outcome.err and "demo.asc:3" in outcome.err, outcome.err


def test_host_code_may_be_built_as_cpp_14_with_common_macros(workspace):
    workspace.write("host.cpp", '#include "acl/acl.h"\n#include "ascsim/launchers.h"\nint f() { return aclInit(0); }')
    flags = ["-std=gnu++14", "-DTYPE=float", "-fsyntax-only", "-isystem", home().include]
    assert processes.capture([*home().compiler, *flags, workspace.path / "host.cpp"]) == (True, "")


@pytest.mark.parametrize(
    ("symbol", "shown"),
    [
        ("i", "i"),
        ("_Z4TilePi", "Tile"),
        ("_ZN3ops4NameB5cxx11Ev", "ops::Name"),
        ("_ZNK3ops3BoxIiE4SizeEv", "ops::Box::Size"),
        ("_ZN3ops4TileIfEESt6vectorIT_SaIS2_EEv", "ops::Tile"),
        ("_ZN3ops3BoxD1Ev", "ops::Box::~Box"),
        ("_ZTVN3ops3BoxE", "ops::Box"),
    ],
)
def test_a_missing_symbol_has_its_name_in_the_source(symbol, shown):
    assert "::".join(linking._name_of(symbol)) == shown
