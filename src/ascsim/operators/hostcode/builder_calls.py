"""What C++'s context_ascendc calls. As with the vendor's, a mistake is logged, and the build then gives null."""

import ctypes
import warnings
from typing import Any

import numpy as np

from ascsim.bridge.runtime import Runtime
from ascsim.elements import TYPE_NAMES
from ascsim.errors import InvalidInput
from ascsim.operators.hostcode import declarations
from ascsim.operators.hostcode.contexts import Marshalled, MarshalledSlots, MarshalledTiling
from ascsim.operators.hostcode.host_calls import log_error
from ascsim.tiling import ContextBuilder, Tensor, attributes
from ascsim.tiling.context import Attribute
from ascsim.tiling.formats import FORMAT_NAMES
from ascsim.tiling.tensors import numpy_type

_CONSTANT_TYPES = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64 float16 bfloat16".split()
_built: dict[int, Marshalled] = {}


def _values_at(address: int, tensor: Tensor) -> Any:
    if tensor.dtype not in _CONSTANT_TYPES or not address:
        raise InvalidInput(f"the values of {tensor} must come from a file" if address else "the values are null")
    dtype = np.dtype(np.float32) if "float16" in tensor.dtype else numpy_type(tensor.dtype)
    return np.frombuffer(ctypes.string_at(address, max(tensor.size, 0) * dtype.itemsize), dtype)


class _Builder(ContextBuilder):
    def __init__(self) -> None:
        super().__init__()
        self.has_failed = False
        self.pointers: dict[str, int] = {}

    def step(self, method: str, values: tuple[Any, ...]) -> None:
        if method == "point":
            self.pointers[values[0]] = values[1]
        elif method == "add_attr":
            name, kind, value = values
            self._attributes.append(Attribute(name, kind, attributes.converted(name, kind, value)))
        elif method.endswith("_td"):
            index, code, origin, storage, shape, *constant = values
            dtype, formats = TYPE_NAMES.get(code, code), [FORMAT_NAMES.get(form, form) for form in (origin, storage)]
            if constant and not isinstance(constant[0], str):
                constant = [_values_at(constant[0], Tensor(dtype, shape[1]))]
            getattr(self, method)(index, dtype, *formats, shape, *constant)
        else:
            getattr(self, method)(*values)


def start(runtime: Runtime) -> int:
    return runtime.handle_for(_Builder())


def step(runtime: Runtime, handle: int, method: str, *values: Any) -> None:
    builder = runtime.resolve(handle, _Builder)
    with warnings.catch_warnings(record=True, action="always") as ignored:
        try:
            builder.step(method, values)
        except InvalidInput as error:
            builder.has_failed = builder.has_failed or method != "add_platform_info"
            log_error(f"ContextBuilder: {error}")
    for warning in ignored:
        log_error(f"ContextBuilder: {warning.message}")


def _tiling_context(runtime: Runtime, builder: _Builder) -> Marshalled:
    if builder.has_failed:
        raise InvalidInput("no context is built, since an earlier call failed")
    if not all(builder.pointers.get(name, True) for name in ("compile_info", "platform")):
        raise InvalidInput("the compile info or the platform info is null")
    builder._platform = builder._platform or runtime.device.platform
    context = builder.build_tiling_context()
    marshalled = MarshalledTiling(context, runtime.platform_handle(context.platform_info))
    for name, address in builder.pointers.items():
        # A PlatFormInfos of the program's own holds no figures, so a chip that was named keeps its place.
        if name != "platform" or context.platform_info is runtime.device.platform:
            setattr(marshalled.record, name, address)
    return marshalled


def build(runtime: Runtime, handle: int, for_tiling: int) -> int:
    builder = runtime.resolve(handle, _Builder)
    try:
        with warnings.catch_warnings(record=True, action="always") as ignored:
            marshalled = _tiling_context(runtime, builder) if for_tiling else MarshalledSlots(builder._slots)
    except InvalidInput as error:
        log_error(f"ContextBuilder: {error}")
        return 0
    for warning in ignored:
        log_error(f"ContextBuilder: {warning.message}")
    _built[marshalled.address] = marshalled
    return marshalled.address


def release(context: int) -> None:
    _built.pop(context, None)


def load(path: str | None) -> bool:
    try:
        return path is not None and bool(ctypes.CDLL(path))
    except OSError as error:
        log_error(f"LoadTilingLibrary: {error}")
        return False


def tiling_function(name: str | None) -> int:
    return next(
        (node.first("Tiling") for node in declarations.NODES if node.name == name and "Tiling" in node.calls), 0
    )
