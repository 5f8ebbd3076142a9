"""The wire format of a message's payload. docs/host-queue.md has the layout."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from mmap import mmap
from typing import Any

import numpy as np

from ascsim.elements import BY_ACL_CODE
from ascsim.errors import InvalidInput, Unsupported
from ascsim.hostqueue.errors import MalformedMessage
from ascsim.hostqueue.head import KINDS, PREFIX_BYTES, Kind, check_kind, decode_head
from ascsim.hostqueue.tensors import BOOL, CODES, DTYPES, NUMERIC, STRING, Array, flatten, load_dtype, to_array

MAX_RANK = 128

# version, kind, index, count, element type, rank, reserved, data bytes
_ITEM = struct.Struct("<iiIIiI32xQ")
_DIMS = [struct.Struct(f"<{rank}q") for rank in range(MAX_RANK + 1)]
_STRING_HEAD_BYTES = 16
_PREFIX = bytes(PREFIX_BYTES)

Buffer = Any  # whatever has the buffer protocol: Python 3.11 has no name for it
Piece = bytes | Array
# An item of a payload: element type, dims, offset of the data, bytes of data.
Item = tuple[int, tuple[int, ...], int, int]


@dataclass(frozen=True, eq=False)
class Message:
    """`head` and `cause` travel beside the payload, so only a message from a queue has them."""

    kind: Kind
    tensors: list[Array]
    head: bytes | None = None
    cause: str = ""

    @property
    def trans_id(self) -> int | None:
        return None if self.head is None else decode_head(self.head).trans_id


def encode(tensors: object = (), kind: Kind = "data", heterogeneous: bool = False) -> bytes:
    """The payload of a message. The kinds other than "data" ignore `tensors`."""
    check_kind(kind)
    pieces, _ = data_pieces(flatten(tensors, {}), heterogeneous) if kind == "data" else ending(kind, heterogeneous)
    return b"".join(piece if isinstance(piece, bytes) else piece.tobytes() for piece in pieces)


def decode(payload: bytes | bytearray | memoryview, heterogeneous: bool | None = None) -> Message:
    """The message in a payload, as copies. Strings come back as object arrays of bytes.

    By default a prefix is recognised if it is all zeros, which no item header is. Other prefixes need `heterogeneous`.
    """
    try:
        view = memoryview(payload).cast("B")
    except TypeError as error:
        raise InvalidInput(f"a payload is contiguous bytes, not this {type(payload).__name__}") from error
    if heterogeneous is None:
        heterogeneous = view[:PREFIX_BYTES] == _PREFIX
    if heterogeneous and len(view) < PREFIX_BYTES:
        raise MalformedMessage(f"the payload has {len(view)} bytes, and its prefix alone needs {PREFIX_BYTES}")
    kind, items = parse(view, PREFIX_BYTES if heterogeneous else 0, len(view))
    return Message(kind, arrays(view, items, copy=True))


@lru_cache(maxsize=1024)
def item_header(index: int, count: int, code: int, dims: tuple[int, ...], data_bytes: int) -> bytes:
    """The header and dims of an item of a data message."""
    return _ITEM.pack(0, 0, index, count, code, len(dims), data_bytes) + _DIMS[len(dims)].pack(*dims)


def data_pieces(tensors: Sequence[Any], heterogeneous: bool) -> tuple[list[Piece], int]:
    """A data payload as pieces to lay end to end, and its size. Numeric data is not copied yet."""
    pieces: list[Piece] = [_PREFIX] if heterogeneous else []
    size = PREFIX_BYTES if heterogeneous else 0
    count = len(tensors)
    for index, tensor in enumerate(tensors):
        if type(tensor) is not np.ndarray or (code := CODES.get(tensor.dtype)) is None:
            tensor = to_array(tensor)
            code = CODES.get(tensor.dtype, STRING)
        data = _pack_strings(tensor) if code == STRING else tensor
        header = item_header(index, count, code, tensor.shape, data.nbytes)
        pieces += header, data
        size += len(header) + data.nbytes
    return pieces, size


def ending(kind: Kind, heterogeneous: bool) -> tuple[list[Piece], int]:
    """The pieces and size of an end-of-sequence or abnormal payload."""
    payload = (_PREFIX if heterogeneous else b"") + _ITEM.pack(0, KINDS.index(kind), 0, 1, BOOL, 0, 0)
    return [payload], len(payload)


def write(pieces: list[Piece], target: mmap, offset: int) -> None:
    for piece in pieces:
        if isinstance(piece, bytes):
            end = offset + len(piece)
            target[offset:end] = piece
        else:
            end = offset + piece.nbytes
            np.ndarray(piece.shape, piece.dtype, target, offset)[...] = piece
        offset = end


def _pack_strings(strings: Array) -> Array:
    table = b""
    if strings.ndim:
        lengths = np.fromiter(map(len, strings.flat), "<i8", strings.size)
        addresses = _STRING_HEAD_BYTES * strings.size + np.cumsum(lengths) - lengths
        table = np.stack([addresses, lengths], axis=1).tobytes()
    return np.frombuffer(b"".join([table, *strings.flat]), np.uint8)


def parse(source: Buffer, offset: int, end: int) -> tuple[Kind, list[Item]]:
    """Checks every header between two offsets against the bytes that are there, and touches no data."""
    items: list[Item] = []
    index, total = 0, int(offset < end)
    while index < total:
        if end - offset < 64:
            raise MalformedMessage(f"the payload ends inside the header of item {index}")
        version, kind, position, count, code, rank, data_bytes = _ITEM.unpack_from(source, offset)
        offset += 64
        if version:
            raise MalformedMessage(f"item {index} has version {version}, and only version 0 is known")
        if not index:
            total = count
        if position != index or count != total or not count:
            raise MalformedMessage(f"item {index} of {total} calls itself item {position} of {count}")
        if kind:
            if kind not in (1, 2):
                raise MalformedMessage(f"item {index} has the unknown message kind {kind}")
            if count != 1 or rank or data_bytes or offset != end:
                raise MalformedMessage(f"an {KINDS[kind]} message is one empty item, but this one holds more")
            return KINDS[kind], []
        start = offset + 8 * rank
        if rank > MAX_RANK or start > end:
            raise MalformedMessage(f"item {index} claims {rank} dims; at most {min(MAX_RANK, (end - offset) // 8)} fit")
        if data_bytes > end - start:
            raise MalformedMessage(f"item {index} claims {data_bytes} bytes of data, and {end - start} are left")
        dims = _DIMS[rank].unpack_from(source, offset)
        check_item(code, dims, data_bytes)
        items.append((code, dims, start, data_bytes))
        offset = start + data_bytes
        index += 1
    if offset != end:
        raise MalformedMessage(f"{end - offset} bytes follow the last item")
    return "data", items


@lru_cache(maxsize=1024)
def check_item(code: int, dims: tuple[int, ...], data_bytes: int) -> None:
    """Refuses an item whose type, dims and size disagree."""
    if any(dim < 0 for dim in dims):
        raise MalformedMessage(f"an item has the negative dims {list(dims)}")
    if code in NUMERIC:
        name, element_bytes = NUMERIC[code].name, NUMERIC[code].bits // 8
        needed = math.prod(dims) * element_bytes
        if needed != data_bytes:
            raise MalformedMessage(f"{name}{list(dims)} takes {needed} bytes, but its item has {data_bytes}")
    elif code == STRING:
        if dims and math.prod(dims) * _STRING_HEAD_BYTES > data_bytes:
            raise MalformedMessage(f"the table of string{list(dims)} does not fit in its item's {data_bytes} bytes")
    elif code not in BY_ACL_CODE:
        raise MalformedMessage(f"an item has the unknown element type {code}")


def arrays(source: Buffer, items: list[Item], copy: bool) -> list[Array]:
    """The tensors of parsed items. Strings are always copies."""
    tensors: list[Array] = []
    for code, dims, start, data_bytes in items:
        try:
            if code in NUMERIC:
                view: Array = np.ndarray(dims, DTYPES[code] if code in DTYPES else load_dtype(code), source, start)
                tensors.append(view.copy() if copy else view)
            elif code == STRING:
                tensors.append(_unpack_strings(bytes(source[start : start + data_bytes]), dims))
            else:
                name = BY_ACL_CODE[code].vendor_name.lower()
                raise Unsupported(f"{name} tensors cannot be read from a message in Python")
        except ValueError as error:
            raise MalformedMessage(f"NumPy cannot hold a tensor with the dims {list(dims)}: {error}") from error
    return tensors


def _unpack_strings(data: bytes, dims: tuple[int, ...]) -> Array:
    if not dims:
        return np.array(data, dtype=object)
    table_bytes = _STRING_HEAD_BYTES * math.prod(dims)
    strings: list[bytes] = []
    offset = table_bytes
    # Strings must lie end to end: a table of overlapping ones could claim far more memory than the payload has.
    for address, length in struct.iter_unpack("<qq", data[:table_bytes]):
        if address != offset or not 0 <= length <= len(data) - offset:
            left = f"{len(data) - offset} are left at {offset}"
            raise MalformedMessage(f"string {len(strings)} claims {length} bytes at {address}, and {left}")
        strings.append(data[offset : offset + length])
        offset += length
    if offset != len(data):
        raise MalformedMessage(f"{len(data) - offset} bytes follow the last string of an item")
    return np.array(strings, dtype=object).reshape(dims)
