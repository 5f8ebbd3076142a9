"""Streams an iterable into a queue from a background thread."""

import threading
import traceback
from collections.abc import Iterable

from ascsim.hostqueue import layout as at
from ascsim.hostqueue import wire
from ascsim.hostqueue.endpoint import Endpoint, deadline_after
from ascsim.hostqueue.errors import QueueClosed
from ascsim.hostqueue.tensors import KeyOrders, flatten

# How long `cancel` waits for the source to hand control back.
_CANCEL_SECONDS = 1.0


def describe(error: BaseException) -> str:
    """The error first, so that it survives the limit on a cause's length."""
    summary = "".join(traceback.format_exception_only(error)).strip()
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    return f"{summary}\nThe sender's traceback:\n{frames}" if frames else summary


class Feeder:
    """What `HostQueue.feed` returns. `sent` counts the batches that are in the queue or through it."""

    def __init__(self, endpoint: Endpoint, source: Iterable[object], handle: object) -> None:
        self.sent = 0
        self._endpoint: Endpoint | None = endpoint
        self._error: BaseException | None = None
        self._cancelled = False
        endpoint.set_producing(at.MID_SEQUENCE)
        # The thread keeps the handle alive: collecting it would close it, and cancel the feed.
        self._thread = threading.Thread(
            target=self._run, args=(endpoint, source, handle), name="ascsim-feeder", daemon=True
        )
        self._thread.start()

    def _run(self, endpoint: Endpoint, source: Iterable[object], _handle: object) -> None:
        key_orders: KeyOrders = {}
        failure = None
        try:
            for batch in source:
                endpoint.send(*wire.data_pieces(flatten(batch, key_orders), endpoint.heterogeneous), None)
                self.sent += 1
            endpoint.send_ending("end_of_sequence", "", None)
        except BaseException as error:
            if not (self._cancelled and isinstance(error, QueueClosed)):
                self._error, failure = error, describe(error)
        endpoint.close(failure, is_quiet=True)
        self._endpoint = None

    @property
    def done(self) -> bool:
        return not self._thread.is_alive()

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until the feed is over, and raises what stopped it, if anything. False means that time ran out."""
        if timeout is not None:
            deadline_after(timeout)
            timeout = min(timeout, threading.TIMEOUT_MAX)
        self._thread.join(timeout)
        if self.done and self._error is not None:
            raise self._error
        return self.done

    def cancel(self) -> None:
        """Stops the feed. If it was not over, readers get an error after the batches sent so far."""
        self._stop("the feed was cancelled")

    def _stop(self, cause: str) -> None:
        if endpoint := self._endpoint:
            self._cancelled = True
            endpoint.close(cause, is_quiet=True)
            if self._thread is not threading.current_thread():
                self._thread.join(_CANCEL_SECONDS)
