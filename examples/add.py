"""z = x + y on 8 cores, tile by tile, through double-buffered queues. Run it with `ascsim run add.py`."""

import asc
import numpy as np

CORES, TILES, TILE = 8, 4, 1024


@asc.jit
def add(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress, tiles: int, tile: asc.ConstExpr[int]):
    start = asc.get_block_idx() * tiles * tile
    x_gm, y_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x + start)
    y_gm.set_global_buffer(y + start)
    z_gm.set_global_buffer(z + start)
    pipe = asc.TPipe()
    x_queue, y_queue = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
    z_queue = asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(x_queue, 2, tile * x.dtype.sizeof())
    pipe.init_buffer(y_queue, 2, tile * y.dtype.sizeof())
    pipe.init_buffer(z_queue, 2, tile * z.dtype.sizeof())

    for i in range(tiles):
        offset = i * tile
        x_local, y_local = x_queue.alloc_tensor(x.dtype), y_queue.alloc_tensor(y.dtype)
        asc.data_copy(x_local, x_gm[offset:], tile)
        asc.data_copy(y_local, y_gm[offset:], tile)
        x_queue.enque(x_local)
        y_queue.enque(y_local)

        x_local, y_local = x_queue.deque(x.dtype), y_queue.deque(y.dtype)
        z_local = z_queue.alloc_tensor(z.dtype)
        asc.add(z_local, x_local, y_local, tile)
        z_queue.enque(z_local)
        x_queue.free_tensor(x_local)
        y_queue.free_tensor(y_local)

        z_local = z_queue.deque(z.dtype)
        asc.data_copy(z_gm[offset:], z_local, tile)
        z_queue.free_tensor(z_local)


if __name__ == "__main__":
    x, y = np.random.default_rng(0).random((2, CORES * TILES * TILE), np.float32)
    z = np.empty_like(x)
    add[CORES](x, y, z, TILES, TILE)
    np.testing.assert_array_equal(z, x + y)
    print(f"all {z.size} sums are right")
