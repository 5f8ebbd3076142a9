import ctypes
import itertools
import mmap
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ascsim.hostqueue import (
    EndOfSequence,
    HostQueue,
    OutOfSharedMemory,
    PeerDied,
    QueueEmpty,
    QueueExists,
    QueueFull,
    QueueNotFound,
    SourceFailed,
    listing,
)

pytestmark = pytest.mark.usefixtures("queue_dir")
PACKAGE = str(Path(listing.__file__).parent)


@pytest.fixture(autouse=True)
def frequent_peer_checks(monkeypatch):
    monkeypatch.setattr("ascsim.hostqueue.endpoint._PEER_CHECK_SECONDS", 0.005)


def shared_number():
    return ctypes.c_int64.from_buffer(mmap.mmap(-1, 8))


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def batch(number):
    return [np.full((10, 1000, 100_000)[number % 3], number)]


def number_of(tensors):
    number = int(tensors[0][0])
    assert np.array_equal(tensors[0], batch(number)[0]), "a torn message"
    return number


def read_until(error, queue, timeout=20):
    numbers = []
    with pytest.raises(error):
        while True:
            numbers.append(number_of(queue.get(timeout)))
    return numbers


def python(code, *wrapper):
    script = f"import numpy as np\nfrom ascsim.hostqueue import *\n{code}"
    return subprocess.run([*wrapper, sys.executable, "-c", script], capture_output=True, text=True, timeout=60)


def test_several_producers_and_consumers_lose_repeat_tear_and_reorder_nothing():
    soak = Path(__file__).parents[2] / "benchmarks" / "host_queue_soak.py"
    run = subprocess.run([sys.executable, soak, "--messages", "20000"], capture_output=True, text=True, timeout=100)
    assert run.returncode == 0, run.stderr
    assert "20,000 messages" in run.stdout
    assert "0 lost, 0 repeated, 0 torn, 0 out of order" in run.stdout


@pytest.mark.parametrize("seed", range(25))
def test_a_producer_killed_at_a_random_moment(seed, start):
    finished = shared_number()

    def produce():
        for number in itertools.count():
            queue.put(batch(number))
            finished.value += 1

    with HostQueue.create("q", 4) as queue:
        producer = start(produce)
        chance = random.Random(seed)
        numbers = [number_of(queue.get(20)) for _ in range(chance.randrange(1, 60))]
        time.sleep(chance.random() * 2e-4)
        producer.kill()
        numbers += read_until(PeerDied, queue)
    assert numbers == list(range(len(numbers)))
    assert len(numbers) - finished.value in (0, 1)


@pytest.mark.parametrize("seed", range(25))
def test_a_consumer_killed_at_a_random_moment(seed, start):
    handled = shared_number()

    def consume():
        for tensors in queue.batches(copy=seed % 2 == 0):
            assert number_of(tensors) == handled.value
            handled.value += 1

    with HostQueue.create("q", 4) as queue:
        consumer = start(consume)
        chance = random.Random(seed)
        last = chance.randrange(5, 60)
        with pytest.raises(PeerDied, match=f"consumer.*process {consumer.pid}"):
            for sent in itertools.count():
                queue.put(batch(sent), 20)
                if sent == last:
                    time.sleep(chance.random() * 2e-4)
                    consumer.kill()
        consumer.join()
        assert consumer.exitcode == -signal.SIGKILL
        rest = read_until(QueueEmpty, queue, 0)
    # Only the message that the consumer held may come twice.
    assert rest in (list(range(handled.value, sent)), list(range(handled.value - 1, sent)))


def strike_at(step, blow):
    """Calls `blow` before the given line of the queue's own code. Random kills seldom hit the narrow gaps."""
    steps = itertools.count()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE) or frame.f_code.co_filename.endswith("wire.py"):
            return None
        if event == "line" and next(steps) == step:
            blow()
        return trace

    sys.settrace(trace)


def each_death(start, prepare, act):
    """Yields a queue holding 0 and 1 after a process died in `act`, once for every line that it runs."""

    def victim():
        prepare(queue)
        strike_at(step, die)
        act(queue)
        os._exit(0)

    for step in itertools.count():
        with HostQueue.create("q", 4) as queue:
            queue.put(batch(0))
            queue.put(batch(1))
            process = start(victim)
            process.join()
            if process.exitcode == 0:
                assert step > 30
                return
            assert process.exitcode == -signal.SIGKILL
            yield queue


def test_a_producer_killed_at_every_line_of_put(start):
    for queue in each_death(start, HostQueue.qsize, lambda queue: queue.put(batch(2))):
        queue.put(batch(5))
        assert read_until(PeerDied, queue) in ([0, 1, 5], [0, 1, 2, 5])


def test_a_producer_killed_at_every_line_of_end(start):
    for queue in each_death(start, HostQueue.qsize, HostQueue.end):
        assert read_until((PeerDied, EndOfSequence), queue) == [0, 1]


def test_a_consumer_killed_at_every_line_of_get(start):
    for queue in each_death(start, HostQueue.get, HostQueue.get):
        queue.put(batch(3))
        queue.put(batch(4))
        assert read_until(QueueEmpty, queue, 0) in ([0, 1, 3, 4], [1, 3, 4])


def test_ctrl_c_leaves_the_queue_usable_by_all(start):
    def interrupt(*_):
        if sys._getframe(1).f_code.co_filename.startswith(PACKAGE):
            raise KeyboardInterrupt

    def interrupted_again_and_again():
        signal.signal(signal.SIGALRM, interrupt)
        queue.qsize()
        signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
        last, interruptions = -1, 0
        for number in itertools.count(0, 3):
            try:
                queue.put(batch(number))
                while queue.qsize():
                    last, before = number_of(queue.get(0)), last
                    assert last > before
            except KeyboardInterrupt:
                interruptions += 1
            if interruptions == 1000:
                signal.setitimer(signal.ITIMER_REAL, 0)
                return

    with HostQueue.create("q", 1000) as queue:
        process = start(interrupted_again_and_again)
        process.join(30)
        assert process.exitcode == 0


def test_a_process_stopped_inside_the_lock_does_not_defeat_a_timeout(start, monkeypatch):
    monkeypatch.setattr("ascsim.hostqueue.segment._LOCK_SLICE_SECONDS", 0.01)
    with HostQueue.create("q") as queue:
        process = start(lambda: queue._join().segment.locked(signal.raise_signal, signal.SIGSTOP))
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        with pytest.raises(QueueFull):
            queue.put([1], 0)
        with pytest.raises(QueueEmpty):
            queue.get(0)
        assert listing.status("q").queued == 0
        process.kill()
        queue.put([1], 20)
        assert queue.get(0) == [1]


def test_a_death_is_no_error_while_another_does_the_job(start):
    with HostQueue.create("q", 2) as queue, HostQueue.attach("q") as survivor:
        survivor.put([1])
        start(lambda: die(queue.put([2]))).join()
        assert [queue.get(), queue.get()] == [[1], [2]]
        with pytest.raises(QueueEmpty):
            queue.get(0)
        survivor.put([3])
        start(lambda: die(queue.get())).join()
        survivor.put([4])
        survivor.end()
        with pytest.raises(QueueFull):
            survivor.put([5], 0)
        assert list(queue) == [[3], [4]]
        with pytest.raises(QueueEmpty):
            queue.get(0)


def test_a_dead_producers_missing_end_is_an_error(start):
    with HostQueue.create("q", producers=2) as queue, HostQueue.attach("q") as survivor:
        start(lambda: die(queue.put(batch(0)))).join()
        survivor.put(batch(1))
        survivor.end()
        assert read_until(PeerDied, queue) == [0, 1]


def test_a_surviving_worker_does_not_hide_its_parents_death(start):
    worker = shared_number()

    def loader():
        yield batch(0)
        if pid := os.fork():
            worker.value = pid
            die()
        time.sleep(60)
        os._exit(0)

    with HostQueue.create("q") as queue:
        start(lambda: queue.feed(loader()).wait())
        until(lambda: worker.value)
        try:
            assert read_until(PeerDied, queue) == [0]
        finally:
            os.kill(worker.value, signal.SIGKILL)


def test_a_dead_owners_messages_are_delivered_and_its_memory_is_removed(start, queue_dir):
    start(lambda: die(HostQueue.create("q").put(batch(0)))).join()
    with HostQueue.attach("q") as queue:
        assert read_until(PeerDied, queue) == [0]
    assert not list(queue_dir.iterdir())


def test_a_dead_owners_name_goes_to_exactly_one_of_its_claimants(start):
    start(lambda: die(HostQueue.create("q"))).join()
    with pytest.raises(QueueNotFound, match="owner is dead"):
        HostQueue.attach("q")
    go, outcomes = shared_number(), [shared_number() for _ in range(6)]

    def claim(outcome):
        until(lambda: go.value)
        try:
            HostQueue.create("q")
            outcome.value = os.getpid()
        except QueueExists:
            outcome.value = -1
        time.sleep(60)

    for outcome in outcomes:
        start(claim, outcome)
    go.value = 1
    until(lambda: all(outcome.value for outcome in outcomes))
    assert [outcome.value for outcome in outcomes if outcome.value > 0] == [listing.status("q").owner_pid]


def test_a_child_that_returns_without_closing_has_not_died(start):
    with HostQueue.create("q") as queue:
        start(queue.put, batch(0)).join()
        start(queue.close).join()
        assert read_until(QueueEmpty, HostQueue.attach("q"), 0) == [0]


def test_an_uncaught_exception_reaches_the_other_side(start):
    with HostQueue.create("q", 2) as queue:
        start(lambda: (queue.put(batch(0)), 1 / 0)).join()
        assert number_of(queue.get()) == 0
        with pytest.raises(SourceFailed, match="ZeroDivisionError"):
            queue.get(0)
        python("queue = HostQueue.attach('q'); queue.put([1]); [][0]")
        assert queue.get() == [1]
        with pytest.raises(SourceFailed, match="IndexError"):
            queue.get(0)


def test_a_consumer_that_fails_releases_the_producer():
    with HostQueue.create("q", 2) as queue:
        feeder = queue.feed(itertools.count())
        with pytest.raises(ZeroDivisionError), HostQueue.attach("q") as reader:
            1 / int(reader.get()[0])
        with pytest.raises(PeerDied, match="consumer"):
            feeder.wait(20)


def test_a_normal_exit_leaves_no_shared_memory(queue_dir, start):
    run = python(
        "import itertools\n"
        "queue = HostQueue.create('q'); queue.feed(itertools.count()); view = queue.get(copy=False); print(*view)"
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, "0\n", "")
    start(HostQueue.create, "of a child").join()
    assert not list(queue_dir.iterdir())


def test_a_file_size_limit_gives_an_error(start):
    def put_too_much():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        with pytest.raises(OutOfSharedMemory, match="ran out"):
            queue.put([np.ones(1 << 20)])
        queue.put([1])

    with HostQueue.create("q") as queue:
        process = start(put_too_much)
        process.join()
        assert (process.exitcode, queue.get(0)) == (0, [1])


def test_a_full_file_system_gives_an_error_and_loses_nothing():
    private_tmpfs = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$ASCSIM_QUEUE_DIR" && "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*private_tmpfs, "true"], capture_output=True).returncode:
        pytest.skip("this system does not let a user mount a small tmpfs")
    code = """
queue = HostQueue.create("q", 100_000)
for size in (1 << 20, 3 << 20, 5 << 20, 50_000, 100):
    sent = 0
    try:
        while True:
            queue.put([np.full(size, sent % 251, np.uint8)])
            sent += 1
    except OutOfSharedMemory as error:
        assert "ASCSIM_QUEUE_DIR" in str(error)
    if size == 100:
        try:
            HostQueue.create("another")
        except OutOfSharedMemory:
            print("refused")
    assert all((queue.get(0)[0] == number % 251).all() for number in range(sent))
    print(min(sent, 50))
"""
    run = python(code, *private_tmpfs)
    assert (run.returncode, run.stdout.split()) == (0, ["3", "1", "0", "50", "refused", "50"]), run.stderr


def test_a_reader_that_has_not_imported_ml_dtypes_gets_bfloat16():
    with HostQueue.create("q") as queue:
        queue.put([np.array([1.5], ml_dtypes.bfloat16)])
        assert python("[x] = HostQueue.attach('q').get(); print(x.dtype, x)").stdout == "bfloat16 [1.5]\n"
