"""What a tiling function reads and writes, whether it is Python or C++."""

import ctypes
import functools
import operator
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ascsim.errors import InvalidInput
from ascsim.platform import Platform
from ascsim.platform.ascendc import PlatformAscendC
from ascsim.tiling.tensors import Tensor

MAX_BLOCKS = 65535
DEFAULT_CAPACITY = 4096  # bytes of tiling data, and entries of workspace
MAX_CAPACITY = 1 << 24


class TilingError(InvalidInput):
    """A tiling function failed, or its result cannot be launched."""


class _NoSuchField(InvalidInput, KeyError):
    __str__ = InvalidInput.__str__


class Attribute(NamedTuple):
    name: str
    kind: str
    value: Any


def _fields_of(data: Any) -> Any:
    if isinstance(data, np.void | np.ndarray) and data.dtype.names:
        return {name: _fields_of(data[name]) for name in data.dtype.names}
    if isinstance(data, ctypes.Structure):
        return {name: _fields_of(getattr(data, name)) for name, *_ in data._fields_}
    if isinstance(data, ctypes.Array):
        return [_fields_of(item) for item in data]
    if hasattr(data, "pack"):
        return {name: _fields_of(getattr(data, name)) for name in data._fields}
    return data.tolist() if isinstance(data, np.generic | np.ndarray) else data


@dataclass(frozen=True)
class Tiling:
    """What a tiling function decided. `tiling["name"]` is a field of its data."""

    key: int
    block_dim: int
    workspace_sizes: list[int]
    data: bytes
    schedule_mode: int = 0
    need_atomic: bool = False
    # A C++ struct's layout is read only if its fields are asked for.
    _record: Callable[[], Any] = field(default=lambda: None, repr=False, compare=False)

    @functools.cached_property
    def fields(self) -> dict[str, Any]:
        """Nested structs are dicts, and arrays are lists. Empty if the data was written as bare bytes."""
        fields = _fields_of(self._record())
        return fields if isinstance(fields, dict) else {}

    def __getitem__(self, name: str) -> Any:
        if name not in self.fields:
            raise _NoSuchField(f"the tiling data has no field {name!r}; it has {', '.join(self.fields) or 'none'}")
        return self.fields[name]


@dataclass
class KernelRunContext:
    """Untyped slots. For TilingParse they are the compile JSON, the platform and the type; and the compile info."""

    inputs: list[Any]
    outputs: list[Any]


def _whole(what: str, value: Any, bits: int) -> int:
    if not hasattr(value, "__index__") or not 0 <= operator.index(value) < 1 << bits:
        raise TilingError(f"{what} must be a whole number from 0 to 2**{bits} - 1, not {value!r}")
    return operator.index(value)


@dataclass(eq=False)
class TilingContext:
    """`inputs` and `outputs` hold the instances of all declared parameters, end to end."""

    name: str
    type: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    input_counts: list[int]
    output_counts: list[int]
    attributes: list[Attribute]
    platform_info: Platform
    compile_info: Any = None
    data_capacity: int = DEFAULT_CAPACITY
    workspace_capacity: int = DEFAULT_CAPACITY
    input_names: Sequence[str] = ()
    has_buffers: bool = True  # C++ finds zeros behind an input that is not constant, where it would else find null
    keeps_absent: bool = False  # in C++ an absent input still takes up an index

    def __post_init__(self) -> None:
        self._result: dict[str, Any] = {}

    @property
    def platform(self) -> PlatformAscendC:
        return PlatformAscendC(self.platform_info)

    def _position(self, what: str, which: int | str, names: Sequence[str], count: int) -> int:
        index = names.index(which) if isinstance(which, str) and which in names else which
        if not isinstance(index, int | np.integer) or not 0 <= index < count:
            raise InvalidInput(f"{self.type} has no {what} {which!r}; it has {', '.join(names) or count}")
        return int(index)

    def dynamic_input(self, which: int | str) -> list[Tensor]:
        """All instances of a declared input, by its position or its name."""
        index = self._position("input", which, self.input_names, len(self.input_counts))
        start = sum(self.input_counts[:index])
        return self.inputs[start : start + self.input_counts[index]]

    def optional_input(self, which: int | str) -> Tensor | None:
        return next(iter(self.dynamic_input(which)), None)

    def required_input(self, which: int | str) -> Tensor:
        if not (tensor := self.optional_input(which)):
            raise InvalidInput(f"the input {which!r} of {self.type} is absent")
        return tensor

    def attr(self, which: int | str) -> Any:
        names = [attribute.name for attribute in self.attributes]
        return self.attributes[self._position("attribute", which, names, len(names))].value

    def set_tiling_key(self, key: int) -> None:
        self._result["key"] = _whole("the tiling key", key, 64)

    def set_block_dim(self, blocks: int) -> None:
        self._result["block_dim"] = _whole("the block count", blocks, 32)

    def set_schedule_mode(self, mode: int) -> None:
        self._result["schedule_mode"] = _whole("the schedule mode", mode, 32)

    def set_need_atomic(self, is_needed: bool) -> None:
        self._result["need_atomic"] = bool(is_needed)

    def set_workspace_sizes(self, sizes: Sequence[int]) -> None:
        if not isinstance(sizes, Sized):
            raise TilingError(f"set_workspace_sizes takes a list, not {sizes!r}")
        if len(sizes) > self.workspace_capacity:
            raise TilingError(
                f"{self.type} asks for {len(sizes)} workspaces; the capacity is {self.workspace_capacity}"
            )
        self._result["workspace_sizes"] = [_whole("a workspace size", size, 64) for size in sizes]

    def set_tiling_data(self, data: Any) -> None:
        """An asc.Struct, a ctypes.Structure, a NumPy record or bytes."""
        if isinstance(data, np.void | np.ndarray):
            packed = data.tobytes()
        elif isinstance(data, bytes | bytearray | ctypes.Structure):
            packed = bytes(data)
        elif hasattr(data, "pack"):
            packed = data.pack()
        else:
            raise TilingError(
                f"tiling data is an asc.Struct, a ctypes.Structure, a NumPy record or bytes, not {type(data).__name__}"
            )
        self._set_data(packed, lambda: data)

    def _check_room(self, size: int) -> None:
        if size > self.data_capacity:
            raise TilingError(
                f"the tiling data of {self.type} takes {size} bytes, which is over the capacity of {self.data_capacity}"
            )

    def _set_data(self, data: bytes, record: Callable[[], Any]) -> None:
        self._check_room(len(data))
        self._result |= {"data": data, "_record": record}

    def run(self, function: Callable[["TilingContext"], Any]) -> Tiling:
        """`function` is Python, or an operator's `tiling_function`. To fail, it raises or returns a status."""
        if not callable(function):
            raise InvalidInput(f"a context runs a tiling function, not {function!r}")
        self._result = {"key": 0, "block_dim": 0, "workspace_sizes": [], "data": b""}
        status = function(self)
        if status is False or (status is not True and status):
            raise TilingError(f"the tiling function of {self.type} failed: it returned {status!r}")
        tiling = Tiling(**self._result)
        if not 1 <= tiling.block_dim <= MAX_BLOCKS:
            raise TilingError(
                f"the tiling function of {self.type} leaves a block count of {tiling.block_dim}; "
                f"it must set one from 1 to {MAX_BLOCKS}"
            )
        return tiling
