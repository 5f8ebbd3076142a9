"""A result is reused only while all that the job has read is as it was."""

import os
import shutil

from ascsim import batch
from ascsim.batch import reads

SCRIPT = """
import glob, importlib, os, subprocess, sys
from pathlib import Path
here = Path(__file__).parent
sys.path.insert(0, str(here / "lib"))
importlib.import_module("hel" + "per")
(here / "link").read_text()
glob.glob(f"{here}/kernels/*.asc")
os.environ.get("MY_MODE")
(here / "switch").exists()
subprocess.run(["cat", "child.txt"], cwd=here, check=True)
try:
    open(here / "optional.json")
except FileNotFoundError:
    pass
(here / "scratch").write_text(str(os.getpid()))
(here / "scratch").read_text()
"""
FILES = ["lib/helper.py", "one.txt", "child.txt", "kernels/a.asc"]


def resumer(workspace, path, **settings):
    def is_resumed(where=path):
        job = batch.Job(workspace.path / where, name="job", **settings)
        [result] = batch.run([job], results=workspace.path / "results.jsonl", workers=1)
        assert result.status == "ok", result.stderr + result.summary
        return result.resumed

    return is_resumed


def test_all_that_a_script_reads_counts_and_nothing_else(workspace, monkeypatch):
    for name in [*FILES, "two.txt"]:
        workspace.write(f"my job/{name}", f"# {name}")
    workspace.write("my job/job.py", SCRIPT)
    (link := workspace.path / "my job/link").symlink_to("one.txt")
    is_resumed = resumer(workspace, "my job/job.py")
    assert not is_resumed()

    for name in ("other.py", "lib/other.py", "kernels/a.asc", "scratch"):
        workspace.write(f"my job/{name}", "# changed")
    os.utime(workspace.path / "my job/one.txt", (1, 1))
    monkeypatch.setenv("SOMETHING_ELSE", "1")
    assert is_resumed()

    for name in ("lib/helper.py", "one.txt", "child.txt", "kernels/new.asc", "optional.json", "switch"):
        workspace.write(f"my job/{name}", "# changed again")
        assert not is_resumed(), name
    link.unlink(), link.symlink_to("two.txt")
    assert not is_resumed()
    monkeypatch.setenv("MY_MODE", "fast")
    assert not is_resumed()

    shutil.move(workspace.path / "my job", workspace.path / "moved")
    assert is_resumed("moved/job.py")
    workspace.write("moved/child.txt", "changed after the move")
    assert not is_resumed("moved/job.py")


def test_a_loaded_kernel_and_its_headers_count(workspace):
    workspace.write("far/away.h", "constexpr int N = 1;")
    workspace.write("far/other.h", "")
    workspace.write(
        "k/k.asc",
        '#include "kernel_operator.h"\n#define NAME "../far/away.h"\n#include NAME\n#include "other.h"\n'
        "__global__ __vector__ void k() {}\n",
    )
    workspace.write(
        "job.py", f"import ascsim\nascsim.load_kernel('{workspace.path}/k/k.asc', includes='{workspace.path}/far')[1]()"
    )
    is_resumed = resumer(workspace, "job.py")
    assert [is_resumed(), is_resumed()] == [False, True]
    workspace.write("far/away.h", "constexpr int N = 1; // changed")
    assert not is_resumed()
    workspace.write("k/other.h", "// hides the one that was found")
    assert not is_resumed()
    [result] = batch.read_results(workspace.path / "results.jsonl")
    assert "package:numpy" in result.reads and len(result.reads) < 100


def test_what_a_compiled_program_reads_counts(workspace, monkeypatch):
    workspace.write("data.bin", "1")
    text = 'int main(int, char** words) { printf("%p", getenv("MY_MODE")); return !std::ifstream(words[1]); }'
    workspace.write("p/main.asc", f"#include <cstdio>\n#include <cstdlib>\n#include <fstream>\n{text}")
    is_resumed = resumer(workspace, "p/main.asc", args=[workspace.path / "data.bin"])
    assert [is_resumed(), is_resumed()] == [False, True]
    workspace.write("data.bin", "2")
    assert not is_resumed()
    monkeypatch.setenv("MY_MODE", "fast")
    assert not is_resumed()


def test_a_file_that_changes_while_the_job_runs_leaves_no_reusable_result(workspace):
    workspace.write("data", "")
    workspace.write("job.py", f"path = {str(workspace.path / 'data')!r}\nopen(path).read(), open(path, 'w').close()")
    is_resumed = resumer(workspace, "job.py")
    assert [is_resumed(), is_resumed()] == [False, False]


def test_a_change_to_ascsim_or_an_installed_package_counts(workspace, monkeypatch):
    for name in ("site-packages/mine/__init__.py", "ascsim/any.py", "job.py"):
        workspace.write(name, "import mine" * (name == "job.py"))
    monkeypatch.setenv("PYTHONPATH", str(workspace.path / "site-packages"), prepend=os.pathsep)
    monkeypatch.syspath_prepend(workspace.path / "site-packages")
    monkeypatch.setattr(reads, "_PACKAGE", str(workspace.path / "ascsim"))
    is_resumed = resumer(workspace, "job.py")
    assert [is_resumed(), is_resumed()] == [False, True]
    for name in ("site-packages/mine/part.py", "ascsim/any.py"):
        workspace.write(name, "# changed")
        assert not is_resumed(), name


def test_a_pass_is_not_reused_under_a_limit_that_it_would_break(workspace):
    workspace.write("job.py", "")
    assert not resumer(workspace, "job.py")()
    job = batch.Job(workspace.path / "job.py", name="job", timeout=0.001)
    assert batch.run([job], results=workspace.path / "results.jsonl")[0].exceeded == "time"


def test_a_job_that_was_only_built_is_no_pass_of_its_run(workspace):
    workspace.write("main.asc", "int main() { return 1; }")
    codes = [workspace.ascsim("batch", "main.asc", "--results", "r", *more).code for more in (["--build-only"], [])]
    assert codes == [0, 4]
