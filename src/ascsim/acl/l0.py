"""What op_api code asks of its executor, and the toolkit's own l0op steps. See host/opdev.h and host/l0op.cpp."""

import ctypes
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ascsim.acl import op_values
from ascsim.acl.executors import Executor, Move
from ascsim.acl.op_values import Tensor, Values
from ascsim.bridge.host_calls import AclError
from ascsim.bridge.runtime import Runtime
from ascsim.elements import TYPE_NAMES, TYPES
from ascsim.errors import InvalidInput, Unsupported
from ascsim.operators.hostcode.host_calls import log_error
from ascsim.tiling.formats import FORMATS, PLAIN_FORMATS
from ascsim.tiling.tensors import numpy_type


def create_executor(runtime: Runtime) -> int:
    return Executor(runtime).handle


def workspace_size(runtime: Runtime, executor: int) -> int:
    return runtime.resolve(executor, Executor).workspace_size


def call(runtime: Runtime, name: str, executor: int, kinds: str, *words: int) -> int:
    """Calls a function below. `kinds` has an h for each word that is a handle. A failure gives null."""
    try:
        given = [
            runtime.resolve(word, object) if kind == "h" else word for kind, word in zip(kinds, words, strict=True)
        ]
        arguments = [value.array.tolist() if isinstance(value, Values) else value for value in given]
        made = _FUNCTIONS[name](runtime.resolve(executor, Executor), *arguments)
    except (AclError, InvalidInput, ValueError, IndexError) as error:
        log_error(f"{name}: {error}")
        return 0
    return ctypes.addressof(made.record)


def numbers(runtime: Runtime, executor: int, values: int, count: int, code: int) -> int:
    return ctypes.addressof(runtime.resolve(executor, Executor).own(op_values.numbers_at(values, count, code)).record)


def group(runtime: Runtime, executor: int, items: int, count: int) -> int:
    return ctypes.addressof(runtime.resolve(executor, Executor).own(op_values.group_at(runtime, items, count)).record)


def constant(executor: Executor, values: Any, code: int) -> Tensor:
    made = executor.temporary()
    with np.errstate(all="ignore"):
        array = made.block.values = np.atleast_1d(values).astype(numpy_type(TYPE_NAMES.get(code, "undefined")))
    made.record.dtype, made.record.data = code, array.ctypes.data
    made.record.view_format = made.record.storage_format = made.record.original_format = FORMATS["ND"]
    made.lay_out(array.shape)
    return made


def _dense_copy(executor: Executor, name: str, source: Tensor, code: int | None = None) -> Tensor:
    made = executor.temporary(source)
    made.record.dtype = source.record.dtype if code is None else code
    if source.format in PLAIN_FORMATS:
        made.lay_out(source.shape)
    executor.steps.append(Move(name, made.placed(), source.placed()))
    return made


def _viewed(executor: Executor, tensor: Tensor, shape: Any, strides: Any = None) -> Tensor:
    made = executor.view(tensor)
    made.lay_out(shape, strides)
    return made


def contiguous(executor: Executor, tensor: Tensor) -> Tensor:
    if not tensor.is_dense:
        return _dense_copy(executor, "Contiguous", tensor)
    # As the vendor's, it forgets the storage's own shape, even that of a tiled format.
    return _viewed(executor, tensor, tensor.shape)


def view_copy(executor: Executor, source: Tensor, target: Tensor) -> Tensor:
    if math.prod(source.shape) != math.prod(target.shape) or source.dtype != target.dtype:
        raise InvalidInput(f"{source.dtype}{[*source.shape]} does not fit {target.dtype}{[*target.shape]}")
    source = reshape(executor, source, target.shape) if source.shape != target.shape else source
    before, after = source.placed(), target.placed()
    is_free = before.block.is_temporary and not before.block.alias and before.block.values is None
    is_whole = source.is_dense and target.is_dense and not before.start and before.block.size == before.view().reach
    if is_free and is_whole and not executor.uses(lambda block: block.address == after.block.address):
        # The vendor's has the kernel write there at once, so what it leaves unwritten keeps its values.
        before.block.alias = after
    elif before != after:
        executor.steps.append(Move("ViewCopy", after, before))
    return target


def cast(executor: Executor, tensor: Tensor, code: int) -> Tensor:
    if code == tensor.record.dtype:
        return tensor
    if not all(TYPES[name].fills_arrays for name in (tensor.dtype, TYPE_NAMES.get(code, "undefined"))):
        raise Unsupported(f"l0op::Cast from {tensor.dtype} to {TYPE_NAMES.get(code)} is not simulated")
    return _dense_copy(executor, "Cast", tensor, code)


def reshape(executor: Executor, tensor: Tensor, shape: Any) -> Tensor:
    return _viewed(executor, contiguous(executor, tensor), np.empty(tensor.shape, "V0").reshape(shape).shape)


def unsqueeze(executor: Executor, tensor: Tensor, axes: Any) -> Tensor:
    return reshape(executor, tensor, np.expand_dims(np.empty(tensor.shape, "V0"), axes).shape)


def squeeze(executor: Executor, tensor: Tensor, axes: Any) -> Tensor:
    named = {axis % max(len(tensor.shape), 1) for axis in np.atleast_1d(axes).tolist()} or range(len(tensor.shape))
    return reshape(executor, tensor, [size for axis, size in enumerate(tensor.shape) if size != 1 or axis not in named])


def transpose(executor: Executor, tensor: Tensor, order: list[int]) -> Tensor:
    shape = np.empty(tensor.shape, "V0").transpose(order).shape
    return _dense_copy(executor, "Transpose", _viewed(executor, tensor, shape, [tensor.strides[at] for at in order]))


def broadcast(executor: Executor, tensor: Tensor, shape: list[int], name: str = "BroadcastTo") -> Tensor:
    np.broadcast_to(np.empty(tensor.shape, "V0"), shape)
    strides = [stride * (size != 1) for size, stride in zip(tensor.shape, tensor.strides, strict=True)]
    return _dense_copy(executor, name, _viewed(executor, tensor, shape, [0] * (len(shape) - len(strides)) + strides))


def cut(executor: Executor, tensor: Tensor, starts: list[int], sizes: list[int]) -> Tensor:
    axes = list(zip(tensor.shape, tensor.strides, starts, sizes, strict=True))
    if any(start < 0 or start + size > length for length, _, start, size in axes):
        raise InvalidInput(f"{sizes} from {starts} does not lie within {[*tensor.shape]}")
    shape = [length - start if size < 0 else size for length, _, start, size in axes]
    part = _viewed(executor, tensor, shape, tensor.strides)
    part.record.offset += sum(stride * start for _, stride, start, _ in axes)
    return _dense_copy(executor, "Slice", part)


def fill(executor: Executor, value: Tensor, shape: list[int]) -> Tensor:
    return broadcast(executor, _viewed(executor, value, ()), shape, "Fill")


def fill_like(executor: Executor, tensor: Tensor, value: int) -> Tensor:
    return fill(executor, constant(executor, value, tensor.record.dtype), list(tensor.shape))


_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "AllocTensor": Executor.temporary,
    "CreateView": Executor.view,
    "ConvertToTensor": constant,
    "Contiguous": contiguous,
    "ViewCopy": view_copy,
    "Cast": cast,
    "Reshape": reshape,
    "UnsqueezeNd": unsqueeze,
    "SqueezeNd": squeeze,
    "Transpose": transpose,
    "BroadcastTo": broadcast,
    "Slice": cut,
    "Fill": fill,
    "ZerosLike": functools.partial(fill_like, value=0),
    "OnesLike": functools.partial(fill_like, value=1),
    "TensorMove": lambda executor, tensor: _dense_copy(executor, "TensorMove", tensor),
}
