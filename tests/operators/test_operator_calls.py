import functools
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascsim
from ascsim import asc
from ascsim.operators import Attribute, Definition, Parameter, compare, define
from ascsim.operators.calls import Call
from ascsim.platform import Platform
from ascsim.tiling import Tensor, TilingError
from ascsim.toolchain import processes

PROBE = Path(__file__).with_name("probe")
EXAMPLES = Path(__file__).parents[2] / "examples/operators"
X = np.arange(40, dtype=np.float32)
load = functools.cache(ascsim.load_operator)


def line_of(name, text):
    return next(number for number, line in enumerate((PROBE / name).read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("name", ["weighted_sum", "weighted_sum.py"])
@settings(derandomize=True, deadline=None, max_examples=12)
@given(
    shape=st.lists(st.integers(0, 70), max_size=3),
    weights=st.lists(st.integers(-2, 2), min_size=1, max_size=3),
    dtype=st.sampled_from([np.float32, np.float16]),
    has_bias=st.booleans(),
)
def test_the_examples_match_numpy(name, shape, weights, dtype, has_bias):
    rng = np.random.default_rng(0)
    bias, *terms = (np.asarray(rng.integers(-9, 9, shape), dtype) for _ in range(len(weights) + 1))
    with ascsim.simulate() as report:
        y = load(EXAMPLES / name)(terms, weights, bias if has_bias else None, scale=0.5)
    assert (y.dtype, y.shape, report.findings, len(report.launches)) == (dtype, tuple(shape), [], int(y.size > 0))
    np.testing.assert_array_equal(y, 0.5 * sum(w * x for w, x in zip(weights, terms, strict=True)) + bias * has_bias)


def test_the_tiling_alone_needs_no_values_but_the_constants():
    x = Tensor("float16", [1000, 1000])
    with ascsim.simulate(soc="Ascend910B3"):
        tiling = load(EXAMPLES / "weighted_sum").tiling([x, x], [1, 3], x, scale=2)
    assert (tiling.key, tiling.block_dim, len(tiling.data)) == (1, 40, 48)
    assert tiling.fields == {"total": 10**6, "tile": 2048, "terms": 2, "weights": [2, 6, 0, 0, 0, 0, 0, 0]}
    assert load(EXAMPLES / "weighted_sum.py").tiling([x], [0]).key == 0
    with pytest.raises(ascsim.InvalidInput, match="the host reads `weights`"):
        load(EXAMPLES / "weighted_sum").tiling([x], Tensor("float32", [1]))


def test_torch_goes_in_and_comes_out():
    torch = pytest.importorskip("torch")
    x = torch.arange(6.0).reshape(2, 3).t().requires_grad_()
    assert torch.equal(load(PROBE)(x, factor=3), 3 * x)


def test_a_template_key_chooses_the_type_the_factor_and_the_kind_of_kernel():
    tiling = load(PROBE).tiling(X.astype(np.int32), factor=10)
    assert (tiling.key, tiling.workspace_sizes) == (3 + (3 << 8), [(16 << 20) + 4096])
    assert tiling.fields == {"span": {"first": 0, "end": 40}, "divisor": 1, "cores": [0, 48]}
    with ascsim.simulate() as report:
        np.testing.assert_array_equal(load(PROBE)(X.astype(">i4"), factor=10), 10 * X)
    assert (report.findings, report.launches[0].type) == ([], "MIX_AIV_1_0") and report.launches[0].task_us > 0


def test_a_new_shape_compiles_nothing(monkeypatch):
    load(PROBE)(X, factor=3)
    monkeypatch.delattr(processes, "capture")
    y = np.zeros(7, np.float32)
    load(PROBE)(x=X[::6], factor=3, y=y)
    np.testing.assert_array_equal(y, 3 * X[::6])


def test_outputs_in_place_with_a_start_value_and_with_a_computed_shape():
    keep, calls = load(PROBE, "keep_positive"), np.array([5], np.int32)
    with ascsim.simulate() as report:
        kept, same, total = keep(np.array([[3, -1], [0, 4]], np.int32), calls, total="float32")
    assert (kept.tolist(), calls.tolist(), same.tolist(), total.tolist()) == ([3, 4], [6], [6], [107.0])
    assert (report.findings, report.launches[0].type) == ([], "AIV_ONLY")
    tiling = keep.tiling([1, 2], [0], total="int32")
    assert (tiling.fields, len(tiling.data)) == ({"before": 0, "extent": {"count": 2}, "after": 1}, 24)
    with pytest.raises(ascsim.InvalidInput, match="`total` may be float32 or int32"):
        keep([1], [0])
    with pytest.raises(ascsim.InvalidInput, match="key 13, and the kernel has TILING_KEY_IS only for 7"):
        keep([1] * 13, [0], total="int32")


def test_the_definition_is_open_to_view():
    definition = load(EXAMPLES / "weighted_sum").definition
    assert definition.inputs == load(EXAMPLES / "weighted_sum.py").definition.inputs
    assert definition.attributes == (Attribute("scale", "float", 1.0),)
    assert definition.combinations[1] == {"x": "float16", "weights": "float32", "bias": "float16", "y": "float16"}


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (
            {"x": X.astype(np.float16)},
            ascsim.InvalidInput,
            "`x` of Probe cannot be float16; its types are float32, int",
        ),
        ({"x": Tensor.of(X, "NCHW")}, ascsim.InvalidInput, "format NCHW; for float32 its formats are ND, FRACTAL_NZ"),
        ({"y": "int32"}, ascsim.InvalidInput, "no combination of Probe has x: float32, y: int32"),
        ({"x": None}, ascsim.InvalidInput, "needs its `x`"),
        ({"x": "x.npy"}, ascsim.InvalidInput, "`x` takes an array"),
        ({"factor": None}, ascsim.InvalidInput, "needs its attribute `factor`"),
        ({"facter": 2}, ascsim.InvalidInput, "`facter`; did you mean `factor`"),
        ({"factor": 2.5}, ascsim.InvalidInput, "`factor` is of kind int, and cannot be 2.5"),
        ({"factor": 5}, TilingError, "gives factor the value 5, which is not declared"),
        ({"fault": "unlisted"}, ascsim.InvalidInput, "isUnlisted = 1, which no ASCENDC_TPL_ARGS_SEL lists"),
        ({"fault": "status"}, TilingError, r"failed with GRAPH_FAILED\n.*probe_tiling.cpp:\d+: refused 3 times"),
        ({"fault": "throw"}, TilingError, "thrown on purpose"),
        ({"fault": "chip"}, ascsim.Unsupported, "which is for another chip"),
        ({"fault": "blocks"}, TilingError, "block count of 0"),
        ({"fault": "large"}, TilingError, "65 bytes, which is over the capacity of 64"),
        ({"fault": "deep"}, ascsim.KernelError, f"cpp:{line_of('op_host/probe_tiling.cpp', 'endless')}: .* overflow"),
        ({"fault": "abort"}, ascsim.KernelError, f"cpp:{line_of('op_host/probe_tiling.cpp', 'gives up')}: .* abort"),
        ({"fault": "null"}, ascsim.KernelError, f"cpp:{line_of('op_host/probe_tiling.cpp', 'null shape')}: .* null or"),
        ({"fault": "overrun"}, ascsim.FindingsError, "out-of-bounds"),
        ({"fault": "workspace"}, ascsim.FindingsError, f"probe.cpp:{line_of('op_kernel/probe.cpp', '// workspace')}"),
    ],
)
def test_an_error_names_its_cause_and_the_next_call_works(change, error, message):
    with pytest.raises(error, match=message):
        load(PROBE)(**{"x": X, "factor": 3} | change)
    np.testing.assert_array_equal(load(PROBE)(X, factor=3), 3 * X)


def test_an_output_that_is_not_filled_is_found():
    with pytest.warns(ascsim.FindingWarning, match="uninitialized"):
        load(PROBE)(X, factor=3, fault="short")


def test_the_operators_own_auto_sync_setting_counts(tmp_path):
    folder = shutil.copytree(PROBE, tmp_path / "算子 repo/math/probe")
    (tmp_path / "算子 repo/common/inc").mkdir(parents=True)
    settings = tmp_path / "算子 repo/scripts/kernel/binary_config/ascendc_config.json"
    settings.parent.mkdir(parents=True)
    for cmake, shared, races in [
        ("add_ops_compile_options(Other OPTIONS --cce-auto-sync=off)\n# AUTO_SYNC false", "true", False),
        ("\ufeffadd_ops_compile_options(ALL OPTIONS\r\n  --cce-auto-sync=off) # 关闭", "true", True),
        ("add_kernel_sources(COMPUTE_UNITS ascend950 AUTO_SYNC false)", "true", False),
        ("add_kernel_sources(COMPUTE_UNITS ascend910b AUTO_SYNC false)", "true", True),
        ("", "false", True),
    ]:
        (folder / "op_kernel/CMakeLists.txt").write_text(cmake)
        settings.write_text(f'[{{"name": "Probe", "compute_units": ["ascend910b"], "auto_sync": {shared}}}]')
        with ascsim.simulate() as report:
            ascsim.load_operator(folder)(X, factor=3)
        found = [(finding.kind, finding.sites[0].line) for finding in report.findings]
        assert found == [("race", line_of("op_kernel/probe.cpp", "needs a barrier"))] * races, cmake


@pytest.mark.parametrize(
    ("path", "name", "error", "message"),
    [
        (PROBE, "Prob", ascsim.InvalidInput, "did you mean `Probe`"),
        (PROBE, "Elsewhere", ascsim.Unsupported, "only for ascend950"),
        (PROBE / "op_host", None, ascsim.InvalidInput, "has no C.. source in op_host"),
        (PROBE / "absent", None, ascsim.InvalidInput, "does not exist"),
        (PROBE / "absent.py", None, ascsim.InvalidInput, "no such file"),
    ],
)
def test_what_cannot_be_loaded(path, name, error, message):
    with pytest.raises(error, match=message):
        ascsim.load_operator(path, name)


def test_a_python_operator_with_a_workspace_and_a_dynamic_output():
    @asc.jit
    def spread(x, parts, workspace):
        source, target = asc.GlobalTensor(), asc.GlobalTensor()
        source.set_global_buffer(x)
        local = asc.LocalTensor(x.dtype, asc.TPosition.VECCALC, 0, 8)
        asc.data_copy(local, source, 8)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        for part in parts:
            target.set_global_buffer(part)
            asc.data_copy(target, local, 8)

    def tile(context):
        context.set_block_dim(8 // context.inputs[0].size)

    parameters = {"inputs": [Parameter("x", "float32")], "outputs": [Parameter("parts", "float32", kind="dynamic")]}
    op = define("Spread", **parameters, tiling=tile, kernel=spread, infer_shapes=lambda c: [[2, 4]] * len(c.outputs))
    np.testing.assert_array_equal(op(X[:8], parts=3), [X[:8].reshape(2, 4)] * 3)
    with pytest.raises(TilingError, match=r"raised ZeroDivisionError at .*test_operator_calls\.py:\d+"):
        op(X[:0], parts=1)
    with pytest.raises(ascsim.InvalidInput, match="`parts` is dynamic; give its length"):
        op(X[:8])


def test_a_bare_tensor_fits_any_format_that_only_names_axes():
    image = Definition("Image", [Parameter("x", "int8", formats="NCHW")], [Parameter("y", "int8", formats="NCHW")])
    call = Call(image, [Tensor("int8", [1, 1, 2, 2])], {"y": Tensor("int8", [1, 1, 4, 4])})
    call.settle(Platform(), None, None)
    assert [slot.tensor.storage_format for slot in call.input_slots + call.output_slots] == ["NCHW", "NCHW"]


def test_a_comparison_says_where_values_differ():
    definition = Definition("Two", [], [Parameter("y", "float16"), Parameter("index", "int64")])
    y, index = np.ones((4, 5), np.float16), np.array([1 << 60])
    y[0, 0] = np.inf
    wanted = np.full((4, 5), 1.001)
    wanted[0, 0] = 1e9
    assert all(compare(definition, (y, index), (wanted, index)))
    wanted[1, 3], wanted[2, 1] = 3, np.nan
    values, indices = compare(definition, (y, index), (wanted, index + 1))
    assert (values.mismatches, indices.mismatches) == (2, 1)
    assert "within [1:3, 1:4]" in str(values) and "[1, 3] is 1.0, not 3.0" in str(values)
    [shapes] = compare(definition, (y, index), (wanted.T, None))
    assert not shapes and "[5, 4]" in str(shapes)
