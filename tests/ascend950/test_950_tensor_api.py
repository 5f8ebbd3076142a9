"""The tensor API's products against NumPy. The algebra of its layouts is checked as the source is compiled."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from formats_950 import hybrid_hifloat8

import ascsim

SOC = "Ascend950PR_9589"
SOURCE = Path(__file__).with_name("tensor_api.asc")
WHOLE, M, K, N, FIRST = 160, 40, 128, 64, 2
RANDOM = np.random.default_rng(21)
# Every sum of these is exact, in any order.
A, B = RANDOM.choice([-3, -1.5, -0.5, 0, 1, 2, 4], (2, WHOLE, WHOLE))
BIAS = RANDOM.integers(-99, 99, N).astype(np.float32)
EXPONENTS = RANDOM.integers(-2, 3, WHOLE * WHOLE)
# By the kernel's `which`: the type, whether the operands lie in columns, and whether the result does.
CASES = [
    (np.float16, False, False),
    (np.float16, True, True),
    (np.float32, False, True),
    (ml_dtypes.float8_e4m3fn, True, False),
    (ml_dtypes.float4_e2m1fn, False, False),
]


def part(matrix, rows, columns):
    return matrix[FIRST : FIRST + rows, FIRST : FIRST + columns]


@pytest.fixture(scope="module")
def kernel():
    with ascsim.simulate(SOC):
        return ascsim.load_kernel(SOURCE)


@pytest.fixture
def run(kernel):
    def product(which, variant=0):
        dtype, in_columns, gives_columns = CASES[which]
        a, b = ((matrix.T if in_columns else matrix).astype(dtype, order="C").view("u1").ravel() for matrix in (A, B))
        if dtype == ml_dtypes.float4_e2m1fn:
            a, b = (codes[::2] | codes[1::2] << 4 for codes in (a, b))
        scales = (EXPONENTS + 127).astype("u1") if which >= 3 else BIAS.view("u1")
        result = np.zeros((WHOLE, WHOLE), "u1" if variant == 1 else "f4")
        with ascsim.simulate(SOC) as report:
            kernel[1](a, b, scales, result.view("u1"), which, variant)
        return result.T if gives_columns else result, report.findings

    return product


@pytest.mark.parametrize("which", range(len(CASES)))
def test_each_pattern_gives_the_product(run, which):
    a, b = part(A, M, K), part(B, K, N)
    if which >= 3:
        # The scales of B lie as those of its transpose would for A: in rows, or in columns of pairs.
        in_pairs = EXPONENTS.reshape(-1, WHOLE, 2).swapaxes(0, 1)
        scales = np.repeat(2.0 ** part((in_pairs if which == 3 else EXPONENTS).reshape(WHOLE, -1), N, K // 32), 32, 1)
        a, b = a * scales[:M], b * scales.T
    wanted = np.zeros((WHOLE, WHOLE))
    part(wanted, M, N)[:] = a @ b + BIAS * (which < 3)
    found, findings = run(which)
    assert findings == []
    np.testing.assert_array_equal(found, wanted)


def test_a_result_can_be_rounded_in_the_hybrid_way(run):
    found, findings = run(0, 1)
    assert findings == []
    wanted = hybrid_hifloat8((part(A, M, K) @ part(B, K, N) + BIAS).astype("f4").ravel())
    np.testing.assert_array_equal(part(found, M, N).ravel(), wanted)


def test_an_array_in_l0_has_its_ends_checked(run):
    assert "out-of-bounds" in {finding.kind for finding in run(0, 2)[1]}


def test_the_routes_through_ub(kernel):
    a, scales, found = A[:32, :32], 2.0 ** EXPONENTS[:32], np.zeros((2, 1024), "f2")
    strips = a.reshape(32, 2, 16).swapaxes(0, 1).astype("f2", order="C")
    words = scales.astype("f4").view("u4").astype("u8")
    with ascsim.simulate(SOC) as report:
        kernel[1](*(each.view("u1") for each in (strips, strips, words, found)), 5, 0)
    assert report.findings == []
    np.testing.assert_array_equal(found[0], (a @ a).reshape(32, 2, 16).swapaxes(0, 1).ravel())
    np.testing.assert_array_equal(found[1], (a @ a * scales).ravel())
