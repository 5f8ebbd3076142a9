"""Sources as users write and save them, with both compilers, alone and in CMake projects."""

import shutil
import subprocess
from pathlib import Path

import pytest

from ascsim.toolchain import home
from ascsim.toolchain.compiler import Settings, compile_source

RACE = (Path(__file__).parents[2] / "examples/race.asc").read_text()
COMMENTED = RACE.replace(";\n", "; // 搬入数据\n")
COMPILERS = [
    "g++",
    pytest.param("clang++", marks=pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")),
]

DIALECT = """
#include <cmath>
#include <memory>
#include <thread>
struct Tiling { int32_t base, step; };
[aicore] __inline__ inline int32_t twice(int32_t value) { return 2 * value; }
#define MAKE(name) extern "C" __global__ __vector__ void name(GM_ADDR out, Tiling tiling)
MAKE(from_macro) {
    tiling.base += twice(block_idx) * tiling.step;
    WriteGmByPassDCache((__gm__ int32_t*)out + GetBlockIdx(), tiling.base);
}
template <class T, int N> __mix__(1, 2) __global__ void mixed(__gm__ T* out) {
    if ASCEND_IS_AIC { WriteGmByPassDCache(out + GetBlockIdx(), T(N)); }
    if ASCEND_IS_AIV { WriteGmByPassDCache(out + 2 + GetBlockIdx(), T(10 * block_idx + GetSubBlockIdx())); }
}
__global__ __vector__ void greet() {
    constexpr half x = 1.5;
    half y = float(x) * float(x) + 1;
    AscendC::printf("%f %d %ld %s <<<1>>>\\n", y, int8_t(-3), -4, "ok"); // k<<<1>>>()
}
int main() {
    auto device = std::make_shared<harness::Device>();
    harness::Buffer<int32_t> first(3), second(6);
    from_macro<<<3, nullptr, device->stream>>>(first.Bytes(), Tiling{100, 5});
    std::thread([&] { aclrtSetDevice(0), mixed<int32_t, (3 > 2)><<<2, 0, device->stream>>>(second.Data()); }).join();
    greet<<<1>>>();
    aclrtSynchronizeDevice();
    return harness::Verify(first, {100, 110, 120}) + harness::Verify(second, {1, 1, 0, 1, 10, 11});
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_dialect(workspace, compiler):
    outcome = workspace.program(DIALECT, env={"CXX": compiler})
    assert (outcome.code, outcome.out) == (0, "3.250000 -3 -4 ok <<<1>>>\nPASS\nPASS\n"), outcome.err
    launches = [(launch["kernel"], launch["cores"]) for launch in outcome.report["launches"]]
    assert launches == [("from_macro", 3), ("mixed", 6), ("greet", 1)]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_kind_of_core_gets_its_own_build(workspace, compiler):
    text = """
    template <int N> __global__ __mix__(1, 1) void roles(int32_t unused, __gm__ int32_t* out, int32_t cube) {
    #ifdef __DAV_C220_CUBE__
        static_assert(g_coreType == AIC);
        WriteGmByPassDCache(out, cube + N);
    #endif
        if constexpr (g_coreType == AIV) WriteGmByPassDCache(out + 1, N);
    }
    int main() {
        harness::Device device;
        harness::Buffer<int32_t> out(2);
        roles<1><<<1, 0, device.stream>>>(0, out.Data(), 10);
        roles<2><<<1, 0, device.stream>>>(0, out.Data(), 20);
        device.Wait();
        return harness::Verify(out, {22, 2});
    }
    """
    outcome = workspace.program(text, env={"CXX": compiler})
    assert (outcome.code, outcome.out) == (0, "PASS\n"), outcome.err


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("race.asc", RACE.encode()),
        (
            "with space/RACE 副本.ASC",
            COMMENTED.replace("\n", "\r\n").encode("utf-8-sig"),
        ),
        ("gbk $x.cpp", COMMENTED.encode("gbk")),
    ],
    ids=["clean", "windows", "gbk"],
)
def test_a_source_gives_the_same_finding_however_it_is_saved(workspace, compiler, name, data):
    workspace.write(name, data)
    outcome = workspace.run(name, env={"CXX": compiler})
    [finding] = outcome.report["findings"]
    assert finding["message"] == "V may read `xLocal` before MTE2 has finished writing it"
    lines = [workspace.line_of(name, text) for text in ("Muls(", "DataCopy(xLocal")]
    assert [(site["file"], site["line"]) for site in finding["sites"]] == [(name, line) for line in lines]
    assert (outcome.code, finding["count"]) == (1, 8)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        ("int main() {\n return 1 +; }", 2, "main.asc:5:"),
        ("void f(LocalTensor<half> a) {\n Addd(a, a, a, 8); }", 2, "main.asc:5:"),
        ("void f(LocalTensor<half> a, LocalTensor<float> b) {\n Add(a, a, b, 8); }", 2, "main.asc:5:"),
        ("void f() {}", 2, "no main function"),
        ("void f(LocalTensor<half> a) { AscendC::LoadImageToLocal(a); }", 3, "LoadImageToLocal is not"),
        ('#include "acl/acl_dump.h"', 3, "acl/acl_dump.h is not"),
        ("int main() { aclmdlLoadFromFile(0, 0); }", 3, "aclmdlLoadFromFile is not"),
    ],
)
def test_a_program_that_does_not_build(workspace, compiler, text, code, expected):
    outcome = workspace.program(text, env={"CXX": compiler})
    assert (outcome.code, outcome.report["status"]) == (code, {2: "invalid", 3: "unsupported"}[code])
    assert expected in outcome.err


KERNEL = """
#include "kernel_operator.h"
#include "value.h"
__global__ __vector__ void store(__gm__ int32_t* out) { AscendC::WriteGmByPassDCache(out, VALUE * FACTOR); }
void launch(int32_t* out) { store<<<1, 0, nullptr>>>(out); }
"""
HOST = """
#include <cstdio>
#include "acl/acl.h"
void launch(int32_t* out);
int main(int count, char** arguments) {
    int32_t *out, value;
    aclrtSetDevice(0);
    aclrtMalloc((void**)&out, 4, ACL_MEM_MALLOC_HUGE_FIRST);
    launch(out);
    if (count < 3) aclrtSynchronizeDevice();
    aclrtMemcpy(&value, 4, out, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    printf("%d %s\\n", value, count > 1 ? arguments[1] : "");
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.16)
find_package(ASC REQUIRED)
project(demo LANGUAGES ASC CXX)
set(SCALE 1 CACHE STRING "")
add_library(kernels %s kernel.asc)
target_compile_definitions(kernels PRIVATE FACTOR=${SCALE})
target_compile_options(kernels PRIVATE $<$<COMPILE_LANGUAGE:ASC>:--npu-arch=dav-2201>)
add_executable(demo host.cpp)
target_link_libraries(demo PRIVATE kernels tiling_api platform m)
"""


def write_project(workspace, folder, kind="STATIC"):
    files = {"kernel.asc": KERNEL, "host.cpp": HOST, "value.h": "#define VALUE 7", "CMakeLists.txt": PROJECT % kind}
    for name, text in files.items():
        workspace.write(f"{folder}/{name}", text)


def test_several_files_and_a_changed_header(workspace):
    write_project(workspace, "p")
    arguments = ("p/kernel.asc", "p/host.cpp", "-D", "FACTOR=2", "--", "--strict")
    assert workspace.run(*arguments).out == "14 --strict\n"
    workspace.write("p/value.h", "#define VALUE 8")
    assert workspace.run(*arguments).out == "16 --strict\n"


def test_a_cmake_folder_is_built_elsewhere(workspace):
    write_project(workspace, "my project")
    outcome = workspace.run("my project", "-D", "SCALE=3")
    assert (outcome.code, outcome.out) == (0, "21 \n"), outcome.err
    assert len(list(workspace.path.rglob("*"))) == 5
    workspace.write("my project/value.h", "#define VALUE 1 +")
    outcome = workspace.run("my project", "-D", "SCALE=3")
    assert outcome.code == 2
    assert "kernel.asc:4" in outcome.err


def test_a_projects_own_commands_under_env(workspace):
    import cmake

    write_project(workspace, ".", "SHARED")
    script = f"""set -e; PATH={cmake.CMAKE_BIN_DIR}:$PATH; eval "$("$@" env)"
        cmake -S . -B build -DSCALE=2 >&2; make -C build >&2; build/demo 'a b'
        bisheng kernel.asc host.cpp -DFACTOR=5 --npu-arch=dav-2201 -O3 -o direct; ./direct x
        ASCSIM_OPTIONS='--report report.json' build/demo skip sync"""
    outcome = workspace.call("sh", "-c", script, "sh", *workspace.command)
    assert (outcome.code, outcome.out) == (1, "14 a b\n35 x\n14 skip\n"), outcome.err
    [finding] = outcome.report["findings"]
    assert (finding["sites"][0]["file"], finding["sites"][0]["line"]) == ("host.cpp", 11)


def test_two_runs_share_a_new_cache(workspace):
    workspace.write("race.asc", RACE)
    command = ["env", f"ASCSIM_CACHE={workspace.path}/new cache", *workspace.command, "run", "race.asc", "-DFIXED"]
    runs = [subprocess.Popen(command, cwd=workspace.path, stderr=subprocess.PIPE) for _ in range(2)]
    assert [(b"ascsim: no findings" in run.communicate()[1], run.returncode) for run in runs] == [(True, 0)] * 2
    [built] = (workspace.path / "new cache").glob("*/object-*/out.o")
    before = built.stat().st_mtime_ns
    assert workspace.call(*command).code == 0
    assert built.stat().st_mtime_ns == before


def test_the_headers_outlive_a_change_to_ascsim_that_leaves_their_text_alone(tmp_path, monkeypatch):
    before = home.home()
    (tmp_path / "any_module.py").touch()
    monkeypatch.setattr(home, "_PACKAGE", tmp_path)
    after = home.Home(before.arch)
    assert after.toolkit != before.toolkit
    assert after.path == before.path
    assert (after.toolkit / "include").samefile(before.include)


def test_a_missing_compiler_is_named(workspace):
    outcome = workspace.program("int main() {}", env={"PATH": str(workspace.path), "CXX": ""})
    assert outcome.code == 2
    assert "no C++ compiler is installed" in outcome.err


def test_a_source_is_built_once_whatever_the_working_directory(tmp_path, monkeypatch):
    (source := tmp_path / "main.asc").write_text("int main() {}")
    first = compile_source(source, Settings()).object
    monkeypatch.chdir(tmp_path)
    assert compile_source(source, Settings()).object == first
