"""The kinds of message, and the private head that travels beside a payload."""

import struct
from typing import Literal, NamedTuple

from ascsim.errors import InvalidInput
from ascsim.hostqueue.errors import MalformedMessage

Kind = Literal["data", "end_of_sequence", "abnormal"]
KINDS: tuple[Kind, ...] = ("data", "end_of_sequence", "abnormal")

PREFIX_BYTES = 1024  # of a heterogeneous payload
HEAD_BYTES = 256
END_FLAG_OFFSET = 128
END_FLAG = 0x5A
TRANS_ID_OFFSET = 192


class Head(NamedTuple):
    end_of_sequence: bool
    trans_id: int


def encode_head(kind: Kind, trans_id: int) -> bytes:
    """The 256-byte private head of a message."""
    check_kind(kind)
    if not isinstance(trans_id, int) or not 0 <= trans_id < 2**64:
        raise InvalidInput(f"a transaction id is an unsigned 64-bit integer, not {trans_id!r}")
    head = bytearray(HEAD_BYTES)
    head[END_FLAG_OFFSET] = END_FLAG if kind == "end_of_sequence" else 0
    struct.pack_into("<Q", head, TRANS_ID_OFFSET, trans_id)
    return bytes(head)


def decode_head(head: bytes) -> Head:
    """The end flag and the transaction id in a private head."""
    if not isinstance(head, bytes | bytearray | memoryview):
        raise InvalidInput(f"a private head is bytes, not {type(head).__name__}")
    if len(head) != HEAD_BYTES:
        raise MalformedMessage(f"a private head has {HEAD_BYTES} bytes, not {len(head)}")
    return Head(head[END_FLAG_OFFSET] == END_FLAG, struct.unpack_from("<Q", head, TRANS_ID_OFFSET)[0])


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise InvalidInput(f"{kind!r} is not a message kind; the kinds are {', '.join(KINDS)}")
