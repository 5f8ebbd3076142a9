import multiprocessing
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def queue_dir(monkeypatch):
    """Keeps a test's queues apart from the user's and from those of other tests."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="ascsim-test-") as folder:
        monkeypatch.setenv("ASCSIM_QUEUE_DIR", folder)
        yield Path(folder)


@pytest.fixture
def start():
    """Runs a function in a forked process, which does not outlive the test."""
    processes = []

    def start(function, *args):
        process = multiprocessing.get_context("fork").Process(target=function, args=args)
        process.start()
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.join()
