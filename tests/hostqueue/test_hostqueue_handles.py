import gc
import os
import pickle
import queue as standard_queue
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascsim.errors import InvalidInput
from ascsim.hostqueue import (
    EndOfSequence,
    HostQueue,
    MessageTooLarge,
    QueueClosed,
    QueueEmpty,
    QueueError,
    QueueExists,
    QueueFull,
    QueueNotFound,
    SourceFailed,
    listing,
)

pytestmark = pytest.mark.usefixtures("queue_dir")


def numbers(queue):
    return [int(tensors[0]) for tensors in queue.batches(timeout=10)]


@pytest.mark.parametrize("name", ["a" * 127, "../训练 data/0", "é" * 63])
def test_a_name_is_any_text_of_up_to_127_bytes(name, queue_dir):
    with HostQueue.create(name) as owner, HostQueue.attach(name) as other:
        owner.put([1])
        assert (other.name, other.get()) == (name, [1])
        assert len(list(queue_dir.iterdir())) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": ""},
        {"name": "a" * 128},
        {"name": "é" * 64},
        {"name": "a\0"},
        {"name": 3},
        {"depth": 1},
        {"depth": 0x4FFFFFFF},
        {"depth": 2.0},
        {"producers": 0},
        {"max_message_bytes": 0},
    ],
)
def test_settings_past_the_limits_are_refused(arguments, queue_dir):
    with pytest.raises(InvalidInput, match=next(iter(arguments))):
        HostQueue.create(**{"name": "q", **arguments})
    assert not list(queue_dir.iterdir())


def test_the_greatest_depth_costs_no_memory():
    with HostQueue.create("q", 0x4FFFFFFE) as queue:
        assert queue.depth == 0x4FFFFFFE
        assert listing.status("q").memory_bytes < 1 << 22


@pytest.mark.parametrize("timeout", [-1, float("nan"), "1"])
def test_a_bad_timeout_is_refused(timeout):
    with HostQueue.create("q") as queue, pytest.raises(InvalidInput, match="timeout"):
        queue.get(timeout)


def test_a_name_has_one_owner_at_a_time(queue_dir):
    with HostQueue.create("q") as owner:
        owner.put([1])
        with pytest.raises(QueueExists, match=str(os.getpid())):
            HostQueue.create("q")
        assert HostQueue.attach("q").get() == [1]
    assert not list(queue_dir.iterdir())
    with pytest.raises(QueueNotFound):
        HostQueue.attach("q")
    with pytest.raises(QueueClosed):
        owner.put([1])


def test_attach_can_wait_for_the_queue():
    with ThreadPoolExecutor() as pool:
        attached = pool.submit(HostQueue.attach, "q", timeout=10)
        time.sleep(0.05)
        with HostQueue.create("q", 5):
            assert attached.result().depth == 5


def test_a_destroyed_queue_can_be_read_to_its_end_and_frees_its_name():
    with HostQueue.create("q") as old:
        old.put([1])
        HostQueue.destroy("q")
        with HostQueue.create("q", 3):
            with pytest.raises(QueueClosed, match="destroyed"):
                old.put([2])
            assert old.get() == [1]
            with pytest.raises(QueueClosed, match="destroyed"):
                old.get()
            old.close()
            assert HostQueue.attach("q").depth == 3


def test_only_the_owning_user_can_open_a_queue(queue_dir):
    umask = os.umask(0)
    try:
        queue = HostQueue.create("q")
    finally:
        os.umask(umask)
    with queue:
        [file] = queue_dir.iterdir()
        assert file.stat().st_mode & 0o777 == 0o600
        file.chmod(0o660)
        with pytest.raises(QueueError, match="only this user"):
            HostQueue.attach("q")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_file_is_not_taken_for_a_queue(queue_dir):
    with HostQueue.create("q"):
        os.chown(next(queue_dir.iterdir()), 12345, -1)
        with pytest.raises(QueueError, match="only this user"):
            HostQueue.attach("q")


def test_a_missing_folder_is_named(monkeypatch, queue_dir):
    monkeypatch.setenv("ASCSIM_QUEUE_DIR", str(queue_dir / "missing"))
    with pytest.raises(QueueError, match="missing"):
        HostQueue.create("q")


@pytest.mark.parametrize("timeout", [0, 0.05])
def test_a_full_queue_asks_for_a_resend_and_loses_nothing(timeout):
    with HostQueue.create("q", 2) as queue:
        with pytest.raises(QueueEmpty) as empty:
            queue.get(timeout)
        queue.put([1])
        queue.put([2])
        before = time.monotonic()
        with pytest.raises(QueueFull, match="send it again") as full:
            queue.put([3], timeout)
        assert time.monotonic() - before >= timeout
        with pytest.raises(QueueFull):
            queue.end(timeout)
        first = queue.get_message()
        queue.put([3], timeout)
        messages = [first, queue.get_message(), queue.get_message()]
    assert [(message.trans_id, *message.tensors) for message in messages] == [(1, 1), (2, 2), (3, 3)]
    assert isinstance(full.value, standard_queue.Full) and isinstance(empty.value, standard_queue.Empty)


def test_transaction_ids_count_all_kinds_per_queue():
    with HostQueue.create("a") as a, HostQueue.attach("a") as other, HostQueue.create("b") as b:
        a.put([1])
        b.put([1])
        other.abort("why")
        a.end()
        messages = [a.get_message() for _ in range(3)]
        assert [(message.kind, message.trans_id, message.cause) for message in messages] == [
            ("data", 1, ""),
            ("abnormal", 2, "why"),
            ("end_of_sequence", 3, ""),
        ]
        assert b.get_message().trans_id == 1


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.sampled_from(["copy", "view", "drop", 0, 100, 130, 5000, 6000, 1 << 20]), max_size=40))
def test_a_queue_behaves_as_a_bounded_list(steps):
    waiting, kept = [], []
    with HostQueue.create("q", 3) as queue:
        for number, step in enumerate(steps):
            if step == "drop":
                del kept[::2]
            elif isinstance(step, int) and len(waiting) == 3:
                with pytest.raises(QueueFull):
                    queue.put([np.zeros(step, np.uint8)], 0)
            elif isinstance(step, int):
                waiting.append(np.full(step, number, np.uint8))
                queue.put([waiting[-1]], 0)
            elif waiting:
                kept.append((waiting.pop(0), queue.get(0, copy=step == "copy")[0]))
            else:
                with pytest.raises(QueueEmpty):
                    queue.get(0)
            assert queue.qsize() == len(waiting)
    assert all(np.array_equal(sent, received) for sent, received in kept)


def test_a_view_stays_valid_through_traffic_and_after_closing():
    with HostQueue.create("q", 2) as owner:
        with HostQueue.attach("q") as reader:
            owner.put([np.arange(1000)])
            part = reader.get(copy=False)[0][10:20]
        del reader
        gc.collect()
        for _ in range(20):
            with HostQueue.attach("q") as other:
                other.put([np.zeros(1000, int)])
                other.get()
    assert part.tolist() == list(range(10, 20))
    assert not part.flags.writeable


def test_a_view_is_the_shared_memory_itself(queue_dir):
    with HostQueue.create("q") as queue:
        queue.put([np.frombuffer(b"original", np.uint8)])
        [view] = queue.get(copy=False)
        with next(queue_dir.iterdir()).open("r+b") as file:
            file.seek(file.read().index(b"original"))
            file.write(b"replaced")
        assert view.tobytes() == b"replaced"


@pytest.mark.parametrize("copy", [True, False])
def test_memory_and_descriptors_do_not_grow_with_traffic(copy):
    batch = [np.ones(1 << 18, np.uint8)]
    with HostQueue.create("q", 2) as owner:
        gc.collect()
        descriptors = len(os.listdir("/proc/self/fd"))
        for _ in range(100):
            HostQueue.attach("q").put(batch)
            owner.get(copy=copy)
        assert listing.status("q").memory_bytes < 8 << 18
        assert len(os.listdir("/proc/self/fd")) <= descriptors + 3


def test_a_message_that_is_too_large_is_refused():
    with HostQueue.create("q", max_message_bytes=172) as queue:
        with pytest.raises(MessageTooLarge, match=r"173 bytes.*at most 172"):
            queue.put([np.zeros(101, np.uint8)])
        queue.put([np.zeros(100, np.uint8)])
        assert queue.get_message().trans_id == 1
    with HostQueue.create("q") as queue, pytest.raises(MessageTooLarge):
        queue.put([np.broadcast_to(0, 1 << 40)])


def test_sequences_follow_each_other():
    with HostQueue.create("q") as queue:
        for epoch in ([1, 2], [], [3]):
            for number in epoch:
                queue.put([number])
            queue.end()
        assert [numbers(queue) for _ in range(3)] == [[1, 2], [], [3]]
        with pytest.raises(QueueEmpty):
            queue.get(0)


def test_one_ending_reaches_every_reader_once():
    with HostQueue.create("q") as queue:
        readers = [HostQueue.attach("q") for _ in range(3)]
        queue.end()
        for reader in readers:
            with pytest.raises(EndOfSequence):
                reader.get(0)
        queue.abort("disk on fire")
        for reader in readers:
            with pytest.raises(SourceFailed, match="disk on fire"):
                reader.get(0)
            with pytest.raises(QueueEmpty):
                reader.get(0)


def test_a_sequence_ends_with_its_last_producer():
    with HostQueue.create("q", producers=2) as queue, HostQueue.attach("q") as other:
        for _ in range(2):
            queue.put([1])
            queue.end()
            other.put([2])
            other.end()
        assert [numbers(queue), numbers(queue)] == [[1, 2], [1, 2]]


def test_threads_share_a_handle():
    def send(first):
        for number in range(first, first + 500):
            queue.put([number])
        queue.end()

    with ThreadPoolExecutor(6) as pool, HostQueue.create("q", 4, producers=3) as queue:
        readers = [pool.submit(numbers, queue) for _ in range(3)]
        list(pool.map(send, (0, 500, 1000)))
        assert sorted(number for reader in readers for number in reader.result()) == list(range(1500))


def test_closing_releases_a_waiting_thread():
    with HostQueue.create("q"), ThreadPoolExecutor() as pool:
        with HostQueue.attach("q") as queue:
            waiting = pool.submit(queue.get, 10)
            time.sleep(0.05)
        with pytest.raises(QueueClosed):
            waiting.result()


def test_waiting_sleeps_instead_of_polling():
    with HostQueue.create("q") as queue:
        before = resource.getrusage(resource.RUSAGE_THREAD)
        with pytest.raises(QueueEmpty):
            queue.get(0.4)
        after = resource.getrusage(resource.RUSAGE_THREAD)
    assert 1 <= after.ru_nvcsw - before.ru_nvcsw < 10


def test_sleepers_are_woken_without_waiting_for_their_next_check(monkeypatch):
    monkeypatch.setattr("ascsim.hostqueue.endpoint._PEER_CHECK_SECONDS", 1000)
    with ThreadPoolExecutor() as pool, HostQueue.create("q", 2) as queue:
        reader = pool.submit(queue.get)
        time.sleep(0.05)
        queue.put([1])
        assert reader.result(10) == [1]
        queue.put([2])
        queue.put([3])
        writer = pool.submit(queue.put, [4])
        time.sleep(0.05)
        queue.get()
        writer.result(10)
        assert queue.qsize() == 2


def test_drain_waits_for_the_readers():
    with HostQueue.create("q") as queue:
        queue.put([1])
        with pytest.raises(QueueFull, match="unread"):
            queue.drain(0)
        threading.Timer(0.05, queue.get).start()
        queue.drain(10)
        assert queue.qsize() == 0


def test_a_pickled_handle_attaches():
    with HostQueue.create("q") as queue:
        with pickle.loads(pickle.dumps(queue)) as copy:
            copy.put([1])
        assert HostQueue.attach("q").get(0) == [1]
