"""Inputs that a command line asks for by type and shape, so that a run can be repeated with no file."""

import zlib

import numpy as np

from ascsim.elements import TYPES
from ascsim.errors import InvalidInput
from ascsim.tiling import Tensor
from ascsim.tiling.tensors import Array, empty


def random_values(key: str, tensor: Tensor, bounds: str) -> Array:
    """The same for the same `key`. `bounds` is LOW..HIGH, or empty for small numbers whose sums stay in range."""
    array = empty(tensor)
    is_real = "float" in array.dtype.name or array.dtype.kind == "c"
    if TYPES[tensor.dtype].bits < 8 or array.dtype.name != tensor.dtype:
        raise InvalidInput(f"there are no random values of the type {tensor.dtype}; give a .bin file")
    usual = "-2..2" if is_real else {"b": "0..1", "u": "0..8"}.get(array.dtype.kind, "-8..8")
    generator = np.random.default_rng(zlib.crc32(key.encode()))
    try:
        low, high = (bounds or usual).split("..")
        if not is_real:
            array[...] = generator.integers(int(low), int(high), array.shape, array.dtype, endpoint=True)
            return array
        for part in (array.real, array.imag) if array.dtype.kind == "c" else [array]:
            part[...] = generator.uniform(float(low), float(high), array.shape)
    except (ValueError, OverflowError):
        raise InvalidInput(f"{bounds} is no range of {tensor.dtype}; write LOW..HIGH, as in {usual}") from None
    return array
