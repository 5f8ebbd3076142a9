from pathlib import Path

import pytest
import torch
import torch_npu  # noqa: F401 - it gives torch the device

torch.ops.load_library(Path(__file__).with_name("build") / "libbinding.so")


@pytest.mark.parametrize("shape", [(1,), (3, 4099), (256, 1024)])
def test_values(shape):
    x, y = torch.randn(shape), torch.randn(shape)
    z = torch.ops.example.clipped_sum(x.npu(), y.npu(), 0.5)
    assert torch.equal(z.cpu(), (x + y).clamp(max=0.5))


def test_a_transposed_input():
    x = torch.randn(50, 50, device="npu")
    assert torch.equal(torch.ops.example.clipped_sum(x, x.T, 1.0), (x + x.T).clamp(max=1))
