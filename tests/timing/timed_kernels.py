"""Small kernels that each exercise one part of the timing model."""

import numpy as np

import ascsim
from ascsim import asc

Event, Position, Known = asc.HardEvent, asc.TPosition, asc.ConstExpr[int]
KIB = 1024


def timed(kernel, cores, *arguments, **settings):
    with ascsim.simulate(**settings) as report:
        kernel[cores](*arguments)
    assert report.findings == []
    return report.launches[0]


def cycles(launch, pipe):
    return launch.pipes_us[pipe] * launch.mhz


def floats(count):
    return np.ones(count, np.float32)


def local(address, count):
    return asc.LocalTensor(asc.float32, Position.VECCALC, address, count)


def order(event):
    asc.set_flag(event, 0)
    asc.wait_flag(event, 0)


@asc.jit
def adds(dst: Known, src0: Known, src1: Known, count: Known, times: Known):
    asc.duplicate(local(0, 48 * KIB), 0.0, 48 * KIB)
    for _ in range(times):
        asc.pipe_barrier(asc.PipeID.PIPE_V)
        asc.add(local(dst, count), local(src0, count), local(src1, count), count)  # <- add


@asc.jit
def loads(x, start: Known, tile: Known, tiles: Known, passes: Known, bypass: Known):
    source = asc.GlobalTensor(x + start + asc.get_block_idx() * tile * tiles)
    if bypass:
        source.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)
    for i in range(tiles * passes):
        asc.data_copy(local(i % 2 * 64 * KIB, tile), source[i % tiles * tile :], tile)  # <- load


@asc.jit
def stores(y, tile: Known, tiles: Known):
    asc.duplicate(local(0, tile), 0.0, tile)
    order(Event.V_MTE3)
    for i in range(tiles):
        asc.data_copy(asc.GlobalTensor(y)[i * tile :], local(0, tile), tile)


@asc.jit
def fills(x, count: Known, with_barrier: Known):
    """No fill needs another. One load is issued after them."""
    for i in range(count):
        asc.duplicate(local(i * 512, 128), 0.0, 128)
        if with_barrier:
            asc.pipe_barrier(asc.PipeID.PIPE_V)
    asc.data_copy(local(128 * KIB, 16 * KIB), asc.GlobalTensor(x), 16 * KIB)


@asc.jit
def staged(x, y, with_barriers: Known):
    """Load, double and store, with one buffer on each side."""
    a, b = local(0, 4096), local(64 * KIB, 4096)
    for i in range(20):
        asc.data_copy(a, asc.GlobalTensor(x), 4096)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL) if with_barriers else order(Event.MTE2_V)  # <- barrier
        if not with_barriers:
            order(Event.MTE3_V)
        asc.muls(b, a, 2.0, 4096)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL) if with_barriers else order(Event.V_MTE3)  # <- barrier
        if not with_barriers:
            order(Event.V_MTE2)
        asc.data_copy(asc.GlobalTensor(y)[i * 4096 :], b, 4096)
        if with_barriers:
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)  # <- barrier


@asc.jit
def held_up_by_scalars(x, buffers: Known):
    """The scalar unit waits for each tile's sum, so it issues the next load late, however many buffers there are."""
    pipe, inputs, work = asc.TPipe(), asc.TQue(Position.VECIN, 1), asc.TBuf(Position.VECCALC)
    pipe.init_buffer(inputs, buffers, 4096)
    pipe.init_buffer(work, 4096)
    for _ in range(20):
        a = inputs.alloc_tensor(asc.float32)
        asc.data_copy(a, asc.GlobalTensor(x), 1024)
        inputs.enque(a)
        a, sums = inputs.deque(asc.float32), work.get(asc.float32)
        asc.reduce_sum(sums, a, sums, 1024)
        asc.muls(a, a, sums.get_value(0), 1024)
        inputs.free_tensor(a)


@asc.jit
def exponentials(x, y, buffers: Known, tiles: int, first_core_tiles: int):
    tile = 4096
    pipe, inputs, outputs = asc.TPipe(), asc.TQue(Position.VECIN, 1), asc.TQue(Position.VECOUT, 1)
    pipe.init_buffer(inputs, buffers, tile * 4)
    pipe.init_buffer(outputs, 2, tile * 4)
    for _ in range(first_core_tiles if asc.get_block_idx() == 0 else tiles):
        a = inputs.alloc_tensor(asc.float32)
        asc.data_copy(a, asc.GlobalTensor(x), tile)  # <- queued load
        inputs.enque(a)
        a, b = inputs.deque(asc.float32), outputs.alloc_tensor(asc.float32)
        asc.exp(b, a, tile)
        for _ in range(2):
            asc.pipe_barrier(asc.PipeID.PIPE_V)
            asc.exp(b, a, tile)
        inputs.free_tensor(a)
        outputs.enque(b)
        b = outputs.deque(asc.float32)
        asc.data_copy(asc.GlobalTensor(y)[asc.get_block_idx() * 8 :], b, 8)
        outputs.free_tensor(b)


@asc.jit
def side_by_side(x, with_barrier: Known):
    """The loads and the arithmetic share no data."""
    asc.duplicate(local(0, 8192), 0.0, 8192)
    for _ in range(20):
        asc.data_copy(local(64 * KIB, 4096), asc.GlobalTensor(x), 4096)
        if with_barrier:
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)  # <- barrier
        asc.pipe_barrier(asc.PipeID.PIPE_V)
        asc.exp(local(128 * KIB, 8192), local(0, 8192), 8192)
        if with_barrier:
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)  # <- barrier


@asc.jit
def in_turn(with_sync: Known):
    """Core 0 works in the first half, and core 1 in the second."""
    for half in range(2):
        for _ in range(50 if asc.get_block_idx() == half else 0):
            asc.duplicate(local(0, 8192), 0.0, 8192)
        if with_sync:
            asc.sync_all()  # <- meeting


@asc.jit
def scalar_loop(count: Known):
    a = local(0, 8)
    for i in range(count):
        a.set_value(i % 8, 1.0)
