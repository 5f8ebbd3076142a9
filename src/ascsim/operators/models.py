"""A task as kernel generators state it: a file with a torch `Model`, `get_inputs` and `get_init_inputs`."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from ascsim.errors import InvalidInput
from ascsim.operators.definition import Definition
from ascsim.tiling.tensors import as_array, as_torch, is_torch


def _named(function: Any, values: list[Any]) -> dict[str, Any]:
    """By the function's own names, with its defaults."""
    bound = inspect.signature(function).bind(*values)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        kind = bound.signature.parameters[name].kind
        if kind == inspect.Parameter.VAR_POSITIONAL:
            named |= {f"{name}{index}": item for index, item in enumerate(value)}
        elif kind < inspect.Parameter.KEYWORD_ONLY:
            named[name] = value
    return named


def _holds_tensors(value: Any) -> bool:
    return is_torch(value) or (isinstance(value, list | tuple) and bool(value) and all(map(is_torch, value)))


def _assigned(wanted: list[str], offered: Mapping[str, Any]) -> dict[str, str]:
    """For each wanted name, the offered one that is the same. If as many are left on each side, they pair in order."""
    by_last = {name.rpartition(".")[2].lower(): name for name in reversed(list(offered))}
    found = {name: by_last[name.lower()] for name in wanted if name.lower() in by_last}
    spare, missing = [name for name in offered if name not in found.values()], [n for n in wanted if n not in found]
    return found | (dict(zip(missing, spare, strict=True)) if len(missing) == len(spare) else {})


def _widened(value: Any) -> Any:
    if isinstance(value, list):
        return [_widened(item) for item in value]
    tensor = as_torch(value, value.dtype.name) if isinstance(value, np.ndarray) else value
    return tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor


class Model:
    """Its tensors are the operator's first inputs, and its parameters the later ones. Its numbers are attributes."""

    def __init__(self, names: Mapping[str, Any], definition: Definition) -> None:
        import torch

        if not callable(names.get("get_inputs")):
            raise InvalidInput("a reference with a Model needs get_inputs, which gives the arguments of its forward")
        self._torch, self._inputs = torch, [entry.name for entry in definition.inputs]
        torch.manual_seed(0)
        settings = list(names.get("get_init_inputs", list)())
        self._module = names["Model"](*settings).eval()
        self._arguments = _named(self._module.forward, list(names["get_inputs"]()))
        own = [name for name, value in self._arguments.items() if _holds_tensors(value)]
        if len(own) > len(self._inputs):
            names_taken = ", ".join(self._inputs)
            raise InvalidInput(f"get_inputs gives {len(own)} tensors, and {definition.type} takes {names_taken}")
        self._sources = dict(zip(self._inputs, own, strict=False))
        self._state = {name: value for name, value in self._module.state_dict().items() if value.dim()}
        self._weights = _assigned(self._inputs[len(own) :], self._state)
        given = _named(names["Model"], settings) | self._arguments
        self._numbers = {name: value for name, value in given.items() if name not in own and value is not None}
        self._attributes = _assigned([entry.name for entry in definition.attributes], self._numbers)

    def completed(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """A call's arguments, with the model's own for those that are left out."""
        own = {name: self._arguments[source] for name, source in self._sources.items()}
        own |= {name: self._state[source] for name, source in self._weights.items()}
        arrays = {name: [*map(as_array, v)] if isinstance(v, list | tuple) else as_array(v) for name, v in own.items()}
        for name, source in self._attributes.items():
            if name in keywords and keywords[name] != self._numbers[source]:
                raise InvalidInput(f"the Model has {source} = {self._numbers[source]}, so `{name}` cannot differ")
        return arrays | {name: self._numbers[source] for name, source in self._attributes.items()} | dict(keywords)

    def __call__(self, *inputs: Any) -> Any:
        """Narrow floats are computed in float32, and the comparison rounds the results."""
        given = dict(zip(self._inputs, inputs, strict=False))
        arguments = self._arguments | {source: _widened(given[name]) for name, source in self._sources.items()}
        state = {name: _widened(value) for name, value in self._state.items()}
        state |= {source: _widened(given[name]) for name, source in self._weights.items()}
        with self._torch.no_grad():
            return self._torch.func.functional_call(self._module, state, tuple(arguments.values()))
