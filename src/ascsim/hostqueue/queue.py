"""HostQueue: a handle on a named, bounded queue of tensor messages."""

import operator
import os
import sys
import time
import weakref
from collections.abc import Iterable, Iterator
from multiprocessing.util import Finalize
from types import TracebackType
from typing import Any, Self

from ascsim.errors import InvalidInput
from ascsim.hostqueue import files, seats, wire
from ascsim.hostqueue import layout as at
from ascsim.hostqueue.endpoint import Endpoint, deadline_after, warn_of_dropped
from ascsim.hostqueue.errors import EndOfSequence, QueueClosed, QueueExists, QueueNotFound, SourceFailed, warn
from ascsim.hostqueue.feeding import Feeder, describe
from ascsim.hostqueue.segment import Segment
from ascsim.hostqueue.tensors import Array, KeyOrders, flatten
from ascsim.hostqueue.wire import Message

MIN_DEPTH = 2
MAX_DEPTH = 0x4FFFFFFF - 1
DEFAULT_MAX_MESSAGE_BYTES = 1 << 31
_LARGEST_MESSAGE_BYTES = 1 << 40
_ATTACH_POLL_SECONDS = 0.02


class HostQueue:
    """Get one from `create` or `attach`. Threads may share it, and child processes may inherit or unpickle it.

    A `timeout` is in seconds: None waits as long as it takes, and 0 does not wait.
    """

    def __init__(self, segment: Segment) -> None:
        self.name = segment.name
        self.depth = segment.control[at.DEPTH]
        self._key_orders: KeyOrders = {}
        self._segment: Segment | None = segment
        self._endpoint: Endpoint | None = None
        self._join()
        _handles.add(self)

    @classmethod
    def create(
        cls,
        name: str,
        depth: int = 8,
        *,
        producers: int = 1,
        max_message_bytes: int = DEFAULT_MAX_MESSAGE_BYTES,
        heterogeneous: bool = False,
    ) -> Self:
        """Makes a queue for `depth` messages, which lasts until this handle is closed or its process exits.

        A sequence ends when `end` has been called `producers` times. `heterogeneous` gives payloads the prefix.
        """
        settings = {
            at.DEPTH: _within("depth", depth, MIN_DEPTH, MAX_DEPTH),
            at.PRODUCERS: _within("producers", producers, 1, MAX_DEPTH),
            at.MAX_MESSAGE_BYTES: _within("max_message_bytes", max_message_bytes, 1, _LARGEST_MESSAGE_BYTES),
            at.HETEROGENEOUS: bool(heterogeneous),
        }
        segment = Segment.create(name, settings)
        self = cls(segment)
        try:
            _claim_name(segment)
        except BaseException:
            self.close()
            raise
        return self

    @classmethod
    def attach(cls, name: str, timeout: float | None = 0) -> Self:
        """Opens a queue, waiting up to `timeout` for someone to create it. Only then is a dead owner's opened."""
        deadline = None if timeout is None else deadline_after(timeout)
        while True:
            is_late = deadline is not None and time.monotonic() >= deadline
            try:
                segment = Segment.open(files.path_of(name), name)
                if seats.owner_is_alive(segment):
                    return cls(segment)
                if is_late and segment.control[at.COUNT]:
                    segment.is_abandoned = True
                    owner = segment.control[at.OWNER_PID]
                    warn(f"the queue {name!r} holds what an earlier run has left: its owner, process {owner}, is dead")
                    return cls(segment)
                raise QueueNotFound(f"the queue {name!r} is empty and its owner is dead; create it anew")
            except QueueNotFound:
                if is_late:
                    raise
            time.sleep(_ATTACH_POLL_SECONDS)

    @staticmethod
    def destroy(name: str) -> None:
        """Frees the name, whoever owns it. Open handles can read what is queued, and then get QueueClosed."""
        segment = Segment.open(files.path_of(name), name)
        segment.destroy()
        if not seats.open_seats(segment):
            warn_of_dropped(segment, "destroyed")

    def _join(self) -> Endpoint:
        """This process's endpoint. A forked child takes a seat of its own on first use."""
        if self._endpoint is not None:
            return self._endpoint
        if self._segment is None:
            raise QueueClosed(f"this handle of the queue {self.name!r} is closed")
        endpoint = self._endpoint = Endpoint(self._segment)
        self._feeders: list[Feeder] = []
        # Unlike atexit, Finalize also runs when a multiprocessing child ends. An owner is not closed by collection.
        self._finalizer = Finalize(None, _leave_at_exit, (endpoint, self._feeders), exitpriority=0)
        if not endpoint.is_owner:
            weakref.finalize(self, _leave_when_collected, weakref.ref(endpoint), self._finalizer).atexit = False
        return endpoint

    def put(self, tensors: object, timeout: float | None = None) -> None:
        """Copies a batch into the queue as one message. QueueFull means that nothing was sent."""
        endpoint = self._join()
        pieces, size = wire.data_pieces(flatten(tensors, self._key_orders), endpoint.heterogeneous)
        endpoint.send(pieces, size, timeout)

    def end(self, timeout: float | None = None) -> None:
        """Sends end-of-sequence. Another sequence may follow."""
        self._join().send_ending("end_of_sequence", "", timeout)

    def abort(self, cause: str | BaseException = "") -> None:
        """Sends an abnormal message, even into a full queue. The reader raises SourceFailed with the cause."""
        text = describe(cause) if isinstance(cause, BaseException) else str(cause)
        self._join().send_ending("abnormal", text, None)

    def feed(self, source: Iterable[object]) -> Feeder:
        """Sends each batch of `source` from a background thread, then end-of-sequence, or abnormal if it raises."""
        endpoint = self._join()
        if not isinstance(source, Iterable) and not hasattr(source, "__getitem__"):
            raise InvalidInput(f"feed needs an iterable of batches, not a {type(source).__name__}")
        # The feeder has a seat of its own, and takes over the sequence.
        feeder = Feeder(Endpoint(endpoint.segment), source, self)
        endpoint.set_producing(at.BETWEEN_SEQUENCES)
        self._feeders[:] = [*(other for other in self._feeders if not other.done), feeder]
        return feeder

    def drain(self, timeout: float | None = None) -> None:
        """Waits until readers have taken every message. QueueFull means that time ran out."""
        self._join().drain(timeout)

    def get(self, timeout: float | None = None, *, copy: bool = True) -> list[Array]:
        """The tensors of the next message. Raises EndOfSequence or SourceFailed for the other two kinds.

        With `copy=False` they are read-only views of shared memory, which is not reused while any view of it lives.
        """
        endpoint = self._join()
        taken = endpoint.receive(timeout)
        if isinstance(taken, int):
            kind, items = wire.parse(endpoint.segment.memory, *endpoint.payload_range(taken))
            if kind == "data":
                return _tensors(endpoint, taken, items, copy)
            taken = _message(endpoint, taken, copy)
        if taken.kind == "end_of_sequence":
            raise EndOfSequence(f"the sequence in the queue {self.name!r} has ended")
        raise SourceFailed(f"the source of the queue {self.name!r} failed: {taken.cause or 'it gave no cause'}")

    def get_message(self, timeout: float | None = None, *, copy: bool = True) -> Message:
        """The next message, whatever its kind, with its head."""
        endpoint = self._join()
        taken = endpoint.receive(timeout)
        return _message(endpoint, taken, copy) if isinstance(taken, int) else taken

    def batches(self, timeout: float | None = None, *, copy: bool = True) -> Iterator[list[Array]]:
        """Calls `get` until the sequence ends."""
        try:
            while True:
                yield self.get(timeout, copy=copy)
        except EndOfSequence:
            return

    def __iter__(self) -> Iterator[list[Array]]:
        return self.batches()

    def qsize(self) -> int:
        """The number of queued messages."""
        endpoint = self._join()
        return endpoint.segment.locked(endpoint.control.__getitem__, at.COUNT)

    def close(self) -> None:
        """Cancels this handle's feeds and leaves the queue. The handle that created it also destroys it."""
        self._close(None)

    def _close(self, error: BaseException | None) -> None:
        endpoint, self._endpoint, self._segment = self._endpoint, None, None
        if endpoint is not None:
            self._finalizer.cancel()
            _leave(endpoint, self._feeders, error)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._close(error)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).attach, (self.name,)

    def __repr__(self) -> str:
        return f"<HostQueue {self.name!r}, depth {self.depth}{'' if self._segment else ', closed'}>"


def _within(what: str, value: int, lowest: int, highest: int) -> int:
    if not hasattr(value, "__index__") or not lowest <= operator.index(value) <= highest:
        raise InvalidInput(f"a queue's {what} is a whole number from {lowest} to {highest}, not {value!r}")
    return operator.index(value)


def _claim_name(segment: Segment) -> None:
    name = segment.name
    try:
        while not files.publish(segment.fd, segment.path):
            try:
                earlier = Segment.open(segment.path, name)
            except QueueNotFound:
                continue
            if seats.owner_is_alive(earlier) and not earlier.control[at.DESTROYED]:
                raise QueueExists(f"the queue {name!r} exists, and belongs to process {earlier.control[at.OWNER_PID]}")
            files.unpublish(earlier.fd, earlier.path)
            if not seats.open_seats(earlier):
                warn_of_dropped(earlier, "created anew after its owner died")
    except OSError as error:
        raise files.storage_error(error, segment.path.parent, f"naming the queue {name!r}") from error


def _tensors(endpoint: Endpoint, block: int, items: list[wire.Item], copy: bool) -> list[Array]:
    if not copy:
        first, _ = endpoint.payload_range(block)
        relative = [(code, dims, start - first, size) for code, dims, start, size in items]
        return wire.arrays(endpoint.lend(block), relative, copy=False)
    try:
        return wire.arrays(endpoint.segment.memory, items, copy=True)
    finally:
        endpoint.finish(block)


def _message(endpoint: Endpoint, block: int, copy: bool) -> Message:
    head, cause = endpoint.head(block), endpoint.cause(block).decode(errors="ignore")
    kind, items = wire.parse(endpoint.segment.memory, *endpoint.payload_range(block))
    return Message(kind, _tensors(endpoint, block, items, copy), head, cause)


def _leave(endpoint: Endpoint, feeders: list[Feeder], error: BaseException | None) -> None:
    orderly = isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code)
    failure = None if error is None or orderly else describe(error)
    # A reader that stops its own feed early knows that it has.
    is_quiet = endpoint.is_consuming and not all(feeder.done for feeder in feeders)
    try:
        for feeder in feeders:
            feeder._stop(failure or "its handle was closed before the feed was over; call wait() on the feeder first")
    finally:
        endpoint.close(failure, is_quiet=is_quiet)


def _leave_at_exit(endpoint: Endpoint, feeders: list[Feeder]) -> None:
    # A failing multiprocessing child is still handling its exception; a failing script has left it in sys.last_value.
    uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    _leave(endpoint, feeders, sys.exception() or uncaught)


def _leave_when_collected(reference: weakref.ref[Endpoint], at_exit: Finalize) -> None:
    if at_exit.still_active() and (endpoint := reference()):
        at_exit.cancel()
        endpoint.close(None)


_handles: weakref.WeakSet[HostQueue] = weakref.WeakSet()


def _forget_parents_seats() -> None:
    for handle in _handles:
        handle._finalizer.cancel()
        handle._endpoint = None


os.register_at_fork(after_in_child=_forget_parents_seats)
