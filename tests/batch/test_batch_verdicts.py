"""Every job gets its verdict, whatever the others do."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from batch_support import CASES, MISHAPS, lines_of, records_in

from ascsim import batch
from ascsim.batch import junit

ODD_NAME = '<a href="x">&\x1b[2J 加法'


def mishap(name, /, **settings):
    return batch.Job(MISHAPS, **{"name": name, "args": [name], "includes": CASES} | settings)


@pytest.fixture(scope="module")
def results():
    [first] = batch.run([mishap("none")])
    # Built by now, so the limit need only cover a start, however busy the machine is.
    timeout = max(3, 2 * batch.run([mishap("none")])[0].seconds + 2)
    jobs = [
        *map(mishap, ("race", "wrong", "crash", "daemon", "flood")),
        mishap("hang", timeout=timeout),
        mishap("race, then hang", timeout=timeout),
        mishap("hog", memory="400M"),
        mishap("none", name="hungry compiler", defines={"TILE": 32}, memory="64M"),
        mishap("none", name="broken", defines={"TILE": "oops"}),
        mishap("none", name="newer chip", soc="Ascend310P3"),
        batch.Job("no such.asc", name=ODD_NAME),
    ]
    heard = []
    ended = batch.run(jobs, workers=2, on_result=heard.append)
    assert [result.name for result in ended] == [job.name for job in jobs]
    assert sorted(result.name for result in heard) == sorted(job.name for job in jobs)
    return {result.name: result for result in [first, *ended]}


def test_verdicts(results):
    expected = {
        "none": ("ok", "", ""),
        "race": ("findings", "", "race: V may read"),
        "wrong": ("failed", "", "status 1, after printing: FAIL: element"),
        "crash": ("failed", "", "SIGSEGV in host code"),
        "daemon": ("ok", "", ""),
        "flood": ("failed", "output", "the output limit of 256 MiB was passed"),
        "hang": ("failed", "time", "s ran out in host code"),
        "race, then hang": ("findings", "time", "race: V may read"),
        "hog": ("failed", "memory", "the memory limit of 400 MiB was passed"),
        "hungry compiler": ("failed", "memory", "the memory limit of 64 MiB was passed"),
        "broken": ("invalid", "", "oops"),
        "newer chip": ("unsupported", "", "dav-2201"),
        ODD_NAME: ("invalid", "", "no such file"),
    }
    assert {name: (r.status, r.exceeded) for name, r in results.items()} == {n: e[:2] for n, e in expected.items()}
    assert [name for name, result in results.items() if expected[name][2] not in result.summary] == []
    assert results["none"].stdout == "PASS\n" and results["none"].task_us > 0
    assert results["crash"].report.sites[0].file == str(MISHAPS)

    # What a stopped job had done is kept, and what it printed is cut down.
    assert len(results["hog"].report.launches) == 1 and 400 << 20 < results["hog"].peak_memory < 2 << 30
    assert len(results["flood"].stdout) < 40_000 and "bytes left out" in results["flood"].stdout
    assert not psutil.pid_exists(int(results["daemon"].stdout.split()[1]))

    for result in results.values():
        assert batch.Result.from_json(json.loads(json.dumps(result.to_json()))) == result

    [suite] = ElementTree.fromstring(junit.render(list(results.values())))
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["13", "8", "3"]
    assert suite[-1].get("name") == ODD_NAME.replace("\x1b", "\ufffd")
    assert "Add(tile, tile, tile, TILE)" in suite.find("*[@name='race']/failure").text


def test_each_job_has_a_folder_with_its_files(workspace):
    workspace.write("my jobs/data/in.txt", "from the list")
    workspace.write("common.txt", "from the command")
    workspace.write(
        "my jobs/look.py",
        "import os, sys\n"
        "print(os.getcwd(), sorted(os.listdir()), open('common.txt').read(), repr(sys.stdin.read()), sep='|')\n"
        "open('common.txt', 'w').write('spoilt')\nopen('litter', 'w')\n",
    )
    listed = lines_of({"path": "look.py", "name": "一", "files": ["data"]}, {"path": "look.py", "soc": None})
    workspace.write("my jobs/LIST.JSONL", "\ufeff" + listed.replace("\n", "\r\n\r\n"))
    outcome = workspace.ascsim("batch", "my jobs/LIST.JSONL", "--file", "common.txt", "-j1", "--junit", "out.xml")
    assert outcome.code == 0 and outcome.err.endswith("ascsim: 2 jobs: 2 ok\n")
    records = list(map(json.loads, outcome.out.splitlines()))
    assert [record["name"] for record in records] == ["一", "my jobs/look.py"]
    (folder, *first), (other_folder, *second) = (record["stdout"].strip().split("|") for record in records)
    assert first == ["['common.txt', 'data']", "from the command", "''"]
    assert second == ["['common.txt']", "from the command", "''"]
    assert folder != other_folder and not Path(folder).exists()
    assert sorted(os.listdir(workspace.path)) == ["common.txt", "my jobs", "out.xml"]


def test_exit_status(workspace):
    assert workspace.ascsim("batch", "none.asc").code == 4
    outcome = workspace.ascsim("batch", "none\x1b.asc", MISHAPS, "-I", CASES, "--results", "r.jsonl", "--", "race")
    assert (outcome.code, outcome.out) == (1, "") and "\x1b" not in outcome.err
    assert sorted(record["status"] for record in records_in(workspace.path / "r.jsonl")) == ["findings", "invalid"]


@pytest.mark.parametrize(("asked", "given"), [(None, "1"), ("3", "3")])
def test_a_job_has_one_thread_unless_more_are_asked_for(tmp_path, monkeypatch, asked, given):
    monkeypatch.setenv("ASCSIM_THREADS", asked) if asked else monkeypatch.delenv("ASCSIM_THREADS", raising=False)
    (script := tmp_path / "threads.py").write_text("import os\nprint(os.environ['ASCSIM_THREADS'])")
    assert batch.run([batch.Job(script)])[0].stdout.strip() == given
