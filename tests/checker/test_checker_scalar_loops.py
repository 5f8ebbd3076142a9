"""A long loop of GetValue and SetValue bypasses the engine, and must still be checked and timed."""

import collections
import os
from pathlib import Path

import pytest

PROGRAM = """
template <class Use> __aicore__ void loop(int count, Use use) { for (int i = 0; i < count; ++i) use(i); }

__global__ __vector__ void scan(__gm__ float* x, __gm__ float* sum, int fault) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    TBuf<> next;
    pipe.InitBuffer(queue, 1, 6400), pipe.InitBuffer(next, 6400);
    LocalTensor<float> a = queue.AllocTensor<float>();
    Duplicate(next.Get<float>(), 0.0f, 1600), Duplicate(a, 1.0f, fault == 1 ? 1599 : 1600);
    PipeBarrier<PIPE_ALL>();
    float total = 0;
    loop(fault == 2 ? 1601 : 1600, [&](int i) { a.SetValue(i, a.GetValue(i) + 1); });
    GlobalTensor<float> xGm;
    xGm.SetGlobalBuffer(x);
    loop(1600, [&](int i) {
        if (i == 1500 && fault == 3) DataCopy(a[1592], xGm, 8);
        if (i == 1500 && fault == 4) queue.FreeTensor(a);
        total += a.GetValue(i);
    });
    *sum = total;
}

int main(int, char** arguments) {
    float host[8] = {}, *x;
    aclrtSetDevice(0);
    aclrtMalloc((void**)&x, 4096, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE);
    scan<<<1, 0, nullptr>>>(x, x + 512, atoi(arguments[1]));
    aclrtSynchronizeDevice();
    aclrtMemcpy(host, 4, x + 512, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    printf("%g", host[0]);
}
"""


def test_the_loop_is_right_and_each_access_takes_its_time(workspace):
    outcome = workspace.program(PROGRAM, "--", "0")
    assert (outcome.out, outcome.kinds) == ("3200", [])
    [launch] = outcome.report["launches"]
    # Each loop waits for its load, a float add and its accesses.
    assert launch["pipes_us"]["aiv_scalar"] * launch["mhz"] == pytest.approx(1600 * (23 + 22), rel=0.15)


@pytest.mark.parametrize(
    ("fault", "kind"), [("1", "uninitialized"), ("2", "out-of-bounds"), ("3", "race"), ("4", "use-after-free")]
)
def test_a_fault_late_in_the_loop_is_found(workspace, fault, kind):
    options = ["--no-auto-sync"] if kind == "race" else []
    outcome = workspace.program(PROGRAM, *options, "--", fault)
    assert kind in outcome.kinds


def test_loops_on_gm_get_the_findings_and_values_of_single_accesses(check):
    def outcome(seed, is_parted):
        report = check(Path(__file__).with_name("scalar_gm.asc"), seed, int(is_parted))
        found = {(each.kind, each.message, each.count, *(site.line for site in each.sites)) for each in report.findings}
        return report.status, report.message, found

    kinds = collections.Counter()
    for seed in range(int(os.environ.get("SEEDS", 60))):
        whole = outcome(seed, False)
        assert whole == outcome(seed, True), seed
        kinds.update({kind for kind, *_ in whole[2]} or ["none"])
    assert len(kinds) >= 5 and kinds["none"] >= 5, kinds
