"""Run by test_torch_device.py under `pytest --ascsim`, in a process of its own, since the device changes torch."""

import copy as copying
import ctypes
import os
import resource
import signal
import subprocess
import sys
import threading

import asc
import pytest
import torch

import ascsim


@asc.jit
def copy(x, y, count):
    a = asc.LocalTensorAuto(x.dtype, 64)
    asc.data_copy(a, asc.GlobalTensor(x), count)
    asc.data_copy(asc.GlobalTensor(y), a, count)


def kinds_of(function):
    with ascsim.simulate() as report:
        function()
        torch.npu.synchronize()
    return [finding.kind for finding in report.findings]


def test_tensors_know_their_device_with_no_import_of_torch_npu():
    torch.manual_seed(1)
    x = torch.randn(8, 8, device="npu")
    torch.npu.manual_seed_all(1)
    host = torch.randn(8, 8)
    moved = [host.npu(), host.to("npu:0", torch.float16), host.to(x), x + 1, x[1], torch.zeros_like(x)]
    assert {(tensor.device.type, tensor.is_npu, type(tensor)) for tensor in moved} == {("npu", True, torch.Tensor)}
    assert not any(tensor.is_npu for tensor in (x.cpu(), x.to(host), torch.ones_like(x, device="cpu")))
    assert torch.equal(x.cpu(), host) and "device='npu:0'" in repr(x) and x[0, 0].item() == host[0, 0].item()
    host.npu().zero_()
    x.cpu().zero_()
    assert host.all() and x.all()
    with torch.device("npu"):
        assert torch.arange(3).is_npu


OPERATIONS = [
    lambda x: x.T @ x,
    lambda x: x[::2, 1:].softmax(0),
    lambda x: torch.cat([x, x.flip(0)]).sort(1).indices,
    lambda x: x[x > 0],
    lambda x: x[[0, 2], [1, 3]] * 2.5,
    lambda x: x.clone().index_put_((torch.tensor([1]),), x[0]),
    lambda x: torch.add(x, 1, out=x.new_empty(0)),
    lambda x: torch.nn.functional.layer_norm(x, [6]),
    lambda x: torch.nn.functional.conv1d(x[None], x[:2, :4, None]),
    lambda x: torch.where(x > 0, x.half(), 0).int().cumsum(1),
    lambda x: copying.deepcopy(x).expand(2, 4, 6).mean((0, 2)),
    lambda x: torch.view_as_real(torch.view_as_complex(x.view(4, 3, 2)).conj().clone()),
]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_torch_s_operations_give_the_cpu_s_values(operation):
    x = torch.randn(4, 6)
    result = operation(x.npu())
    assert result.is_npu
    torch.testing.assert_close(result.cpu(), operation(x))


def test_gradients_flow_and_the_report_lists_what_has_no_time():
    with ascsim.simulate() as report:
        layer = torch.nn.Linear(3, 2).npu()
        layer(torch.ones(4, 3, device="npu")).sum().backward()
    assert layer.weight.grad.tolist() == [[4] * 3] * 2
    assert "aten::addmm" in report.untimed and not report.launches


def test_what_torch_npu_refuses():
    x = torch.ones(4, device="npu")
    for other in (torch.ones(4), torch.ones(4, device="npu:1")):
        with pytest.raises(RuntimeError, match="same device"):
            x + other
    with pytest.raises(TypeError, match="numpy"):
        x.numpy()
    with pytest.raises(RuntimeError, match="no device 8"):
        torch.zeros(1, device="npu:8")
    with pytest.raises(ascsim.Unsupported, match="npu_moe_distribute_dispatch"):
        __import__("torch_npu").npu_moe_distribute_dispatch(x)
    with pytest.warns(UserWarning, match="float64"):
        assert x.double().dtype == torch.float32
    assert (x * torch.tensor(2)).to("npu:1").tolist() == [2] * 4


def test_a_kernel_sees_a_view_s_storage():
    x, y = torch.arange(64.0, device="npu").view(8, 8), torch.zeros(8, 8, device="npu")
    copy[1, torch.npu.current_stream()](x.T, y, 64)
    assert torch.equal(y, x)


@pytest.mark.parametrize(
    ("use", "is_reported"),
    [
        (lambda y: y.cpu(), True),
        (lambda y: y[:32].cpu(), False),
        (lambda y: (y * 2).sum().item(), True),
        (lambda y: (y * 2)[:32].sum().item(), False),
        (lambda y: torch.where(torch.arange(64, device="npu") < 32, y, 0).cpu(), False),
        (lambda y: y.view(2, 32).T.contiguous()[:, 0].cpu(), False),
        (lambda y: y.view(2, 32).T.contiguous()[:, 1].cpu(), True),
        (lambda y: torch.equal(y[32:], torch.zeros(32, device="npu")), True),
        (lambda y: torch.equal(y[:32], torch.zeros(32, device="npu")), False),
        (lambda y: (y.abs() > 5).sum().item(), True),
        (lambda y: y[32:].argmax().item(), True),
        (lambda y: y.nonzero(), True),
        (lambda y: torch.nn.functional.dropout(y, 0.1).cpu(), True),
        (lambda y: y.normal_().cpu(), False),
    ],
)
def test_unwritten_values_are_followed_through_torch_s_operations(use, is_reported):
    def run():
        copy[1](torch.ones(64, device="npu"), y := torch.empty(64, device="npu"), 32)
        use(y)

    assert kinds_of(run) == ["uninitialized"] * is_reported


@pytest.mark.parametrize("is_ordered", [False, True])
def test_two_streams_need_an_event(is_ordered):
    x, y, side = torch.ones(64, device="npu"), torch.zeros(64, device="npu"), torch.npu.Stream()
    torch.npu.synchronize()

    def run():
        with torch.npu.stream(side):
            y.copy_(x)
        if is_ordered:
            torch.npu.current_stream().wait_event(side.record_event())
        y.add_(1)

    assert kinds_of(run) == ["race"] * (not is_ordered)


def test_events_give_the_predicted_time():
    x, (start, end) = torch.ones(64, device="npu"), [torch.npu.Event(enable_timing=True) for _ in range(2)]
    with ascsim.simulate() as report:
        start.record()
        copy[1, torch.npu.current_stream()](x, torch.empty_like(x), 64)
        end.record()
        end.synchronize()
    assert start.elapsed_time(end) * 1000 == pytest.approx(report.launches[0].task_us, rel=0.01)


def test_the_nz_format_is_stored_in_strips():
    import torch_npu

    x = torch.arange(32 * 32, dtype=torch.float16).view(32, 32)
    packed, y = torch_npu.npu_format_cast(x.npu(), 29), torch.empty(64, dtype=torch.float16, device="npu")
    copy[1](packed, y, 64)
    assert torch.equal(y.cpu(), x[:4, :16].flatten()) and torch.equal(packed.cpu(), x)


def test_memory_is_counted_and_goes_back():
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    x = torch.empty(1000, device="npu")
    assert torch.npu.memory_allocated() - before == 4096
    del x
    assert (torch.npu.memory_allocated(), torch.npu.max_memory_allocated()) == (before, before + 4096)
    free, start = torch.npu.mem_get_info()[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(100):
        torch.ones(4 << 20, dtype=torch.int8, device="npu")
    torch.npu.empty_cache()
    assert torch.npu.mem_get_info()[0] >= free
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start < 100 << 10


def test_an_installed_operator_is_found_by_dlsym_and_takes_strided_views(tmp_path):
    subprocess.run([sys.executable, "-m", "ascsim", "install", "weighted_sum", "--to", tmp_path], check=True)
    custom, common = ctypes.CDLL(str(tmp_path / "op_api/lib/libcust_opapi.so")), ctypes.CDLL("libopapi.so")

    def call(function, *arguments):
        function.restype = ctypes.c_int64
        return function(*(ctypes.c_int64(each) if isinstance(each, int) else each for each in arguments))

    def words(values):
        return (ctypes.c_int64 * len(values))(*values), len(values)

    def described(x):
        view = (*words(x.shape), 0, words(x.stride())[0], x.storage_offset())
        storage = x.untyped_storage()
        return call(common.aclCreateTensor, *view, 2, *words([storage.nbytes() // 4]), storage.data_ptr())

    x, y = torch.randn(40, 40, device="npu"), torch.zeros(40, 80, device="npu")
    terms = call(common.aclCreateTensorList, *words([described(x), described(x.T)]))
    weights = call(common.aclCreateFloatArray, (ctypes.c_float * 2)(1, 2), 2)
    size, executor = ctypes.c_int64(), ctypes.c_int64()
    rest = (0, ctypes.c_double(0.5), described(y[:, 1::2]), ctypes.byref(size), ctypes.byref(executor))
    with ascsim.simulate() as report:
        assert not ctypes.c_int(call(custom.aclnnWeightedSumGetWorkspaceSize, terms, weights, *rest)).value
        workspace = torch.empty(size.value, dtype=torch.uint8, device="npu")
        call(custom.aclnnWeightedSum, workspace.data_ptr(), size, executor, torch.npu.current_stream().npu_stream)
        torch.testing.assert_close(y[:, 1::2], (x + 2 * x.T) * 0.5)
    assert (len(report.launches), report.findings, y[:, ::2].any()) == (1, [], False)


def test_torch_npu_s_references_for_norms_and_paged_caches():
    import torch_npu

    x, gamma = torch.randn(5, 2, 8, device="npu"), torch.randn(8, device="npu")
    result, _, total = torch_npu.npu_add_rms_norm(x, x, gamma)
    torch.testing.assert_close(result.cpu(), torch.nn.functional.rms_norm(total.cpu(), [8], gamma.cpu(), 1e-6))
    caches, (keys, values) = torch.zeros(2, 3, 2, 2, 8, device="npu"), torch.zeros(2, 4, 2, 8, device="npu")
    torch_npu.npu_scatter_pa_kv_cache(x, -x, *caches, torch.tensor([4, 5, -1, 0, 1]).npu(), cache_mode="Norm")
    torch_npu.npu_gather_pa_kv_cache(*caches, torch.tensor([[2, 0]]).npu(), torch.tensor([4]).npu(), keys, values)
    assert torch.equal(keys, x[[0, 1, 3, 4]]) and torch.equal(values, -keys) and not caches[:, 1].any()
    torch_npu.npu_scatter_nd_update_(keys, torch.tensor([[3, 1]]).npu(), gamma[None])
    assert torch.equal(keys[3, 1], gamma) and torch.equal(keys[3, 0], x[4, 0])


def test_a_product_of_halves_sums_in_the_order_of_k():
    left, right = torch.tensor([[2048.0, 2**-14, -2048, 1]]).half(), torch.tensor([[2048.0, 1, 2048, 2**-10]]).half().T
    assert (left.npu() @ right.npu()).item() == torch.bmm(left[None].npu(), right[None].npu()).item() == 2**-10


@pytest.mark.parametrize("count", [32, 64])
def test_an_output_that_dies_half_written_is_a_finding(count):
    assert kinds_of(lambda: copy[1](torch.ones(64).npu(), torch.empty(64, device="npu"), count)) == [
        "uninitialized"
    ] * (count < 64)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_memory_that_another_stream_still_reads_is_not_to_be_reused(is_recorded):
    def run():
        x, side = torch.ones(64, device="npu"), torch.npu.Stream()
        side.wait_stream(torch.npu.current_stream())
        with torch.npu.stream(side):
            x.sum()
        if is_recorded:
            x.record_stream(side)
        del x
        torch.zeros(64, device="npu")

    torch.npu.synchronize()
    assert kinds_of(run) == ["race"] * (not is_recorded)


def test_an_interrupt_during_an_operation_reaches_the_program():
    x = torch.ones(4, device="npu")
    for delay in range(1, 40):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.01 + delay * 1e-4, os.kill, [os.getpid(), signal.SIGINT]).start()
            for _ in range(100_000):
                x.add(1)
    assert x.tolist() == [1] * 4


def test_a_copy_that_does_not_block_arrives_with_the_wait():
    host = torch.zeros(8).pin_memory()
    host.copy_(torch.ones(8, device="npu"), non_blocking=True)
    assert not host.any()
    torch.npu.synchronize()
    assert host.all()
    assert kinds_of(lambda: (host.to("npu", non_blocking=True), host.zero_())) == ["race"]
