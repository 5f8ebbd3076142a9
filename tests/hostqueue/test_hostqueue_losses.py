"""No batch is lost, repeated or taken from a dead run without somebody being told."""

import os
import signal
import threading
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest

from ascsim.hostqueue import HostQueue, PeerDied, QueueWarning, SourceFailed, files

pytestmark = [pytest.mark.usefixtures("queue_dir"), pytest.mark.filterwarnings("error::ascsim.hostqueue.QueueWarning")]


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def filled(count, **settings):
    queue = HostQueue.create("q", 16, **settings)
    queue.feed(range(count)).wait()
    return queue


def numbers(batches):
    return [int(tensors[0]) for tensors in batches]


def fail_in_with(queue):
    with HostQueue.attach("q") as reader:
        reader.get()
        raise SystemExit(1)


def die_beside_a_busy_thread(queue):
    queue.get()
    (thread := threading.Thread(target=lambda: (queue.get(), queue.get()))).start()
    die(thread.join())


@pytest.mark.parametrize("heterogeneous", [False, True])
@pytest.mark.parametrize(
    ("reader", "rest"),
    [
        (lambda queue: die(queue.get()), [0, 1, 2, 3]),
        (lambda queue: die(queue.get(), queue.get(copy=False)), [1, 2, 3]),
        (fail_in_with, [0, 1, 2, 3]),
        (die_beside_a_busy_thread, [0, 2, 3]),
    ],
)
def test_a_dead_readers_batch_is_delivered_again(start, reader, rest, heterogeneous):
    with filled(4, heterogeneous=heterogeneous) as queue:
        (process := start(reader, queue)).join()
        with pytest.warns(QueueWarning, match=f"message . .* again: it was held by process {process.pid}"):
            assert numbers(queue) == rest


def test_it_comes_before_the_ending_for_a_reader_that_is_under_way(start):
    with filled(4) as queue:
        queue.get()
        start(lambda: die(queue.get())).join()
        with pytest.warns(QueueWarning, match="message 2"):
            assert numbers(queue) == [2, 3, 1]


def test_a_reader_that_closes_has_finished_its_batch(start):
    with filled(2) as queue:
        start(lambda: die(queue.get(), queue.close())).join()
        assert numbers(queue) == [1]


@pytest.mark.parametrize("ask", [HostQueue.get, HostQueue.drain])
def test_a_batch_whose_sequence_has_ended_is_reported_and_not_put_into_the_next(start, ask):
    reading, writing = os.pipe()
    with filled(2) as queue:
        process = start(lambda: (queue.get(), os.write(writing, b"."), signal.pause()))
        os.read(reading, 1)
        assert numbers(queue) == [1]
        process.kill(), process.join()
        with pytest.raises(PeerDied, match=f"process {process.pid}, died or failed holding message 1"):
            ask(queue, 0)
        queue.feed([7]).wait()
        assert numbers(queue) == [7]


def test_a_batch_that_kills_its_readers_is_tried_twice(start):
    with filled(2) as queue:
        for _ in range(2):
            start(lambda: die(warnings.simplefilter("ignore"), queue.get())).join()
        with pytest.raises(PeerDied, match="holding message 1"):
            queue.get()
        assert numbers(queue) == [1]


def test_an_owner_that_closes_says_what_it_drops(start):
    with pytest.warns(QueueWarning, match="3 undelivered batches are dropped") as caught:
        filled(3).close()
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(QueueWarning, match="1 undelivered batch is dropped"), filled(1) as queue:
        start(lambda: die(queue.get())).join()


def test_a_reader_that_stays_drops_nothing_until_it_leaves():
    with filled(3):
        reader = HostQueue.attach("q")
    reader.get()
    with pytest.warns(QueueWarning, match="2 undelivered"):
        reader.close()


def test_an_unread_ending_is_no_loss():
    with filled(1) as queue:
        assert queue.get() == [0]


def test_a_dead_runs_batches_are_no_clean_sequence(start):
    start(lambda: die(filled(2))).join()
    with pytest.warns(QueueWarning, match="an earlier run"):
        queue = HostQueue.attach("q", 0.05)
    with queue:
        assert [queue.get(), queue.get()] == [[0], [1]]
        with pytest.raises(PeerDied, match="had died before this handle attached"):
            queue.get()


def test_a_new_runs_reader_waits_for_the_new_owner(start, monkeypatch):
    start(lambda: die(filled(2))).join()
    owners = []
    monkeypatch.setattr("time.sleep", lambda _: owners.append(filled(3)))
    with pytest.warns(QueueWarning, match="2 undelivered .* created anew"):
        reader = HostQueue.attach("q", 60)
    with reader, owners[0]:
        assert numbers(reader) == [0, 1, 2]


def test_a_sequence_with_a_dead_producers_part_in_it_is_marked(start):
    with HostQueue.create("q") as queue:
        start(lambda: die(queue.put(9))).join()
        queue.feed([0]).wait()
        with pytest.warns(QueueWarning, match="lacks the rest of the batches of process"):
            assert numbers(queue) == [9, 0]
        queue.feed([0]).wait()
        assert numbers(queue) == [0]


def test_a_file_of_the_first_release_opens_whole():
    """Its owner sent the messages below, the first of which a reader took and finished, and was killed."""
    path = files.path_of("train")
    path.write_bytes(zlib.decompress(Path(__file__).with_name("queue-version-1.zlib").read_bytes()))
    path.chmod(0o600)
    with pytest.warns(QueueWarning, match="an earlier run"):
        queue = HostQueue.attach("train")
    with queue:
        message = queue.get_message()
        assert (message.trans_id, queue.depth) == (2, 8)
        np.testing.assert_array_equal(message.tensors[0], np.arange(6, dtype=np.float16).reshape(2, 3), strict=True)
        assert message.tensors[1].tolist() == [b"a", b"bc"]
        assert queue.get() == []
        with pytest.raises(PeerDied):
            queue.get()
        assert queue.get() == [5]
        with pytest.raises(SourceFailed, match="the disk broke"):
            queue.get()
