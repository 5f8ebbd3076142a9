import itertools
import threading
import time

import numpy as np
import pytest

from ascsim.errors import InvalidInput
from ascsim.hostqueue import HostQueue, QueueClosed, SourceFailed

pytestmark = pytest.mark.usefixtures("queue_dir")


def test_a_feed_sends_every_batch_and_then_the_end():
    batches = [(np.full((2, 3), number, np.float32), np.arange(number)) for number in range(50)]
    with HostQueue.create("q", 2) as queue:
        feeder = queue.feed(iter(batches))
        np.testing.assert_equal([tuple(tensors) for tensors in queue], batches)
        assert feeder.wait(10)
        assert feeder.sent == 50


def test_a_feed_runs_no_further_ahead_than_the_depth():
    source = itertools.count()
    with HostQueue.create("q", 3) as queue:
        feeder = queue.feed(source)
        while feeder.sent < 3:
            time.sleep(0.01)
        assert not feeder.wait(0.1)
        assert feeder.sent == 3
        assert next(source) <= 4


def test_mappings_keep_the_key_order_of_the_first():
    with HostQueue.create("q") as queue:
        queue.feed([{"x": 1, "label": 2}, {"label": 4, "x": 3}])
        assert list(queue) == [[1, 2], [3, 4]]


def test_a_source_that_raises_reaches_the_reader_after_its_batches():
    def source():
        yield from (1, 2)
        raise ValueError("row 3 is 坏的")

    with HostQueue.create("q", 2) as queue:
        with pytest.raises(ValueError, match="row 3"):
            queue.feed(source()).wait(10)
        assert [queue.get(), queue.get()] == [[1], [2]]
        with pytest.raises(SourceFailed, match=r"(?s)ValueError: row 3 is 坏的.*in source"):
            list(queue)


def test_a_batch_that_cannot_be_sent_is_reported_on_both_sides():
    with HostQueue.create("q") as queue:
        with pytest.raises(InvalidInput, match="None"):
            queue.feed([None]).wait(10)
        with pytest.raises(SourceFailed, match="None"):
            queue.get(10)
        with pytest.raises(InvalidInput, match="iterable"):
            queue.feed(lambda: 1)


def test_a_long_cause_is_cut():
    with HostQueue.create("q") as queue:
        queue.abort("x" + "坏" * 100_000)
        cause = queue.get_message().cause
        assert cause == "x" + "坏" * 2047


def test_a_cancelled_feed_does_not_look_finished():
    with HostQueue.create("q", 2) as queue:
        feeder = queue.feed(itertools.count())
        assert queue.get(10) == [0]
        feeder.cancel()
        assert feeder.wait(10)
        assert [queue.get(0) for _ in range(1, feeder.sent)] == [[number] for number in range(1, feeder.sent)]
        with pytest.raises(SourceFailed, match="cancelled"):
            queue.get(0)


def test_closing_does_not_hang_on_a_stuck_source(monkeypatch):
    monkeypatch.setattr("ascsim.hostqueue.feeding._CANCEL_SECONDS", 0.01)
    unstuck = threading.Event()
    with HostQueue.create("q") as reader:
        with HostQueue.attach("q") as writer:
            feeder = writer.feed(unstuck.wait() for _ in range(1))
        with pytest.raises(SourceFailed, match="closed before the feed was over"):
            reader.get(0)
        unstuck.set()
        assert feeder.wait(10)
        assert reader.qsize() == 0


def test_a_feed_outlives_the_last_reference_to_its_handle():
    with HostQueue.create("q", 2) as queue:
        HostQueue.attach("q").feed(range(10))
        assert list(queue) == [[number] for number in range(10)]


def test_a_feed_stops_when_the_queue_is_destroyed():
    with HostQueue.create("q", 2):
        feeder = HostQueue.attach("q").feed(itertools.count())
    with pytest.raises(QueueClosed, match="destroyed"):
        feeder.wait(10)
