"""A results file never loses or repeats a result."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from batch_support import GATED, eventually, lines_of, records_in, starts_in

import ascsim
from ascsim import batch
from ascsim.batch import jobs
from ascsim.batch.inputs import Inputs, unpack


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_goes_on_after_a_kill(workspace, number):
    folder, names = workspace.path, ["first", "gated", "last"]
    workspace.write("job.py", GATED)
    workspace.write("jobs.jsonl", lines_of(*({"path": "job.py", "name": n, "args": [n, str(folder)]} for n in names)))
    arguments = ["batch", "jobs.jsonl", "--results", "results.jsonl", "-j1"]
    # A shell's background job would have SIGINT ignored.
    hears = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([*workspace.command, *arguments], cwd=folder, stderr=subprocess.PIPE, **hears) as process:
        try:
            [(_, pid, _, job_folder)] = eventually(lambda: starts_in(folder)[1:])
            assert "another batch is writing" in workspace.ascsim(*arguments).err
        finally:
            process.send_signal(number)
        said = process.stderr.read().decode()
    if number == signal.SIGINT:
        assert process.returncode == 130 and "interrupted after 1 of 3 jobs: 1 ok" in said
    eventually(lambda: not psutil.pid_exists(int(pid)) and not Path(job_folder).exists())

    (folder / "gate").touch()
    assert workspace.ascsim(*arguments).err.endswith("3 jobs (1 from an earlier run): 3 ok\n")
    assert [record["name"] for record in records_in(folder / "results.jsonl")] == names
    assert [start[0] for start in starts_in(folder)] == ["first", "gated", "gated", "last"]


def test_a_line_cut_anywhere_is_run_again(tmp_path):
    file, missing = tmp_path / "results.jsonl", [batch.Job("a.asc"), batch.Job("b.asc")]
    batch.run(missing, results=file, workers=1)
    whole = file.read_bytes()
    second = whole.index(b"\n") + 1
    for size in range(len(whole), -1, -1):
        os.truncate(file, size)
        assert len(batch.read_results(file)) == (size >= second - 1) + (size >= len(whole) - 1)
    for size in (second - 1, second + 5, len(whole) - 9):
        file.write_bytes(whole[:size])
        assert [result.resumed for result in batch.run(missing, results=file)] == [True, False]
        assert [record["name"] for record in records_in(file)] == ["a.asc", "b.asc"]


def test_a_job_is_run_again_when_it_or_the_limit_that_stopped_it_changes(tmp_path):
    script, file = tmp_path / "job.py", tmp_path / "results.jsonl"

    def run(**settings):
        [result] = batch.run([batch.Job(script, **settings)], results=file)
        return result.status, result.resumed

    script.write_text("pass")
    assert [run(timeout=0.01), run(timeout=0.01, memory="1G")] == [("failed", False), ("failed", True)]
    assert [run(), run(timeout=77)] == [("ok", False), ("ok", True)]
    script.write_text("exit(1)")
    assert run() == ("failed", False)
    assert [result.status for result in batch.read_results(file)] == ["failed"] and len(records_in(file)) == 3


def test_what_belongs_to_a_job(workspace, monkeypatch):
    used = {
        "a/src/main.asc": '#include "../common/one.h"\r\n#include <two.h>\r\n#include <vector>',
        "a/common/one.h": '# include "one.h"\n#include"sub/three.h"',
        "a/common/sub/three.h": "",
        "a/include/two.h": "",
        "a/src/script.py": "import os, helper\nfrom package.part import x",
        "a/src/helper.py": "def (",
        "a/src/package/part.py": "",
        "a/project/CMakeLists.txt": "",
    }
    unused = ["include/other.h", "src/other.py", "project/.git/index", "project/build/CMakeCache.txt", "project/out"]
    for name, text in (used | {f"a/{name}": "" for name in unused}).items():
        workspace.write(name, text)
    (workspace.path / "a/project/loop").symlink_to("..")

    def task(top):
        root = workspace.path / top
        uses = [root / "src/script.py", root / "project"]
        return jobs.task_of(batch.Job(root / "src/main.asc", name="job", includes=root / "include", uses=uses))

    def fingerprint(top="a"):
        return Inputs([workspace.path / top / "project/out"]).fingerprint(task(top))

    monkeypatch.setenv("ASCSIM_CACHE", str(workspace.path / "cache"))
    copy = Path(f"{unpack(*Inputs([workspace.path / 'a/project/out']).pack(task('a')))}{workspace.path}")
    assert {str(f.relative_to(copy)): f.read_bytes().decode() for f in copy.rglob("*") if f.is_file()} == used

    shutil.copytree(workspace.path / "a", workspace.path / "b", symlinks=True)
    assert fingerprint("b") == (before := fingerprint())
    for name in unused:
        workspace.write(f"a/{name}", "changed")
    assert fingerprint() == before
    for name, text in used.items():
        workspace.write(name, text + "\n")
        assert before != (before := fingerprint()), name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notes", "line 1 of .* is not a result"),
        ('{"path": "a.asc"}\n', "line 1 of .* is not a result"),
        ('{"schema": 1, "soc": "a report"}', "line 1 of .* is not a result"),
        ('{"schema": 1, "name\n{}\n', "line 1 of .* is not a result"),
        ('{"schema": 2}\n', "a later version"),
    ],
)
def test_another_file_is_left_alone(tmp_path, text, message):
    (file := tmp_path / "file").write_text(text)
    with pytest.raises(ascsim.InvalidInput, match=message):
        batch.run([batch.Job("a.asc")], results=file)
    assert file.read_text() == text


def test_results_of_the_first_version_open(tmp_path):
    report = {"schema": 1, "soc": "Ascend910B1", "status": "failed", "findings": [], "launches": [], "message": "slow"}
    facts = {"seconds": 2.0, "peak_memory": 5, "stdout": "a", "stderr": "b", "exceeded": "time", "host": "h"}
    facts |= {"limits": {"time": 2}, "fingerprint": "f", "name": "job"}
    (tmp_path / "r").write_text(json.dumps({"schema": 1, "report": report, "added later": 1, **facts}))
    [result] = batch.read_results(tmp_path / "r")
    assert (result.status, result.summary) == ("failed", "slow")
    assert {key: getattr(result, key) for key in facts} == facts
    [again] = batch.run([batch.Job("missing.py", name="job")], results=tmp_path / "r")
    assert not again.resumed and [record["status"] for record in records_in(tmp_path / "r")[1:]] == ["invalid"]
