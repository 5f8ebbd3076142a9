"""The two-phase aclnn call of a custom operator, from a C++ program. See aclnn/acl_meta.h and packaging.py."""

import ctypes
import dataclasses
import functools
import json
import math
import os
import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ascsim.acl import copies
from ascsim.bridge.entries import KernelEntry
from ascsim.bridge.host_calls import AclError, put, text_at, words_at
from ascsim.bridge.runtime import Runtime
from ascsim.device.device import allocation_at
from ascsim.elements import TYPE_NAMES, TYPES
from ascsim.engine import kernel_calls
from ascsim.errors import InvalidInput, KernelError, Unsupported
from ascsim.operators.calls import Call, Slot
from ascsim.operators.definition import Attribute, Parameter
from ascsim.operators.projects import compiled
from ascsim.operators.projects.project import Project
from ascsim.tiling import Tensor, Tiling, TilingError
from ascsim.tiling.formats import FORMAT_NAMES, PLAIN_FORMATS
from ascsim.tiling.tensors import Array, empty, numpy_type

_NULL, _INVALID, _RUNTIME, _TILING = 161001, 161002, 361001, 561002


class _Refusal(Exception):
    """Its arguments are the status to return, and the cause."""


@dataclass(eq=False)
class _DeviceTensor:
    tensor: Tensor
    address: int
    is_dense: bool


@dataclass(eq=False)
class _Executor:
    operator: compiled.CompiledOperator
    call: Call
    given: dict[Slot, _DeviceTensor]  # the other slots have their values on the host
    tiling: Tiling | None
    kernel: KernelEntry | None
    is_repeatable: bool = False


def _with_status(function: Callable[..., None]) -> Callable[..., int]:
    """Programs often drop the status, so its cause is printed too."""

    def run(runtime: Runtime, *arguments: int) -> int:
        try:
            function(runtime, *arguments)
        except (_Refusal, AclError) as error:
            status, cause = error.args if isinstance(error, _Refusal) else (_INVALID, str(error))
            runtime.last_error = AclError("INVALID_PARAM", cause)
            runtime.device.sink({"last_error": cause})
            print(f"ascsim: an aclnn call returns {status}: {cause}", file=sys.stderr)
            return int(status)
        except KernelError as error:
            runtime.end("failed", str(error))
        return 0

    return run


def _signed(pointer: int, count: int) -> list[int]:
    return [ctypes.c_int64(word).value for word in words_at(pointer, count)]


def tensor(runtime: Runtime, *arguments: int) -> int:
    view, rank, code, strides, offset, form, storage, storage_rank, data = arguments
    shape, name = _signed(view, rank), FORMAT_NAMES.get(form, "ND")
    stored = shape if name in PLAIN_FORMATS else _signed(storage, storage_rank)
    described = Tensor(TYPE_NAMES.get(code, code), shape, name, storage_shape=stored)
    steps = enumerate(_signed(strides, rank) if strides and name in PLAIN_FORMATS and described.size else ())
    is_dense = all(shape[axis] == 1 or step == math.prod(shape[axis + 1 :]) for axis, step in steps)
    return runtime.handle_for(_DeviceTensor(described, data + offset * TYPES[described.dtype].bits // 8, is_dense))


def numbers(runtime: Runtime, values: int, count: int, code: int) -> int:
    dtype = numpy_type(TYPE_NAMES.get(code, "undefined"))
    return (
        runtime.handle_for(np.frombuffer(ctypes.string_at(values, count * dtype.itemsize), dtype))
        if values or not count
        else 0
    )


def group(runtime: Runtime, items: int, count: int) -> int:
    return runtime.handle_for([runtime.resolve(item, object) for item in words_at(items, count)])


@_with_status
def destroy(runtime: Runtime, handle: int) -> None:
    if handle:
        runtime.resolve(handle, object, release=True)


@_with_status
def keep(runtime: Runtime, handle: int) -> None:
    runtime.resolve(handle, _Executor).is_repeatable = True


@_with_status
def view_shape(runtime: Runtime, handle: int, dims: int, rank: int) -> None:
    shape = runtime.resolve(handle, _DeviceTensor).tensor.shape
    put(rank, len(shape))
    (ctypes.c_int64 * len(shape)).from_address(dims)[:] = list(shape)


@functools.cache
def _operator(manifest: bytes, op_type: str) -> compiled.CompiledOperator:
    given = json.loads(manifest)
    project = Project(Path(given["folder"]), [*map(Path, given["sources"])], Path(given["kernels"]))
    library = compiled.build_host(project, (), ())
    if op_type not in library.operators:
        raise InvalidInput(f"{project.folder} no longer defines {op_type}; build the program again")
    return compiled.CompiledOperator(project, library, library.operators[op_type], (), ())


def _described(parameter: Parameter, given: _DeviceTensor) -> Tensor:
    if not given.is_dense:
        raise Unsupported(f"`{parameter.name}` is a strided view, and aclnn calls are simulated only for dense tensors")
    tensor, form = given.tensor, given.tensor.format
    if form in PLAIN_FORMATS and form not in parameter.formats:
        form = next(
            (name for name in ("ND", *parameter.formats) if name in parameter.formats and name in PLAIN_FORMATS), form
        )
    values = None
    if (
        parameter.is_constant
        and (allocation := allocation_at(given.address))
        and given.address + tensor.nbytes <= allocation.end
    ):
        values = empty(tensor)
        ctypes.memmove(values.ctypes.data, given.address, values.nbytes)
    return dataclasses.replace(tensor, format=form, storage_format=form, values=values)


def _argument(parameter: Parameter, given: Any) -> Any:
    """The host's numbers take the type that the operator wants."""
    if isinstance(given, list) and parameter.kind != "dynamic":
        return [number for item in given for number in _argument(parameter, item)]
    if isinstance(given, list):
        return [_argument(parameter, item) for item in given]
    return (
        _described(parameter, given) if isinstance(given, _DeviceTensor) else given if given is None else given.tolist()
    )


def _attribute(runtime: Runtime, attribute: Attribute, word: int) -> Any:
    if attribute.kind == "float":
        return struct.unpack("d", struct.pack("q", word))[0]
    if attribute.kind in ("int", "bool") or not word:
        return word if attribute.kind in ("int", "bool") else None
    return os.fsdecode(text_at(word)) if attribute.kind == "str" else runtime.resolve(word, np.ndarray).tolist()


def _call(
    runtime: Runtime, operator: compiled.CompiledOperator, words: list[int]
) -> tuple[Call, dict[Slot, _DeviceTensor]]:
    definition, given = operator.definition, dict[str, Any]()
    keywords = {}
    for entry, word in zip(compiled.aclnn_parameters(definition), words, strict=True):
        if isinstance(entry, Attribute):
            keywords[entry.name] = _attribute(runtime, entry, word)
        elif not word and entry.kind != "optional":
            raise _Refusal(_NULL, f"`{entry.name}` of {definition.type} is null")
        else:
            given[entry.name] = runtime.resolve(word, object) if word else None
            keywords[entry.name] = _argument(entry, given[entry.name])
    call = operator._settled((), keywords, runtime.device.platform)
    placed: dict[Slot, _DeviceTensor] = {}
    for slots in filter(None, call.inputs + call.outputs):
        items = given[slots[0].parameter.name]
        pairs = zip(slots, items if isinstance(items, list) else [items], strict=False)
        placed |= {slot: item for slot, item in pairs if isinstance(item, _DeviceTensor)}
    return call, placed


@_with_status
def plan(runtime: Runtime, manifest: int, op_type: int, *words: int) -> None:
    *arguments, size, result = words
    operator = _operator(text_at(manifest), text_at(op_type).decode())
    if len(arguments) != len(compiled.aclnn_parameters(operator.definition)):
        raise InvalidInput(f"the definition of {operator.definition.type} has changed; build the program again")
    try:
        call, given = _call(runtime, operator, arguments)
        tiling = operator._tile(call, runtime.device.platform) if operator._has_work(call) else None
    except InvalidInput as error:
        raise _Refusal(_TILING if isinstance(error, TilingError) else _INVALID, str(error)) from None
    put(size, sum(tiling.workspace_sizes) if tiling else 0)
    put(
        result,
        runtime.handle_for(
            _Executor(operator, call, given, tiling, operator._kernel(call, tiling) if tiling else None)
        ),
    )


def _launch(runtime: Runtime, executor: _Executor, workspace: int, stream: int) -> None:
    call, tiling, device, site = executor.call, executor.tiling, runtime.device, runtime.site
    assert tiling and executor.kernel
    temporaries: list[int] = []

    def upload(data: bytes, padding: int = 0) -> int:
        if not (address := device.allocate(max(len(data), 1) + padding, site)):
            raise _Refusal(_RUNTIME, "the device's memory is full")
        kernel_calls.write(address, data)
        temporaries.append(address)
        return address

    def place(slot: Slot) -> int:
        values: Array | None = slot.tensor.values
        return executor.given[slot].address if values is None or slot in executor.given else upload(values.tobytes())

    tensors = {slot: place(slot) for slot in call.input_slots + call.output_slots}
    for slot in call.output_slots:
        if slot.parameter.initial_values and (values := empty(slot.tensor)).size:
            values[...] = slot.parameter.initial_values[call.column]
            copies.copy_later(runtime, tensors[slot], values.nbytes, upload(values.tobytes()), values.nbytes, 0, stream)
    computed = [slot for slot in call.output_slots if slot.parameter.is_shape_computed]
    shapes = np.zeros((len(computed), compiled.SHAPE_WORDS), np.uint64)
    memory = compiled.Memory(tensors, workspace, upload(shapes.tobytes()) if computed else 0, upload)
    executor.operator._starter(call, tiling, executor.kernel, memory, stream)()
    # A captured launch needs them for as long as it may be replayed.
    if not runtime.stream(stream).capture:
        ctypes.memmove(shapes.ctypes.data, memory.shapes, shapes.nbytes)
        for slot, words in zip(computed, shapes, strict=True):
            executor.given[slot].tensor = Tensor(slot.tensor.dtype, compiled.computed_shape(slot, words))
        for allocation in filter(None, map(allocation_at, temporaries)):
            device.free(allocation, site)


@_with_status
def launch(runtime: Runtime, workspace: int, size: int, handle: int, stream: int) -> None:
    try:
        executor = runtime.resolve(handle, _Executor)
    except AclError:
        raise _Refusal(_NULL, "the executor is null, or has run already and was not made repeatable") from None
    runtime.stream(stream)
    needed = sum(executor.tiling.workspace_sizes) if executor.tiling else 0
    if needed > (size if workspace else 0):
        raise _Refusal(_INVALID, f"the workspace has {size if workspace else 0} bytes, and the operator needs {needed}")
    runtime.resolve(handle, _Executor, release=not executor.is_repeatable)
    if executor.tiling:
        _launch(runtime, executor, workspace, stream)
