"""The `npu` device, and extensions that are built on it."""

import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
EXAMPLES = Path(__file__).parents[2] / "examples"


def under_ascsim_env(workspace, steps):
    path = f'PATH="{Path(sys.executable).parent}:$PATH"'
    return workspace.call("bash", "-ec", f'{path}; eval "$(python -m ascsim env)"; {steps}')


def test_the_device(workspace):
    shutil.copytree(EXAMPLES / "operators/weighted_sum", workspace.path / "weighted_sum")
    workspace.write("test_device.py", Path(__file__).with_name("device_checks.py").read_text())
    outcome = workspace.call(sys.executable, "-m", "pytest", "--ascsim", "-q", "--tb=short", "test_device.py")
    assert outcome.code == 0, outcome.out


def test_the_example_extension_passes_and_a_broken_kernel_is_found_at_its_line(workspace):
    shutil.copytree(EXAMPLES / "torch_extension", workspace.path, dirs_exist_ok=True)
    steps = "cmake -S . -B build; cmake --build build; python -m pytest --ascsim -q"
    outcome = under_ascsim_env(workspace, steps)
    assert "4 passed" in outcome.out, outcome.out + outcome.err

    kernel = (workspace.path / "kernel.cpp").read_text()
    workspace.write(
        "kernel.cpp", kernel.replace("DataCopyPad(zs[start], sum, bytes)", "DataCopy(zs[start], sum, TILE)")
    )
    place = f"kernel.cpp:{workspace.line_of('kernel.cpp', 'DataCopy(zs')}"
    outcome = under_ascsim_env(workspace, "cmake --build build --target kernels; python -m pytest --ascsim -q")
    assert all(text in outcome.out for text in ("out-of-bounds", place, "3 failed, 1 passed")), outcome.out

    workspace.write("main.py", "import test_clipped_sum\ntest_clipped_sum.test_values([5])\n")
    outcome = workspace.ascsim("run", "--report", "report.json", "main.py")
    assert (outcome.code, outcome.kinds, len(outcome.report["launches"])) == (1, ["out-of-bounds"], 1)
    assert place in outcome.err


def test_pip_and_setuptools_find_the_package(workspace):
    workspace.write(
        "check.py",
        "import importlib.metadata, os, torch\n"
        "assert torch.ones(2).npu().is_npu and importlib.metadata.version('torch-npu')\n"
        "from torch_npu.utils.cpp_extension import NpuExtension\n"
        "from torch_npu.testing.testcase import TestCase\n"
        "made = NpuExtension('mine', ['mine.cpp'])\n"
        "assert any(os.path.exists(f'{d}/torch_npu/csrc/framework/OpCommand.h') for d in made.include_dirs)\n"
        "assert any(os.path.exists(f'{d}/libtorch_npu.so') for d in made.library_dirs)\n"
        "TestCase().assertRtolEqual(torch.ones(2).npu().cpu(), torch.ones(2))\n",
    )
    outcome = under_ascsim_env(workspace, "python check.py")
    assert outcome.code == 0, outcome.err


MODEL = """
import torch

class Model(torch.nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale

    def forward(self, x, weights):
        return sum(term * weight for term, weight in zip(x, weights)) * self.scale

def get_inputs():
    return [[torch.randn(3, 70), torch.randn(3, 70)], torch.tensor([1.0, 2.0])]

def get_init_inputs():
    return [0.25]
"""


@pytest.mark.parametrize(("text", "code"), [(MODEL, 0), (MODEL.replace("* self.scale", "+ self.scale"), 4)])
def test_a_model_gives_the_inputs_and_the_reference(workspace, text, code):
    workspace.write("task.py", text)
    outcome = workspace.ascsim("op", EXAMPLES / "operators/weighted_sum", "--reference", "task.py")
    assert outcome.code == code, outcome.err
