"""Random ragged shapes, layouts, types and core counts against NumPy. The values are exact: no tolerance."""

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from matmul_cases import (
    GM,
    ND,
    ND_ALIGN,
    NUMPY,
    NZ,
    assert_clean,
    host_tiling,
    kind,
    launch,
    registered,
    round_up,
    small,
    stored,
    tensor,
    to_nz,
)

from ascsim import asc
from ascsim.asc.lib import host

SEEDED = settings(
    max_examples=250, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
RESULTS = {
    "float16": ["float32", "float16", "bfloat16", "int8"],
    "bfloat16": ["float32", "bfloat16", "int8"],
    "float32": ["float32", "float16"],
    "int8": ["int32", "float16", "int8"],
    "int4": ["int32", "float16"],
}
SCALES = np.array([0.5, 0.25, 0.125], np.float32)
CONFIGS = {
    "norm": asc.adv.get_normal_config(),
    "norm without unit flags": asc.adv.get_normal_config(en_unit_flag=False),
    "mdl": asc.adv.get_mdl_config(),
    "mdl, staggered, with unit flags": asc.adv.get_mdl_config(en_unit_flag=True, enable_kdim_reorder_load=True),
}


def scale_words(scales):
    return scales.view(np.uint32).astype(np.uint64) | 1 << 46


def offset(row, column, rows, columns, strip):
    """Of an element, in ND or, with a strip, in NZ."""
    return column * round_up(rows, 16) + row * strip if strip else row * columns + column


def retile(tiling, pick, types):
    """As a user may, with any blocks and steps that the manual allows."""
    c0 = 256 // types[0].dtype.bitwidth
    units = [max(16, 256 // given.dtype.bitwidth * (given.format != ND)) for given in types]
    tiling.base_m, tiling.base_n = units[0] * pick(1, 2, 3), max(units[1:]) * pick(1, 2, 3)
    tiling.base_m -= units[0] * (tiling.base_m * tiling.base_n * 4 > 128 << 10)  # so that it fits in L0C
    tiling.base_k = max(c0, 16) * pick(1, 2, 3)
    tiling.db_l0a, tiling.db_l0b, tiling.db_l0c = pick(1, 2), pick(1, 2), 1 + (tiling.base_m < 64) * pick(0, 1)
    steps = -(-tiling.single_core_k // tiling.base_k)
    some = pick(1, 2, 3)
    tiling.step_k_a, tiling.step_k_b = pick(some, steps), pick(some, steps)
    tiling.step_m, tiling.step_n = (pick(1, 2) if step >= steps else 1 for step in (tiling.step_k_a, tiling.step_k_b))
    tiling.depth_a1 = tiling.step_m * tiling.step_k_a * pick(1, 2)
    tiling.depth_b1 = tiling.step_n * tiling.step_k_b * pick(1, 2)


@SEEDED
@given(st.integers(0, 1 << 30))
def test_any_matmul_matches_numpy(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    dtype = pick(*RESULTS)
    result, is_integer = pick(*RESULTS[dtype]), dtype.startswith("int")
    m, n, k = (int(rng.integers(1, pick(20, 100, 330))) for _ in range(3))
    if dtype == "int4":
        n, k = round_up(n, 2), round_up(k, 2)
    a_type = kind(dtype, GM, pick(ND, NZ), dtype != "int4" and pick(False, True))
    b_type = kind(dtype, GM, pick(ND, NZ), pick(False, True))
    c_type = kind(result, GM, pick(ND, ND, NZ, ND_ALIGN))
    bias_name = pick(None, "int32") if is_integer else pick(None, "float32", "float16")
    bias_type = bias_name and kind(bias_name)
    is_quantized = result == "int8" or (is_integer and result == "float16")
    per_column, mixed, by_block, config = (
        pick(False, True),
        pick(False, True),
        pick(False, True),
        pick(*CONFIGS.values()),
    )
    m = round_up(m, 16) if c_type.format == NZ else m
    limits = (pick(-1, 60_000, 12_000), pick(-1, 16_384))
    traverse = pick(host.MatrixTraverse.FIRSTM, host.MatrixTraverse.FIRSTN)
    types = (a_type, b_type, c_type, bias_type)
    tiling = host_tiling(m, n, k, *types, pick(1, 1, 2, 5, 24), set_buffer_space=limits, set_traverse=[traverse])
    if pick(False, True):
        retile(tiling, pick, (a_type, b_type, c_type))
    single_m, single_n, cores = tiling.single_core_m, tiling.single_core_n, tiling.used_core_num

    a, b, bias = small(rng, m, k), small(rng, k, n), small(rng, n)
    scales = rng.choice(SCALES, n) if per_column else np.full(n, SCALES[0])
    expected = (a @ b + bias * bool(bias_name)) * (scales if is_quantized else 1)
    expected = np.clip(np.rint(expected), -128, 127) if result == "int8" else expected
    c_strip = {"int8": 32}.get(result, 16) * (c_type.format == NZ)
    width = round_up(n, 32 // np.dtype(NUMPY[result]).itemsize) if c_type.format == ND_ALIGN else n
    expected = to_nz(expected, c_strip) if c_strip else np.pad(expected, ((0, 0), (0, width - n)))
    c = np.full(expected.size, 77, NUMPY[result])
    a_strip, b_strip = (256 // given.dtype.bitwidth * (given.format == NZ) for given in (a_type, b_type))

    def body(a, b, c, bias, words, workspace):
        _, matmul = registered(workspace, tiling, *types, matmul_config=config)
        core = int(asc.get_block_idx())
        if core >= cores:
            return
        column, row = divmod(core, -(-m // single_m))
        row, column = row * single_m, column * single_n
        at_a = offset(0, row, k, m, a_strip) if a_type.is_trans else offset(row, 0, m, k, a_strip)
        at_b = offset(column, 0, n, k, b_strip) if b_type.is_trans else offset(0, column, k, n, b_strip)
        matmul.set_tail(min(single_m, m - row), min(single_n, n - column))
        matmul.set_tensor_a(tensor(a, dtype)[at_a:], a_type.is_trans)
        matmul.set_tensor_b(tensor(b, dtype)[at_b:], b_type.is_trans)
        if bias_type:
            matmul.set_bias(tensor(bias)[column:])
        if is_quantized and per_column:
            matmul.set_quant_vector(tensor(words)[column:])
        elif is_quantized:
            matmul.set_quant_scalar(int(scale_words(scales)[0]))
        target = tensor(c)[offset(row, column, m, width, c_strip) :]
        for _ in matmul.iterate() if by_block else ():
            matmul.get_tensor_c(target)
        if not by_block:
            matmul.iterate_all(target)
        matmul.end()

    inputs = [stored(x.T if t.is_trans else x, dtype, t.format == NZ) for x, t in ((a, a_type), (b, b_type))]
    blocks = -(-cores // 2) if mixed else cores
    given = (*inputs, c, stored(bias, bias_name or "int32"), scale_words(scales))
    report = launch(body, *given, blocks=blocks, mixed=mixed)
    assert_clean(report)
    if seed % 4 == 0:
        # Now the engine plays what the first launch has recorded, at other addresses.
        c[:] = 77
        [first], [again] = report.launches, launch(body, *given, blocks=blocks, mixed=mixed).launches
        assert (again.instructions, again.pipes_us) == (first.instructions, first.pipes_us)
    np.testing.assert_array_equal(c.astype(float), expected.astype(NUMPY[result]).ravel().astype(float))
