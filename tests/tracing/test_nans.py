"""The line that made a NaN, which a failed run names by itself."""

import pytest

from ascsim import Report
from ascsim.engine.native import engine

PROGRAM = """
#include <cmath>
template <class T> __global__ __vector__ void work(GM_ADDR x, GM_ADDR y, int how) {
    GlobalTensor<T> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ T*)x), yGm.SetGlobalBuffer((__gm__ T*)y);
    LocalTensor<T> a(TPosition::VECCALC, 0, 64), b(TPosition::VECCALC, 256, 64);
    DataCopy(a, xGm, 64);
    PipeBarrier<PIPE_ALL>();
    printf("the kernel\\n");
    if (how == 0) Ln(a, a, 64);
    if (how == 1) Sqrt(a, a, 64);
    if (how == 2) Rsqrt(a, a, 64);
    if (how == 3) Div(a, a, a, 64);
    if (how == 4) Exp(b, a, 64); // infinite
    PipeBarrier<PIPE_V>();
    if (how == 4) Sub(a, b, b, 64);
    if (how == 5) Muls(a, a, T(float(a.GetValue(1)) / float(a.GetValue(1))), 64); // scalar
    PipeBarrier<PIPE_V>();
    Adds(a, a, T(1), 64);
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm, a, 64);
}
template <class T> void start(int how, bool is_in_place) {
    harness::Device device;
    std::vector<T> x(64, T(2));
    x[1] = 0, x[2] = -1, x[3] = 100;
    if (how == 6) x[4] = NAN;
    harness::Buffer<T> xDevice(x), yDevice(64);
    work<T><<<1, 0, device.stream>>>((GM_ADDR)xDevice.Data(), (GM_ADDR)(is_in_place ? xDevice : yDevice).Data(), how);
    device.Wait();
}
int main(int, char** arguments) {
    puts("ran");
    const int how = atoi(arguments[1]), is_in_place = atoi(arguments[3]);
    atoi(arguments[2]) ? start<half>(how, is_in_place) : start<float>(how, is_in_place);
    return atoi(arguments[4]);
}
"""
MAKERS = [("Ln(", 2), ("Sqrt(", 2), ("Rsqrt(", 2), ("Div(", 1), ("Sub(", 3), ("// scalar", 0)]


def run(workspace, how, is_half=0, is_in_place=0, status=1, **options):
    return workspace.program(PROGRAM, "--", *map(str, (how, is_half, is_in_place, status)), **options)


@pytest.mark.parametrize("how", range(len(MAKERS)))
def test_a_failed_run_names_the_line(module_workspace, how):
    # Each build of the arithmetic has to raise the host's flag.
    sets = engine.INSTRUCTION_SETS
    for number, name in enumerate(sets if how == 0 else [sets[how % len(sets)]], how):
        outcome = run(module_workspace, how, number % 2, number // 2 % 2, env={"ASCSIM_ISA": name})
        [origin] = Report.from_json(outcome.report).origins
        line = module_workspace.line_of("main.asc", MAKERS[how][0])
        assert (outcome.code, outcome.kinds, outcome.out) == (4, [], "ran\nthe kernel\n")
        assert origin.element.endswith(f"[{MAKERS[how][1]}]")
        assert origin.steps[origin.birth].sites[0].line == line
        assert f"made it from numbers at main.asc:{line}" in outcome.err
    if how == 4:
        assert f"Exp made an infinity at main.asc:{module_workspace.line_of('main.asc', '// infinite')}" in outcome.err


def test_a_run_that_succeeds_says_nothing(module_workspace):
    outcome = run(module_workspace, 0, status=0)
    assert (outcome.code, outcome.report["origins"], "NaN" in outcome.err) == (0, [], False)


def test_no_line_is_blamed_for_nan_in_the_input(module_workspace):
    assert all(origin["birth"] is None for origin in run(module_workspace, 6).report["origins"])


SCRIPT = """
import numpy as np
import asc, pypto

@asc.jit
def root(x: asc.GlobalAddress):
    launches.append(1)
    gm = asc.GlobalTensor()
    gm.set_global_buffer(x)
    local = asc.LocalTensorAuto(x.dtype, 64)
    asc.data_copy(local, gm, 64)
    asc.sqrt(local, local, 64)
    asc.data_copy(gm, local, 64)

@pypto.frontend.jit
def ratio(x: pypto.Tensor([8, 8], pypto.DT_FP32), y: pypto.Tensor([8, 8], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(8, 8)
    powers = pypto.exp(x)
    y[:] = powers / powers

launches, x, y = [], np.ones((8, 8), np.float32), np.ones((8, 8), np.float32)
x[2, 3], x[5, 1] = -4, 200
ratio(x, y)
root[1](x)
print(len(launches), x[5, 1] > 14)
raise SystemExit(1)
"""


def test_python_kernels_and_graphs_run_once_for_the_script(workspace):
    workspace.write("script.py", SCRIPT)
    outcome = workspace.ascsim("run", "--report=report.json", "script.py")
    origins = Report.from_json(outcome.report).origins
    assert outcome.out == "1 True\n"
    assert [(origin.element, origin.steps[origin.birth].sites[0].line) for origin in origins] == [
        ("y[5, 1]", workspace.line_of("script.py", "powers / powers")),
        ("x[2, 3]", workspace.line_of("script.py", "asc.sqrt")),
    ]
