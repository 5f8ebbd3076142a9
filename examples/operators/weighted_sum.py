"""The operator of weighted_sum/, wholly in Python, and a reference for both."""

import asc

from ascsim.operators import Attribute, Parameter, define

TILE = 2048
TYPES = ["float32", "float16"]


class Tiling(asc.Struct):
    total = asc.Field(asc.int64)
    scale = asc.Field(asc.float32)


def tile(context):
    terms, weights = context.dynamic_input("x"), context.required_input("weights").values
    bias = context.optional_input("bias")
    if weights.size != len(terms):
        raise ValueError("give a weight for each term")
    if any(tensor.shape != terms[0].shape for tensor in [*terms, bias] if tensor):
        raise ValueError("the shapes differ")
    # Key 0 leaves the terms unread, since all their weights are 0.
    context.set_tiling_key(int(weights.any()))
    context.set_tiling_data(Tiling(total=terms[0].size, scale=context.attr("scale")))
    context.set_block_dim(min(context.platform.core_num_aiv(), -(-terms[0].size // TILE)))


@asc.jit
def accumulate(total, queue, source, weight, count):
    source_gm = asc.GlobalTensor()
    source_gm.set_global_buffer(source)
    term = queue.alloc_tensor(source.dtype)
    copy = asc.DataCopyExtParams(1, count * source.dtype.sizeof(), 0, 0, 0)
    asc.data_copy_pad(term, source_gm, copy, asc.DataCopyPadExtParams(source.dtype))
    queue.enque(term)
    term = queue.deque(source.dtype)
    asc.axpy(total, term, weight, count)
    queue.free_tensor(term)


@asc.jit
def weighted_sum(x, weights, bias, y, tiling, tiling_key: asc.ConstExpr[int]):
    weights_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
    weights_gm.set_global_buffer(weights)
    y_gm.set_global_buffer(y)
    pipe = asc.TPipe()
    in_queue, out_queue = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(in_queue, 2, TILE * y.dtype.sizeof())
    pipe.init_buffer(out_queue, 2, TILE * y.dtype.sizeof())

    for start in range(asc.get_block_idx() * TILE, tiling.total, asc.get_block_num() * TILE):
        count = min(TILE, tiling.total - start)
        total = out_queue.alloc_tensor(y.dtype)
        asc.duplicate(total, 0, count)
        if tiling_key == 1:
            for index, term in enumerate(x):
                accumulate(total, in_queue, term + start, tiling.scale * weights_gm.get_value(index), count)
        if bias is not None:
            accumulate(total, in_queue, bias + start, 1, count)
        out_queue.enque(total)
        total = out_queue.deque(y.dtype)
        asc.data_copy_pad(y_gm[start:], total, asc.DataCopyExtParams(1, count * y.dtype.sizeof(), 0, 0, 0))
        out_queue.free_tensor(total)


operator = define(
    "WeightedSum",
    inputs=[
        Parameter("x", TYPES, kind="dynamic"),
        Parameter("weights", "float32", is_constant=True),
        Parameter("bias", TYPES, kind="optional"),
    ],
    outputs=[Parameter("y", TYPES, shape_like="x")],
    attributes=[Attribute("scale", "float", default=1.0)],
    tiling=tile,
    kernel=weighted_sum,
)


def reference(x, weights, bias, scale):
    total = scale * sum(weight * term.astype(float) for weight, term in zip(weights, x, strict=True))
    return total if bias is None else total + bias
