"""Run by test_graph_programs.py, under `pytest --ascsim`."""

import sys

import pypto
import torch
import torch_npu


@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.NPU})
def product(a: pypto.Tensor(), b: pypto.Tensor(), out: pypto.Tensor()):
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [32, 32])
    out[:] = pypto.matmul(a, b, out.dtype)


def whole(*shape, dtype):
    return torch.randint(-4, 5, shape, generator=torch.Generator().manual_seed(sum(shape))).to("npu", dtype)


def test_a_kernel_takes_tensors_on_the_npu_under_a_tracer():
    a, b = whole(20, 9, dtype=torch.bfloat16), whole(9, 40, dtype=torch.bfloat16)
    out, outer = torch.empty(20, 40, dtype=torch.bfloat16, device="npu"), sys.gettrace()
    sys.settrace(lambda *event: None)
    product(pypto.from_torch(a), b, out)
    sys.settrace(outer)
    assert torch.equal(out, a @ b)


def test_a_captured_graph_works_at_each_replay_and_not_before():
    a, b = whole(4, 4, dtype=torch.float32), whole(4, 8, dtype=torch.float32)
    total, graph = torch.zeros(4, 8, device=0), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        out = torch.empty_like(b)
        product(a + 1, b, out)
        total += out * 2
        assert torch.npu.is_current_stream_capturing()
    assert total.is_npu and not total.any() and not torch.npu.is_current_stream_capturing()
    graph.replay()
    first = (a + 1) @ b * 2
    a.neg_()
    graph.replay()
    assert torch.equal(total, first + (a + 1) @ b * 2)
    with torch.npu.stream(torch.npu.Stream()):
        graph.capture_begin()
        product(a, b, total)
        graph.capture_end()
    assert not torch.equal(total, a @ b)
    graph.replay()
    assert torch.equal(total, a @ b)


def test_a_weight_in_the_nz_format_multiplies_as_torch_npu_says():
    x, weight = torch.randn(5, 64, device="npu"), torch_npu.npu_format_cast(whole(64, 32, dtype=torch.int8), 29)
    assert (torch_npu.get_npu_format(weight), torch_npu.get_npu_format(x)) == (29, 2)
    quantized, scale = torch_npu.npu_dynamic_quant(x)
    assert ((quantized * scale[:, None] - x).abs() <= 0.501 * scale[:, None]).all()
    product(quantized, weight, sums := torch.rand(5, 32, dtype=torch.int32, device="npu"))
    found = torch_npu.npu_quant_matmul(
        quantized, weight, torch.ones(32).npu(), pertoken_scale=scale, output_dtype=torch.float32
    )
    torch.testing.assert_close(found, sums * scale[:, None])


def test_torch_npu_s_other_references():
    scores = torch.arange(160, device="npu") * 37 % 160
    assert torch.topk(scores, 8, sorted=False).values.tolist() == list(range(159, 151, -1))
    assert (scores * 0).topk(k=8).indices.tolist() == list(range(8))
    row, column = torch.unravel_index(torch.tensor(7, device="npu"), (3, 5))
    assert (int(row), int(column), row.device.type) == (1, 2, "npu")
    x, two = torch.tensor([[0.0, 1.0, 3.0, 100.0]]).npu(), torch.full((4,), 2.0).npu()
    assert torch_npu.npu_quantize(x, two, two, torch.qint8, -1, False).tolist() == [[2, 4, 8, 127]]
    assert torch_npu.npu_quantize(x, two, None, torch.qint8, -1).tolist() == [[0, 0, 2, 50]]
    torch.testing.assert_close(torch_npu.npu_swiglu(x).cpu(), torch.tensor([[0, 73.10586]]))
