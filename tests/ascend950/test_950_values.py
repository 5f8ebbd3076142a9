"""Threads, copies and calls on tensors against NumPy; and how a program comes by its architecture."""

from pathlib import Path

import numpy as np
import pytest

import ascsim
from ascsim.host import libc
from ascsim.runner.program import Request, run

SOC = "Ascend950PR_9589"
EXAMPLES = Path(__file__).parents[2] / "examples"
X = (np.random.default_rng(1).permutation(256) - 127.5).astype(np.float32)
THREAD, WARPS = np.arange(64), X[:64].reshape(2, 32)
FLOOR = np.floor(X)
TURNED = X.reshape(16, 16)[:5, :6].T


def rounded_down_to_half(values):
    near = values.astype(np.float16)
    return np.where(near > values, np.nextafter(near, np.float16(-np.inf)), near)


def in_loops():
    rows = [X[64 * outer + 16 * inner :][:12].reshape(3, 4)[:, :3] for outer in (0, 1) for inner in (0, 1)]
    return np.concatenate([np.r_[row.ravel(), [9] * 7] for row in rows])


WANTED = {
    0: X[THREAD // 8 * 8 + 3],
    1: X[np.where(THREAD % 16 < 2, THREAD, THREAD - 2)],
    2: X[np.where(THREAD % 32 > 26, THREAD, THREAD + 5)],
    3: X[THREAD ^ 9],
    4: np.ptp(WARPS, 1).repeat(32),
    5: (np.cumsum(WARPS > 0, 1) - (WARPS > 0)).ravel(),
    6: (3 + THREAD // 32) * (32 + THREAD % 2 * WARPS[:, 1::2].sum(1).repeat(32)) + 32,
    7: np.full(64, X[63::-1] @ THREAD),
    8: (rounded_down_to_half(X / np.float32(3)) + np.trunc(X / 2 + np.copysign(0.5, X)))[:64],
    9: THREAD * 1000 // 7,
    10: X[:64].reshape(8, 8).sum(1).repeat(8) + THREAD // 8,
    11: (X[np.where(THREAD % 32 > 28, THREAD, THREAD + 3)] + 11) * (THREAD % 3 == 0),
    20: np.pad(TURNED, ((2, 0), (1, 2)), constant_values=9).ravel(),
    21: np.pad(TURNED, ((2, 0), (1, 2)), "edge").ravel(),
    22: in_loops(),
    23: 1 / np.sqrt(abs(X[:64])),
    24: 3 / X[:64] - 1,
    25: np.where(X[:70] < X[128:198], X[:70], 5),
    26: np.floor(X[:100]) * 2.0**40,
    27: (X[:128] + X[128:]) * (np.arange(128) % 64 < 40),
    28: np.stack([X[:64], X[128:192]], 1).ravel(),
    29: np.r_[X[:64], X[128:192]].reshape(64, 2).T.ravel(),
    30: np.pad(X[:144].reshape(6, 3, 8)[:, :2].swapaxes(0, 1), ((0, 0), (0, 2), (0, 0))).ravel(),
    32: np.pad(X.reshape(2, 8, 16)[:, :5].swapaxes(0, 1).reshape(5, 32), ((0, 0), (0, 8))).ravel(),
    33: np.where(X[:70] < X[8], X[16], X[:70]),
    34: abs(X[:70]).astype(int) << (abs(X[:70]).astype(int) & 7),
    35: np.r_[np.maximum(0.375 * (FLOOR[:70] + FLOOR[128:198]), 0), np.zeros(58), FLOOR[:70]],
    36: np.pad(np.clip(2 * FLOOR[:32] + 3, -128, 127).reshape(2, 16), ((0, 0), (16, 0))).ravel(),
    **{38 + n: np.r_[np.zeros(4), X.view(f"u{1 << n}")[71::-1].copy().view("f4")] for n in range(4)},
    42: (X[:70] * np.float32(0.3)).astype("f2"),
}


@pytest.fixture(scope="module")
def kernel():
    with ascsim.simulate(SOC):
        return ascsim.load_kernel(Path(__file__).with_name("values.asc"))


@pytest.mark.parametrize("which", WANTED)
def test_the_values_are_numpys(kernel, which):
    found, wanted = np.zeros(256, np.float32), np.zeros(256, np.float32)
    wanted[: len(WANTED[which])] = WANTED[which]
    with ascsim.simulate(SOC) as report:
        kernel[1](X, found, which)
    assert [finding.message for finding in report.findings] == []
    np.testing.assert_array_equal(found, wanted)
    assert report.launches[0].task_us > 0


def test_a_register_can_be_printed(kernel, capfd):
    with ascsim.simulate(SOC):
        kernel[1](X, np.zeros(256, np.float32), 37)
    libc.fflush(None)
    assert f"desc=7, data_type=float32, position=REG, dump_size=2\n[{X[0]:f}, {X[1]:f}]" in capfd.readouterr().out


@pytest.mark.parametrize(("which", "name"), [(31, "Gather"), (43, "beside its own threads")])
def test_what_is_not_simulated_says_so(kernel, which, name):
    with pytest.raises(ascsim.Unsupported, match=f"{name}.* is not simulated"), ascsim.simulate(SOC):
        kernel[1](X, np.zeros(256, np.float32), which)


def test_a_kernel_runs_only_on_the_architecture_that_it_is_built_for(kernel):
    with pytest.raises(ascsim.InvalidInput, match="built for dav-3510, and Ascend910B1 is dav-2201"):
        kernel[1](X, np.zeros(256, np.float32), 0)


@pytest.mark.parametrize(
    ("name", "result"), [("registers", "softmax"), ("cube", "the product"), ("layouts", "the product")]
)
def test_the_chip_picks_the_architecture(capfd, name, result):
    report = run(Request([EXAMPLES / f"ascend950/{name}.asc"], soc=SOC))
    assert (report.status, report.findings, capfd.readouterr().out) == ("ok", [], f"{result} is right\n")


def test_a_builds_architecture_picks_the_chip(workspace):
    workspace.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nfind_package(ASC REQUIRED)\nproject(demo LANGUAGES ASC)\n"
        f'set(CMAKE_ASC_ARCHITECTURES dav-3510)\nadd_executable(demo "{EXAMPLES}/ascend950/threads.asc")\n'
        # The program's launcher loads this too.
        "add_library(more SHARED more.asc)\ntarget_link_libraries(demo -Wl,--no-as-needed more)\n",
    )
    workspace.write("more.asc", "int more() { return 1; }\n")
    outcome = workspace.run(".")
    assert (outcome.code, outcome.out, outcome.report["soc"]) == (0, "the histogram is right\n", SOC)


def test_global_memory_is_filled_with_bytes_and_with_long_integers(tmp_path):
    (tmp_path / "fill.asc").write_text("""
#include "kernel_operator.h"
template <class T> __aicore__ void set(__gm__ T* data, T value) {
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data), AscendC::InitGlobalMemory(tensor, 37, value);
}
__global__ __vector__ void fill(__gm__ uint8_t* bytes, __gm__ int64_t* words) {
    AscendC::TPipe pipe;
    set<uint8_t>(bytes, 201), AscendC::PipeBarrier<PIPE_ALL>(), set<int64_t>(words, -(1ll << 40));
}
""")
    small, large = np.zeros(40, np.uint8), np.zeros(40, np.int64)
    with ascsim.simulate(SOC) as report:
        ascsim.load_kernel(tmp_path / "fill.asc")[1](small, large)
    assert (small.tolist(), large.tolist()) == ([201] * 37 + [0] * 3, [-(1 << 40)] * 37 + [0] * 3)
    assert not report.findings
