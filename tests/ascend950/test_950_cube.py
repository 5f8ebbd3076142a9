"""Products on the cube against NumPy and ml_dtypes, and each of the cube's rules with a broken kernel."""

import itertools
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ascsim
from ascsim.findings.rules import RULES

SOC = "Ascend950PR_9589"
SOURCE = Path(__file__).with_name("cube.asc")
MARKS = {
    int(found[1]): (line, found[2])
    for line, text in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"// (\d+): (.*)", text))
}
M, K, N = 32, 128, 64
TYPES = (np.float16, np.float32, ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn)
TILES, WINDOWS, COLUMNS, SCALED, PACKED_WORDS, FROM_UB = range(6)
# Every sum of these is exact, in any order.
RANDOM = np.random.default_rng(3510)
A, B = (RANDOM.choice([-3, -1.5, -0.5, 0, 1, 2, 4], shape) for shape in ((M, K), (K, N)))
EXPONENTS = RANDOM.integers(-2, 3, (M + N, K // 32))


def given(dtype):
    data = np.zeros(66560, np.uint8)
    for start, matrix in ((0, A), (32768, B)):
        codes = matrix.astype(dtype).view(np.uint8).ravel()
        codes = codes[::2] | codes[1::2] << 4 if dtype == ml_dtypes.float4_e2m1fn else codes
        data[start : start + codes.size] = codes
    data[65536 : 65536 + EXPONENTS.size] = (EXPONENTS + 127).reshape(-1, 16, K // 64, 2).swapaxes(1, 2).ravel()
    return data


@pytest.fixture(scope="module")
def run():
    with ascsim.simulate(SOC):
        kernel = ascsim.load_kernel(SOURCE, "product")

    def product(kind, load, which=0, is_broken=False):
        result = np.zeros(M * N, np.float32)
        with ascsim.simulate(SOC) as report:
            kernel[1](given(TYPES[kind]), result.view(np.uint8), kind, load, which, is_broken)
        return result, report.findings

    return product


def is_of(finding, rule):
    return re.fullmatch(".*".join(map(re.escape, re.split(r"\{.*?\}", RULES[rule].message))), finding.message)


@pytest.mark.parametrize(
    ("kind", "load"), [*itertools.product([0, 1, 2], [TILES, WINDOWS, COLUMNS, PACKED_WORDS]), (0, FROM_UB)]
)
def test_each_load_gives_the_product(run, kind, load):
    found, findings = run(kind, load)
    assert findings == []
    np.testing.assert_array_equal(found, (A @ B).ravel())


@pytest.mark.parametrize("kind", [2, 3])
def test_each_32_elements_along_k_share_a_scale(run, kind):
    found, findings = run(kind, SCALED)
    scales = 2.0 ** EXPONENTS.repeat(32, 1)
    assert findings == []
    np.testing.assert_array_equal(found, ((A * scales[:M]) @ (B * scales[M:].T)).ravel())


WAYS_OUT = {
    1: lambda c: c.T,
    2: lambda c: c.reshape(M, -1, 16).swapaxes(0, 1),
    3: lambda c: (c / 4).astype(ml_dtypes.float8_e4m3fn),
    4: lambda c: c,
    5: lambda c: c.reshape(M, 2, -1).swapaxes(0, 1),
}


@pytest.mark.parametrize("which", WAYS_OUT)
def test_each_way_out_has_its_layout(run, which):
    found, findings = run(0, TILES, which)
    wanted = WAYS_OUT[which]((A @ B).astype(np.float32)).ravel()
    assert findings == []
    np.testing.assert_array_equal(found.view(wanted.dtype)[: M * N].astype(float), wanted.astype(float))


@pytest.mark.parametrize("which", MARKS, ids=lambda which: MARKS[which][1])
def test_the_fault_is_found_at_its_line_and_its_repair_is_silent(run, which):
    line, rule = MARKS[which]
    assert run(2, SCALED, which)[1] == []
    (finding,) = run(2, SCALED, which, True)[1]
    assert is_of(finding, rule) and finding.sites[0].line == line


def test_a_kernel_without_vector_cores_has_no_ub_to_write():
    with ascsim.simulate(SOC) as report:
        kernel = ascsim.load_kernel(SOURCE, "alone")
        kernel[1](given(np.float16), False)
        assert report.findings == []
        kernel[1](given(np.float16), True)
    assert [bool(is_of(finding, "cube.no_partner")) for finding in report.findings] == [True]
