import shlex
import shutil
import sys
from pathlib import Path

import cmake
import numpy as np

import ascsim

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples/operators/weighted_sum"
STATUSES = "161002 161001 561002 0 0 161001 16\n"
KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
struct Tiling { int32_t count; };
extern "C" __global__ __aicore__ void fill(GM_ADDR y, float value, GM_ADDR workspace, Tiling tiling) {
    LocalTensor<float> local(TPosition::VECCALC, 0, 64);
    GlobalTensor<float> yGm, spare;
    yGm.SetGlobalBuffer((__gm__ float*)y + 8 * GetBlockIdx());
    spare.SetGlobalBuffer((__gm__ float*)GetUserWorkspace(workspace) + 8 * GetBlockIdx());
    Duplicate(local, TILING_KEY_IS(5) ? -value : value, tiling.count);
    PipeBarrier<PIPE_ALL>();
    DataCopy(spare, local, 8);
    DataCopy(yGm, local, tiling.count);
}
"""
HOST = """#include <cstdio>
struct Tiling { int count; } tiling{LENGTH};
#ifdef ASCENDC_CPU_DEBUG
#include "tikicpulib.h"
extern "C" __global__ __aicore__ void fill(GM_ADDR y, float value, GM_ADDR workspace, Tiling tiling);
int main() {
    float* y = (float*)AscendC::GmAlloc(68);
    y[16] = 1;
    AscendC::SetKernelMode(KernelMode::AIV_MODE);
    ICPU_SET_TILING_KEY(5);
    ICPU_RUN_KF(fill, 2, (uint8_t*)y, 3, (uint8_t*)AscendC::GmAlloc(64), tiling);
    printf("%g\\n", y[15] + y[16]);
    AscendC::GmFree(y);
}
#else
#include "acl/acl.h"
#include "aclrtlaunch_fill.h"
int main() {
    void *y, *workspace;
    float values[16];
    aclrtSetDevice(0);
    aclrtMalloc(&y, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&workspace, 64 + (16 << 20), ACL_MEM_MALLOC_HUGE_FIRST);
    ACLRT_LAUNCH_KERNEL(fill)(2, nullptr, y, 3, workspace, &tiling);
    aclrtSynchronizeStream(nullptr);
    aclrtMemcpy(values, 64, y, 64, ACL_MEMCPY_DEVICE_TO_HOST);
    printf("%g\\n", values[15]);
}
#endif
"""
PROJECT = """cmake_minimum_required(VERSION 3.16)
project(legacy CXX)
set(ASCEND_CANN_PACKAGE_PATH "/usr/local/Ascend/ascend-toolkit/latest" CACHE PATH "")
if(RUN_MODE STREQUAL "cpu")
    find_package(tikicpulib REQUIRED)
    add_library(kernels SHARED fill.cpp)
    target_link_libraries(kernels PUBLIC tikicpulib::Ascend910B1)
else()
    include(${ASCEND_CANN_PACKAGE_PATH}/tools/tikcpp/ascendc_kernel_cmake/ascendc.cmake)
    ascendc_library(kernels SHARED fill.cpp)
    ascendc_compile_definitions(kernels PRIVATE HAVE_WORKSPACE HAVE_TILING)
endif()
add_executable(main main.cpp)
target_link_libraries(main PRIVATE kernels)
"""
PACKAGE = """cmake_minimum_required(VERSION 3.16)
project(package CXX)
find_package(ASC REQUIRED)
npu_op_package(mine TYPE RUN)
npu_op_code_gen(SRC op_host/weighted_sum.cpp PACKAGE mine OUT_DIR ${ASCEND_AUTOGEN_PATH})
npu_op_library(cust_optiling TILING op_host/weighted_sum.cpp)
npu_op_kernel_library(kernels SRC_BASE op_kernel TILING_LIBRARY cust_optiling)
npu_op_package_add(mine LIBRARY cust_optiling kernels)
"""


def test_the_two_phases_of_aclnn(workspace):
    outcome = workspace.run(HERE / "aclnn.cpp", "--op", EXAMPLE)
    assert (outcome.code, outcome.out, outcome.kinds) == (0, STATUSES, []), outcome.err
    assert "`y` of WeightedSum cannot be int32" in outcome.err and "a weight for each" in outcome.err


def test_a_package_installs_the_aclnn_header(workspace):
    shutil.copytree(EXAMPLE, workspace.path / "op")
    workspace.write("op/CMakeLists.txt", PACKAGE)
    tool, python = shlex.quote(f"{cmake.CMAKE_BIN_DIR}/cmake"), shlex.quote(sys.executable)
    script = f'eval "$({python} -m ascsim env)"; {tool} -S op -B build -DCMAKE_INSTALL_PREFIX=out'
    script += f" && {tool} --build build -t binary package && build/custom_opp_*.run --install-path=first"
    outcome = workspace.call("sh", "-c", f"{script} && out/custom_opp_*.run --install-path=opp")
    assert outcome.code == 0, outcome.err
    header = workspace.path / "opp/vendors/mine/op_api/include/aclnn_weighted_sum.h"
    assert "aclnnWeightedSumGetWorkspaceSize" in header.read_text()


def test_an_ascendc_library_project_in_both_modes(workspace):
    for name, text in {"fill.cpp": KERNEL, "main.cpp": HOST, "CMakeLists.txt": PROJECT}.items():
        workspace.write(f"old/{name}", text)
    for mode, printed in (("npu", "3\n"), ("cpu", "-2\n")):
        outcome = workspace.run("old", f"-DRUN_MODE={mode}", "-DLENGTH=8")
        assert (outcome.code, outcome.out, outcome.kinds) == (0, printed, []), outcome.err


def test_an_ascendc_library_installs_itself(workspace):
    for name, text in {"fill.cpp": KERNEL, "main.cpp": HOST, "CMakeLists.txt": PROJECT}.items():
        workspace.write(f"old/{name}", text)
    tool, python = shlex.quote(f"{cmake.CMAKE_BIN_DIR}/cmake"), shlex.quote(sys.executable)
    script = (
        f'eval "$({python} -m ascsim env)"; . "$ASCEND_HOME_PATH/bin/setenv.bash" && {tool} -S old -B build '
        f'-DASCEND_CANN_PACKAGE_PATH="$ASCEND_HOME_PATH" -DCMAKE_ASC_FLAGS=-DLENGTH=8 && '
        f"{tool} --build build -t kernels && {tool} --install build --prefix out"
    )
    outcome = workspace.call("sh", "-c", script)
    assert outcome.code == 0, outcome.err
    assert {path.name for path in workspace.path.glob("out/**/*.*")} == {"libkernels.so", "aclrtlaunch_fill.h"}


def test_a_bug_is_found_through_bare_sources(workspace):
    workspace.write("fill.cpp", KERNEL)
    workspace.write("main.cpp", HOST)
    outcome = workspace.run("main.cpp", "fill.cpp", "-DLENGTH=64", "-DHAVE_WORKSPACE", "-DHAVE_TILING")
    assert outcome.code == 1 and "out-of-bounds" in outcome.kinds
    assert outcome.report["findings"][0]["sites"][0]["line"] == workspace.line_of("fill.cpp", "DataCopy(yGm")


def test_raw_intrinsics_match_numpy():
    x = np.random.default_rng(0).uniform(-4, 4, (2, 64)).astype(np.float32)
    a, b = x
    y = np.zeros((10, 64), np.float32)
    ascsim.load_kernel(HERE / "intrinsics.asc")[1](x, y)
    halved = np.where(np.arange(64) < 10, a * np.float32(0.5), 7)
    expected = [a + b, np.abs(a), halved, np.floor(a), np.where(a < b, a, b), np.where(a > 1, a, b)]
    np.testing.assert_array_equal(y[:6], expected)
    np.testing.assert_array_equal(y[6], np.repeat(b[:8], 8))
    np.testing.assert_array_equal(y[7, :9], [*a.reshape(8, 8).max(axis=1), a.min()])
    np.testing.assert_array_equal(y[8, :8], [9, *a[:5], 9, 9])
    assert y[9, 60] == a[0] + a[1]
    np.testing.assert_array_equal(y[9, :20], [*a[1:10:2], 7, 7, 7, *[b[6]] * 10, 7, 7])
    np.testing.assert_array_equal(
        y[9, [24, 25, 26, 27, 32, 33, 34, 35]], [a[5], 7, a[5], 7, abs(a[0]), 7, abs(a[2]), 7]
    )
