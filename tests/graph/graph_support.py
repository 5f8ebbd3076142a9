import ml_dtypes
import numpy as np

import ascsim
from ascsim import pypto
from ascsim.graph.enums import NUMPY_NAMES

BF16 = ml_dtypes.bfloat16
DTYPES = {np.dtype(name): dtype for dtype, name in NUMPY_NAMES.items()}


def random(*shape, dtype=np.float32, seed=0):
    generator = np.random.default_rng((seed, *shape))
    if dtype is bool:
        return generator.random(shape) < 0.5
    if np.issubdtype(dtype, np.integer):
        return generator.integers(max(np.iinfo(dtype).min, -100), 100, shape).astype(dtype)
    return generator.standard_normal(shape).astype(dtype)


def kernel_of(function, tile=(4, 32), cube=([32, 32], [32, 64], [32, 32])):
    """A kernel that stores what `function` makes of its other arguments in its first."""

    @pypto.jit
    def kernel(out, a=None, b=None, c=None):
        pypto.set_vec_tile_shapes(*tile)
        pypto.set_cube_tile_shapes(*cube)
        out[:] = function(*(tensor for tensor in (a, b, c) if tensor is not None))

    return kernel


def clean(call, *arguments, **keywords):
    """Returns the launches, which must have no finding of any severity."""
    with ascsim.simulate(pedantic=True) as report:
        call(*arguments, **keywords)
    assert report.findings == [], report.findings
    return report.launches


def findings(call, *arguments, **keywords):
    with ascsim.simulate() as report:
        call(*arguments, **keywords)
    return report.findings


def check(function, expected, *inputs, rtol=0.0, atol=0.0, **tiles):
    out = np.full(expected.shape, 77).astype(expected.dtype)
    launches = clean(kernel_of(function, **tiles), out, *inputs)
    if rtol or atol:
        np.testing.assert_allclose(out.astype(np.float64), expected.astype(np.float64), rtol=rtol, atol=atol)
    else:
        np.testing.assert_array_equal(*(a.astype(np.float32) if a.dtype == BF16 else a for a in (out, expected)))
    return launches


def diamond():
    """A vector task, two cube tasks and a vector task; its arguments; and the right result."""
    a, b = random(32, 32), random(32, 32, seed=1)
    kernel = kernel_of(lambda a, b: pypto.abs(pypto.exp(a) @ b), (32, 32), ([16, 16], [32, 32], [32, 32]))
    arguments = [np.zeros_like(a), a, b]
    return kernel.compile(*arguments), arguments, np.abs(np.exp(a) @ b)
