"""Looking at tensors without editing the kernel: --dump, and the printers in gdb."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent


@pytest.fixture
def planted(workspace):
    shutil.copy(HERE / "planted.asc", workspace.path)
    return workspace


def loaded(workspace, outcome):
    assert outcome.code == 0, outcome.err
    return {
        (dump["core"], dump["iteration"], dump["writes"], dump["name"]): np.load(workspace.path / dump["path"])
        for dump in outcome.report["dumps"]
    }


def test_a_lines_tensors_on_chosen_cores_and_iterations(planted):
    load, add = (planted.line_of("planted.asc", text) for text in ("// stride", "// mask"))
    choice = "--cores", "1", "--iterations", "1-2"
    outcome = planted.run("planted.asc", "--dump", f"planted.asc:{load}", *choice, "--", "0")
    x = np.arange(2 * 3 * 4 * 48, dtype=np.float32).reshape(2, 3, 4, 48)[..., :32]
    tensors = loaded(planted, outcome)
    assert len(tensors) == 4
    for tile in (1, 2):
        np.testing.assert_array_equal(tensors["vector core 1", tile, False, "xGm"], x[1, tile], strict=True)
        np.testing.assert_array_equal(tensors["vector core 1", tile, True, "in"].ravel(), x[1, tile].ravel())
    assert (
        f"4 tensors in ascsim-dump, such as planted.asc.{load}.launch0.vector1.iteration1.reads.xGm.npy" in outcome.err
    )

    # In place, and with none of the earlier run's files left to pass for this one's.
    planted.write("ascsim-dump/mine.npy", "kept")
    tensors = loaded(planted, planted.run("planted.asc", "--dump", f"planted.asc:{add}", "--", "0"))
    assert len(tensors) + 1 == len([*(planted.path / "ascsim-dump").iterdir()]) == 13
    for writes in (False, True):
        np.testing.assert_array_equal(tensors["vector core 0", 2, writes, "in"].ravel(), x[0, 2].ravel() + writes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--dump", "planted.asc:1"], "planted.asc:1, which uses no tensor"),
        (["--dump", "planted.asc"], "such as add.asc:34"),
        (["--dump", "planted.asc:23", "--cores", "3-1"], "such as 0,4-7"),
        (["--dump", "planted.asc:23", "--cores", "9"], "in the chosen cores"),
        (["--dump", "planted.asc:23", "--dump-to", "planted.asc"], "cannot write dumps to planted.asc"),
        (["--cores", "1"], "go with --dump"),
    ],
)
def test_a_dump_of_nothing_is_refused(planted, options, cause):
    outcome = planted.run("planted.asc", *options, "--", "0")
    assert outcome.code == 2
    assert cause in outcome.report["message"]


SCRIPT = """
import ml_dtypes
import numpy as np
import asc, pypto

@asc.jit
def kernel(x: asc.GlobalAddress):
    gm = asc.GlobalTensor()
    gm.set_global_buffer(x)
    narrow, wide = asc.LocalTensorAuto(x.dtype, 64), asc.LocalTensorAuto(asc.float32, 64)
    result, scratch = asc.LocalTensorAuto(asc.float32, 64), asc.LocalTensorAuto(asc.uint8, 4096)
    asc.data_copy(narrow, gm, 64)
    asc.cast(wide, narrow, asc.RoundMode.CAST_NONE, 64)
    asc.adv.tanh(result, wide, 64, scratch)
    for i in range(40):
        wide.set_value(i, i * 2.0)

@pypto.frontend.jit
def graph(x: pypto.Tensor([16, 8], pypto.DT_FP32), y: pypto.Tensor([16, 8], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(8, 8)
    y[:] = pypto.exp(x)

kernel[1]((np.arange(64) / 32).astype(ml_dtypes.bfloat16))
graph(np.arange(128, dtype=np.float32).reshape(16, 8) / 64, np.zeros((16, 8), np.float32))
"""


def test_python_kernels_library_calls_and_graphs(workspace):
    workspace.write("my script.py", SCRIPT)
    lines = [workspace.line_of("my script.py", text) for text in ("asc.cast", "tanh", "set_value", "pypto.exp")]
    outcome = workspace.ascsim(
        "run",
        "--report=report.json",
        "my script.py",
        "--dump-to",
        "a/b",
        *(f"--dump=my script.py:{line}" for line in lines),
    )
    assert outcome.code == 0, outcome.err

    def dumped(line, writes):
        chosen = (dump for dump in outcome.report["dumps"] if (dump["line"], dump["writes"]) == (line, writes))
        return [(dump["name"], np.load(workspace.path / dump["path"])) for dump in chosen]

    x = np.arange(64, dtype=np.float32) / 32
    for writes, name in enumerate(["narrow", "wide"]):
        assert [(own, values.tolist()) for own, values in dumped(lines[0], writes)] == [(name, x.tolist())]
    # What the library works out in its scratch buffer is none of its inputs.
    assert [values.tolist() for _, values in dumped(lines[1], False)] == [x.tolist()]
    assert any(values.shape == x.shape and np.allclose(values, np.tanh(x)) for _, values in dumped(lines[1], True))
    assert [values.item() for _, values in dumped(lines[2], True)] == [*range(0, 80, 2)]
    tiles = [values for name, values in dumped(lines[3], True) if name == "y"]
    np.testing.assert_allclose(np.concatenate(tiles).ravel(), np.exp(np.arange(128) / 64), rtol=1e-6)


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_gdb_prints_tensors_and_halves(workspace):
    program = """
__global__ __vector__ void kernel(__gm__ float* x) {
    GlobalTensor<float> sized, unsized;
    sized.SetGlobalBuffer(x, 4), unsized.SetGlobalBuffer(x);
    LocalTensor<half> local(TPosition::VECCALC, 64, 3);
    LocalTensor<int8_t> empty;
    const half scale = 1.5f + GetBlockIdx();
    const bfloat16_t brain = -2.25f;
    local.SetValue(0, scale), local.SetValue(2, half(-0.25f));
    PipeBarrier<PIPE_ALL>(); // here
}
int main() {
    harness::Device device;
    harness::Buffer<float> x(std::vector<float>{1, 2, 3.5, 4});
    kernel<<<2, 0, device.stream>>>(x.Data());
    device.Wait();
}"""
    line = program[: program.index("// here")].count("\n") + 4
    prints = "print local\nprint sized\nprint unsized\nprint scale\nprint brain\nprint empty\nelements sized 2 2"
    outcome = workspace.program(
        program, "--gdb", stdin=f"set width 0\nbreak main.asc:{line}\nrun\ncontinue\n{prints}\ndelete\ncontinue\n"
    )
    printed = re.findall(r"\$\d+ = (.*)", re.sub(r"GM 0x\w+", "GM", outcome.out))
    assert printed[:2] == [
        "LocalTensor<half> of 3 elements at UB 0x40 = {2.5, uninitialised, -0.25}",
        "GlobalTensor<float> of 4 elements at GM = {1, 2, 3.5, 4}",
    ], outcome.out + outcome.err
    assert printed[2].startswith("GlobalTensor<float> of unknown size at GM = {1, 2, 3.5, 4, uninitialised")
    assert printed[3:] == ["2.5", "-2.25", "LocalTensor<signed char>, with no memory yet"]
    assert "[2] = 3.5\n[3] = 4\n" in outcome.out
