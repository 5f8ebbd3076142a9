"""A wrong call is refused before anything runs."""

import sys

import pytest

import ascsim
from ascsim import batch
from ascsim.batch import grid, inputs, jobs


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.asc", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('["a.asc"]', "a job is an object"),
        ('{"name": "a"}', "has no path"),
        ('{"Path": "a.asc"}', "did you mean path"),
        ('{"schema": 1, "fingerprint": ""}', "a file of results"),
        ('{"path": 5}', "path must be a path"),
        ('{"path": "a\\u0000"}', "no program can be given"),
        ('{"path": "a", "args": "1 2"}', "args must be a list"),
        ('{"path": "a", "args": [[]]}', "args must be text"),
        ('{"path": "a", "defines": ["A"]}', "defines must be a mapping"),
        ('{"path": "a", "check": "no"}', "check must be true or false"),
        ('{"path": "a", "timeout": NaN}', "timeout must be more than 0"),
        ('{"path": "a", "timeout": "5"}', "timeout must be a number"),
        ('{"path": "a", "memory": 512}', "512 is 512 bytes"),
        ('{"path": "a", "memory": "lots"}', "a size such as"),
        ('{"path": "a", "soc": "Ascend910b1x"}', "did you mean Ascend910B1"),
        ('{"path": "a", "files": ["x/in.bin", "y/in.bin"]}', "the same name"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "jobs.jsonl").write_text(f'{{"path": "fine.asc"}}\n\n{line}\n')
    with pytest.raises(ascsim.InvalidInput, match=f"jobs.jsonl:3: .*{message}"):
        jobs.read_list(tmp_path / "jobs.jsonl", batch.Job(()))


def test_a_list_overrides_and_extends_the_command(tmp_path):
    (tmp_path / "jobs.jsonl").write_text('{"path": "a", "defines": {"A": true}, "includes": "own", "memory": "1.5 gb"}')
    defaults = batch.Job((), defines={"A": 0, "B": None}, includes="/common", timeout=7)
    [task] = jobs.tasks_of(jobs.read_list(tmp_path / "jobs.jsonl", defaults))
    assert (task.defines, task.includes) == (["A=1", "B"], [str(tmp_path / "own"), "/common"])
    assert (task.timeout, task.memory) == (7, 3 << 29)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"jobs": [batch.Job("a"), batch.Job("a", strict=True)]}, "two jobs are named 'a'"),
        ({"jobs": ["a.asc"]}, "must be an ascsim.batch.Job"),
        ({"jobs": batch.Job("a")}, "must be a list of jobs"),
        ({"workers": 0}, "from 1 to 1024"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1"}, "not both"),
        ({"results": "."}, "it is not a file"),
        ({"results": "no/such/folder"}, "cannot write the results"),
    ],
)
def test_bad_calls(arguments, message):
    with pytest.raises(ascsim.InvalidInput, match=message):
        batch.run(**{"jobs": [batch.Job("a")]} | arguments)


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(ascsim.InvalidInput, match="10,000,000,000 points"):
        grid.axes_of([f"N{i}=0,1,2,3,4,5,6,7,8,9" for i in range(10)], [])
    for name in "abc":
        (tmp_path / name).write_text("12345")
    task = jobs.task_of(batch.Job(tmp_path))
    for module, limit, attempt in [
        (jobs, "MAX_JOBS", lambda: jobs.tasks_of(map(batch.Job, "abc"))),
        (inputs, "MAX_SENT_BYTES", lambda: inputs.Inputs().pack(task)),
        (inputs, "MAX_FILES", lambda: inputs.Inputs().of(task)),
    ]:
        attempt()
        monkeypatch.setattr(module, limit, 2)
        with pytest.raises(ascsim.InvalidInput, match="limit"):
            attempt()


def test_a_scheduler_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ascsim.InvalidInput, match=r"ascsim\[dask\]"):
        batch.run([batch.Job("a")], scheduler="tcp://127.0.0.1")


def test_a_fault_of_the_machine_is_no_verdict(workspace):
    outcome = workspace.ascsim("batch", "a.asc", "--results", "r.jsonl", env={"CXX": "no-such-compiler"})
    assert outcome.code == 2 and "no-such-compiler" in outcome.err
    assert (workspace.path / "r.jsonl").read_text() == ""


def test_outputs_never_replace_inputs(workspace):
    workspace.write("jobs.jsonl", '{"path": "a.asc"}')
    outcome = workspace.ascsim("batch", "jobs.jsonl", "--junit", "jobs.jsonl")
    assert outcome.code == 2 and "would overwrite" in outcome.err
