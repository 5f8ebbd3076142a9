"""A repeated call of the library is played by the engine, and is checked as its first was."""

import numpy as np
import pytest

import ascsim
from ascsim import asc
from ascsim.library.vector import tiles

PROGRAM = """
__global__ __vector__ void rows(__gm__ float* x, __gm__ float* y, int fault) {
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer(x), yGm.SetGlobalBuffer(y);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    TBuf<> kept;
    pipe.InitBuffer(in, 2, 256), pipe.InitBuffer(out, 2, 256);
    for (int row = 0; row < 8; ++row) {
        // The library's scratch space must move out of its way.
        if (row == 5) pipe.InitBuffer(kept, 256), Duplicate(kept.Get<float>(), 1.0f, 64);
        LocalTensor<float> a = in.AllocTensor<float>(), b = out.AllocTensor<float>();
        DataCopy(a, xGm[row * 64], 64), in.EnQue(a);
        if (row != 4 || fault != 1) a = in.DeQue<float>();
        if (row == 4 && fault == 2) in.FreeTensor(a);
        Sinh(b, a, 64);
        if (row != 4 || fault != 2) in.FreeTensor(a);
        if (row >= 5) Mul(b, b, kept.Get<float>(), 64);
        out.EnQue(b), b = out.DeQue<float>();
        DataCopy(yGm[row * 64], b, 64), out.FreeTensor(b);
    }
}

int main(int, char** arguments) {
    float host[512], *x;
    for (int i = 0; i < 512; ++i) host[i] = i / 256.0f;
    aclrtSetDevice(0);
    aclrtMalloc((void**)&x, 2 * sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE);
    for (int launch = 0; launch < 2; ++launch) rows<<<1, 0, nullptr>>>(x, x + 512, atoi(arguments[1]));
    aclrtSynchronizeDevice();
    aclrtMemcpy(host, sizeof host, x + 512, sizeof host, ACL_MEMCPY_DEVICE_TO_HOST);
    for (const float value : host) printf("%.9g ", value);
}
"""


def test_played_calls_give_the_values_and_the_time_of_recorded_ones(workspace):
    outcome = workspace.program(PROGRAM, "--", "0")
    assert outcome.kinds == []
    np.testing.assert_allclose(np.array(outcome.out.split(), float), np.sinh(np.arange(512) / 256), atol=1e-6)
    first, second = outcome.report["launches"]
    assert (first["instructions"], first["pipes_us"]) == (second["instructions"], second["pipes_us"])


@pytest.mark.parametrize(("fault", "kind"), [("1", "race"), ("2", "use-after-free")])
def test_a_fault_in_a_played_call_names_its_line(workspace, fault, kind):
    outcome = workspace.program(PROGRAM, "--", fault)
    lines = {site["line"] for each in outcome.report["findings"] if each["kind"] == kind for site in each["sites"]}
    assert workspace.line_of("main.asc", "Sinh(") in lines


@pytest.mark.parametrize("insert_sync", [False, True])
def test_a_loop_works_its_call_out_only_at_first(monkeypatch, insert_sync):
    @asc.jit(insert_sync=insert_sync)
    def kernel(x: asc.GlobalAddress):
        pipe, rows = asc.TPipe(), asc.GlobalTensor(x)
        source, target = asc.TBuf(), asc.TBuf()
        pipe.init_buffer(source, 1184)
        pipe.init_buffer(target, 1184)
        a, b = source.get(asc.float32), target.get(asc.float32)
        for row in range(20):
            asc.data_copy(a, rows[row * 296 :], 296)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.adv.cosh(b, a, 296)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.data_copy(rows[row * 296 :], b, 296)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)

    worked_out, real = [], tiles.with_own_mask
    monkeypatch.setattr(tiles, "with_own_mask", lambda *given: worked_out.append(1) or real(*given))
    x = np.linspace(-2, 2, 20 * 296, dtype=np.float32)
    expected = np.cosh(x)
    with ascsim.simulate() as report:
        kernel[1](x)
    assert report.findings == [] and 1 <= len(worked_out) <= 3
    np.testing.assert_allclose(x, expected, rtol=1e-5)


SCALED = """
__global__ __vector__ void rows(__gm__ half* x, __gm__ int8_t* y) {
    GlobalTensor<half> xGm;
    GlobalTensor<int8_t> yGm;
    xGm.SetGlobalBuffer(x), yGm.SetGlobalBuffer(y);
    TPipe pipe;
    TBuf<> source, target;
    pipe.InitBuffer(source, 128), pipe.InitBuffer(target, 64);
    for (int row = 0; row < 40; ++row) {
        DataCopy(source.Get<half>(), xGm, 64), PipeBarrier<PIPE_ALL>();
        ClampMax(source.Get<half>(), source.Get<half>(), half(row + 5.5f), 64), PipeBarrier<PIPE_ALL>();
        AscendQuant(target.Get<int8_t>(), source.Get<half>(), 0.03f * row, row - 20.0f, 64), PipeBarrier<PIPE_ALL>();
        DataCopy(yGm[row * 64], target.Get<int8_t>(), 64), PipeBarrier<PIPE_ALL>();
    }
}

int main() {
    harness::Device device;
    std::vector<half> values(64);
    for (int i = 0; i < 64; ++i) values[i] = i;
    harness::Buffer<half> x(values);
    harness::Buffer<int8_t> y(40 * 64);
    rows<<<1, 0, device.stream>>>(x.Data(), y.Data());
    device.Wait();
    for (const int value : y.Download()) printf("%d ", value);
}
"""


def test_a_played_call_takes_new_scalars(workspace):
    outcome, row = workspace.program(SCALED), np.arange(40, dtype=np.float32)[:, None]
    clamped = np.minimum(np.arange(64), row + 5.5).astype(np.float16)
    expected = np.rint(clamped * (np.float32(0.03) * row).astype(np.float16) + (row - 20).astype(np.float16))
    assert outcome.kinds == []
    np.testing.assert_array_equal(np.array(outcome.out.split(), int).reshape(40, 64), expected)


def test_new_scalars_need_no_new_script(monkeypatch):
    @asc.jit
    def kernel(x: asc.GlobalAddress):
        pipe, source, target = asc.TPipe(), asc.TBuf(), asc.TBuf()
        pipe.init_buffer(source, 1248)
        pipe.init_buffer(target, 1248)
        a, b = source.get(asc.float16), target.get(asc.float16)
        asc.duplicate(a, 1, 624)
        asc.duplicate(b, 0, 624)
        for row in range(20):
            asc.adv.axpy(b, a, row.cast(asc.float32) / 4, 624)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(asc.GlobalTensor(x), b, 624)

    worked_out, real = [], tiles.with_own_mask
    monkeypatch.setattr(tiles, "with_own_mask", lambda *given: worked_out.append(1) or real(*given))
    kernel[1](x := np.zeros(624, np.float16))
    assert len(worked_out) == 1 and (x == sum(range(20)) / 4).all()
