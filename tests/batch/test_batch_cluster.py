"""A real scheduler and two workers, on the loopback address."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys

import psutil
import pytest
from batch_support import CASES, GATED, MISHAPS, eventually, lines_of, records_in, starts_in

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def started(module, *arguments, cwd=tmp_path, stderr=subprocess.DEVNULL, **env):
            command = [sys.executable, "-m", module, *map(str, arguments)]
            environment = os.environ | env | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = stack.enter_context(subprocess.Popen(command, cwd=cwd, env=environment, stderr=stderr))
            stack.callback(process.kill)
            return process

        yield started


def address_in(file):
    with contextlib.suppress(OSError, ValueError):
        return json.loads(file.read_text())["address"]


def test_a_worker_dies_part_way(workspace, start):
    folder, client_side = workspace.path, workspace.path / "client"
    scheduler = start("distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", "scheduler.json")
    address = eventually(lambda: address_in(folder / "scheduler.json"))
    workspace.write("client/job.py", f"import helper\nprint(helper.WORD, open('input.txt').read())\n{GATED}")
    workspace.write("client/helper.py", "WORD = 'imported'")
    workspace.write("client/input.txt", "copied")
    workspace.write("client/kernels/add.asc", MISHAPS.read_text())
    workspace.write("client/include/harness.h", (CASES / "harness.h").read_text())
    names = ["gated1", "gated2", "plain"]
    scripts = [{"path": "job.py", "name": n, "args": [n, str(folder)], "files": "input.txt"} for n in names]
    race = {"path": "kernels/add.asc", "name": "race", "args": ["race"], "includes": "include"}
    workspace.write("client/jobs.jsonl", lines_of(*scripts, race))
    options = ["--scheduler", address, "--results", "results.jsonl"]
    command = start("ascsim", "batch", "client/jobs.jsonl", *options, stderr=subprocess.PIPE)

    # The client's files are gone before any worker starts, so that the workers have only what they were sent.
    with distributed.Client(address, set_as_default=False) as observer:

        def task_count():
            return observer.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))

        eventually(lambda: task_count() == 4)
        shutil.rmtree(client_side)
        worker = ["distributed.cli.dask_worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny"]
        workers = {name: start(*worker, WORKER=name) for name in "ab"}
        _, pid, victim, _ = eventually(lambda: next((s for s in starts_in(folder) if s[0] == "gated1"), None))
        workers.pop(victim).kill()
        eventually(lambda: not psutil.pid_exists(int(pid)))
        (folder / "gate").touch()
        said = command.stderr.read().decode()
        assert command.wait() == 1 and "no workers yet" in said and said.endswith("4 jobs: 3 ok, 1 findings\n")

        records = records_in(folder / "results.jsonl")
        assert sorted(record["name"] for record in records) == [*names, "race"]
        assert [start[2] for start in starts_in(folder) if start[0] == "gated1"] == [victim, *workers]
        by_name = {record["name"]: record for record in records}
        assert by_name["gated1"]["stdout"] == "imported copied\n"
        assert by_name["race"]["report"]["findings"][0]["sites"][0]["file"] == str(client_side / "kernels/add.asc")

        # When the scheduler itself dies, the command ends, and blames no job.
        (folder / "gate").unlink()
        workspace.write("job.py", GATED)
        arguments = ["job.py", "--scheduler", address, "--results", "second.jsonl", "--", "gated3", folder]
        command = start("ascsim", "batch", *arguments, stderr=subprocess.PIPE)
        eventually(lambda: starts_in(folder)[-1][0] == "gated3")
    scheduler.kill()
    said = command.stderr.read().decode()
    assert command.wait() == 2 and "lost the Dask scheduler" in said and "Traceback" not in said
    assert records_in(folder / "second.jsonl") == []


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "tcp://127.0.0.1:{}x"])
def test_no_scheduler_listens(workspace, form):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = form.format(reserved.getsockname()[1])
        impatient = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
        outcome = workspace.ascsim("batch", "a.asc", "--scheduler", address, env=impatient)
    assert outcome.code == 2 and f"cannot reach a Dask scheduler at {address}" in outcome.err
