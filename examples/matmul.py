"""c = a @ b on the cube cores, from half to float. Each core takes 16 rows, and walks along k in steps of 64."""

import asc
import numpy as np
from asc.runtime import config

M, K, N = 64, 256, 96
ROWS, STEP = 16, 64


@asc.jit(kernel_type=config.KernelType.AIC_ONLY)
def matmul(a: asc.GlobalAddress, b: asc.GlobalAddress, c: asc.GlobalAddress, k: int, n: int):
    first_row = asc.get_block_idx() * ROWS
    a_gm, b_gm, c_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    a_gm.set_global_buffer(a + first_row * k)
    b_gm.set_global_buffer(b)
    c_gm.set_global_buffer(c + first_row * n)
    pipe = asc.TPipe()
    a1_queue, b1_queue = asc.TQue(asc.TPosition.A1, 1), asc.TQue(asc.TPosition.B1, 1)
    a2_queue, b2_queue = asc.TQue(asc.TPosition.A2, 1), asc.TQue(asc.TPosition.B2, 1)
    sum_queue = asc.TQue(asc.TPosition.CO1, 1)
    pipe.init_buffer(a1_queue, 2, ROWS * STEP * 2)
    pipe.init_buffer(b1_queue, 2, STEP * n * 2)
    pipe.init_buffer(a2_queue, 2, ROWS * STEP * 2)
    pipe.init_buffer(b2_queue, 2, STEP * n * 2)
    pipe.init_buffer(sum_queue, 1, ROWS * n * 4)

    sums = sum_queue.alloc_tensor(asc.float32)
    for start in range(0, k, STEP):
        # Into L1, as fractals of 16 x 16.
        a1, b1 = a1_queue.alloc_tensor(asc.half), b1_queue.alloc_tensor(asc.half)
        asc.data_copy(a1, a_gm[start:], asc.Nd2NzParams(1, ROWS, STEP, 0, k, ROWS, 1, 0))
        asc.data_copy(b1, b_gm[start * n :], asc.Nd2NzParams(1, STEP, n, 0, n, STEP, 1, 0))
        a1_queue.enque(a1)
        b1_queue.enque(b1)

        # Into L0A and L0B, where b's fractals lie transposed.
        a1, b1 = a1_queue.deque(asc.half), b1_queue.deque(asc.half)
        a2, b2 = a2_queue.alloc_tensor(asc.half), b2_queue.alloc_tensor(asc.half)
        asc.load_data(a2, a1, asc.LoadData2DParams(0, STEP // 16, 1, 0, 0, False, 0))
        for i in range(STEP // 16):
            asc.load_data(b2[i * 16 * n :], b1[i * 256 :], asc.LoadData2DParams(0, n // 16, STEP // 16, 0, 0, True, 0))
        a2_queue.enque(a2)
        b2_queue.enque(b2)
        a1_queue.free_tensor(a1)
        b1_queue.free_tensor(b1)

        a2, b2 = a2_queue.deque(asc.half), b2_queue.deque(asc.half)
        asc.mmad(sums, a2, b2, asc.MmadParams(ROWS, n, STEP, cmatrix_init_val=start == 0))
        asc.pipe_barrier(asc.PipeID.PIPE_M)
        a2_queue.free_tensor(a2)
        b2_queue.free_tensor(b2)

    sum_queue.enque(sums)
    sums = sum_queue.deque(asc.float32)
    asc.fixpipe(c_gm, sums, asc.FixpipeParamsV220(n, ROWS, ROWS, n))
    sum_queue.free_tensor(sums)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(np.float16) for shape in ((M, K), (K, N)))
    c = np.empty((M, N), np.float32)
    matmul[M // ROWS](a, b, c, K, N)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), atol=1e-4)
    print(f"all {c.size} products are right")
