import contextlib
import json
import struct
import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascsim
from ascsim.errors import InvalidInput, Unsupported
from ascsim.hostqueue import HostQueue, MalformedMessage, decode, decode_head, encode, encode_head

VECTORS = json.loads(Path(__file__).with_name("host-queue-vectors.json").read_text())["messages"]
each_vector = pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)

ACL_TYPES = {
    "float32": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7, "uint32": 8, "int64": 9,
    "uint64": 10, "float64": 11, "bool": 12, "complex64": 16, "complex128": 17, "bfloat16": 27, "float8_e5m2": 35,
    "float8_e4m3fn": 36, "float8_e8m0fnu": 37,
}  # fmt: skip


def tensors_of(vector):
    return [
        np.array([text.encode() for text in tensor["values"]], object).reshape(tensor["shape"])
        if tensor["dtype"] == "string"
        else np.array(tensor["values"], tensor["dtype"]).reshape(tensor["shape"])
        for tensor in vector["tensors"]
    ]


def contents(tensors):
    return [(t.dtype, t.shape, t.tolist() if t.dtype == object else t.tobytes()) for t in tensors]


def item(code=0, dims=(), data=b"", *, version=0, kind=0, index=0, count=1, rank=None, length=None):
    rank, length = len(dims) if rank is None else rank, len(data) if length is None else length
    fields = struct.pack("<iiIIiI", version, kind, index, count, code, rank) + bytes(32) + struct.pack("<Q", length)
    return fields + struct.pack(f"<{len(dims)}q", *dims) + data


@st.composite
def tensors(draw):
    shape = draw(st.lists(st.integers(0, 3), max_size=4))
    size = int(np.prod(shape))
    name = draw(st.sampled_from([*ACL_TYPES, "string", "string"]))
    if name == "string":
        return np.array(draw(st.lists(st.binary(max_size=5), min_size=size, max_size=size)), object).reshape(shape)
    size *= np.dtype(name).itemsize
    data = draw(st.binary(min_size=size, max_size=size))
    array = np.frombuffer(data, np.uint8) > 127 if name == "bool" else np.frombuffer(data, name)
    return array.reshape(shape).T if draw(st.booleans()) else array.reshape(shape)


def test_there_are_twelve_vectors():
    assert len(VECTORS) == 12


@each_vector
def test_encoding_matches_the_vector(vector):
    assert encode(tensors_of(vector), vector["kind"], vector["heterogeneous"]).hex() == vector["payload_hex"]
    assert encode_head(vector["kind"], vector["trans_id"]).hex() == vector["head_hex"]


@each_vector
def test_decoding_matches_the_vector(vector):
    for heterogeneous in (None, vector["heterogeneous"]):
        message = decode(bytes.fromhex(vector["payload_hex"]), heterogeneous)
        assert message.kind == vector["kind"]
        assert contents(message.tensors) == contents(tensors_of(vector))
    assert decode_head(bytes.fromhex(vector["head_hex"])) == (vector["kind"] == "end_of_sequence", vector["trans_id"])


@each_vector
def test_shared_memory_holds_the_bytes_of_the_vector(vector, queue_dir):
    with HostQueue.create("q", heterogeneous=vector["heterogeneous"]) as queue:
        for _ in range(vector["trans_id"] - 1):
            queue.end()
            queue.get_message()
        {"data": lambda: queue.put(tensors_of(vector)), "end_of_sequence": queue.end, "abnormal": queue.abort}[
            vector["kind"]
        ]()
        [file] = queue_dir.iterdir()
        assert bytes.fromhex(vector["head_hex"] + vector["payload_hex"]) in file.read_bytes()
        message = queue.get_message()
    assert (message.kind, message.head.hex(), message.trans_id) == (
        vector["kind"],
        vector["head_hex"],
        vector["trans_id"],
    )
    assert contents(message.tensors) == contents(tensors_of(vector))


@pytest.mark.parametrize(("name", "code"), ACL_TYPES.items())
def test_each_type_has_its_acl_number(name, code):
    array = np.ones((2, 1), name)
    assert encode([array]) == item(code, (2, 1), array.tobytes())


@quick
@given(st.lists(tensors(), max_size=4), st.booleans())
def test_round_trip(sent, heterogeneous):
    message = decode(encode(sent, heterogeneous=heterogeneous))
    assert contents(message.tensors) == contents(sent)
    assert all(tensor.flags.aligned and tensor.flags.writeable for tensor in message.tensors)


@pytest.mark.parametrize("heterogeneous", [False, True])
def test_round_trip_through_a_queue(queue_dir, heterogeneous):
    with HostQueue.create("q", heterogeneous=heterogeneous) as queue:

        @quick
        @given(st.lists(tensors(), max_size=4), st.booleans())
        def check(sent, copy):
            queue.put(sent)
            assert contents(queue.get(copy=copy)) == contents(sent)

        check()


@quick
@given(st.lists(tensors(), min_size=1, max_size=3))
def test_every_truncation_is_refused(sent):
    payload = encode(sent)
    for length in range(1, len(payload)):
        with pytest.raises(MalformedMessage):
            decode(payload[:length])


@contextlib.contextmanager
def allocating_under(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


@settings(quick, max_examples=300)
@given(st.lists(tensors(), min_size=1, max_size=3), st.data())
def test_damage_anywhere_is_refused_or_decodes_within_the_payloads_size(sent, data):
    payload = bytearray(encode(sent))
    for _ in range(data.draw(st.integers(1, 3))):
        offset = 4 * data.draw(st.integers(0, len(payload) // 4 - 1))
        struct.pack_into("<I", payload, offset, data.draw(st.sampled_from([0, 1, 2, 13, 128, 2**28, 2**32 - 1])))
    with allocating_under(200_000), contextlib.suppress(ascsim.Error):
        assert len(encode(decode(payload).tensors)) <= len(payload)


@quick
@given(st.lists(tensors(), min_size=1, max_size=3), st.data())
def test_a_wrong_count_index_version_or_length_is_refused(sent, data):
    payload = bytearray(encode(sent))
    start = len(encode(sent[: data.draw(st.integers(0, len(sent) - 1))]))
    field = start + data.draw(st.sampled_from([0, 8, 12, 56, 60]))
    (true,) = struct.unpack_from("<I", payload, field)
    struct.pack_into("<I", payload, field, true ^ data.draw(st.integers(1, 2**32 - 1)))
    with pytest.raises(MalformedMessage):
        decode(payload)


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (item(0, (2**28,), length=2**30), "claims 1073741824 bytes"),
        (item(0, (2**28,), bytes(4)), "takes 1073741824 bytes"),
        (item(0, (2**62, 4), b""), "takes"),
        (item(0, (0, 2**62, 2**62)), "NumPy cannot hold"),
        (item(13, (0, 2**62, 2**62)), "NumPy cannot hold"),
        (item(4, (1,) * 100, b"x"), "NumPy cannot hold"),
        (item(0, (-1, -1), bytes(4)), "negative"),
        (item(rank=2**32 - 1), "dims"),
        (item(4, (1,) * 129, b"x"), "at most 128"),
        (item(4, (), b"x", count=2**32 - 1), "header of item 1"),
        (item(4, (), b"x", count=0), "item 0 of 0"),
        (item(5, (), b"x"), "unknown element type 5"),
        (item(12, kind=3), "unknown message kind 3"),
        (item(12, data=b"x", kind=1), "one empty item"),
        (item(4, (), b"x", count=2) + item(12, kind=1, index=1, count=2), "one empty item"),
        (item(4, (), b"x") + b"y", "follow the last item"),
        (item(13, (2**28,), bytes(16)), "table"),
        (item(13, (1,), struct.pack("<qq", 16, 2**30)), "string 0 claims"),
        (item(13, (1,), struct.pack("<qq", 16, -1)), "string 0 claims"),
        (item(13, (1,), struct.pack("<qq", 16, 0) + b"x"), "follow the last string"),
        (item(13, (1000,), struct.pack("<qq", 16000, 9000) * 1000 + bytes(9000)), "string 1 claims"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lie_is_refused_without_allocating_what_it_claims(payload, reason):
    with allocating_under(200_000), pytest.raises(MalformedMessage, match=reason):
        decode(payload)


def test_a_prefix_that_was_never_written_is_skipped_on_request():
    assert decode(b"\xee" * 1024 + encode([7]), heterogeneous=True).tensors[0] == 7
    with pytest.raises(MalformedMessage, match="prefix"):
        decode(encode([7]), heterogeneous=True)


def test_endings_ignore_their_tensors():
    assert encode([np.ones(3)], "abnormal") == item(12, kind=2)
    assert decode(item(-1, kind=1)).kind == "end_of_sequence"


def test_a_type_that_numpy_lacks_is_named():
    with pytest.raises(Unsupported, match="hifloat8"):
        decode(item(34, (1,), b"x"))


class Foreign:
    """Converts the way a TensorFlow tensor does."""

    def __init__(self, value):
        self.shape = np.shape(value)
        self.numpy = lambda: value


@pytest.mark.parametrize(
    ("batch", "expected"),
    [
        (np.eye(2), [[[1, 0], [0, 1]]]),
        ([[1, 2], 3.5, True], [[1, 2], 3.5, True]),
        ([np.array([1, 256], ">u2")], [[1, 256]]),
        ([np.arange(6)[::-2]], [[5, 3, 1]]),
        ("昇腾", ["昇腾".encode()]),
        ([b"a\0", ("b\0", "")], [b"a\0", [b"b\0", b""]]),
        ([np.array([["a", "é"]]), np.array([b"b"])], [[[b"a", "é".encode()]], [b"b"]]),
        (({"x": np.ones(1), "y": [Foreign(np.arange(2)), 3]}, Foreign(b"a\0")), [[1], [0, 1], 3, b"a\0"]),
        ([], []),
    ],
)
def test_what_users_send_becomes_tensors(batch, expected):
    assert [tensor.tolist() for tensor in decode(encode(batch)).tensors] == expected


def self_containing():
    values = [np.ones(1)]
    values.append(values)
    return values


@pytest.mark.parametrize(
    "call",
    [
        lambda: encode([None]),
        lambda: encode([[[1], [2, 3]]]),
        lambda: encode([["a", 1]]),
        lambda: encode(["\ud800"]),
        lambda: encode([2**70]),
        lambda: encode([np.zeros(1, "datetime64[s]")]),
        lambda: encode([np.zeros(1, ml_dtypes.int4)]),
        lambda: encode(self_containing()),
        lambda: encode([], kind="eos"),
        lambda: encode_head("data", -1),
        lambda: decode("text"),
        lambda: decode_head(bytes(255)),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InvalidInput):
        call()
