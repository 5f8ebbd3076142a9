"""NumPy's types by name, with bfloat16 and int4."""

import functools
import importlib
from typing import Any

import numpy as np


@functools.cache
def numpy_dtype(name: Any) -> np.dtype[Any]:
    if name in ("bfloat16", "int4"):
        # It gives NumPy these names. Importing it takes most of a second, which other programs are spared.
        importlib.import_module("ml_dtypes")
    dtype: np.dtype[Any] = np.dtype(name)
    return dtype
