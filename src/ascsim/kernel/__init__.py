"""Writing kernels in Python: tensors, TPipe, queues, and the table's functions, records and enumerations by name."""

from typing import Any

from ascsim.kernel import enums, functions, records
from ascsim.kernel.buffers import LocalTensorAuto, TBuf, TBufPool, TPipe, TQue, TQueBind, pop_stack_buffer
from ascsim.kernel.core import static_range
from ascsim.kernel.scalars import (
    DataType,
    bfloat16,
    ceildiv,
    float16,
    float32,
    float64,
    int4,
    int8,
    int16,
    int32,
    int64,
    number,
    uint8,
    uint16,
    uint32,
    uint64,
    void,
)
from ascsim.kernel.structs import Field, Struct, StructField
from ascsim.kernel.tensors import GlobalAddress, GlobalTensor, LocalMemAllocator, LocalTensor, ShapeInfo, get_shape_size

_WRITTEN = (
    *(LocalTensorAuto, TBuf, TBufPool, TPipe, TQue, TQueBind, pop_stack_buffer, static_range, DataType, ceildiv),
    *(number, Field, Struct, StructField, GlobalAddress, GlobalTensor, LocalMemAllocator, LocalTensor, ShapeInfo),
    get_shape_size,
)
_DTYPES = (bfloat16, float16, float32, float64, int4, int8, int16, int32, int64, uint8, uint16, uint32, uint64, void)

# The whole language, by name.
NAMES: dict[str, Any] = {
    **enums.PUBLIC,
    **records.CLASSES,
    **functions.PUBLIC,
    **{dtype.name: dtype for dtype in _DTYPES},
    **{getattr(item, "__name__", ""): item for item in _WRITTEN},
}


def __getattr__(name: str) -> Any:
    if name not in NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return NAMES[name]
