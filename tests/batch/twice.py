"""An operator with a bug: in float32, past 32 elements, it leaves a ragged tail as it was."""

import asc

from ascsim.operators import Parameter, define


class Tiling(asc.Struct):
    count = asc.Field(asc.int32)
    doubled = asc.Field(asc.int32)


def tile(context):
    x = context.required_input("x")
    if x.size > 1000:
        raise ValueError(f"{x.size} elements are too many")
    forgets_tail = x.dtype == "float32" and x.size > 32
    context.set_tiling_data(Tiling(count=x.size, doubled=x.size // 8 * 8 if forgets_tail else x.size))
    context.set_block_dim(1)


@asc.jit
def twice(x, y, tiling):
    values = asc.LocalTensor(x.dtype, asc.TPosition.VECCALC, 0, 1024)
    copy = asc.DataCopyExtParams(1, tiling.count * x.dtype.sizeof(), 0, 0, 0)
    asc.data_copy_pad(values, asc.GlobalTensor(x), copy, asc.DataCopyPadExtParams(x.dtype))
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.muls(values, values, 2, tiling.doubled)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy_pad(asc.GlobalTensor(y), values, copy)


TYPES = ["float32", "float16"]
operator = define(
    "Twice", inputs=[Parameter("x", TYPES)], outputs=[Parameter("y", TYPES, shape_like="x")], tiling=tile, kernel=twice
)


def reference(x):
    return 2 * x
