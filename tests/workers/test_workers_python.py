"""The processes that a script or a test starts."""

import os
import sys

import psutil
import pytest

from ascsim import host

EVERY_WAY = """
import concurrent.futures, multiprocessing, copying
from copying import *

def in_process(method, work, *arguments):
    process = multiprocessing.get_context(method).Process(target=work, args=arguments)
    process.start(), process.join()

def settings():
    import ascsim, pypto, sitecustomize
    with ascsim.simulate() as report:
        launch()
    return report.soc, sitecustomize.OWN

if __name__ == "__main__":
    os.mkdir("elsewhere")
    in_process("fork", ragged)
    for method in multiprocessing.get_all_start_methods():
        in_process(method, racy)
    in_process("spawn", in_process, "fork", racy_and_killed)
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(*pool.submit(settings).result())
    in_python("os.chdir('elsewhere'); racy()")
    os.environ.clear(), os.closerange(3, 1024), os.chdir("/")
    if not (pid := os.fork()):
        racy(), os._exit(0)
    os.waitpid(pid, 0), sys.stdout.flush(), os._exit(0)
"""


def test_every_kind_of_worker_reaches_the_verdict(workspace, tmp_path_factory):
    workspace.write("main.py", EVERY_WAY)
    workspace.write("site/sitecustomize.py", "OWN = 'own'")
    temporary = tmp_path_factory.mktemp("t")  # the forkserver's socket needs a short path
    environment = {"PYTHONPATH": str(workspace.path / "site"), "TMPDIR": str(temporary)}
    outcome = workspace.ascsim("run", "main.py", "--report", "report.json", "--soc", "Ascend910B3", env=environment)
    assert (outcome.code, outcome.out) == (1, "Ascend910B3 own\n")
    found = [(entry["severity"], entry["count"], entry["sites"][0]["file"]) for entry in outcome.report["findings"]]
    # The one that was killed had not come to counting.
    assert found == [("warning", 1, "copying.py"), ("error", 5, "copying.py")]
    assert not [path for path in temporary.iterdir() if not path.name.startswith("pymp-")]


LEFT_RUNNING = """
import time
from copying import *
ready, tell = os.pipe()
if not (pid := os.fork()):
    os.setsid(), os.close(1), os.close(2)
    racy(then=lambda: (os.write(tell, b"."), time.sleep(600)))
os.read(ready, 1), print(pid)
"""


def has_ended(pid):
    try:
        process = psutil.Process(pid)
        return any(not psutil.wait_procs([process], 0.05)[1] or process.status() == "zombie" for _ in range(100))
    except psutil.NoSuchProcess:
        return True


def test_a_worker_in_mid_launch_is_heard_and_ended(workspace):
    workspace.write("main.py", LEFT_RUNNING)
    outcome = workspace.ascsim("run", "main.py", "--report", "report.json")
    assert (outcome.code, outcome.kinds) == (1, ["race"])
    assert has_ended(int(outcome.out))


def test_a_run_inside_a_run_keeps_its_verdict(workspace):
    workspace.write("inner.py", "from copying import *\nin_python('racy()')")
    command = "subprocess.call([sys.executable, '-m', 'ascsim', 'run', 'inner.py'])"
    workspace.write("main.py", f"import ascsim, subprocess, sys\nprint(ascsim.run('inner.py').status, {command})")
    outcome = workspace.ascsim("run", "main.py", "--report", "report.json")
    assert (outcome.code, outcome.out, outcome.report["launches"]) == (0, "findings 1\n", [])


FORK_IN_LAUNCH = """
import threading, ascsim, ascsim.compat
ascsim.compat.install()
from copying import *
inside, forked = threading.Event(), threading.Event()
thread = threading.Thread(target=launch, kwargs={"then": lambda: (inside.set(), forked.wait())})
thread.start(), inside.wait()
with ascsim.simulate():
    if not os.fork():
        signal.alarm(60), launch()
        try:
            racy()
        except ascsim.FindingsError as error:
            print([finding.kind for finding in error.report.findings], flush=True)
        os._exit(0)
print(os.wait()[1])
forked.set(), thread.join(), launch()
"""


def test_a_fork_in_a_launch_that_waits_for_it(workspace):
    workspace.write("main.py", FORK_IN_LAUNCH)
    outcome = workspace.call(sys.executable, "main.py")
    assert (outcome.code, outcome.out) == (0, "['race']\n0\n")


TESTS = """
import multiprocessing, pytest, ascsim
from copying import *

@pytest.fixture(scope="session")
def pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        yield pool

def test_clean(pool):
    pool.apply(launch)

def test_forked(pool):
    pool.apply(racy)

def test_started():
    assert in_python("racy()") == 0

def expects():
    with ascsim.simulate() as report:
        racy()
    return len(report.errors)

def test_expected(pool):
    assert pool.apply(expects) == 1
    assert ascsim.run("inner.py").errors
"""
LATE = """
import pytest
from copying import *

@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    result = yield
    if session.items and not os.fork():
        racy(), os._exit(0)
    if session.items:
        os.wait()
    return result
"""


@pytest.mark.parametrize("flags", [("-p", "no:xdist"), ("-n1",)], ids=["plain", "xdist"])
def test_a_childs_finding_fails_its_test_or_else_the_session(workspace, flags):
    workspace.write("test_own.py", TESTS)
    workspace.write("inner.py", "from copying import *\nracy()")
    command = (sys.executable, "-m", "pytest", "-q", "--ascsim", "-p", "no:hypothesispytest", *flags)
    outcome = workspace.call(*command)
    failed = {line.split()[1].partition("::")[2] for line in outcome.out.splitlines() if line.startswith("FAILED")}
    assert failed == {"test_forked", "test_started"} and "2 passed" in outcome.out, outcome.out
    workspace.write("conftest.py", LATE)
    outcome = workspace.call(*command, "-k", "clean")
    assert outcome.code == 1 and all(text in outcome.out for text in ("outside any test", "error[race]", "1 passed"))


def test_a_closed_log_is_never_mistaken_for_the_file_that_takes_its_descriptor(tmp_path):
    descriptor, log = host.create_shared_file()
    with (tmp_path / "own").open("wb") as own:
        assert log.append(b"record")
        os.dup2(own.fileno(), descriptor)
        assert not log.append(b"record")
    os.close(descriptor)
    assert (tmp_path / "own").read_bytes() == b""
