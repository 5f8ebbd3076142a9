"""Tensor messages, and the named queues in shared memory that carry them between processes."""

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
    SourceFailed,
)
from ascsim.hostqueue.feeding import Feeder
from ascsim.hostqueue.queue import HostQueue
from ascsim.hostqueue.wire import Message, decode, decode_head, encode, encode_head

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
    "SourceFailed",
    "decode",
    "decode_head",
    "encode",
    "encode_head",
]
