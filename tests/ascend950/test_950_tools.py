"""The page, batches, sweeps and the torch device, with this chip."""

import json
from pathlib import Path

import pytest

SOC = ("--soc", "Ascend950PR_9589")
EXAMPLES = Path(__file__).parents[2] / "examples/ascend950"


def test_the_page_shows_the_kernels_source_and_its_estimate(workspace, open_page):
    outcome = workspace.run(EXAMPLES / "registers.asc", *SOC, "--html", "page.html")
    [launch] = outcome.report["launches"]
    assert launch["pipes_us"]["aiv_vec"] > 0
    text = open_page(workspace.path / "page.html").inner_text("body")
    assert SOC[1] in text
    assert f"{launch['task_us']:.3g}" in text


def test_a_batch_and_a_sweep_run_on_the_chips_that_they_are_given(workspace):
    batch = workspace.ascsim("batch", *SOC, EXAMPLES / "threads.asc", EXAMPLES / "cube.asc")
    assert [json.loads(line)["status"] for line in batch.out.splitlines()] == ["ok", "ok"]
    sweep = workspace.ascsim("sweep", EXAMPLES / "registers.asc", "--soc", "Ascend950PR_9589,Ascend950PR_9599")
    assert (sweep.code, sweep.out.count(" us ")) == (0, 2)


def test_threads_work_on_tensors_of_the_torch_device(workspace):
    pytest.importorskip("torch")
    workspace.write(
        "twice.asc",
        """#include "kernel_operator.h"
        #include "simt_api/asc_simt.h"
        __simt_vf__ void each(__gm__ float* x, __gm__ float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
        __global__ __vector__ void twice(__gm__ float* x, __gm__ float* y) { asc_vf_call<each>(dim3(64), x, y); }""",
    )
    workspace.write(
        "call.py",
        "import ascsim, torch, torch_npu\n"
        "x = torch.arange(64.0).npu()\n"
        "ascsim.load_kernel('twice.asc')[1](x, y := torch.empty_like(x))\n"
        "print(torch.npu.get_device_name(0), y.sum().item())\n",
    )
    outcome = workspace.ascsim("run", "call.py", *SOC)
    assert (outcome.code, outcome.out) == (0, "Ascend950PR_9589 4032.0\n")
