"""Attention in PyPTO, for any number of queries. The last block of them is only partly valid."""

import numpy as np
import pypto

QUERIES, KEYS, WIDTH, BLOCK = 200, 256, 64, 64


@pypto.frontend.jit
def attention(
    q: pypto.Tensor([pypto.DYNAMIC, WIDTH], pypto.DT_FP16),
    k: pypto.Tensor([KEYS, WIDTH], pypto.DT_FP16),
    v: pypto.Tensor([KEYS, WIDTH], pypto.DT_FP16),
    out: pypto.Tensor([pypto.DYNAMIC, WIDTH], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(16, 256)
    pypto.set_cube_tile_shapes([64, 64], [64, 128], [128, 128])
    for row in pypto.loop(0, q.shape[0], BLOCK):
        scores = pypto.matmul(q[row : row + BLOCK, :], k, pypto.DT_FP32, b_trans=True)
        weights = pypto.softmax(scores * WIDTH**-0.5, -1)
        out[row:, :] = pypto.matmul(pypto.cast(weights, pypto.DT_FP16), v, pypto.DT_FP32)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    q, k, v = (random.standard_normal((rows, WIDTH)).astype(np.float16) for rows in (QUERIES, KEYS, KEYS))
    out = np.empty((QUERIES, WIDTH), np.float32)
    attention(q, k, v, out)
    powers = np.exp(q.astype(np.float64) @ k.T / WIDTH**0.5)
    np.testing.assert_allclose(out, powers / powers.sum(axis=1, keepdims=True) @ v, atol=1e-3)
    print(f"all {QUERIES} rows are right")
