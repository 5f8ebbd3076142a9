"""What pyasc's programs import from `asc.language` and the modules below it: the same names as in `asc`."""

import importlib
import types
from typing import Any

from ascsim.kernel import scalars

KnownTypes = types.SimpleNamespace(
    **{dtype.name: dtype for dtype in (*scalars.BY_CPP_NAME.values(), scalars.void)},
    bit=scalars.int1,
    bool_=scalars.int8,
    int_=scalars.int32,
    half=scalars.float16,
    float_=scalars.float32,
    double=scalars.float64,
)
PlainValue = scalars.Scalar


def __getattr__(name: str) -> Any:
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    return getattr(importlib.import_module("ascsim.asc"), name)
