"""examples/softmax.py over 4096 rows of 2048 on 48 cores."""

import asc
import numpy as np
from timing import time_launches

CORES, ROWS, COLUMNS = 48, 4096, 2048


@asc.jit
def softmax(x: asc.GlobalAddress, y: asc.GlobalAddress, rows: int, columns: int):
    x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    y_gm.set_global_buffer(y)
    row_bytes = columns * asc.float32.sizeof()
    pipe = asc.TPipe()
    x_queue, y_queue = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    work_buffer, result_buffer = asc.TBuf(asc.TPosition.VECCALC), asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(x_queue, 2, row_bytes)
    pipe.init_buffer(y_queue, 2, row_bytes)
    pipe.init_buffer(work_buffer, row_bytes)
    pipe.init_buffer(result_buffer, 32)
    work, result = work_buffer.get(asc.float32), result_buffer.get(asc.float32)
    # data_copy moves whole blocks of 32 bytes, and would run into the next row.
    one_row = asc.DataCopyExtParams(1, row_bytes, 0, 0, 0)

    for row in range(asc.get_block_idx(), rows, asc.get_block_num()):
        x_local = x_queue.alloc_tensor(asc.float32)
        asc.data_copy_pad(x_local, x_gm[row * columns :], one_row, asc.DataCopyPadExtParams(asc.float32))
        x_queue.enque(x_local)

        x_local, y_local = x_queue.deque(asc.float32), y_queue.alloc_tensor(asc.float32)
        asc.reduce_max(result, x_local, work, columns)
        asc.adds(y_local, x_local, -result.get_value(0), columns)
        asc.exp(y_local, y_local, columns)
        asc.reduce_sum(result, y_local, work, columns)
        asc.muls(y_local, y_local, 1.0 / result.get_value(0), columns)
        y_queue.enque(y_local)
        x_queue.free_tensor(x_local)

        y_local = y_queue.deque(asc.float32)
        asc.data_copy_pad(y_gm[row * columns :], y_local, one_row)
        y_queue.free_tensor(y_local)


if __name__ == "__main__":
    x = np.random.default_rng(0).standard_normal((ROWS, COLUMNS), np.float32) * 5
    y = np.empty_like(x)
    time_launches(lambda: softmax[CORES](x, y, ROWS, COLUMNS))
    powers = np.exp(x[::7].astype(np.float64))
    np.testing.assert_allclose(y[::7], powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
