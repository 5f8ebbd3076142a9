"""Tensor messages, and the named queues in shared memory that carry them between processes."""

import importlib
from typing import TYPE_CHECKING, Any

from ascsim.hostqueue.errors import (
    EndOfSequence,
    MalformedMessage,
    MessageTooLarge,
    OutOfSharedMemory,
    PeerDied,
    QueueClosed,
    QueueEmpty,
    QueueError,
    QueueExists,
    QueueFull,
    QueueNotFound,
    QueueWarning,
    SourceFailed,
)
from ascsim.hostqueue.head import decode_head, encode_head

if TYPE_CHECKING:
    from ascsim.hostqueue.feeding import Feeder
    from ascsim.hostqueue.queue import HostQueue
    from ascsim.hostqueue.wire import Message, decode, encode

__all__ = [
    "EndOfSequence",
    "Feeder",
    "HostQueue",
    "MalformedMessage",
    "Message",
    "MessageTooLarge",
    "OutOfSharedMemory",
    "PeerDied",
    "QueueClosed",
    "QueueEmpty",
    "QueueError",
    "QueueExists",
    "QueueFull",
    "QueueNotFound",
    "QueueWarning",
    "SourceFailed",
    "decode",
    "decode_head",
    "encode",
    "encode_head",
]

# Every `ascsim run` imports this package for the acltdt declarations, and most have no use for NumPy's start-up time.
_NEED_NUMPY = {"Feeder": "feeding", "HostQueue": "queue", "Message": "wire", "decode": "wire", "encode": "wire"}


def __getattr__(name: str) -> Any:
    if name not in _NEED_NUMPY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_NEED_NUMPY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
