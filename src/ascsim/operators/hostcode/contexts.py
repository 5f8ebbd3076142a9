"""A context as the plain record that C++ reads. host/shapes.h and host/contexts.h give it its methods."""

import ctypes
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ascsim.bridge.structs import shared
from ascsim.elements import TYPES
from ascsim.errors import InvalidInput
from ascsim.tiling import KernelRunContext, Tensor, TilingContext
from ascsim.tiling.formats import FORMATS
from ascsim.tiling.tensors import MAX_RANK, empty

_ITEMS = {"int": np.int64, "bool": np.bool_, "float": np.float32}
_ABSENT = -1  # as a tensor's type


@shared(f"size_t rank_ = 0; int64_t dims_[{MAX_RANK}] = {{}}")
class Shape(ctypes.Structure):
    def read(self) -> tuple[int, ...]:
        if self.rank > MAX_RANK:
            raise InvalidInput(f"a shape is given {self.rank} dimensions, and may have {MAX_RANK}")
        return tuple(self.dims[: self.rank])

    def write(self, dims: Sequence[int]) -> None:
        self.rank, self.dims[: len(dims)] = len(dims), dims


@shared("Shape origin_, storage_")
class StorageShape(ctypes.Structure): ...


@shared("ge::Format origin_, storage_", Format=ctypes.c_int32)
class StorageFormat(ctypes.Structure): ...


@shared("StorageShape shape_; StorageFormat format_; ge::DataType dtype_; void* data_", DataType=ctypes.c_int32)
class TensorRecord(ctypes.Structure): ...


@shared("size_t capacity_, size_; void* data_; size_t refused_")
class DataRecord(ctypes.Structure):
    """`refused` is the size that did not fit."""


@shared("T* data; size_t size")
class Span(ctypes.Structure): ...


@shared(
    """const char* name_; const char* type_; ascsim::Span<Tensor> inputs_, outputs_;
    ascsim::Span<AnchorInstanceInfo> declared_inputs_, declared_outputs_; RuntimeAttrs attrs_""",
    RuntimeAttrs=Span,
)
class NodeRecord(ctypes.Structure): ...


@shared(
    """ascsim::Span<void*> input_slots_, output_slots_; const void* compile_info_; fe::PlatFormInfos* platform_;
    TilingData* data_; ContinuousVector* workspaces_;
    uint64_t key_, blocks_, schedule_mode_, need_atomic_, local_memory_, condition_, deterministic_"""
)
class ContextRecord(NodeRecord): ...


class Marshalled:
    """Owns all the memory that `record` points at."""

    def __init__(self, name: str, op_type: str) -> None:
        self._kept: list[Any] = []
        self.record = ContextRecord(self.text(name), self.text(op_type))
        self.address = ctypes.addressof(self.record)

    def keep(self, data: Any) -> int:
        """The address of an array or a ctypes object, or of a copy of bytes."""
        if isinstance(data, bytes | bytearray):
            # C++ reads an attribute as any type that it likes.
            data = np.frombuffer(bytearray(data + bytes(8)), np.uint8)
        self._kept.append(data)
        return int(data.ctypes.data) if isinstance(data, np.ndarray) else ctypes.addressof(data)

    def text(self, text: str) -> int:
        return self.keep(text.encode(errors="surrogateescape"))

    def span(self, words: Sequence[int], each: int = 1) -> Span:
        return Span(self.keep(np.array(words, np.uint64)), len(words) // each)


class MarshalledSlots(Marshalled):
    def __init__(self, context: KernelRunContext, op_type: str = "") -> None:
        super().__init__(op_type, op_type)
        self.record.input_slots, self.record.output_slots = (
            self.span([self.text(slot) if isinstance(slot, str) else slot % (1 << 64) for slot in slots])
            for slots in (context.inputs, context.outputs)
        )


class MarshalledTiling(Marshalled):
    def __init__(self, context: TilingContext, platform: int) -> None:
        super().__init__(context.name, context.type)
        record = self.record
        rest = iter(context.inputs)
        least = [None] * context.keeps_absent
        groups = [list[Tensor | None](itertools.islice(rest, count)) or least for count in context.input_counts]
        self.inputs = self._tensors([*itertools.chain(*groups), *rest], context.has_buffers)
        self.outputs = self._tensors(context.outputs, False)
        record.inputs, record.outputs = (Span(self.keep(each), len(each)) for each in (self.inputs, self.outputs))
        record.declared_inputs = self._instances(context.input_counts, len(least))
        record.declared_outputs = self._instances(context.output_counts)
        record.attrs = self.span([self._attribute(entry.kind, entry.value) for entry in context.attributes])
        record.platform = platform
        self.bytes = np.zeros(context.data_capacity, np.uint8)
        self.data = DataRecord(context.data_capacity, 0, self.keep(self.bytes))
        self.workspaces = np.zeros(2 + context.workspace_capacity, np.uint64)
        self.workspaces[0] = context.workspace_capacity
        record.data, record.workspaces = self.keep(self.data), self.keep(self.workspaces)

    def _tensors(self, tensors: Sequence[Tensor | None], has_buffers: bool) -> "ctypes.Array[TensorRecord]":
        records = (TensorRecord * len(tensors))()
        for record, tensor in zip(records, tensors, strict=True):
            if tensor is None:
                record.dtype = _ABSENT
                continue
            record.shape.origin.write(tensor.shape)
            record.shape.storage.write(tensor.storage_shape)
            record.format = FORMATS[tensor.format], FORMATS[tensor.storage_format]
            record.dtype = TYPES[tensor.dtype].code
            if tensor.values is not None:
                record.data = self.keep(np.array(tensor.values, tensor.values.dtype.newbyteorder("="), order="C"))
            elif has_buffers:
                record.data = self.keep(empty(tensor))
        return records

    def _instances(self, counts: Sequence[int], least: int = 0) -> Span:
        starts = itertools.accumulate((max(count, least) for count in counts), initial=0)
        return self.span([word for pair in zip(starts, counts, strict=False) for word in pair], each=2)

    def _attribute(self, kind: str, value: Any) -> int:
        item = kind.removeprefix("list_")
        if kind == "str":
            return self.text(value)
        if kind == item:
            return self.keep(np.array(value, _ITEMS[kind]).tobytes())
        if item == "str":
            body = b"".join(text.encode(errors="surrogateescape") + b"\0" for text in value)
        elif item == "list_int":
            body = np.array([self._attribute(item, row) for row in value], np.uint64).tobytes()
        else:
            body = np.array(value, _ITEMS[item]).tobytes()
        return self.keep(np.array([len(value)] * 2, np.uint64).tobytes() + body)
