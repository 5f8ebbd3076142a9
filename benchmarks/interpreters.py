"""ascsim with checks on, beside Triton's unchecked interpreter and Pallas's TPU interpret mode with race detection."""

import os
import runpy
from functools import partial
from pathlib import Path

import numpy as np
from measuring import seconds

import ascsim
from ascsim import compat

# Both read these as they are imported.
os.environ |= {"TRITON_INTERPRET": "1", "JAX_PLATFORMS": "cpu"}

import jax
import jax.numpy as jnp
import torch
import triton
import triton.language as tl
from jax.experimental import pallas
from jax.experimental.pallas import tpu

COUNT, TILE, CORES = 4 << 20, 4096, 32
SIZE, M, N, K = 1024, 128, 256, 64
WITH_RACES = tpu.InterpretParams(detect_races=True)
HERE = Path(__file__).parent


@triton.jit
def triton_add(x, y, z, tile: tl.constexpr):
    offsets = tl.program_id(0) * tile + tl.arange(0, tile)
    tl.store(z + offsets, tl.load(x + offsets) + tl.load(y + offsets))


@triton.jit
def triton_matmul(a, b, c, size: tl.constexpr, m: tl.constexpr, n: tl.constexpr, k: tl.constexpr):
    rows, columns = tl.program_id(0) * m + tl.arange(0, m), tl.program_id(1) * n + tl.arange(0, n)
    sums = tl.zeros((m, n), tl.float32)
    for start in range(0, size, k):
        inner = start + tl.arange(0, k)
        left, right = a + rows[:, None] * size + inner[None, :], b + inner[:, None] * size + columns[None, :]
        sums += tl.dot(tl.load(left), tl.load(right))
    tl.store(c + rows[:, None] * size + columns[None, :], sums)


def pallas_add(x, y, z):
    z[...] = x[...] + y[...]


def pallas_matmul(a, b, c):
    @pallas.when(pallas.program_id(2) == 0)
    def clear():
        c[...] = jnp.zeros_like(c)

    c[...] += jnp.dot(a[...], b[...], preferred_element_type=jnp.float32)


def show(title, expected, numpy, runs):
    """Each run writes into the array that it is given."""
    print(title)
    times = {}
    for name, run in runs.items():
        result = np.zeros_like(expected)
        times[name] = seconds(partial(run, result), repeat=1 if name == "Pallas" else 3)
        np.testing.assert_array_equal(result, expected)
        ratios = f"{times[name] / seconds(numpy, 20):.1f} times NumPy, {times[name] / times['ascsim']:.1f} times ascsim"
        print(f"  {name}: {times[name] * 1e3:.0f} ms, {ratios}")


def adds():
    compat.install()
    kernel = runpy.run_path(str(HERE.parent / "examples/add.py"))["add"]
    x, y, z = np.random.default_rng(0).random((3, COUNT), np.float32)
    shape, block = (COUNT // 128, 128), pallas.BlockSpec((TILE // 128, 128), lambda i: (i, 0))
    layout = {"grid": (COUNT // TILE,), "in_specs": [block, block], "out_specs": block}
    call = pallas.pallas_call(pallas_add, jax.ShapeDtypeStruct(shape, jnp.float32), **layout, interpret=WITH_RACES)
    runs = {
        "ascsim": lambda z: kernel[CORES](x, y, z, COUNT // TILE // CORES, TILE),
        "Triton": lambda z: triton_add[(COUNT // TILE,)](*map(torch.from_numpy, (x, y, z)), TILE),
        "Pallas": lambda z: np.copyto(z.reshape(shape), call(x.reshape(shape), y.reshape(shape))),
    }
    show("4M float32 add in tiles of 4096, written in Python", x + y, lambda: np.add(x, y, out=z), runs)


def matmuls():
    kernel = ascsim.load_kernel(HERE / "kernels/matmul.asc", defines={"SIZE": SIZE})
    a, b = np.random.default_rng(0).integers(-4, 5, (2, SIZE, SIZE)).astype(np.float16)
    wide = a.astype(np.float32), b.astype(np.float32)
    call = pallas.pallas_call(
        pallas_matmul,
        jax.ShapeDtypeStruct((SIZE, SIZE), jnp.float32),
        grid=(SIZE // M, SIZE // N, SIZE // K),
        in_specs=[pallas.BlockSpec((M, K), lambda i, j, k: (i, k)), pallas.BlockSpec((K, N), lambda i, j, k: (k, j))],
        out_specs=pallas.BlockSpec((M, N), lambda i, j, k: (i, j)),
        interpret=WITH_RACES,
    )
    runs = {
        "ascsim": lambda c: kernel[24](a, b, c),
        "Triton": lambda c: triton_matmul[SIZE // M, SIZE // N](*map(torch.from_numpy, (a, b, c)), SIZE, M, N, K),
        "Pallas": lambda c: np.copyto(c, call(a, b)),
    }
    show("1024-cubed half matmul in blocks of 128 x 256 x 64", np.matmul(*wide), partial(np.matmul, *wide), runs)


if __name__ == "__main__":
    adds()
    matmuls()
