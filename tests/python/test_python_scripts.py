"""Whole processes: `ascsim run script.py`, `ascsim.run` and `pytest --ascsim`."""

import subprocess
import sys
from pathlib import Path

import pytest

import ascsim

KERNEL = """
import asc
import asc.lib.runtime as rt
import numpy as np
from asc.language.core.dtype import KnownTypes
from asc.language.core.range import static_range
from asc.runtime import config

@asc.jit
def copy(x, y, synchronised: asc.ConstExpr[bool]):  # 复制
    a = asc.LocalTensor(KnownTypes.float32, asc.TPosition.VECIN, 0, 8)
    asc.data_copy(a, asc.GlobalTensor(x), 8)
    if synchronised:
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(asc.GlobalTensor(y), a, 8)

def launch(synchronised):
    y = np.zeros(8, np.float32)
    copy[1, rt.current_stream()](np.ones(8, np.float32), y, synchronised)
    return y
"""


def run_script(workspace, text, *arguments, **options):
    workspace.write("my scripts/kernels.py", b"\xef\xbb\xbf" + KERNEL.replace("\n", "\r\n").encode())
    workspace.write("my scripts/main.py", f"from kernels import *\n{text}\n")
    return workspace.ascsim("run", "my scripts/main.py", "--report", "report.json", *arguments, **options)


def test_a_script_goes_on_past_a_finding_that_points_at_its_line(workspace):
    script = "import sys\nconfig.set_platform('NPU', config.Platform.Ascend910B4)\nlaunch(False), launch(False)\n"
    outcome = run_script(workspace, script + "print(launch(True).sum(), sys.argv[1:], input())", "--", "-v", stdin="hi")
    assert (outcome.code, outcome.out, outcome.kinds) == (1, "8.0 ['-v'] hi\n", ["race"])
    [finding] = outcome.report["findings"]
    line = workspace.line_of("my scripts/kernels.py", "asc.GlobalTensor(y)")
    assert (finding["sites"][0]["file"], finding["sites"][0]["line"]) == ("my scripts/kernels.py", line)
    assert (finding["count"], outcome.report["soc"], len(outcome.report["launches"])) == (2, "Ascend910B4", 3)


def test_breakpoint_stops_inside_a_kernel(workspace):
    script = "@asc.jit\ndef kernel(n):\n    n = n // 2\n    breakpoint()\n    print('after')\nkernel[1](-7)"
    outcome = run_script(workspace, script, stdin="p n * 100, asc.get_block_num()\ncontinue\n")
    assert outcome.code == 0
    assert all(text in outcome.out for text in ("main.py(", "kernel()", "(-300, 1)", "after"))


@pytest.mark.parametrize(
    ("script", "flags", "code", "message", "line"),
    [
        ("@asc.jit\ndef k():\n    [][0]\nk[1]()", [], 4, "IndexError: list index out of range (in k", 4),
        ("x = 1\nasc.get_hccl_context(0)", [], 3, "asc.get_hccl_context is not simulated", 3),
        ("@asc.jit\ndef k():\n    while True: pass\nk[1]()", ["--timeout", "4"], 4, "ran out in a kernel", 4),
    ],
)
def test_a_script_that_cannot_finish(workspace, script, flags, code, message, line):
    outcome = run_script(workspace, script, *flags)
    assert (outcome.code, outcome.report["sites"][0]["line"]) == (code, line)
    assert message in outcome.report["message"]


def test_run_gives_a_report_and_raises_for_bad_input(tmp_path, capfd):
    script = tmp_path / "script.py"
    script.write_text("import sys\nassert sys.argv[1] == '2', 'not two'")
    report = ascsim.run(script, args=[3], soc="Ascend910B3")
    assert (report.status, report.soc, report.sites[0].line) == ("failed", "Ascend910B3", 2)
    traceback = capfd.readouterr().err
    assert "AssertionError: not two" in traceback
    assert "runpy" not in traceback
    for arguments, message in (
        ({"path": tmp_path / "absent.py"}, "no such file"),
        ({"path": script, "defines": {"A": 1}}, "runs alone"),
        ({"path": script, "timeout": -1}, "timeout must be"),
        ({"path": script, "args": "a b"}, "args must be a list"),
        ({"path": 5}, "path must be"),
    ):
        with pytest.raises(ascsim.InvalidInput, match=message):
            ascsim.run(**arguments)


def test_importing_ascsim_is_light_and_claims_no_other_name():
    code = (
        "import sys, importlib.util, ascsim\n"
        "ascsim.run, ascsim.simulate, ascsim.Report\n"
        "assert not {'numpy', 'torch', 'rich'} & sys.modules.keys()\n"
        "from ascsim import asc\n"
        "assert not any(map(importlib.util.find_spec, ('asc', 'pypto', 'torch_npu'))) and 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


TESTS = """
import pytest, ascsim
from kernels import launch

def test_clean():
    assert launch(True).all()

def test_racy():
    assert launch(False).all()

@pytest.fixture
def racy():
    return launch(False)

def test_racy_fixture(racy):
    assert racy.all()

def test_expected():
    with ascsim.simulate() as report:
        launch(False)
    assert report.errors
"""


def test_the_pytest_plugin_fails_a_test_with_an_error_finding(workspace):
    workspace.write("kernels.py", KERNEL)
    workspace.write("conftest.py", "import asc")
    workspace.write("test_own.py", TESTS)
    command = (sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", "-p", "no:xdist")
    assert "No module named 'asc'" in workspace.call(*command).err
    outcome = workspace.call(*command, "--ascsim")
    assert all(text in outcome.out for text in ("error[race]", "FAILED test_own.py::test_racy ", "2 passed", "1 error"))


def test_a_failed_assertion_keeps_its_line_and_its_text(workspace):
    workspace.write("main.py", "import numpy as np\nnp.testing.assert_allclose([1], [2])\n")
    report = ascsim.run(workspace.path / "main.py")
    assert report.message.startswith("the script raised AssertionError: Not equal to tolerance")
    assert [(Path(site.file).name, site.line) for site in report.sites] == [("main.py", 2)]


def test_pytest_shows_what_compiled_code_said_before_it_exited(workspace):
    body = "import ctypes, os\ndef test():\n    os.write(2, b'build it again')\n    ctypes.CDLL(None).exit(2)\n"
    workspace.write("test_exit.py", body)
    outcome = workspace.call(sys.executable, "-m", "pytest", "--ascsim", "-q")
    assert (outcome.code, outcome.err) == (2, "build it again")
