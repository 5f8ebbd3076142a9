"""The vendor's ContextBuilder, in snake_case. Where that one fails or goes wrong, this one raises."""

import dataclasses
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

from ascsim.errors import InvalidInput
from ascsim.platform import Platform
from ascsim.platform.chip import select
from ascsim.tiling import attributes
from ascsim.tiling.context import DEFAULT_CAPACITY, MAX_CAPACITY, Attribute, KernelRunContext, TilingContext
from ascsim.tiling.tensors import Tensor, constant_values, file_values

MAX_TENSORS = 1 << 16
Shape = Sequence[int] | tuple[Sequence[int], Sequence[int]]


def _count(what: str, value: Any, low: int, high: int) -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise InvalidInput(f"{what} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def _items(method: str, given: Any) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InvalidInput(f"{method} takes a list, not {given!r}")
    return list(given)


def _described(dtype: Any, origin_format: str, storage_format: str, shape: Any) -> Tensor:
    is_pair = isinstance(shape, Sequence) and len(shape) == 2 and isinstance(shape[0], Iterable)
    origin, storage = shape if is_pair else (shape, shape)
    tensor = Tensor(dtype, origin, origin_format, storage_shape=storage, storage_format=storage_format)
    if any(dim < 1 for dim in tensor.storage_shape):
        raise InvalidInput(f"the storage shape {list(tensor.storage_shape)} has a dimension below 1")
    return tensor


def _place(what: str, tensors: dict[int, Tensor], index: int, tensor: Tensor) -> None:
    if tensors.setdefault(_count(f"an {what}'s index", index, -(1 << 31), 1 << 31), tensor) is not tensor:
        warnings.warn(f"{what} {index} is described twice, and the first description counts", stacklevel=3)


def _in_order(what: str, tensors: dict[int, Tensor], count: int) -> list[Tensor]:
    if extra := sorted(tensors.keys() - range(count)):
        warnings.warn(f"{what} {extra[0]} is ignored, since the number of {what} instances is {count}", stacklevel=3)
    if missing := set(range(count)) - tensors.keys():
        raise InvalidInput(f"{what} {min(missing)} has no description; call add_{what}_td")
    return [tensors[index] for index in range(count)]


class ContextBuilder:
    """Each setter returns the builder, and they may come in any order."""

    def __init__(self) -> None:
        self._name, self._type = "default_name", "default_type"
        self._declared = (0, 0)
        self._instances: list[int] | None = None
        self._inputs: dict[int, Tensor] = {}
        self._outputs: dict[int, Tensor] = {}
        self._attributes: list[Attribute] = []
        self._compile_info: Any = None
        self._platform: Platform | None = None
        self._data_capacity = self._workspace_capacity = DEFAULT_CAPACITY
        self._slots = KernelRunContext([], [])

    def set_op_name_type(self, name: str, type: str) -> Self:
        if not all(isinstance(text, str) and text for text in (name, type)):
            raise InvalidInput(f"an operator's name and type are text, and not empty; they are {name!r} and {type!r}")
        self._name, self._type = name, type
        return self

    def node_io_num(self, inputs: int, outputs: int) -> Self:
        """The numbers of declared inputs and outputs."""
        self._declared = (
            _count("the number of inputs", inputs, 1, MAX_TENSORS),
            _count("the number of outputs", outputs, 1, MAX_TENSORS),
        )
        return self

    def ir_instance_num(self, counts: Iterable[int]) -> Self:
        """For each declared input: 1, or 0 for an absent one, or the length of a dynamic one. The default is all 1."""
        self._instances = [
            _count("an instance count", count, 0, MAX_TENSORS) for count in _items("ir_instance_num", counts)
        ]
        return self

    def add_input_td(
        self, index: int, dtype: Any, origin_format: str, storage_format: str, shape: Shape, values: Any = None
    ) -> Self:
        """`index` counts instances. `shape` may be a pair: origin, storage. `values` is an array or a .bin file."""
        tensor = _described(dtype, origin_format, storage_format, shape)
        if values is not None:
            read = file_values if isinstance(values, str | os.PathLike) else constant_values
            tensor = dataclasses.replace(tensor, values=read(tensor, values))
        _place("input", self._inputs, index, tensor)
        return self

    def add_output_td(self, index: int, dtype: Any, origin_format: str, storage_format: str, shape: Shape) -> Self:
        _place("output", self._outputs, index, _described(dtype, origin_format, storage_format, shape))
        return self

    def add_attr(self, name: str, value: Any) -> Self:
        """C++ reads attributes by the order of these calls."""
        if any(attribute.name == name for attribute in self._attributes):
            raise InvalidInput(f"the attribute `{name}` is added twice")
        kind = attributes.kind_of(name, value)
        self._attributes.append(Attribute(name, kind, attributes.converted(name, kind, value)))
        return self

    def compile_info(self, info: Any) -> Self:
        """Any object. For C++: a ctypes.Structure or bytes; or JSON text or a dict, which its TilingParse is given."""
        if info is None:
            raise InvalidInput("the compile info is None")
        self._compile_info = info
        return self

    def platform_info(self, platform: Platform) -> Self:
        if not isinstance(platform, Platform):
            raise InvalidInput(f"platform_info takes a Platform, not {platform!r}; for a name, use add_platform_info")
        self._platform = platform
        return self

    def add_platform_info(self, soc: str | os.PathLike[str] | Platform | None = None) -> Self:
        """A chip's name, or the path of an ini file. With none, the default chip."""
        self._platform = soc if isinstance(soc, Platform) else select(str(soc)) if soc else None
        return self

    def tiling_data(self, capacity: int) -> Self:
        self._data_capacity = _count("the capacity for tiling data", capacity, 0, MAX_CAPACITY)
        return self

    def workspace(self, capacity: int) -> Self:
        """How many workspaces there may be."""
        self._workspace_capacity = _count("the capacity for workspaces", capacity, 0, MAX_CAPACITY)
        return self

    def build_tiling_context(self) -> TilingContext:
        inputs, outputs = self._declared
        if not inputs:
            raise InvalidInput("the numbers of inputs and outputs are not set; call node_io_num")
        counts = [1] * inputs if self._instances is None else list(self._instances)
        if len(counts) != inputs:
            warnings.warn(f"there are {len(counts)} instance counts, which overrides {inputs} inputs", stacklevel=2)
        return TilingContext(
            self._name,
            self._type,
            _in_order("input", self._inputs, _count("the number of input instances", sum(counts), 0, MAX_TENSORS)),
            _in_order("output", self._outputs, outputs),
            counts,
            [1] * outputs,
            list(self._attributes),
            self._platform or Platform(),
            self._compile_info,
            self._data_capacity,
            self._workspace_capacity,
        )

    def inputs(self, slots: Iterable[Any]) -> Self:
        self._slots.inputs += _items("inputs", slots)
        return self

    def outputs(self, slots: Iterable[Any]) -> Self:
        self._slots.outputs += _items("outputs", slots)
        return self

    def build_kernel_run_context(self) -> KernelRunContext:
        return KernelRunContext(list(self._slots.inputs), list(self._slots.outputs))
