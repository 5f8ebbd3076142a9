import ctypes
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascsim
from ascsim.operators.hostcode import keys
from ascsim.tiling import ContextBuilder, Tensor, TilingError

HERE = Path(__file__).parent
ATTRIBUTES = [-5, True, "text", 0.5, [1, 2.5], [False, True], [7, 8, 9], ["ab", "cd"], [[1], [2, 3]]]
ECHO = 'node/Echo {"a": 1} 40 1 [16, 32][2, 1, 16, 16]FRACTAL_NZ 26625 1 DT_INT8 -5 1 text 0.5 2.5 1 3 cd 3 1'


def simple(dtype="float32", shape=(4,), values=None):
    builder = ContextBuilder().node_io_num(1, 1).add_output_td(0, "float32", "ND", "ND", [1])
    return builder.add_input_td(0, dtype, "ND", "ND", shape, values)


def constant(dtype, values, shape=None):
    return simple(dtype, shape or [len(values)], values).build_tiling_context().inputs[0].values


def full():
    builder = ContextBuilder().set_op_name_type("node", "Echo").node_io_num(3, 2).ir_instance_num([1, 0, 2])
    builder.add_input_td(2, "DT_FLOAT16", "ND", "ND", [1], [2049]).add_input_td(1, np.float16, "nd", "nd", [3])
    builder.add_input_td(0, "float", "FORMAT_ND", "FRACTAL_NZ", ([16, 32], [2, 1, 16, 16]))
    builder.add_output_td(1, "int8", "ND", "ND", []).add_output_td(0, "float32", "ND", "ND", [2])
    for index, value in enumerate(ATTRIBUTES):
        builder.add_attr(f"a{index}", value)
    return builder.compile_info({"a": 1}).add_platform_info("Ascend910B3")


def test_a_python_function_sees_all_that_was_built():
    class Data(ctypes.Structure):
        _fields_ = (("rows", ctypes.c_uint8), ("sizes", ctypes.c_int32 * 2))

    def tile(context):
        assert [context.attr(index) for index in range(9)] == ATTRIBUTES and context.attr("a2") == "text"
        assert context.optional_input(1) is None and [x.shape for x in context.dynamic_input(2)] == [(3,), (1,)]
        assert (context.name, context.compile_info, context.outputs[1].dtype) == ("node", {"a": 1}, "int8")
        context.set_tiling_data(Data(context.required_input(0).shape[0], (5, 6)))
        context.set_block_dim(context.platform.core_num_aiv())
        context.set_tiling_key(1 << 63)
        context.set_workspace_sizes([32, 64])

    tiling = full().build_tiling_context().run(tile)
    assert (tiling.key, tiling.block_dim, tiling.workspace_sizes) == (1 << 63, 40, [32, 64])
    assert tiling.fields == {"rows": 16, "sizes": [5, 6]} and tiling.data == struct.pack("B2i", 16, 5, 6)


def test_a_cpp_function_sees_the_same_context():
    echo = ascsim.load_operator(HERE / "probe", "Echo")
    assert full().build_tiling_context().run(echo.tiling_function).data.decode() == ECHO
    with pytest.raises(TilingError, match=f"{len(ECHO)} bytes, which is over the capacity of 8"):
        full().tiling_data(8).build_tiling_context().run(echo.tiling_function)


def test_a_builders_attributes_are_held_against_the_definition():
    def tile(**attributes):
        builder = simple().ir_instance_num([1]).add_platform_info(None)
        for name, value in attributes.items():
            builder.add_attr(name, value)
        return builder.build_tiling_context().run(probe.tiling_function)

    probe = ascsim.load_operator(HERE / "probe")
    assert tile(factor=np.array(3), fault="").key == 1 << 8
    for attributes, message in [
        ({}, "needs its attribute `factor`"),
        ({"fault": "", "factor": 3}, "`fault` is added in the place of `factor`"),
        ({"factor": 3.5, "fault": ""}, "is of kind int"),
    ]:
        with pytest.raises(ascsim.InvalidInput, match=message):
            tile(**attributes)
    with pytest.raises(ascsim.InvalidInput, match="no field 'spam'; it has span, divisor"):
        tile(factor=3, fault="")["spam"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: simple().ir_instance_num(1),
        lambda: simple().inputs("text"),
        lambda: simple("float16", [1], [1j]),
        lambda: simple().build_tiling_context().run(None),
        lambda: simple().build_tiling_context().set_workspace_sizes(64),
    ],
)
def test_an_argument_of_the_wrong_sort_is_refused(mistake):
    with pytest.raises(ascsim.InvalidInput):
        mistake()


def test_the_cpp_builder_builds_the_same_context(workspace):
    workspace.write("short.bin", b"123")
    sources = HERE / "builder.cpp", HERE / "probe/op_host/probe_tiling.cpp"
    outcome = workspace.run(*sources)
    assert (outcome.code, outcome.out.splitlines()) == (0, [ECHO, "2 blocks", "refused 1 1 1"]), outcome.err
    assert "short.bin has 3 bytes" in outcome.err and "must come from a file" in outcome.err


@pytest.mark.parametrize(
    ("dtype", "value", "bits"),
    [
        *[("float16", *pair) for pair in [(2049, 0x6801), (-2049, 0xE801), (2**-25, 1), (65519, 0x7BFF)]],
        *[("float16", *pair) for pair in [(65520, 0x7C00), (np.nan, 0x7FFF), (-0.0, 0x8000)]],
        *[("bfloat16", *pair) for pair in [(0.1, 0x3DCC), (1.01171875, 0x3F81)]],
    ],
)
def test_constants_are_converted_as_the_vendor_does(dtype, value, bits):
    assert constant(dtype, [value]).view(np.uint16) == [bits]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 0x7BFE), st.sampled_from([-1, 0, 1]))
def test_only_what_lies_below_a_tie_rounds_down(bits, step):
    tie = np.array([bits, bits + 1], np.uint16).view(np.float16).astype(np.float32).mean()
    near = (tie.view(np.int32) + np.int32(step)).view(np.float32)
    assert constant("float16", [near]).view(np.uint16) == [bits + (step >= 0)]


def test_a_file_is_read_without_conversion(tmp_path):
    (tmp_path / "a b.bin").write_bytes(np.array([0.1, 2, 3], ml_dtypes.bfloat16).tobytes())
    assert constant("bfloat16", tmp_path / "a b.bin", [2]).view(np.uint16).tolist() == [0x3DCD, 0x4000]
    with pytest.raises(ascsim.InvalidInput, match=r"has 6 bytes, and bfloat16\[4\] takes 8"):
        constant("bfloat16", tmp_path / "a b.bin", [4])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: simple(shape=[2, 0]), "dimension below 1"),
        (lambda: simple(shape=[-1]), "dimension below 1"),
        (lambda: simple(shape=[1 << 40] * 2), r"2\*\*63"),
        (lambda: simple("float24"), "not an element type"),
        (lambda: simple("int8", [1], [300]), "300 does not fit"),
        (lambda: simple(values=[1, 2]), "4 elements, and is given 2"),
        (lambda: simple(values="absent.bin"), "cannot read"),
        (lambda: simple().ir_instance_num([2]), "input 1 has no description"),
        (lambda: simple().node_io_num(1, 2), "output 1 has no description"),
        (lambda: simple().add_attr("a", 1).add_attr("a", 2), "added twice"),
        (lambda: simple().add_attr("a", [1, "b"]), "an attribute is"),
        (lambda: simple().set_op_name_type("", "T"), "not empty"),
        (lambda: simple().add_platform_info("Ascend1"), "unknown chip"),
        (ContextBuilder, "call node_io_num"),
    ],
)
def test_a_mistake_is_refused(build, message):
    with pytest.raises(ascsim.InvalidInput, match=message):
        build().build_tiling_context()


def test_the_first_description_counts():
    with pytest.warns(UserWarning, match="described twice"):
        assert simple().add_input_td(0, "int8", "ND", "ND", [1]).build_tiling_context().inputs[0].dtype == "float32"


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda context: None, "block count of 0"),
        (lambda context: 0xFFFFFFFF, "failed"),
        (lambda context: context.set_tiling_data(bytes(17)), "17 bytes, which is over the capacity of 16"),
        (lambda context: context.set_workspace_sizes([1, 2]), "2 workspaces"),
        (lambda context: context.set_block_dim(1.5), "whole number"),
    ],
)
def test_a_bad_result_is_refused(function, message):
    with pytest.raises(TilingError, match=message):
        simple().tiling_data(16).workspace(1).build_tiling_context().run(function)


def test_slots_are_appended():
    context = ContextBuilder().inputs(["{}"]).inputs([2, 3]).outputs([4]).build_kernel_run_context()
    assert (context.inputs, context.outputs) == (["{}", 2, 3], [4])


def test_a_packed_tensor_takes_half_the_bytes():
    assert Tensor("int4", [3, 3], values=np.zeros(5, np.uint8)).nbytes == 5


def test_the_vendors_example_of_a_template_key():
    fields = [keys.field("DTYPE", "t", []), keys.field("UINT", "n", [4, 1, 1, 2, 4, 8]), keys.field("BOOL", "b", [])]
    assert keys.encode(fields, [1, 4, True]) == 4609


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.integers(0, 1 << 40), min_size=1, max_size=8, unique=True), max_size=12), st.randoms())
def test_a_template_key_gives_its_values_back(lists, random):
    fields = [keys.field("UINT", "n", [random.randint(3, 5), 1, *values]) for values in lists]
    chosen = [random.choice(values) for values in lists]
    assert keys.decode(fields, keys.encode(fields, chosen)) == chosen
