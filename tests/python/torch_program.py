"""Run by test_python_scripts.py, in a process of its own, since the stand-in changes torch for good."""

import asc
import pytest
import torch

import ascsim


@asc.jit
def copy(x, y):
    a = asc.LocalTensorAuto(x.dtype, 64)
    asc.data_copy(a, asc.GlobalTensor(x), 64)
    asc.data_copy(asc.GlobalTensor(y), a, 64)


def kinds(*tensors):
    return {(tensor.device.type, tensor.is_npu) for tensor in tensors}


# No `import torch_npu` is needed, as on a machine that has it.
torch.manual_seed(1)
x = torch.randn(8, 8, device="npu")
torch.npu.manual_seed_all(1)
host = torch.randn(8, 8)
moved = [host.npu(), host.to("npu:0", torch.float16), host.to(x), host.to(device=torch.device("npu"))]
assert kinds(x, x + 1, x[1], torch.zeros_like(x), torch.ones(2, device=x.device), *moved) == {("npu", True)}
assert kinds(host, x.cpu(), x.to("cpu"), x.to(host), torch.ones_like(x, device="cpu")) == {("cpu", False)}
assert torch.equal(x.cpu(), host)
assert "device='npu:0'" in repr(x)
assert f"{x[0, 0]:.2f}" == f"{host[0, 0]:.2f}"

host.npu().zero_()
x.cpu().zero_()
assert host.all() and x.all(), "a move between devices copies"

weight = torch.ones(2, device="npu", requires_grad=True)
(weight * 3).sum().backward()
assert weight.grad.tolist() == [3, 3]
assert kinds(torch.nn.Linear(8, 2).npu()(x)) == {("npu", True)}

for source in (x, x.bfloat16().T, host):
    y = torch.zeros(8, 8, dtype=source.dtype, device=source.device)
    copy[1, torch.npu.current_stream()](source, y)
    torch.npu.synchronize()
    assert torch.equal(y, source)

with pytest.raises(ascsim.InvalidInput, match="`y`, which is not contiguous"):
    copy[1](x, torch.zeros(8, 8, device="npu").T)
with pytest.raises(ascsim.InvalidInput, match="no device 1"):
    torch.zeros(1, device="npu:1")
with pytest.raises(ascsim.Unsupported, match="npu_rms_norm"):
    __import__("torch_npu").npu_rms_norm(x)
assert torch.npu.is_available() and torch.npu.get_device_name() == "Ascend910B1"
