"""Element types, rounding and test data, in NumPy alone."""

import functools

import ml_dtypes
import numpy as np

# Each type's name in C++ and in NumPy. An int4b_t is held in a byte of its own until it is packed.
TYPES = {
    "s4": ("int4b_t", np.int8),
    **{f"s{bits}": (f"int{bits}_t", np.dtype(f"int{bits}").type) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}_t", np.dtype(f"uint{bits}").type) for bits in (8, 16, 32, 64)},
    "f16": ("half", np.float16),
    "bf16": ("bfloat16_t", ml_dtypes.bfloat16),
    "f32": ("float", np.float32),
    "f64": ("double", np.float64),
}
CPP = {name: cpp for name, (cpp, _) in TYPES.items()}
NUMPY = {name: numpy for name, (_, numpy) in TYPES.items()}
BITS = {name: int(name.lstrip("subf")) for name in TYPES}

FLOATS = ("f16", "f32")
B16_B32 = ("s16", "u16", "f16", "bf16", "s32", "u32", "f32")
B8_TO_B32 = ("s8", "u8", *B16_B32)


def is_float(dtype):
    return "f" in dtype


def limits(dtype):
    if is_float(dtype):
        largest = float(ml_dtypes.finfo(NUMPY[dtype]).max)
        return -largest, largest
    low = -(1 << BITS[dtype] - 1) if dtype[0] == "s" else 0
    return low, low + (1 << BITS[dtype]) - 1


def wide(values):
    """The same values in a type in which one more operation is exact, or as good as exact."""
    return values.astype(np.int64 if values.dtype.kind in "iu" else np.float64)


def whole(values, mode):
    """Rounds to whole numbers."""
    toward_zero = np.trunc(values)
    away = toward_zero + np.sign(values)
    return {
        "NONE": lambda: np.rint(values),
        "RINT": lambda: np.rint(values),
        "FLOOR": lambda: np.floor(values),
        "CEIL": lambda: np.ceil(values),
        "TRUNC": lambda: toward_zero,
        "ROUND": lambda: np.where(abs(values - toward_zero) >= 0.5, away, toward_zero),
        "ODD": lambda: np.where((values != toward_zero) & (toward_zero % 2 == 0), away, toward_zero),
    }[mode]()


def spacing(values, dtype):
    """The distance between neighbouring elements of a floating type, near each value."""
    info = ml_dtypes.finfo(NUMPY[dtype])
    return np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 1, info.minexp) - info.nmant)


def to_float(values, dtype, mode="RINT", saturate=False):
    """Rounds exact values to a floating type. Saturation mode acts on the 16-bit types only."""
    step, largest = spacing(values, dtype), limits(dtype)[1]
    rounded = np.where(np.isfinite(values), whole(values / step, mode) * step, values)
    stays_finite = {"TRUNC": True, "ODD": True, "FLOOR": values > 0, "CEIL": values < 0}.get(mode, False)
    beyond = np.where(stays_finite & np.isfinite(values), largest, np.inf)
    rounded = np.where(abs(rounded) > largest, np.copysign(beyond, rounded), rounded).astype(np.float64)
    if saturate and BITS[dtype] == 16:
        return np.nan_to_num(rounded, nan=0, posinf=largest, neginf=-largest)
    return rounded


def to_integer(values, dtype, saturate):
    """Clamps whole numbers to an integer type, with 0 for NaN, or keeps their low bits."""
    low, high = limits(dtype)
    if values.dtype.kind == "f":
        if not saturate:
            values = np.fmod(values, 2.0**64)
            values = values - 2.0**64 * (values >= 2.0**63) + 2.0**64 * (values < -(2.0**63))
        inside = np.where(abs(values) < 2.0**63, values, 0).astype(np.int64)
        values = np.select([values >= 2.0**63, values <= -(2.0**63)], [2**63 - 1, -(2**63)], inside)
    spare = 64 - BITS[dtype]
    return np.clip(values, low, high) if saturate else values << spare >> spare if low else values & high


def stored(values, dtype, saturate=False):
    """What an arithmetic result becomes in `dtype`."""
    return to_float(values, dtype, saturate=saturate) if is_float(dtype) else to_integer(values, dtype, saturate)


def edges(dtype):
    low, high = limits(dtype)
    if not is_float(dtype):
        return np.array([low, low + 1, high - 1, high, 0, 1, -1 if low else 2], NUMPY[dtype])
    info = ml_dtypes.finfo(NUMPY[dtype])
    positive = [0, 1, high, np.inf, float(info.smallest_subnormal), float(info.smallest_normal)]
    return np.array([*positive, *(-float(value) for value in positive), np.nan], NUMPY[dtype])


def any_bits(rng, dtype, count):
    if dtype == "s4":
        return rng.integers(-8, 8, count, np.int8)
    return np.frombuffer(rng.bytes(count * BITS[dtype] // 8), NUMPY[dtype])


def every_value(dtype, quarter):
    """A quarter of all the values of a 16-bit type."""
    return np.arange(quarter << 14, quarter + 1 << 14).astype(np.uint16).view(NUMPY[dtype])


@functools.cache
def _pool(dtype):
    rng, size = np.random.default_rng(1), 1 << 13
    parts = [rng.choice(edges(dtype), size // 2), any_bits(rng, dtype, size)]
    if is_float(dtype):
        parts += [rng.normal(0, 4, 2 * size), rng.integers(-600, 600, size) / 4]
    elif dtype != "s4":
        parts += [rng.integers(-100, 100, size), any_bits(rng, dtype, size) >> rng.integers(0, BITS[dtype], size, "u1")]
    return np.concatenate([part.astype(NUMPY[dtype]) for part in parts])


def sample(rng, dtype, count):
    """A mix of edge values, arbitrary bit patterns, everyday numbers and ties."""
    pool = _pool(dtype)
    return pool[rng.integers(0, len(pool), count)]


def everyday(rng, dtype, count):
    return rng.normal(0, 4, count).astype(NUMPY[dtype])


def small(rng, dtype, count):
    """Whole numbers whose sums and products are exact in any order."""
    return rng.integers(0 if dtype[0] == "u" else -7, 8, count).astype(NUMPY[dtype])
