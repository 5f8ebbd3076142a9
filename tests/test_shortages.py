"""A host that runs short, and Ctrl-C: each gives one line, and never a verdict."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ascsim import InvalidInput
from ascsim.toolchain import processes

ADD = Path(__file__).parents[1] / "examples/add.py"


def limited(workspace, limit, *arguments):
    return workspace.call("sh", "-c", f'ulimit {limit}; exec "$@"', "sh", *workspace.command, *arguments)


def test_records_that_cannot_be_kept_fail_the_run_even_if_the_script_catches_everything(workspace):
    loop = f"for _ in range(50):\n try: runpy.run_path({str(ADD)!r}, run_name='__main__')\n except BaseException: pass"
    workspace.write("a.py", f"import runpy\n{loop}")
    outcome = limited(workspace, "-f 1", "run", "a.py")
    assert outcome.code == 2
    assert "the temporary file for the run's findings cannot grow" in outcome.err


@pytest.mark.parametrize("mebibytes", [100, 1024, 16384])
def test_too_little_address_space(workspace, mebibytes):
    outcome = limited(workspace, f"-v {mebibytes << 10}", "run", ADD)
    [line] = outcome.err.splitlines()
    assert (outcome.code, "ulimit -v" in line) == (2, True)


def test_a_compiler_that_runs_out_of_room():
    said = "cc1plus: fatal error: error writing to /x/a.s: No space left on device"
    with pytest.raises(InvalidInput, match=r"^the build ran out of disk space[^\n]*$"):
        processes.capture(["sh", "-c", f"echo '{said}'; exit 1"])
    assert not processes.capture(["sh", "-c", """echo 'puts("No space left on device")'; exit 1"""])[0]


@pytest.mark.parametrize("module", ["typer", "ascsim.report", "ascsim.toolchain.home", "ascsim.cli.info"])
def test_ctrl_c_during_start_up(workspace, module):
    hook = f"lambda event, details: event == 'import' and details[0] == {module!r} and signal.raise_signal(2)"
    code = f"import signal, sys; sys.addaudithook({hook}); from ascsim.cli import main; main()"
    outcome = workspace.call(sys.executable, "-c", code, "explain")
    assert (outcome.code, outcome.err) == (130, "ascsim: interrupted\n")


def test_rewriting_a_report_keeps_its_mode(workspace):
    workspace.write("private.json", "")
    os.chmod(workspace.path / "private.json", 0o640)
    assert workspace.ascsim("run", "missing.py", "--report", "private.json").code == 2
    found = (workspace.path / "private.json").stat()
    assert (found.st_mode & 0o777, found.st_size > 0) == (0o640, True)


def test_an_interrupted_build_of_a_project_leaves_no_file_and_no_process(workspace):
    tell = f"cd {workspace.path}; echo $$ ${{CMAKE_BINARY_DIR}} > a; mv a b"
    hang = f'execute_process(COMMAND sh -c "{tell}; sleep 99")'
    workspace.write("p/CMakeLists.txt", f"cmake_minimum_required(VERSION 3.16)\n{hang}")
    with subprocess.Popen([*workspace.command, "run", "p"], cwd=workspace.path, stderr=subprocess.PIPE) as process:
        while not (workspace.path / "b").exists():
            assert process.poll() is None
            time.sleep(0.02)
        pid, tree = (workspace.path / "b").read_text().split()
        shell = psutil.Process(int(pid))
        process.terminate()
        assert (process.wait(), Path(tree).exists()) == (130, False)
    with contextlib.suppress(psutil.NoSuchProcess):
        while shell.status() != psutil.STATUS_ZOMBIE:
            assert time.time() < shell.create_time() + 60
            time.sleep(0.02)
