"""What a Matmul shares with the program and between its cores: flags, the system workspace, UB, and L1 with IBShare."""

import copy

import numpy as np
import pytest
from matmul_cases import FLOAT, GM, HALF, ND, VECIN, buffer, copy_out, host_tiling, kind, launch, registered, tensor

import ascsim
from ascsim import asc

SIZE = 32
TILING = host_tiling(SIZE, SIZE, SIZE, HALF, HALF, FLOAT)
IN_BLOCKS = host_tiling(SIZE, SIZE, SIZE, HALF, HALF, FLOAT, set_fix_split=(16, 16))
IN_UB, SHARED = kind("float32", VECIN), kind("float16", GM, ND, False, asc.LayoutMode.NONE, True)


def run(case, broken, ratio=2):
    a, c = np.ones((2, SIZE * SIZE), np.float16), np.zeros(4 * SIZE * SIZE, np.float32)

    def body(a, b, c, bias, extra, workspace):
        case(a, b, c + asc.get_sub_block_idx() * SIZE * SIZE, workspace, broken)

    return launch(body, a, a.copy(), c, mixed=True, ratio=ratio)


def give(matmul, a, b):
    matmul.set_tensor_a(tensor(a))
    matmul.set_tensor_b(tensor(b))
    return matmul


def arrive(flag):
    asc.cross_core_set_flag(flag, mode_id=1, pipe=asc.PipeID.PIPE_MTE3)


def with_shared_b(workspace, tiling=TILING):
    return registered(workspace, tiling, HALF, SHARED, FLOAT, matmul_config=asc.adv.get_ib_share_norm_config())


def barrier_on_the_flag_of_the_other_core(a, b, c, workspace, broken):
    give(registered(workspace, TILING, HALF, HALF, FLOAT)[1], a, b).iterate_all(tensor(c))
    arrive(1 if broken else 2)
    asc.cross_core_wait_flag(1 if broken else 2)


def flag_pending_across_a_product(a, b, c, workspace, broken):
    matmul = give(registered(workspace, TILING, HALF, HALF, FLOAT)[1], a, b)
    arrive(0)
    broken or asc.cross_core_wait_flag(0)
    matmul.iterate_all(tensor(c))
    broken and asc.cross_core_wait_flag(0)


def flag_of_the_registration(a, b, c, workspace, broken):
    if asc.ascend_is_aiv():
        arrive(15 if broken else 8)
        asc.cross_core_wait_flag(15 if broken else 8)
    registered(workspace, TILING, HALF, HALF, FLOAT)


def result_in_the_system_workspace(a, b, c, workspace, broken):
    matmul = give(registered(workspace, TILING, HALF, HALF, FLOAT)[1], a, b)
    matmul.iterate_all(tensor(workspace + (4096 if broken else 1 << 20), "float32"))


def fetch_over_a_tensor_in_use(a, b, c, workspace, broken):
    pipe, matmul = registered(workspace, TILING, HALF, HALF, IN_UB)
    block = buffer(pipe, asc.float32, SIZE * SIZE)
    asc.duplicate(block, 1.0, SIZE * SIZE)
    broken or asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    give(matmul, a, b).iterate_all(block)
    copy_out(tensor(c), block, SIZE * SIZE)


def blocks_gathered_in_ub(a, b, c, workspace, broken):
    pipe, matmul = registered(workspace, IN_BLOCKS if broken else TILING, HALF, HALF, IN_UB)
    whole = buffer(pipe, asc.float32, SIZE * SIZE)
    for _ in give(matmul, a, b).iterate():
        matmul.get_tensor_c(whole)
    copy_out(tensor(c), whole, SIZE * SIZE)


def scalar_for_several_rows(a, b, c, workspace, broken):
    _, matmul = registered(workspace, TILING, HALF, HALF, FLOAT)
    matmul.set_tail(2 if broken else 1)
    matmul.set_tensor_a(scalar=1.0)
    matmul.set_tensor_b(tensor(b))
    matmul.iterate_all(tensor(c))


def iterate_with_both_shared(a, b, c, workspace, broken):
    matmul = give(registered(workspace, TILING, SHARED, SHARED, FLOAT)[1], a, b)
    list(matmul.iterate()) if broken else matmul.iterate_all(tensor(c))


def shared_matrix_does_not_fit(a, b, c, workspace, broken):
    tiling = copy.copy(IN_BLOCKS)
    tiling.depth_b1 = 1 if broken else tiling.depth_b1
    give(with_shared_b(workspace, tiling)[1], a, b).iterate_all(tensor(c))


def one_core_has_fewer_products(a, b, c, workspace, broken):
    _, matmul = with_shared_b(workspace)
    is_idle = asc.get_sub_block_idx() == 0
    if not (is_idle and broken):
        give(matmul, a, b).iterate_all(tensor(c), fake_msg=is_idle)


def shared_matrix_is_rewritten(a, b, c, workspace, broken):
    pipe, matmul = with_shared_b(workspace)
    give(matmul, a, b).iterate_all(tensor(c))
    twos, place = buffer(pipe, asc.float16, 16), b + (0 if broken else SIZE * SIZE)
    asc.duplicate(twos, 2.0, 16)
    copy_out(tensor(place), twos, 16)
    give(matmul, a, place).iterate_all(tensor(c))


@pytest.mark.parametrize(
    ("case", "ratio", "expected", "words"),
    [
        (barrier_on_the_flag_of_the_other_core, 2, "unpaired-event", "flag 1 too"),
        (flag_pending_across_a_product, 1, "unpaired-event", "flag 0 too"),
        (flag_of_the_registration, 2, "unpaired-event", "flag 15 too"),
        (result_in_the_system_workspace, 1, "out-of-bounds", "the system workspace"),
        (fetch_over_a_tensor_in_use, 1, "race", "MTE2"),
        (blocks_gathered_in_ub, 1, "uninitialized", "output"),
        (scalar_for_several_rows, 1, "bad-parameter", "one row"),
        (iterate_with_both_shared, 1, "bad-parameter", "both A and B"),
        (shared_matrix_does_not_fit, 2, "bad-parameter", "keeps all"),
        (one_core_has_fewer_products, 2, "deadlock", "in turn"),
        (shared_matrix_is_rewritten, 1, "bad-parameter", "old copy"),
    ],
)
def test_a_fault_is_found_and_its_repair_is_clean(case, ratio, expected, words):
    assert run(case, False, ratio).findings == []
    finding = run(case, True, ratio).errors[0]
    assert finding.kind == expected and words in finding.message
    assert finding.sites[0].file.endswith(("test_matmul_sharing.py", "matmul_cases.py"))


def test_the_order_of_special_mdl_is_not_guessed():
    def case(a, b, c, workspace, _):
        config = asc.adv.get_special_mdl_config()
        matmul = give(registered(workspace, IN_BLOCKS, HALF, HALF, FLOAT, matmul_config=config)[1], a, b)
        for _ in matmul.iterate():
            matmul.get_tensor_c(tensor(c), en_sequential_write=True)

    with pytest.raises(ascsim.Unsupported, match="SpecialMDL"):
        run(case, False, 1)
