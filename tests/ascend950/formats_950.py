"""hifloat8, which ml_dtypes lacks, from the format's definition."""

import numpy as np


def hifloat8_values():
    """From the format's ranges: each exponent has as many steps as its fraction bits allow."""
    table = np.zeros(256)
    table[1:8] = 2.0 ** np.arange(-22, -15)
    for prefix, exponents, steps in (
        (0x08, [0], 8),
        (0x10, [1, -1], 8),
        (0x20, [2, 3, -2, -3], 8),
        (0x40, [*range(4, 8), *range(-4, -8, -1)], 4),
        (0x60, [*range(8, 16), *range(-8, -16, -1)], 2),
    ):
        table[prefix : prefix + len(exponents) * steps] = np.outer(
            2.0 ** np.array(exponents), 1 + np.arange(steps) / steps
        ).ravel()
    table[0x6F] = np.inf
    table[128:] = -table[:128]
    table[128] = np.nan
    return table


def hybrid_hifloat8(values):
    """The codes of float32 or float16 values, with saturation."""
    table = hifloat8_values()
    sizes, codes = np.unique(np.r_[table[:0x6F], 1.5 * 2**15, table[0x70:0x80]], return_index=True)
    size = abs(values.astype(float))
    low = np.minimum(np.searchsorted(sizes, size, "right") - 1, len(sizes) - 2)
    part = (size - sizes[low]) / (sizes[low + 1] - sizes[low])
    words = values.view(f"u{values.itemsize}")
    threshold = (words & 0x3FFF) / 2**14 if values.itemsize == 4 else (words & 1) / 2 + 0.25
    threshold = np.where((size >= 1 / 8) & (size < 16), 0.5, threshold)
    found = codes[np.minimum(low + ((part >= threshold) & (size >= 2.0**-23)), len(sizes) - 2)]
    return np.where((values < 0) & (found > 0), found + 128, found).astype("u1")
