"""Broken uses of Matmul beside their repairs. Each finding must point at a line of this file."""

import copy
import dataclasses
from pathlib import Path

import numpy as np
import pytest
from matmul_cases import (
    FLOAT,
    GM,
    HALF,
    ND,
    NZ,
    TSCM,
    VECIN,
    buffer,
    copy_out,
    host_tiling,
    kind,
    launch,
    order,
    tensor,
)

import ascsim
from ascsim import asc

SIZE = 32
TILING = host_tiling(SIZE, SIZE, SIZE, HALF, HALF, FLOAT)
IN_UB = kind("float32", VECIN)


def changed(**fields):
    tiling = copy.copy(TILING)
    for name, value in fields.items():
        setattr(tiling, name, value)
    return tiling


def ready(a, b, workspace, tiling=TILING, types=(HALF, HALF, FLOAT), **options):
    pipe, matmul = asc.TPipe(), asc.adv.Matmul(*types, **options)
    asc.adv.register_matmul(pipe, workspace, matmul, tiling)
    matmul.set_tensor_a(tensor(a, types[0].dtype.name))
    matmul.set_tensor_b(tensor(b, types[1].dtype.name))
    return pipe, matmul


def run(case, broken, **options):
    a, c = np.ones(SIZE * SIZE, np.float16), np.zeros(2 * SIZE * SIZE, np.float32)
    return launch(
        lambda a, b, c, bias, extra, space: case(a, b, c, extra, space, broken), a, a, c, None, c.copy(), **options
    )


def test_a_padded_fetch_ends_each_row_with_zeros():
    def kernel(a, b, c, bias, extra, workspace):
        pipe, matmul = ready(a, b, workspace, types=(HALF, HALF, IN_UB))
        block = buffer(pipe, asc.float32, SIZE * 24)
        matmul.set_tail(SIZE, 19)
        matmul.set_workspace(tensor(extra))
        for _ in matmul.iterate(sync=False):
            matmul.fetch_padded(block, SIZE, 19)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.data_copy(tensor(c), block, SIZE * 24)
        matmul.end()

    a, b = np.random.default_rng(0).integers(-4, 5, (2, SIZE, SIZE)).astype(np.float16)
    c = np.ones((SIZE, 24), np.float32)
    launch(kernel, a, b, c, None, np.zeros(SIZE * SIZE, np.float32), **ONE_PAIR)
    np.testing.assert_array_equal(c, np.pad((a @ b)[:, :19], ((0, 0), (0, 5))))


def tail_not_set(a, b, c, extra, workspace, broken):
    _, matmul = ready(a + 24 * SIZE, b, workspace)
    matmul.set_tail(SIZE if broken else 8)
    matmul.iterate_all(tensor(c))  # <- here


def same_output_on_two_cores(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace)
    matmul.set_tail(tail_k=16 + 16 * asc.get_block_idx())
    matmul.iterate_all(tensor(c), en_atomic=not broken)  # <- here


def read_before_the_wait(a, b, c, extra, workspace, broken):
    pipe, matmul = ready(a, b, workspace)
    matmul.iterate_all(tensor(extra), sync=False, wait_iterate_all=True)  # <- here
    if not broken:
        matmul.wait_iterate_all()
    asc.data_copy(buffer(pipe, asc.float32, 1024), tensor(extra), 1024)  # <- here


def wait_that_was_not_asked_for(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace)
    matmul.iterate_all(tensor(c), sync=False, wait_iterate_all=not broken)
    matmul.wait_iterate_all()  # <- here


def fetch_not_awaited(a, b, c, extra, workspace, broken):
    pipe, matmul = ready(a, b, workspace, types=(HALF, HALF, IN_UB))
    block = buffer(pipe, asc.float32, 1024)
    matmul.set_workspace(tensor(extra))
    for _ in matmul.iterate(sync=False):
        matmul.async_get_tensor_c(block)
        if not broken:
            matmul.wait_get_tensor_c()
        asc.abs(block, block, 1024)  # <- here


def fetch_by_the_call_that_does_not_wait(a, b, c, extra, workspace, broken):
    pipe, matmul = ready(a, b, workspace, types=(HALF, HALF, IN_UB))
    block = buffer(pipe, asc.float32, 1024)
    matmul.set_workspace(tensor(extra))
    for _ in matmul.iterate(sync=False):
        matmul.async_get_tensor_c(block) if broken else matmul.get_tensor_c(block, sync=False)
        asc.abs(block, block, 1024)  # <- here


def ub_too_small(a, b, c, extra, workspace, broken):
    pipe, matmul = ready(a, b, workspace, types=(HALF, HALF, IN_UB))
    block = buffer(pipe, asc.float32, 512 if broken else 1024)
    for _ in matmul.iterate():
        matmul.get_tensor_c(block, en_sequential_write=True)  # <- here
    copy_out(tensor(c), block, 512)


def no_workspace(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace, types=(HALF, HALF, IN_UB))
    if not broken:
        matmul.set_workspace(tensor(extra))
    list(matmul.iterate(sync=False))  # <- here


def idle_core_returns_early(a, b, c, extra, workspace, broken):
    if broken and asc.get_sub_block_idx():
        return
    pipe, matmul = asc.TPipe(), asc.adv.Matmul(HALF, HALF, FLOAT)
    asc.adv.register_matmul(pipe, workspace, matmul, TILING)  # <- here


def l1_overflows(a, b, c, extra, workspace, broken):
    pipe, matmul = asc.TPipe(), asc.adv.Matmul(HALF, HALF, FLOAT)
    asc.adv.register_matmul(pipe, workspace, matmul, changed(depth_a1=255 + broken))  # <- here


def l0a_overflows(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace, changed(base_m=256, base_k=128, db_l0a=1 + broken))
    matmul.iterate_all(tensor(c))  # <- here


def tiling_never_filled(a, b, c, extra, workspace, broken):
    pipe, matmul = asc.TPipe(), asc.adv.Matmul(HALF, HALF, FLOAT)
    asc.adv.register_matmul(pipe, workspace, matmul, asc.adv.TCubeTiling() if broken else TILING)  # <- here


def bias_not_in_the_tiling(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace, changed(is_bias=not broken))
    matmul.set_bias(tensor(extra))
    matmul.iterate_all(tensor(c))  # <- here


def scale_not_set(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace, types=(HALF, HALF, kind("int8")))
    if not broken:
        matmul.set_quant_scalar(0x3F800000)
    matmul.iterate_all(tensor(c, "int8"))  # <- here


def tail_wraps_around(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace)
    matmul.set_tail(*[2**31 - 1 if broken else 8] * 2)
    matmul.iterate_all(tensor(c))  # <- here


def tscm_buffer_meets_the_tiling(a, b, c, extra, workspace, broken):
    pipe, queue, matmul = asc.TPipe(), asc.TQue(TSCM, 1), asc.adv.Matmul(HALF, HALF, FLOAT)
    asc.adv.register_matmul(pipe, workspace, matmul, changed(depth_a1=254 + broken))
    pipe.init_buffer(queue, 1, 2048)
    asc.data_copy(queue.alloc_tensor(asc.float16), tensor(a), 1024)  # <- here


def types_differ(a, b, c, extra, workspace, broken):
    asc.adv.Matmul(HALF, kind("bfloat16") if broken else HALF, FLOAT)  # <- here


def l1_refilled_too_soon(a, b, c, extra, workspace, broken):
    pipe, matmul = asc.TPipe(), asc.adv.Matmul(kind("float16", TSCM, NZ), HALF, FLOAT)
    asc.adv.register_matmul(pipe, workspace, matmul, TILING)
    held = asc.LocalTensor(asc.float16, TSCM, 65536, 1024)
    asc.data_copy(held, tensor(a), 1024)
    order(asc.HardEvent.MTE2_MTE1)
    matmul.set_tensor_a(held)
    matmul.set_tensor_b(tensor(b))
    matmul.iterate_all(tensor(c))
    if not broken:
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(held, tensor(b), 1024)  # <- here


def transposed_against_its_type(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace, types=(HALF, kind("float16", GM, ND, not broken), FLOAT))
    matmul.set_tensor_b(tensor(b), True)


def floats_transposed_against_their_type(a, b, c, extra, workspace, broken):
    matmul = asc.adv.Matmul(FLOAT, kind("float32", GM, ND, not broken), FLOAT)
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, TILING)
    matmul.set_tensor_b(tensor(extra), True)  # <- here


def scalar_b(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace)
    matmul.set_tensor_b(1.0 if broken else tensor(b))  # <- here


def second_product_without_a_matrix(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace)
    matmul.iterate_all(tensor(c))
    if not broken:
        matmul.set_tensor_a(tensor(a))
    matmul.iterate_all(tensor(extra))  # <- here


def preload_without_all_of_k(a, b, c, extra, workspace, broken):
    tiling = changed(base_k=16, step_k_a=2 - broken, depth_a1=2, step_k_b=2, depth_b1=2)
    _, matmul = ready(a, b, workspace, tiling, matmul_config=asc.adv.get_mdl_config(do_mte2_preload=1))
    matmul.iterate_all(tensor(c))  # <- here


def outer_product_along_k(a, b, c, extra, workspace, broken):
    config = dataclasses.replace(asc.adv.get_mdl_config(), schedule_type=1, iterate_order=0)
    _, matmul = ready(a, b, workspace, changed(base_k=16 if broken else 32), matmul_config=config)
    matmul.iterate_all(tensor(c))  # <- here


def shared_l0_is_halved(a, b, c, extra, workspace, broken):
    config = dataclasses.replace(asc.adv.get_normal_config(), is_a2b2_shared=broken)
    _, matmul = ready(a, b, workspace, changed(base_m=256, base_k=128, db_l0b=1), matmul_config=config)
    matmul.iterate_all(tensor(c))  # <- here


def call_that_is_compiled_out(a, b, c, extra, workspace, broken):
    config = dataclasses.replace(asc.adv.get_normal_config(), enable_set_tail=not broken)
    ready(a, b, workspace, matmul_config=config)[1].set_tail(8)  # <- here


def rest_of_the_tensor_is_fetched_too(a, b, c, extra, workspace, broken):
    pipe, matmul = ready(a, b, workspace, types=(HALF, HALF, IN_UB))
    block = buffer(pipe, asc.float32, 2048)
    asc.duplicate(block, 1.0, 2048)
    order(asc.HardEvent.V_MTE2)
    block.set_size(2048 if broken else 1024)
    matmul.iterate_all(block)
    block.set_size(2048)
    copy_out(tensor(c), block, 2048)


def blocks_are_gathered_in_ub(a, b, c, extra, workspace, broken):
    tiling = host_tiling(SIZE, SIZE, SIZE, HALF, HALF, IN_UB, set_fix_split=(16, 16))
    pipe, matmul = ready(a, b, workspace, tiling, (HALF, HALF, IN_UB))
    whole = buffer(pipe, asc.float32, 1024)
    for _ in matmul.iterate() if broken else ():
        matmul.get_tensor_c(whole)
    if not broken:
        matmul.iterate_all(whole)
    copy_out(tensor(c), whole, 1024)


ONE_PAIR = {"mixed": True, "ratio": 1}
CASES = [
    (tail_not_set, "out-of-bounds", {}),
    (same_output_on_two_cores, "core-race", {"blocks": 2}),
    (read_before_the_wait, "core-race", ONE_PAIR),
    (wait_that_was_not_asked_for, "deadlock", ONE_PAIR),
    (fetch_not_awaited, "race", ONE_PAIR),
    (fetch_by_the_call_that_does_not_wait, "race", ONE_PAIR),
    (ub_too_small, "out-of-bounds", ONE_PAIR),
    (no_workspace, "bad-parameter", ONE_PAIR),
    (idle_core_returns_early, "deadlock", {"mixed": True}),
    (l1_overflows, "capacity", {}),
    (l1_overflows, "capacity", ONE_PAIR),
    (l0a_overflows, "capacity", {}),
    (tiling_never_filled, "bad-parameter", {}),
    (bias_not_in_the_tiling, "bad-parameter", {}),
    (scale_not_set, "bad-parameter", {}),
    (tail_wraps_around, "bad-parameter", {}),
    (tscm_buffer_meets_the_tiling, "capacity", ONE_PAIR),
    (types_differ, "unsupported-dtype", {}),
    (l1_refilled_too_soon, "race", {}),
    (floats_transposed_against_their_type, "bad-parameter", {}),
    (scalar_b, "bad-parameter", {}),
    (second_product_without_a_matrix, "bad-parameter", {}),
    (second_product_without_a_matrix, "bad-parameter", ONE_PAIR),
    (preload_without_all_of_k, "bad-parameter", {}),
    (outer_product_along_k, "bad-parameter", {}),
    (shared_l0_is_halved, "capacity", {}),
    (call_that_is_compiled_out, "bad-parameter", ONE_PAIR),
]


@pytest.mark.parametrize(("case", "expected", "options"), CASES)
def test_a_fault_is_found_at_the_users_line_and_its_repair_is_clean(case, expected, options):
    assert run(case, False, **options).findings == []
    finding = run(case, True, **options).errors[0]
    site = finding.sites[0]
    assert (finding.kind, Path(site.file).name) == (expected, Path(__file__).name)
    assert "# <- here" in Path(__file__).read_text().splitlines()[site.line - 1]


@pytest.mark.parametrize(
    ("field", "name"), [("enable_static_pad_zeros", "enableStaticPadZeros"), ("is_co1_shared", "isCO1Shared")]
)
def test_an_option_that_is_not_simulated_is_named(field, name):
    config = dataclasses.replace(asc.adv.MatmulConfig(), **{field: True})
    with pytest.raises(ascsim.Unsupported, match=name):
        run(lambda a, b, c, extra, workspace, _: ready(a, b, workspace, matmul_config=config), False)


def test_a_finding_uses_pythons_names():
    assert run(scale_not_set, True).errors[0].fix == "call set_quant_scalar or set_quant_vector"
    assert run(tail_not_set, True).errors[0].message.startswith("iterate_all ")
    assert "call set_tail first" in run(tail_not_set, True).errors[0].fix


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ({"step_m": 2, "depth_a1": 2}, "step_m 2 and step_k_a 1"),
        ({"depth_a1": 3}, "depth_a1 is 3"),
    ],
)
def test_steps_that_only_mdl_forbids_get_a_warning(steps, words):
    tiling = changed(**{"base_k": 16, "step_k_a": 1, "step_k_b": 1, "depth_b1": 1, **steps})

    def case(a, b, c, extra, workspace, is_mdl):
        _, matmul = ready(a, b, workspace, tiling, matmul_config=asc.adv.get_mdl_config() if is_mdl else None)
        matmul.iterate_all(tensor(c))

    assert run(case, False).findings == []
    [finding] = run(case, True).findings
    assert finding.severity == "warning" and words in finding.message


def other_object_not_ended(a, b, c, extra, workspace, broken):
    first, second = ready(a, b, workspace)[1], asc.adv.Matmul(HALF, HALF, FLOAT)
    second.init(TILING)
    for _ in first.iterate():
        first.get_tensor_c(tensor(c))
    if not broken:
        first.end()
    second.set_tensor_a(tensor(a))
    second.set_tensor_b(tensor(b))
    second.iterate_all(tensor(extra))


def tail_before_the_shape(a, b, c, extra, workspace, broken):
    pipe, matmul = asc.TPipe(), asc.adv.Matmul(HALF, HALF, FLOAT)
    asc.adv.register_matmul(pipe, workspace, matmul, TILING)
    matmul.set_tail(8 if broken else SIZE)
    matmul.set_org_shape(SIZE, SIZE, SIZE)


def transposition_not_repeated(a, b, c, extra, workspace, broken):
    _, matmul = ready(a, b, workspace, types=(HALF, kind("float16", GM, ND, True), FLOAT))
    for turn, target in enumerate((c, extra)):
        matmul.set_tensor_a(tensor(a))
        if not (broken and turn):
            matmul.set_tensor_b(tensor(b), True)
        matmul.iterate_all(tensor(target))


@pytest.mark.parametrize(
    ("case", "options", "words"),
    [
        (other_object_not_ended, {}, "has not been ended"),
        (other_object_not_ended, ONE_PAIR, "has not been ended"),
        (transposed_against_its_type, {}, "does not allow that"),
        (tail_before_the_shape, ONE_PAIR, "set_org_shape undoes the set_tail"),
        (transposition_not_repeated, ONE_PAIR, "B is no longer transposed"),
    ],
)
def test_calls_in_a_doubtful_order_get_a_warning(case, options, words):
    assert run(case, False, **options).findings == []
    [finding] = run(case, True, **options).findings
    assert finding.severity == "warning" and words in finding.message


@pytest.mark.parametrize("case", [rest_of_the_tensor_is_fetched_too, blocks_are_gathered_in_ub])
def test_a_fetch_into_ub_spoils_the_rest_of_its_tensor(case):
    assert run(case, False, **ONE_PAIR).findings == []
    assert [found.kind for found in run(case, True, **ONE_PAIR).errors] == ["uninitialized"]


@pytest.mark.parametrize(("result", "needed"), [(FLOAT, 844_928), (IN_UB, 852_096)])
def test_the_system_workspace_must_hold_what_the_vendor_puts_there(result, needed):
    def case(a, b, c, extra, workspace, _):
        pipe, matmul = ready(a, b, workspace, types=(HALF, HALF, result))
        matmul.iterate_all(tensor(c) if result is FLOAT else buffer(pipe, asc.float32, 1024))

    assert run(case, False, workspace=needed, **ONE_PAIR).findings == []
    assert [found.kind for found in run(case, False, workspace=needed - 64, **ONE_PAIR).errors] == ["capacity"]
