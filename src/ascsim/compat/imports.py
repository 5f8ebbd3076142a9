"""The import hook. It imports nothing until the program does."""

import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from ascsim.errors import InvalidInput, Unsupported

_OURS = {"asc": "ascsim.asc", "pypto": "ascsim.pypto", "torch_npu": "ascsim.compat.torch_npu"}
# pyasc spreads its names over the modules below this one, and each of ours offers them all.
_LANGUAGE = "asc.language"
# Vendor's modules that are others of ours under another name.
_ELSEWHERE = {"asc.language.adv": "ascsim.asc.adv"}
# PyPTO's other languages, and the insides of its compiler.
_NOT_SIMULATED = ("pypto_pro", "pypto.language", "pypto.ir", "pypto.pil", "pypto.pypto_core", "pypto.backend")


class _NotSimulated(ModuleNotFoundError, Unsupported):
    """A program may go on without the module."""


class _Alias(importlib.abc.Loader):
    def __init__(self, target: str) -> None:
        self._target = target

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._target)
        if module.__name__ == "pypto":
            # Importing `pypto.tensor` later would put that module in the place of the class.
            below = {name: loaded for name, loaded in sys.modules.items() if name.startswith(f"{self._target}.")}
            sys.modules.update({name.removeprefix("ascsim."): loaded for name, loaded in below.items()})


class _Forward(_Alias):
    """A package of its own, so that importing what lies below it hides none of the target's names."""

    def exec_module(self, module: ModuleType) -> None:
        target = importlib.import_module(self._target)
        vars(module)["__getattr__"] = lambda name: getattr(target, name)


class _WithNpu(importlib.abc.Loader):
    """Where torch_npu is installed, torch loads it unasked, and so programs leave out that import."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def exec_module(self, module: ModuleType) -> None:
        assert self._loader
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        importlib.import_module(_OURS["torch_npu"])


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, dot, rest = name.partition(".")
        if name == "torch" and (spec := PathFinder.find_spec(name)):
            spec.loader = _WithNpu(spec)
            return spec
        if name in _NOT_SIMULATED:
            raise _NotSimulated(f"{name} is not simulated", name=name)
        if package not in _OURS or (package == "torch_npu" and not importlib.util.find_spec("torch")):
            return None
        if f"{name}.".startswith(f"{_LANGUAGE}."):
            forwarded = _ELSEWHERE.get(".".join(name.split(".")[:3]), f"ascsim.{_LANGUAGE}")
            return ModuleSpec(name, _Forward(forwarded), is_package=True)
        ours = _OURS[package] + dot + rest
        return ModuleSpec(name, _Alias(ours)) if importlib.util.find_spec(ours) else None


_FINDER = _Finder()


def install() -> None:
    """From now on `import asc`, `import pypto` and `import torch_npu` give ours, and torch has an `npu` device."""
    if _FINDER in sys.meta_path:
        return
    for name in _OURS.keys() & sys.modules.keys():
        raise InvalidInput(f"another {name} has been imported already; install ascsim's before that")
    sys.meta_path.insert(0, _FINDER)
    if "torch" in sys.modules:
        importlib.import_module(_OURS["torch_npu"])
