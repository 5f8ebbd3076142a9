"""examples/attention.py at the size of attention.asc: 8192 queries over 1024 keys of 128."""

import numpy as np
import pypto
from timing import time_launches

QUERIES, KEYS, WIDTH, BLOCK = 8192, 1024, 128, 128


@pypto.frontend.jit
def attention(
    q: pypto.Tensor([pypto.DYNAMIC, WIDTH], pypto.DT_FP16),
    k: pypto.Tensor([KEYS, WIDTH], pypto.DT_FP16),
    v: pypto.Tensor([KEYS, WIDTH], pypto.DT_FP16),
    out: pypto.Tensor([pypto.DYNAMIC, WIDTH], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(8, 1024)
    pypto.set_cube_tile_shapes([128, 128], [128, 128], [128, 128])
    for row in pypto.loop(0, q.shape[0], BLOCK):
        scores = pypto.matmul(q[row : row + BLOCK, :], k, pypto.DT_FP32, b_trans=True)
        weights = pypto.softmax(scores * WIDTH**-0.5, -1)
        out[row:, :] = pypto.matmul(pypto.cast(weights, pypto.DT_FP16), v, pypto.DT_FP32)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    q, k, v = (random.standard_normal((rows, WIDTH), np.float32).astype(np.float16) for rows in (QUERIES, KEYS, KEYS))
    out = np.empty((QUERIES, WIDTH), np.float32)
    time_launches(lambda: attention(q, k, v, out))
    powers = np.exp(q[::61].astype(np.float64) @ k.T / WIDTH**0.5)
    np.testing.assert_allclose(out[::61], powers / powers.sum(axis=1, keepdims=True) @ v, atol=1e-3)
