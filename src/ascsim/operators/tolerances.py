"""How far a value may be from its reference by default. See docs/operators.md."""

import importlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ascsim.tiling.tensors import Array

# By the output's type. Any other must be equal.
RELATIVE = {
    "float16": 2e-3,
    "bfloat16": 1.6e-2,
    "float32": 1e-4,
    "float64": 1e-9,
    "complex64": 1e-4,
    "complex128": 1e-9,
}
_SHORTEST_LINE = 16  # fewer values say too little about their scale
PROBES = 4
_SPREADS = 4  # of the probes, which a correct kernel may be off by


class Scale(NamedTuple):
    whole: float
    local: Array  # for each value; it broadcasts


def _limits(dtype: Any) -> Any:
    """Importing ml_dtypes takes most of a second, so only its own types do."""
    return importlib.import_module(np.dtype(dtype).type.__module__).finfo(dtype)


def _epsilon(dtype: Any) -> float:
    return float(_limits(dtype).eps)


def _scale_along(sizes: Array, axis: int) -> Array:
    """Of each line, or infinity for one of zeros.

    Up to 1 the larger values set it. Above, only the median does, so that a few huge ones excuse no others.
    """
    ordered, counts = np.sort(sizes, axis), np.count_nonzero(sizes, axis, keepdims=True)

    def quantile(share: float) -> Array:
        places = sizes.shape[axis] - 1 - (np.maximum(counts - 1, 0) * (1 - share) + 0.5).astype(int)
        return np.take_along_axis(ordered, places, axis)

    upper = np.maximum(quantile(0.9), sizes.sum(axis, keepdims=True) / np.maximum(counts, 1))
    return np.where(counts, np.maximum(np.minimum(upper, 1), quantile(0.5)), np.inf)


def scale_of(expected: Array) -> Scale:
    """A row or column of smaller values has a scale of its own."""
    sizes = np.nan_to_num(np.abs(expected), posinf=0)
    whole = float(_scale_along(sizes.ravel(), 0)[0]) if sizes.any() else 0.0
    local = np.array(whole)
    for axis in [axis for axis, length in enumerate(sizes.shape) if _SHORTEST_LINE <= length < sizes.size][-2:]:
        local = np.minimum(local, _scale_along(sizes, axis))
    return Scale(whole, local)


def smallest_step(dtype: Any) -> float:
    return float(_limits(dtype).smallest_subnormal)


def is_inexact(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.name in RELATIVE and array.size > 0


def nudged(array: Array, seed: Iterable[int], direction: int) -> Array:
    """With each value moved by its last bit, up or down at random. The other `direction` moves each the other way."""
    result = np.array(array, array.dtype.newbyteorder("="), order="C")
    real = result.reshape(-1).view(result.real.dtype)
    bits = real.view(f"i{real.itemsize}")
    steps = direction * (2 * np.random.default_rng([*seed]).integers(0, 2, bits.shape, np.int8) - 1)
    sizes = np.abs(real.astype(np.float64))
    bits += steps * ((sizes > 0) & (sizes < float(_limits(real.dtype).max)))
    return result


def for_rounding(
    dtype: Any, whole: float, exact: Array, inputs: list[Array], probe: Callable[[int, int], Array]
) -> Array:
    """What rounding inside a correct kernel can add, where the result is much smaller than its terms.

    `probe` gives the reference on nudged inputs. Of two opposite nudges the smaller change counts, so that a step of
    the function, as of floor, excuses nothing.
    """
    spread = np.zeros(exact.shape)
    for number in range(PROBES):
        changes = (np.nan_to_num(np.abs(probe(number, direction) - exact), posinf=0) for direction in (1, -1))
        spread = np.maximum(spread, np.minimum(*changes))
    # A kernel is expected to work in at least its output's precision.
    precision = min(1, _epsilon(dtype) / max(_epsilon(array.dtype) for array in inputs))
    allowed: Array = _SPREADS * precision * spread
    if (terms := max(inputs, key=np.size)).size > exact.size:
        # So few probes can all fall short for one value, which its neighbours show.
        allowed = np.clip(np.median(allowed), allowed, _SPREADS * allowed)
        if np.abs(exact).max() <= _SPREADS * spread.max():
            # All has cancelled, perhaps whatever the inputs are, so only the size of the terms is left to go by.
            norm = np.linalg.norm(np.nan_to_num(terms.astype(exact.dtype), posinf=0, neginf=0)) / np.sqrt(exact.size)
            allowed = np.maximum(allowed, 2 * _SPREADS * _epsilon(dtype) * norm)
        return np.asarray(allowed)
    # With no sum, a reference that is this sensitive, as sin is far from 0, must not let everything pass.
    most = np.maximum(np.abs(exact), max(1, whole) if np.abs(exact).max() <= spread.max() else whole)
    allowed = np.minimum(allowed, RELATIVE[dtype.name] * most)
    for array in (array for array in inputs if array.shape == exact.shape):
        # As in x * (1 + tanh(x)), whose tail is lost in the sum.
        own = _epsilon(dtype) * np.nan_to_num(np.abs(array.astype(exact.dtype)), posinf=0)
        allowed = np.maximum(allowed, np.minimum(own, RELATIVE[dtype.name] * whole))
    return np.asarray(allowed)
