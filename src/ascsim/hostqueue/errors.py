"""What can go wrong with a message or a queue."""

import queue
import sys
import warnings
from pathlib import Path

from ascsim.errors import Error, InvalidInput


class MalformedMessage(InvalidInput):
    """A payload or head that is cut short or contradicts itself."""


class QueueError(Error):
    """The base of the errors that a queue raises."""


class QueueExists(QueueError):
    """The name belongs to a queue whose owner is alive."""


class QueueNotFound(QueueError):
    """This user has no queue of that name."""


class QueueFull(QueueError, queue.Full):
    """There was no room in time. Nothing was sent, so send the same tensors again."""


class QueueEmpty(QueueError, queue.Empty):
    """No message came in time."""


class QueueClosed(QueueError):
    """The handle was closed, or the queue destroyed."""


class PeerDied(QueueError):
    """The process that this call waits for is dead, and no other is doing its job."""


class EndOfSequence(QueueError):
    """`get` reached an end-of-sequence message."""


class SourceFailed(QueueError):
    """The reader reached an abnormal message. The text gives the sender's cause."""


class MessageTooLarge(QueueError):
    """The payload exceeds the queue's `max_message_bytes`."""


class OutOfSharedMemory(QueueError):
    """The file system that holds the queues has no room left."""


class QueueWarning(UserWarning):
    """Messages were dropped, are delivered again, or come from a process that died."""


def warn(message: str) -> None:
    """At the caller's own line, and each time: `warnings.warn` would show a repeated loss only once."""
    frame, package = sys._getframe(), f"{Path(__file__).parent}/"
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
    warnings.warn_explicit(message, QueueWarning, frame.f_code.co_filename, frame.f_lineno)
