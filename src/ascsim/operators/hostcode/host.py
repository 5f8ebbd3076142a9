"""An operator's C++ host code, compiled and loaded into this process."""

import ctypes
import functools
import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ascsim.bridge import dispatch
from ascsim.bridge.structs import shared
from ascsim.device import guard
from ascsim.elements import TYPE_NAMES
from ascsim.errors import InvalidInput
from ascsim.host import flush_c_output, load_address
from ascsim.operators.hostcode import declarations, keys, layouts
from ascsim.operators.hostcode.contexts import Marshalled, MarshalledSlots, MarshalledTiling
from ascsim.operators.hostcode.host_calls import logged_errors
from ascsim.tiling import KernelRunContext, TilingContext, TilingError
from ascsim.toolchain.home import home

_STATUSES = {0xFFFFFFFF: "GRAPH_FAILED", 50331649: "GRAPH_PARAM_INVALID"}


@shared("Marker type; size_t size", Marker=ctypes.c_uint64)
class TilingNote(ctypes.Structure): ...


@shared("const char* operator_type; Marker type", Marker=ctypes.c_uint64)
class TilingClass(ctypes.Structure): ...


@shared("char exception[512]; ascsim::TilingNote note")
class Outcome(ctypes.Structure): ...


class HostLibrary:
    def __init__(self, path: Path) -> None:
        self.path = path
        with dispatch.host_code():
            first = len(declarations.NODES)
            try:
                self._module = ctypes.CDLL(str(path))
            except OSError as error:
                raise InvalidInput(f"the host code cannot be loaded: {str(error).rpartition('.so: ')[2]}") from None
            self.operators = declarations.defined_in(declarations.NODES[first:], home().arch.compute_units)
        self._entry = ctypes.cast(self._module.ascsim_call, ctypes.c_void_p).value or 0
        self._module.ascsim_tiling_class.restype = ctypes.POINTER(TilingClass)
        self._base = load_address(self._module)

    def layout(self, marker: int) -> layouts.Layout:
        return layouts.marked_by(self.path, marker - self._base)

    def tiling_classes(self) -> dict[str, int]:
        """The markers of what REGISTER_TILING_DATA_CLASS registered."""
        entries = itertools.takewhile(bool, map(self._module.ascsim_tiling_class, itertools.count()))
        return {entry[0].operator_type.decode(errors="replace"): entry[0].type for entry in entries}

    def call(self, what: str, function: int, context: Marshalled) -> tuple[str, Outcome]:
        """Returns what went wrong, if anything. Only a crash raises."""
        outcome, errors = Outcome(), list[str]()
        token = logged_errors.set(errors)
        try:
            status = guard.call(what, self._entry, (function, context.address, ctypes.addressof(outcome)), errors)
        finally:
            logged_errors.reset(token)
            flush_c_output()
        log = "".join(f"\n  {line}" for line in errors)
        if outcome.exception:
            return f"{what} threw {outcome.exception.decode(errors='replace')}{log}", outcome
        if not status and context.record.key == keys.INVALID_KEY:
            return f"{what} sets an invalid tiling key{log}", outcome
        return (f"{what} failed with {_STATUSES.get(status, f'status {status}')}{log}" if status else ""), outcome


load = functools.cache(HostLibrary)


class HostFunctions:
    """One operator's inference and tiling functions, called with Python's contexts."""

    def __init__(self, library: HostLibrary, declared: declarations.Declared) -> None:
        self._library, self._type, self._calls = library, declared.type, declared.calls
        self._compile_infos: dict[tuple[object, ...], int] = {}

    def _infer(self, method: str, context: TilingContext, read: Callable[[Any], Any]) -> list[Any] | None:
        if not (function := self._calls.get(method, [0])[0]):
            return None
        with dispatch.host_code(context.platform_info) as platform:
            marshalled = MarshalledTiling(context, platform)
            failure, _ = self._library.call(f"{method} of {self._type}", function, marshalled)
        if failure:
            raise InvalidInput(failure)
        return [read(record) for record in marshalled.outputs]

    def infer_types(self, context: TilingContext) -> list[str] | None:
        return self._infer("InferDataType", context, lambda record: TYPE_NAMES.get(record.dtype, "undefined"))

    def infer_shapes(self, context: TilingContext) -> list[tuple[int, ...]] | None:
        return self._infer("InferShape", context, lambda record: record.shape.origin.read())

    def _compile_info(self, given: Any, platform: int, owner: Marshalled) -> int:
        if isinstance(given, bytes | ctypes.Structure):
            return owner.keep(given)
        if not isinstance(given, str | dict | None):
            raise InvalidInput(f"C++ takes compile info as JSON, a dict, bytes or a ctypes.Structure, not {given!r}")
        if "TilingParse" not in self._calls:
            return 0
        text = given if isinstance(given, str) else json.dumps(given or {})
        if (text, platform) not in self._compile_infos:
            parse, create = self._calls["TilingParse"]
            info = ctypes.CFUNCTYPE(ctypes.c_uint64)(create)()
            slots = MarshalledSlots(KernelRunContext([text, platform, self._type], [info]), self._type)
            if failure := self._library.call(f"TilingParse of {self._type}", parse, slots)[0]:
                raise TilingError(failure)
            self._compile_infos[text, platform] = info
        return self._compile_infos[text, platform]

    def tile(self, context: TilingContext) -> None:
        if "Tiling" not in self._calls:
            raise TilingError(f"{self._type} has no tiling function; register one with SetTiling or IMPL_OP_OPTILING")
        with dispatch.host_code(context.platform_info) as platform:
            marshalled = MarshalledTiling(context, platform)
            record = marshalled.record
            record.compile_info = self._compile_info(context.compile_info, platform, marshalled)
            what = f"the tiling function of {self._type}"
            try:
                failure, outcome = self._library.call(what, self._calls["Tiling"][0], marshalled)
            finally:
                # Too little room is the cause of whatever failure or crash follows.
                context._check_room(max(marshalled.data.size, marshalled.data.refused))
        context._check_room(outcome.note.size)
        if failure:
            raise TilingError(failure)
        data, marker = marshalled.bytes[: marshalled.data.size].tobytes(), outcome.note.type
        if outcome.note.size and not data:
            raise TilingError(f"{what} saves its tiling data, and leaves the size at 0; call SetDataSize")

        def struct() -> Any:
            dtype = self._library.layout(marker).dtype
            return np.frombuffer(data.ljust(dtype.itemsize, b"\0"), dtype, 1)[0]

        context._set_data(data, struct if marker else lambda: None)
        context.set_tiling_key(record.key)
        context.set_block_dim(record.blocks)
        context.set_schedule_mode(record.schedule_mode)
        context.set_need_atomic(record.need_atomic)
        context.set_workspace_sizes(marshalled.workspaces[2 : 2 + int(marshalled.workspaces[1])].tolist())
