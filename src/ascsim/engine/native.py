"""The native engine."""

import ctypes
import importlib
import importlib.machinery
import os
from typing import Any

from ascsim.errors import Error
from ascsim.isa import WIDEST_ARCH, cpp


def _load() -> Any:
    """`make sanitize` has a build of its own."""
    name = "ascsim.engine._engine"
    if not (path := os.environ.get("ASCSIM_ENGINE")):
        return importlib.import_module(name)
    loader = importlib.machinery.ExtensionFileLoader(name, path)
    loader.exec_module(module := loader.create_module(importlib.machinery.ModuleSpec(name, loader, origin=path)))
    module.__file__ = path
    return module


try:
    engine: Any = _load()
except ImportError as error:
    raise Error(f"cannot load the native engine: {error}") from None
if cpp.version(WIDEST_ARCH) != engine.TABLE_VERSION:
    raise Error("the native engine was built from another instruction table; install ascsim again")

# Users' modules find the engine's entry with dlsym.
ctypes.CDLL(engine.__file__, ctypes.RTLD_GLOBAL)
