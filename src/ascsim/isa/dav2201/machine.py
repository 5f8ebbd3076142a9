"""The former names of ARCH's fields, until the last importer has moved."""

from types import SimpleNamespace
from typing import Any

from ascsim.isa import enums
from ascsim.isa.dav2201 import ARCH as _ARCH

ARCH = _ARCH.number
DTYPES: Any = {n: SimpleNamespace(name=n, numpy=e.name, cpp=e.cpp, bits=e.bits) for n, e in _ARCH.dtypes.items()}


def __getattr__(name: str) -> Any:
    return getattr(enums, name, None) or getattr(_ARCH, name.lower())
