"""PyPTO's kernels: arguments, loops, valid shapes, what the compiler makes of them, and its errors."""

import time

import numpy as np
import pytest
from graph_support import check, clean, diamond, findings, kernel_of, random

import ascsim
from ascsim import pypto
from ascsim.graph import CoreType
from ascsim.pypto import pypto_impl

ROWS = pypto.Tensor([pypto.DYNAMIC, 40], pypto.DT_FP32)


@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.SIM, "device_sched_mode": 1})
def doubled(x: ROWS, out: ROWS, block=8):
    pypto.set_vec_tile_shapes(4, 40)
    for index in pypto.loop(pypto.ceildiv(x.shape[0], block), name="rows", unroll_list=[4, 1]):
        pypto.assemble(pypto.view(x, [block, 40], [index * block, 0]) * 2, [index * block, 0], out)


@pytest.mark.parametrize("rows", [0, 1, 8, 21])
def test_a_view_may_hang_over_the_edge_of_a_dynamic_axis(rows):
    x, out = random(rows, 40), np.ones((rows + 3, 40), np.float32)
    clean(doubled, x, out)
    np.testing.assert_array_equal(out, np.concatenate([x * 2, np.ones((3, 40))]))


def test_tasks_of_one_form_share_a_program():
    graph = doubled.compile(random(21, 40), random(21, 40))
    assert [task.program_id for task in graph.tasks] == [0, 0, 0, 0, 0, 1]
    assert [task.lookup(0)[1:] for task in graph.tasks] == [(row, 0) for row in range(0, 21, 4)]
    assert (graph.workspace_size, graph.topology.ready()) == (0, list(range(6)))


def test_cube_and_vector_work_are_tasks_of_their_own():
    graph, arguments, expected = diamond()
    assert [list(entry.successors) for entry in graph.topology] == [[1, 2], [3], [3], []]
    kinds = [(task.program_id, task.graph_type) for task in graph.tasks]
    assert kinds == [(0, CoreType.AIV), (1, CoreType.AIC), (1, CoreType.AIC), (2, CoreType.AIV)]
    assert (graph.tasks[0].outcasts[0].ref_count, graph.summary(0)["outcasts"][0]["succEsgIds"]) == (2, [1, 2])
    [launch] = clean(graph.run, *arguments)
    np.testing.assert_allclose(arguments[0], expected, atol=1e-4)
    assert (launch.tasks, launch.programs, launch.cores, launch.type) == (4, 3, 4, "MIX_AIC_1_2")
    assert 0 < launch.critical_path_us < launch.task_us


def test_a_row_s_softmax_stays_in_ub():
    x = random(8, 256)
    graph = kernel_of(lambda t: pypto.softmax(t, -1), tile=(4, 64)).compile(x.copy(), x)
    assert (len(graph.tasks), len(graph.programs), graph.workspace_size) == (2, 1, 0)


def test_a_subgraph_that_overflows_ub_is_split():
    def many_live_tiles(t):
        parts = [t * float(n) for n in range(1, 7)]
        return pypto.exp(t * 0) + sum(part * part for part in [p + parts[-1] for p in parts])

    x = random(128, 128)
    [launch] = check(many_live_tiles, 1 + x * x * sum((n + 6) ** 2 for n in range(1, 7)), x, tile=(128, 128), rtol=1e-5)
    assert launch.tasks > 1


def test_the_workspace_is_reused_along_a_chain():
    def chain(t):
        for _ in range(30):
            t = t.transpose(0, 1).reshape([16, 64]).reshape([32, 32]) + 1
        return t

    x = random(32, 32, dtype=np.int32)
    check(chain, x + 30, x, tile=(16, 64))
    assert kernel_of(chain, (16, 64)).compile(x.copy(), x).workspace_size <= 3 * x.nbytes


def test_loop_unroll_takes_the_largest_factor_first():
    seen = []

    @pypto.jit
    def kernel(x: pypto.Tensor[...]):
        pypto.set_vec_tile_shapes(8)
        for index, count in pypto.loop_unroll(11, unroll_list=[2, 4, 2]):
            pypto.set_vec_tile_shapes(16)
            seen.append((index, count, pypto.is_loop_begin(index), pypto.is_loop_end(index)))
        seen.append(pypto.get_vec_tile_shapes())

    kernel(random(3))
    assert seen == [(0, 4, True, False), (4, 4, False, False), (8, 2, False, False), (10, 1, False, True), [8]]
    assert pypto.get_vec_tile_shapes() == []


def test_symbolic_scalars_divide_as_c_does():
    seven = pypto.symbolic_scalar(7)
    assert (-seven // 2, -seven / 2, -seven % 2, 20 / seven, seven * 0.5) == (-3, -3, -1, 2, 3.5)
    assert ((seven - 9).max(0).min(5), pypto.min(seven, 3), pypto.ceildiv(seven, 2)) == (0, 3, 4)


def test_options_hold_within_their_scope():
    @pypto.options(pass_options={"enable_slice": True})
    def inside():
        pypto.set_pass_options(sg_set_scope=1)
        return pypto.get_pass_options()

    assert inside() == inside() == {"enable_slice": True, "sg_set_scope": 1}
    assert pypto.get_pass_options() == {}


@pypto.jit
def ragged_sums(x: pypto.Tensor(), lengths: pypto.Tensor([], pypto.DT_INT32), out: pypto.Tensor(), computed=False):
    pypto.set_vec_tile_shapes(4, 32)
    lengths = lengths + 1 if computed else lengths
    for row in pypto.loop(x.shape[0]):
        total = pypto.tensor([1, 1], pypto.DT_FP32)
        for start in pypto.loop(0, lengths[row], 16):
            part = pypto.view(x, [1, 16], [row, start], valid_shape=[1, (lengths[row] - start).min(16)]).sum(-1, True)
            total[:] = part if pypto.is_loop_begin(start) else total + part
        out[row:, :] = total


@pytest.mark.parametrize("computed", [False, True])
def test_a_tensor_s_values_steer_loops(computed):
    x, lengths, out = random(3, 50), np.array([49, 1, 20], np.int32), np.zeros((3, 1), np.float32)
    launches = clean(ragged_sums, x, lengths, out, computed=computed)
    np.testing.assert_allclose(
        out[:, 0], [row[: n + computed].sum() for row, n in zip(x, lengths, strict=True)], rtol=1e-5
    )
    assert len(launches) == 1 + computed
    graph = ragged_sums.compile(x, lengths, out, computed)
    clean(graph.run, x * 2, lengths.copy(), out)
    with pytest.raises(ascsim.InvalidInput, match="the values of `lengths` steered ragged_sums, and have changed"):
        graph.run(x, lengths - 1, out)


def test_a_copy_keeps_its_value_when_its_source_is_overwritten():
    @pypto.jit
    def kernel(x: pypto.Tensor(), old: pypto.Tensor(), flat: pypto.Tensor()):
        pypto.set_vec_tile_shapes(4, 16)
        kept, reshaped, moved = x.clone(), x.reshape([20, 5]), pypto.tensor()
        moved[:] = x
        x[:] = x.transpose(0, 1) + 1
        x[:, 3] = x[0]
        old[:], flat[:] = kept + moved, reshaped

    before = random(10, 10)
    x, old, flat = before.copy(), before * 0, np.zeros((20, 5), np.float32)
    clean(kernel, x, old, flat)
    expected = before.T + 1
    expected[:, 3] = expected[0].copy()
    for found, wanted in ((x, expected), (old, before * 2), (flat, before.reshape(20, 5))):
        np.testing.assert_array_equal(found, wanted)


def test_an_array_may_be_both_input_and_output_but_a_partial_overlap_races():
    x, shifted = random(40, 40), kernel_of(lambda t: t.transpose(0, 1), (8, 8))
    expected = x.T.copy()
    clean(shifted, x, x)
    np.testing.assert_array_equal(x, expected)
    assert {finding.kind for finding in findings(doubled, x[:32], x[8:])} == {"core-race"}


def test_a_partly_valid_tensor_keeps_its_valid_shape_through_operations():
    def kernel(t):
        tail = t[4:12, :]
        assert [(tail + 1).valid_shape, tail.reshape([2, 4, 6]).valid_shape] == [[3, 6], [1, 3, 6]]
        assert [tail.reshape([48]).valid_shape, tail.transpose(0, 1).valid_shape] == [[18], [6, 3]]
        return pypto.matmul(tail, tail, pypto.DT_FP32, a_trans=True) + tail.amax(0, True) + t[7:9, :].sum(0, True)

    x = random(7, 6)
    check(kernel, x[4:].T @ x[4:] + x[4:].max(0), x, atol=1e-5)


def test_storing_what_was_never_written_is_a_finding_even_after_reuse():
    def kernel(t):
        t = t.transpose(0, 1).reshape([4, 16]).reshape([8, 8]) + 1
        scratch = pypto.tensor([8, 8], pypto.DT_FP32)
        scratch[4:, :] = t.transpose(0, 1)[:4]
        return scratch + 1

    [finding] = findings(kernel_of(kernel), random(8, 8), random(8, 8))
    assert (finding.kind, finding.message.split()[0]) == ("uninitialized", "128")


@pytest.mark.parametrize(
    ("function", "tiles", "cause"),
    [
        (lambda a, b: a + b, {"tile": (256, 128)}, r"262144 bytes of UB .* DT_FP32\[256, 128\] .* UB has 196608"),
        (
            lambda a, b: a @ b,
            {"cube": ([256, 256], [128, 128], [16, 16])},
            "256 x 128 .* 131072 bytes of L0A, which has 65536",
        ),
        (lambda a, b: a @ b, {"cube": ([16, 16], [128, 128], [256, 256])}, "131072 bytes of L0B"),
        (lambda a, b: a @ b, {"cube": ([256, 256], [16, 16], [256, 256])}, "262144 bytes of L0C, which has 131072"),
        (lambda a, b: a @ b, {"cube": ([16, 512], [16, 512], [16, 512])}, "bytes of L1"),
        (
            lambda a, b: a.reshape([1, 90000]).gather(1, pypto.zeros(1, 8, dtype=pypto.DT_INT32)),
            {},
            "360000 bytes of UB",
        ),
        (lambda a, b: a + b[:7], {}, r"\[300, 300\] and \[7, 300\] do not broadcast"),
        (lambda a, b: a + pypto.cast(b, pypto.DT_FP16), {}, "one type, not DT_FP32 and DT_FP16"),
        (lambda a, b: a[:, :5] @ b, {}, "cannot multiply 300 x 5 by 300 x 300"),
        (
            lambda a, b: pypto.view(a, [8, 8], [296, 0], valid_shape=[8, 8]),
            {},
            r"reads \[8, 8\] at \[296, 0\], which leaves `a`",
        ),
        (lambda a, b: pypto.assemble(a, [1, 0], b), {}, r"writes \[300, 300\] at \[1, 0\], which leaves `b`"),
        (lambda a, b: a.reshape([7, -1]), {}, "cannot be reshaped"),
        (lambda a, b: a.sum(2), {}, "no axis 2"),
        (lambda a, b: a[::2], {}, "step of 1"),
        (lambda a, b: a + "1", {}, "a tensor or a number"),
        (lambda a, b: a ** "1", {}, "a tensor or a number"),
        (lambda a, b: a + np.ones(3), {}, "a tensor or a number, not numpy.ndarray"),
        (lambda a, b: pypto.cast(a, pypto.DT_INT32) * 0.5, {}, "whole numbers does not go with the number 0.5"),
        (
            lambda a, b: pypto.cast(a, pypto.DT_INT16).maximum(-1.5),
            {},
            "whole numbers does not go with the number -1.5",
        ),
        (lambda a, b: pypto.min(1, b), {}, "a symbolic scalar is a whole number"),
        (lambda a, b: a.unsqueeze(None), {}, "cannot get a new one at None"),
        (lambda a, b: pypto.set_cube_tile_shapes([32, 48], [16, 16], [16, 16]), {}, "must divide"),
        (lambda a, b: pypto.set_vec_tile_shapes(0, 8), {}, "positive"),
        (lambda a, b: pypto.reset_options() or a + b, {}, "call pypto.set_vec_tile_shapes"),
    ],
)
def test_an_error_is_at_the_user_s_line_and_names_its_cause(function, tiles, cause):
    with pytest.raises(
        ascsim.InvalidInput, match=rf"test_graph_language.py:{function.__code__.co_firstlineno}: .*{cause}"
    ):
        kernel_of(function, **tiles)(*(random(300, 300, seed=seed) for seed in range(3)))


def test_the_largest_tile_that_can_fit_does():
    x = random(128, 192)
    check(lambda a, b: pypto.where(a > 0.0, a, 0.0) + b, np.maximum(x, 0) + x[::-1], x, x[::-1], tile=(128, 192))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((random(4, 41), random(4, 40)), r"`x` is declared as \[DYNAMIC, 40\], and the argument is \[4, 41\]"),
        ((random(4, 40), random(4, 40, dtype=np.float16)), "`out` is declared as DT_FP32, and the argument is DT_FP16"),
        ((random(4, 40), [1.0]), "`out` must be a NumPy array or a torch tensor, not list"),
        ((random(4, 40),), "missing a required argument: 'out'"),
        ((random(4, 40), random(40, 4).T), "writes to `out`, which is not contiguous"),
    ],
)
def test_a_wrong_argument_is_refused(arguments, cause):
    with pytest.raises(ascsim.InvalidInput, match=cause):
        doubled(*arguments)


def test_independent_tasks_overlap_and_dependent_ones_do_not():
    @pypto.jit
    def kernel(x: pypto.Tensor(), is_chain):
        pypto.set_vec_tile_shapes(1, 8192)
        for row in pypto.loop(1, x.shape[0]):
            x[row : row + 1] = pypto.exp(x[row - is_chain : row - is_chain + 1] * 0.1)

    [[wide], [twice], [chain]] = (clean(kernel, random(rows + 1, 8192), n) for rows, n in ((48, 0), (96, 0), (48, 1)))
    assert (wide.tasks, wide.cores, twice.cores) == (48, 48, 48)
    assert chain.task_us > chain.critical_path_us > 40 * wide.critical_path_us
    assert wide.task_us < twice.task_us < chain.task_us / 4
    assert chain.bound == "its critical path of 48 tasks"


def leaves_by_break(x):
    for row in pypto.loop(4):
        if row > 9:
            break


def leaves_by_continue(x):
    for row, _ in pypto.loop_unroll(4):
        if row > 9:
            continue


def leaves_by_return(x):
    for _ in pypto.loop(4):
        for _ in range(0):
            return


@pytest.mark.parametrize("helper", [leaves_by_break, leaves_by_continue, leaves_by_return])
def test_a_jump_out_of_a_loop_is_refused_even_if_it_is_not_taken(helper):
    line, word = helper.__code__.co_firstlineno + 3, helper.__name__.rpartition("_")[2]
    with pytest.raises(ascsim.InvalidInput, match=f"test_graph_language.py:{line}: PyPTO allows no `{word}`"):
        kernel_of(helper)(random(4, 4), random(4, 4))


def test_python_s_own_loops_and_helpers_may_jump_inside_a_loop():
    def kernel(x):
        for _ in pypto.loop(3, unroll_List=[2]):  # PyPTO ignores a hint that it does not know

            def step(t):
                return t + 1

            for count in range(9):
                if count == 2:
                    break
                x = step(x)
        return x

    x = random(4, 4, dtype=np.int32)
    check(kernel, x + 6, x)


def test_a_tensor_remembers_its_cache_policy_and_names_what_is_not_simulated():
    tensor, policy = pypto.Tensor([4], pypto.DT_FP32), pypto.CachePolicy.PREFETCH
    tensor.set_cache_policy(policy, True)
    assert (tensor.get_cache_policy(policy), pypto.Tensor().get_cache_policy(policy)) == (True, False)
    assert (tensor.is_empty(), pypto.Tensor().is_empty()) == (False, True)
    with pytest.raises(ascsim.Unsupported, match="DT_UINT8 as DT_HF8"):
        pypto.from_torch(np.zeros(4, np.uint8), dtype=pypto.DT_HF8)


@pytest.mark.parametrize("rows", [1, 3, 8])
def test_a_reshape_that_is_told_to_keep_every_valid_element_closes_the_gaps(rows):
    def merged(x):
        return pypto.view(x, [4, 8, 6], [0, 0, 0]).reshape([32, 6], valid_shape=[4 * rows, 6]) + 1

    x = random(4, rows, 6)
    check(merged, x.reshape(-1, 6) + 1, x)
    check(lambda x: merged(x).reshape([4, 8, 6], valid_shape=[4, rows, 6]), x + 1, x)


def test_the_compiler_s_monitor_times_the_latest_kernel():
    start = time.perf_counter()
    diamond()
    assert 0 < pypto_impl.GetCompilerMonitorTotalElapsed() < time.perf_counter() - start
