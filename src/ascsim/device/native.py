"""The native engine. Nothing else imports it."""

import ctypes
import importlib
from typing import Any

from ascsim.errors import Error
from ascsim.isa import cpp

try:
    engine: Any = importlib.import_module("ascsim.device._engine")
except ImportError as error:
    raise Error(f"cannot load the native engine: {error}") from None
if cpp.version() != engine.TABLE_VERSION:
    raise Error("the native engine was built from another instruction table; install ascsim again")

# Users' modules find the engine's entry with dlsym.
ctypes.CDLL(engine.__file__, ctypes.RTLD_GLOBAL)
libc = ctypes.CDLL(None)
