"""Runs one call of the vector library in a kernel of its own, with the compiler's synchronisation off."""

from typing import NamedTuple

import numpy as np

import ascsim
from ascsim import asc
from ascsim.kernel import scalars
from ascsim.library.vector import sizes

LEAST, MOST = 1, 0


class Out(NamedTuple):
    """An output. It starts as zeros, so that padding which a function leaves alone is no finding."""

    shape: object
    dtype: object = np.float32


def helper(name, *arguments):
    """Calls a size or tiling helper of the host, picking the overload by the number of arguments."""
    for index, entry in enumerate(sizes.HELPERS):
        if entry.name == name and len([word for word in entry.words if word != "*"]) == len(arguments):
            return sizes.call(index, *arguments)
    raise LookupError(name)


def scratch_size(name, which, *arguments):
    return helper(f"Get{name}MaxMinTmpSize", *arguments)[which]


def launch(body, arrays, scratch=0):
    """`body` gets a tensor in UB for each array, and then the scratch tensor. Returns what they hold, and findings.

    It runs twice, since the library replays a call that it has seen, and that must change nothing.
    """
    arrays = [np.zeros(*array) if isinstance(array, Out) else np.ascontiguousarray(array) for array in arrays]
    lengths = [-(-array.nbytes // 32) * 32 for array in arrays]
    memory = np.frombuffer(
        b"".join(a.tobytes().ljust(n, b"\0") for a, n in zip(arrays, lengths, strict=True)), np.uint8
    )
    memory, starts = memory.copy(), np.cumsum([0, *lengths]).tolist()

    def work(address):
        pipe, data, tensors = asc.TPipe(), asc.GlobalTensor(address), []
        for length in (*lengths, scratch):
            buffer = asc.TBuf()
            pipe.init_buffer(buffer, max(length, 32))
            tensors.append(buffer.get(asc.uint8))
            tensors[-1].set_size(length)
        for tensor, start, length in zip(tensors, starts, lengths, strict=False):
            asc.data_copy(tensor, data[start:], length)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        typed = [t.reinterpret_cast(scalars.dtype_of(a.dtype)) for t, a in zip(tensors, arrays, strict=False)]
        for tensor, array in zip(typed, arrays, strict=True):
            tensor.set_size(array.size)
        body(*typed, tensors[-1])
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        for tensor, start, length in zip(tensors, starts, lengths, strict=False):
            asc.data_copy(data[start:], tensor, length)

    again, outcomes = memory.copy(), []
    for data in (memory, again):
        with ascsim.simulate() as report:
            _kernel[1](data, work)
        counts = [(launch.instructions, launch.task_us) for launch in report.launches]
        outcomes.append((counts, [(f.kind, f.message, f.count) for f in report.findings], data.tobytes()))
    assert outcomes[0] == outcomes[1]
    after = [memory[s : s + a.nbytes].view(a.dtype).reshape(a.shape) for s, a in zip(starts, arrays, strict=False)]
    return after, report.findings


@asc.jit(auto_sync=False)
def _kernel(address, work: asc.ConstExpr):
    work(address)


def run(body, arrays, scratch=0):
    after, findings = launch(body, arrays, scratch)
    assert not findings, [finding.message for finding in findings]
    return after


def refill(*tensors):
    """For sources that a call spoils, since `launch` copies everything out."""
    for tensor in tensors:
        asc.duplicate(tensor.reinterpret_cast(asc.int16), 0, tensor.length // 2)


def assert_close(actual, expected, relative, absolute=0.0):
    """The tolerances are for float. A half or a bfloat16 may be off by one more unit in its last place."""
    last_place = {"float16": 2.0**-10, "bfloat16": 2.0**-7}.get(actual.dtype.name, 0)
    with np.errstate(over="ignore"):
        rounded = np.asarray(expected).astype(actual.dtype)
    expected = np.where(np.isinf(rounded), rounded, expected)
    smallest = 2.0**-24 if last_place else 1e-44
    np.testing.assert_allclose(actual.astype(np.float64), expected, relative + last_place, absolute + smallest)


def uniform(shape, dtype=np.float32, low=-3, high=3, seed=0):
    return np.random.default_rng([seed, *np.atleast_1d(shape)]).uniform(low, high, shape).astype(dtype)


def wide(*arrays):
    return [array.astype(np.float64) for array in arrays]
