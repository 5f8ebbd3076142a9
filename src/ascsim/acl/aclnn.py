"""The two-phase aclnn call of a custom operator. See aclnn/acl_meta.h, host/opdev.h and projects/packaging.py."""

import contextlib
import ctypes
import dataclasses
import os
import struct
import sys
from collections.abc import Callable
from typing import Any

from ascsim import tiling
from ascsim.acl import l0
from ascsim.acl.executors import Executor, Kernel
from ascsim.acl.op_values import Placed, Tensor, Values
from ascsim.bridge.host_calls import AclError, put, text_at
from ascsim.bridge.runtime import Runtime
from ascsim.bridge.structs import shared
from ascsim.device.device import allocation_at
from ascsim.engine.native import engine
from ascsim.errors import Error, InvalidInput, Unsupported, status_of
from ascsim.operators.calls import Call, Slot
from ascsim.operators.definition import Attribute, Parameter
from ascsim.operators.projects import compiled, installed
from ascsim.tiling.formats import FORMAT_NAMES, PLAIN_FORMATS
from ascsim.tiling.tensors import empty

_NULL, _INVALID, _RUNTIME, _INFERENCE, _TILING = 161001, 161002, 361001, 561001, 561002
_INPUT, _OUTPUT, _ATTRIBUTE = range(3)
_HANDLE, _INTEGER, _BOOL, _REAL, _TEXT = range(5)


@shared("int32_t role, kind; int64_t word; double real")
class OpArgument(ctypes.Structure):
    """One of OP_INPUT, OP_OUTPUT or OP_ATTR."""


class _Refusal(Exception):
    """Its arguments are the status to return, and the cause."""


def _with_status(function: Callable[..., int | None]) -> Callable[..., int]:
    """Programs often drop the status, so its cause is printed too."""

    def run(runtime: Runtime, *arguments: int) -> int:
        site = runtime.site
        try:
            return function(runtime, *arguments) or 0
        except (_Refusal, AclError) as error:
            status, cause = error.args if isinstance(error, _Refusal) else (_INVALID, str(error))
            runtime.device.sink({"last_error": cause})
            print(f"ascsim: an aclnn call returns {status}: {cause}", file=sys.stderr)
        except Error as error:
            # This ends a compiled program. Under Python the caller must see a failure.
            status, cause, runtime.site = _RUNTIME, str(error), site
            with contextlib.suppress(engine.Stop):
                runtime.end(status_of(error), cause)
        runtime.last_error = AclError("INVALID_PARAM", cause)
        return int(status)

    return run


@_with_status
def destroy(runtime: Runtime, handle: int) -> None:
    value = runtime.resolve(handle, object) if handle else None
    if isinstance(value, Executor):
        value.destroy()
    elif value:
        runtime.resolve(handle, object, release=True)
        # A list takes its items with it.
        for item in value.items or () if isinstance(value, Values) else ():
            runtime.forget(item and ctypes.addressof(item.record))


@_with_status
def keep(runtime: Runtime, handle: int) -> None:
    runtime.resolve(handle, Executor).is_repeatable = True


@_with_status
def resolve(runtime: Runtime, manifest: int, name: int, result: int) -> None:
    """For the first call of a function of libcust_opapi.so."""
    put(result, installed.load(text_at(manifest)).function(text_at(name).decode()))


def _described(parameter: Parameter, given: Tensor, by_view: bool) -> tiling.Tensor:
    """A generated aclnn function goes by a tensor's view. A hand-written one sets its other shapes for itself."""
    record, form = given.record, given.format
    is_plain, origin = form in PLAIN_FORMATS, FORMAT_NAMES.get(given.record.original_format & 0xFF, "ND")
    shape = given.shape if by_view else record.original.read()
    stored = given.shape if by_view and is_plain else record.storage.read()
    if is_plain and form not in parameter.formats:
        names = ("ND", *parameter.formats)
        origin = form = next((name for name in names if name in parameter.formats and name in PLAIN_FORMATS), form)
    tensor = tiling.Tensor(given.dtype, shape, origin, storage_shape=stored, storage_format=form)
    address, values = given.placed().address, given.block.values
    if parameter.is_constant and (allocation := allocation_at(address)) and address + tensor.nbytes <= allocation.end:
        values = empty(tensor)
        ctypes.memmove(values.ctypes.data, address, values.nbytes)
    return dataclasses.replace(tensor, values=values if parameter.is_constant else None)


def _argument(parameter: Parameter, given: Any, by_view: bool) -> Any:
    """The host's numbers take the type that the operator wants."""
    if isinstance(given, Tensor):
        made = _described(parameter, given, by_view)
        return [made] if parameter.kind == "dynamic" else made
    if not given or given.items is None:
        return given.array.tolist() if given else None
    items: list[Any] = [
        _described(parameter, each, by_view) if isinstance(each, Tensor) else each for each in given.items if each
    ]
    return items if parameter.kind == "dynamic" else [number for item in items for number in item.array.tolist()]


def _call(
    operator: compiled.CompiledOperator, given: dict[str, Any], attributes: dict[str, Any], by_view: bool
) -> tuple[Call, dict[Slot, tuple[Tensor, Placed]]]:
    definition = operator.definition
    parameters = {entry.name: entry for entry in (*definition.outputs, *definition.inputs)}
    keywords = {name: _argument(entry, given.get(name), by_view) for name, entry in parameters.items()}
    call = Call(definition, (), keywords | attributes, may_be_empty=True)
    placed: dict[Slot, tuple[Tensor, Placed]] = {}
    for slots in filter(None, call.inputs + call.outputs):
        value = given[slots[0].parameter.name]
        pairs = zip(slots, filter(None, value.items or ()) if isinstance(value, Values) else [value], strict=False)
        placed |= {slot: (item, item.placed()) for slot, item in pairs if isinstance(item, Tensor)}
    return call, placed


def _add_kernel(runtime: Runtime, executor: Executor, operator: compiled.CompiledOperator, *arguments: Any) -> None:
    try:
        call, placed = _call(operator, *arguments)
        call.settle(runtime.device.platform, operator._infer_types, operator._infer_shapes)
        tiled = operator._tile(call, runtime.device.platform) if operator._has_work(call) else None
    except InvalidInput as error:
        raise _Refusal(_TILING if isinstance(error, tiling.TilingError) else _INVALID, str(error)) from None
    if tiled:
        executor.steps.append(Kernel(operator, call, placed, tiled, operator._kernel(call, tiled)))


def _attribute(runtime: Runtime, attribute: Attribute, word: int) -> Any:
    if attribute.kind == "float":
        return struct.unpack("d", struct.pack("q", word))[0]
    if attribute.kind in ("int", "bool") or not word:
        return word if attribute.kind in ("int", "bool") else None
    return os.fsdecode(text_at(word)) if attribute.kind == "str" else runtime.resolve(word, Values).array.tolist()


@_with_status
def plan(runtime: Runtime, manifest: int, op_type: int, version: int, *words: int) -> None:
    """The first phase of a generated function. Strided views go through dense copies."""
    *arguments, size, result = words
    operator = installed.load(text_at(manifest)).operator(text_at(op_type).decode())
    definition, given, attributes = operator.definition, dict[str, Any](), dict[str, Any]()
    if len(arguments) != len(entries := compiled.aclnn_parameters(definition, operator.declared, version)):
        raise InvalidInput(f"the definition of {definition.type} has changed; build the program again")
    for entry, word in zip(entries, arguments, strict=True):
        if isinstance(entry, Attribute):
            attributes[entry.name] = _attribute(runtime, entry, word)
        elif not word and entry.kind != "optional":
            raise _Refusal(_NULL, f"`{entry.name}` of {definition.type} is null")
        else:
            given[entry.name] = runtime.resolve(word, object) if word else None
    executor, outputs, to_copy_back = Executor(runtime), {entry.name for entry in definition.outputs}, []

    def dense(name: str, value: Any) -> Any:
        if isinstance(value, Values) and value.items:
            return Values(value.array, 0, [dense(name, item) for item in value.items])
        if not isinstance(value, Tensor) or value.is_dense or name in operator.declared.strided:
            return value
        copy = l0.contiguous(executor, value)
        to_copy_back.extend([(copy, value)] * (name in outputs))
        return copy

    try:
        dense_ones = {name: dense(name, value) for name, value in given.items()}
        _add_kernel(runtime, executor, operator, dense_ones, attributes, True)
    except BaseException:
        executor.destroy()
        raise
    for copy, target in to_copy_back:
        l0.view_copy(executor, copy, target)
    put(size, executor.workspace_size)
    put(result, executor.handle)


def _value(runtime: Runtime, argument: OpArgument) -> Any:
    if argument.kind == _HANDLE:
        return runtime.resolve(argument.word, object) if argument.word else None
    if argument.kind == _TEXT:
        return os.fsdecode(text_at(argument.word)) if argument.word else None
    return {_INTEGER: argument.word, _BOOL: bool(argument.word), _REAL: argument.real}[argument.kind]


def _by_position(runtime: Runtime, op_type: int, address: int, count: int) -> tuple[Any, ...]:
    """The operator, its tensors and its attributes, from the lists of an op_api macro."""
    operator = installed.operator_named(text_at(op_type).decode())
    definition, listed = operator.definition, (OpArgument * count).from_address(address)
    inputs, outputs, values = ([_value(runtime, a) for a in listed if a.role == role] for role in range(3))
    given = dict(zip((entry.name for entry in definition.outputs), outputs, strict=False))
    given |= dict(zip((entry.name for entry in definition.inputs), inputs, strict=False))
    attributes = {}
    for index, value in enumerate(values):
        value = value.array.tolist() if isinstance(value, Values) else value
        entry = definition.attributes[index] if index < len(definition.attributes) else None
        if entry and entry.kind in ("int", "float", "bool"):
            number = value[0] if isinstance(value, list) else value
            value = number and {"int": int, "float": float, "bool": bool}[entry.kind](number)
        attributes[entry.name if entry else f"attr{index}"] = [] if value is None and not entry else value
    return operator, given, attributes


@_with_status
def add_kernel(runtime: Runtime, executor: int, op_type: int, address: int, count: int) -> None:
    operator, given, attributes = _by_position(runtime, op_type, address, count)
    _add_kernel(runtime, runtime.resolve(executor, Executor), operator, given, attributes, False)


@_with_status
def infer_shapes(runtime: Runtime, op_type: int, address: int, count: int) -> None:
    operator, given, attributes = _by_position(runtime, op_type, address, count)
    try:
        call, placed = _call(operator, given, attributes, False)
        shapes = operator._infer_shapes(call.context(runtime.device.platform))
    except InvalidInput as error:
        raise _Refusal(_INFERENCE, str(error)) from None
    if shapes is None:
        raise _Refusal(_INFERENCE, f"{operator.definition.type} has no InferShape")
    for slot, shape in zip(call.output_slots, shapes, strict=True):
        if slot not in call.input_slots:
            placed[slot][0].lay_out(shape)


@_with_status
def refuse(runtime: Runtime, what: int) -> None:
    raise Unsupported(f"{text_at(what).decode()} is not simulated")


@_with_status
def launch(runtime: Runtime, workspace: int, size: int, handle: int, stream: int) -> None:
    try:
        executor = runtime.resolve(handle, Executor)
    except AclError:
        raise _Refusal(_NULL, "the executor is null, or has run already and was not made repeatable") from None
    runtime.stream(stream)
    if (needed := executor.workspace_size) > (size if workspace else 0):
        raise _Refusal(_INVALID, f"the workspace has {size if workspace else 0} bytes, and the operator needs {needed}")
    try:
        executor.run(workspace, stream)
    finally:
        if not executor.is_repeatable:
            executor.destroy()
