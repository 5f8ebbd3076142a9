"""The host's tilings against the manual's table of constraints, and its refusals."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matmul_cases import FLOAT, GM, HALF, ND, VECIN, host_tiling, kind

from ascsim import asc
from ascsim.asc.lib import host

SIZES = st.one_of(st.integers(1, 300), st.integers(1, 40_000))


def count(size, part):
    return -(-size // part)


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(
    shape=st.tuples(SIZES, SIZES, SIZES),
    dtype=st.sampled_from(["float16", "float32", "int8", "int4"]),
    flags=st.tuples(*[st.booleans()] * 5),
    cores=st.integers(1, 48),
    l1=st.sampled_from([524_032, 100_000, 20_000]),
)
def test_every_tiling_is_legal(shape, dtype, flags, cores, l1):
    (m, n, k), (turns_a, turns_b, has_bias, in_ub, n_first) = shape, flags
    sums = "int32" if dtype.startswith("int") else "float32"
    types = (kind(dtype, GM, ND, turns_a), kind(dtype, GM, ND, turns_b), kind(sums, VECIN if in_ub else GM))
    t = host_tiling(*shape, *types, has_bias and kind(sums), cores, set_buffer_space=[l1], set_traverse=[1 + n_first])
    size = asc.DataType(dtype).bitwidth / 8
    a, b = t.base_m * t.base_k * size, t.base_n * t.base_k * size

    assert (t.m, t.n, t.k_a, t.k_b, t.single_core_k, t.is_bias, t.iterate_order) == (m, n, k, k, k, has_bias, n_first)
    assert t.single_core_m <= m and t.single_core_n <= n
    assert t.used_core_num == count(m, t.single_core_m) * count(n, t.single_core_n) <= cores
    assert t.base_m % 16 == t.base_n % 16 == t.base_k * size % 32 == 0
    assert max(a * t.db_l0a, b * t.db_l0b) <= 65_536
    assert t.base_m * t.base_n * 4 * t.db_l0c <= 131_072
    assert t.base_n * 4 * has_bias <= 1024
    assert a * t.depth_a1 + b * t.depth_b1 + t.base_n * 4 * has_bias <= min(l1, t.share_l1_size)
    for depth, step, step_k in ((t.depth_a1, t.step_m, t.step_k_a), (t.depth_b1, t.step_n, t.step_k_b)):
        assert depth in (step * step_k, 2 * step * step_k)
        assert step == 1 or step_k * t.base_k >= k
    rounds = sorted(count(k, t.base_k * step) for step in (t.step_k_a, t.step_k_b))
    assert rounds[1] % rounds[0] == 0


def test_a_large_product_gets_the_manuals_recommended_block_on_all_cores():
    t = host_tiling(6144, 8192, 8192, HALF, HALF, FLOAT, None, 24)
    assert (t.used_core_num, t.base_m, t.base_n, t.base_k, t.db_l0a, t.db_l0b) == (24, 128, 256, 64, 2, 2)
    assert (t.depth_a1, t.depth_b1) == (2 * t.step_k_a, 2 * t.step_k_b)


def test_the_callers_limits_on_a_cores_shape_hold():
    limits = {"set_align_split": (48, 64, -1), "set_single_range": (300, -1, -1, -1, 500, -1)}
    t = host_tiling(1000, 3000, 64, HALF, HALF, FLOAT, None, 24, **limits)
    assert t.single_core_m % 48 == t.single_core_n % 64 == 0
    assert t.single_core_m <= 300 and t.single_core_n >= 500


@pytest.mark.parametrize(
    ("setter", "arguments", "reason"),
    [
        ("set_fix_split", (256, 256), "needs 262144 bytes of L0C, which has 131072"),
        ("set_fix_split", (1024, 16), "baseM is 1024, more than the 256 of M that one core gets"),
        ("set_fix_split", (512, 16), "baseM is 512, more than the 256 of M that one core gets"),
        ("set_fix_split", (512,), "baseM is 512"),
        ("set_fix_split", (128, 128, 256), "needs 131072 bytes of L0A"),
        ("set_buffer_space", (-1, 4096), "a free baseN is at least 128"),
        ("set_buffer_space", (512,), "bytes of L1, and that has 512"),
        ("set_matmul_config_params", (1, False, host.ScheduleType.OUTER_PRODUCT), "K to be one base block"),
        ("set_batch_num", (2,), "2 batches of A and B need 4194304 bytes of L1"),
        ("set_shape", (512, 0, 512), "N is 0"),
        ("set_b_type", (host.TPosition.GM, ND, host.DataType.DT_INT8), "A is float32 and B is int8"),
        ("set_a_type", (host.TPosition.GM, ND, host.DataType.DT_HIFLOAT8), "DT_HIFLOAT8"),
    ],
)
def test_an_impossible_tiling_returns_minus_one_and_says_why(capsys, setter, arguments, reason):
    search, tiling = host.MultiCoreMatmulTiling(host.get_ascendc_platform()), asc.adv.TCubeTiling()
    search.set_dim(2)
    search.set_shape(512, 512, 512)
    getattr(search, setter)(*arguments)
    assert search.get_tiling(tiling) == -1
    assert reason in capsys.readouterr().err
    assert tiling.base_m == 0 and search.get_core_num() is None


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ({"set_single_shape": (600,)}, (2, 600, 512, 512)),
        ({"set_single_shape": (64,)}, (2, 64, 512, 512)),
        ({"set_single_shape": (-1, 512)}, (2, 512, 512, 512)),
        ({"set_fix_split": (24, 16)}, None),
        ({"set_single_range": (16,)}, None),
        ({"set_buffer_space": (1 << 20, 512)}, None),
        ({"set_buffer_space": (-1, -1, 0)}, None),
    ],
)
def test_what_the_vendors_search_lets_pass_gives_a_tiling(calls, expected):
    t = host_tiling(512, 512, 512, HALF, HALF, kind("float32", VECIN), None, 2, **calls)
    assert t.base_m % 16 == 0 < t.base_m
    assert expected in (None, (t.used_core_num, t.single_core_m, t.single_core_n, t.single_core_k))
