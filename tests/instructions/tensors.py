"""The tensors of a case: what they hold at its start, and what the reference says that they hold at its end."""

import numpy as np
from instructions.formats import BITS, NUMPY, is_float, wide

# What is expected of a byte.
EXACT = 0
ARBITRARY = 1  # initialised, with a value that the manual leaves open
UNINITIALIZED = 2
SCRATCH = 3  # anything


class Buffer:
    def __init__(self, memory, address, data, states):
        self.memory, self.address = memory, address
        self.first_data, self.first_states = data.copy(), states.copy()
        self.data, self.states = data.copy(), states
        self.is_written = False
        self.approximate = []  # (elements, their type, tolerance)


def pack(values, dtype):
    values = np.ascontiguousarray(values, NUMPY[dtype]).ravel().view(np.uint8)
    return values[::2] & 15 | values[1::2] << 4 if dtype == "s4" else values


def unpack(data, dtype):
    if dtype == "s4":
        return np.stack([data << 4, data], axis=1).ravel().view(np.int8) >> 4
    return data.view(NUMPY[dtype])


class Tensor:
    """Indices count elements from the tensor's start, and may have any shape."""

    def __init__(self, buffer, dtype, start=0):
        self.buffer, self.dtype, self.start = buffer, dtype, start
        self.bits = BITS[dtype]

    def __getitem__(self, offset):
        return Tensor(self.buffer, self.dtype, self.start + offset)

    def __len__(self):
        return len(self.buffer.data) * 8 // self.bits - self.start

    def view(self, dtype):
        return Tensor(self.buffer, dtype, self.start * self.bits // BITS[dtype])

    @property
    def address(self):
        return self.buffer.address + self.start * self.bits // 8

    def _bytes(self, index):
        return ((np.asarray(index) + self.start) * self.bits // 8)[..., None] + np.arange(-(-self.bits // 8))

    def raw(self, index):
        return unpack(self.buffer.data, self.dtype)[np.asarray(index) + self.start]

    def get(self, index):
        return wide(self.raw(index))

    def unknown(self, index):
        return (self.buffer.states[self._bytes(index)] == UNINITIALIZED).any(axis=-1)

    def mark(self, index, state):
        self.buffer.states[self._bytes(index)] = np.asarray(state)[..., None]
        self.buffer.is_written = True

    def _assign(self, index, values):
        elements = unpack(self.buffer.data, self.dtype)
        elements[np.asarray(index) + self.start] = np.asarray(values).astype(NUMPY[self.dtype])
        if self.dtype == "s4":
            self.buffer.data[:] = pack(elements, "s4")

    def put(self, index, values, unknown=False, tolerance=None):
        """Expects computed values. Any NaN will do for a NaN, and with a tolerance either zero for a zero."""
        index = np.asarray(index)
        self._assign(index, values)
        self.mark(index, np.where(unknown, UNINITIALIZED, EXACT))
        if is_float(self.dtype):
            limit = np.broadcast_to(-1.0 if tolerance is None else tolerance, index.shape)
            self.buffer.approximate.append((index.ravel() + self.start, self.dtype, limit.ravel()))

    def fill(self, index, value):
        """Expects the very bits of a NumPy scalar."""
        self._assign(index, value)
        self.mark(index, EXACT)

    def move(self, index, source, source_index):
        """Expects the very bits of other elements, each byte as initialised as it was."""
        states = source.buffer.states[source._bytes(source_index)]
        self._assign(index, source.raw(source_index))
        self.buffer.states[self._bytes(index)] = states
        self.buffer.is_written = True

    def move_lanes(self, index, source, source_index):
        """The same, where one uninitialised byte spoils its whole element."""
        unknown = source.unknown(source_index)
        self.move(index, source, source_index)
        self.mark(np.asarray(index)[unknown], UNINITIALIZED)
