"""The chain of instructions behind an element."""

import dataclasses
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import ascsim
from ascsim import Report, asc
from ascsim.device import session
from ascsim.device.options import Options
from ascsim.engine import limits
from ascsim.engine.native import engine

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
BUGS = ["none", "stride", "offset", "mask", "scale", "tail", "overflow", "store"]


@pytest.fixture(scope="module")
def planted(module_workspace):
    shutil.copy(HERE / "planted.asc", module_workspace.path)
    return module_workspace


def steps_at(origin, line):
    return [step for step in origin["steps"] if step["sites"][0]["line"] == line]


def said(step):
    return " | ".join([*(f"{source['place']} = {source['value']}" for source in step["sources"]), step["note"]])


@pytest.mark.parametrize(
    ("bug", "element", "comment", "shown"),
    [
        ("stride", "y[32]", "// stride", "x[32] = 32"),  # the second row starts at 48
        ("offset", "y[128]", "// stride", "x[128] = 128"),  # and the second tile at 192
        ("mask", "y[32]", "// mask", "left in+32 as it was: it wrote 64 elements"),
        ("scale", "y[0]", "// scale", "in+0 = 1 | scalar = 1"),
        ("tail", "y[376]", "// scale", "left out+120 as it was: it wrote 120 elements, from out+0 to out+119"),
        ("overflow", "y[175]", "// overflow", "narrow+47 = 256 | scalar = 256 | this made inf from finite numbers"),
        ("store", "y[376]", "// store", "left y[376] as it was: it wrote 120 elements, from y[256] to y[375]"),
    ],
)
def test_the_chain_shows_the_guilty_line(planted, bug, element, comment, shown):
    outcome = planted.run("planted.asc", "--origin", element, "--", str(BUGS.index(bug)))
    assert (outcome.code, outcome.kinds, outcome.out.strip()) == (4, [], element)
    [origin] = outcome.report["origins"]
    line = planted.line_of("planted.asc", comment)
    [guilty] = [step for step in steps_at(origin, line) if shown in said(step)]
    assert f"planted.asc:{line}, vector core 0, iteration {guilty['iteration']}" in outcome.err
    assert len(origin["steps"]) <= 8
    if bug == "mask":
        setter = guilty["sites"][1]
        assert (setter["line"], setter["label"]) == (
            planted.line_of("planted.asc", "the mask"),
            "left the mask at 0xffffffff",
        )


def test_a_right_value_has_a_plain_chain(planted):
    outcome = planted.run("planted.asc", "--origin", "y[-1]", "--origin", "y[0]", "--", "0")
    last, first = Report.from_json(outcome.report).origins
    assert (outcome.code, last.element, last.value, first.value) == (0, "y[767]", "568", "0.5")
    assert [(step.call, step.core, step.iteration, step.value, step.note) for step in last.steps] == [
        (call, "vector core 1", 2, value, "")
        for call, value in [("DataCopy", "568"), ("Muls", "568"), ("Adds", "1136"), ("DataCopy", "1135")]
    ]
    assert [str(step.sources[0]) for step in last.steps[2:]] == ["in+127 = 1135 (step 4)", "x[1135] = 1135 (an input)"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--origin", "z[0]"], "affine has no tensor argument `z`; it has `x`, `y`"),
        (["--origin", "y[768]"], "`y` has only 768 elements"),
        (["--origin", "y[1, 2]"], "has no shape here"),
        (["--origin", "y[0]", "--launch", "1"], "there was no launch number 1"),
        (["--origin", "y"], "such as 'y[17]'"),
        (["--launch", "0"], "--launch goes with"),
    ],
)
def test_an_element_that_is_not_there_is_refused(planted, options, cause):
    outcome = planted.run("planted.asc", *options, "--", "0")
    assert outcome.code == 2
    assert cause in outcome.report["message"]


def test_the_chain_crosses_launches_copies_and_scalar_code(workspace):
    program = """
__global__ __vector__ void square(__gm__ float* x, __gm__ float* t) { t[1] = x[2] * x[2]; }
__global__ __vector__ void halve(__gm__ float* u, __gm__ float* y) { y[0] = u[1] / 2; }
int main() {
    harness::Device device;
    harness::Buffer<float> x(std::vector<float>{0, 0, 3, 0}), t(4), u(4), y(4);
    square<<<1, 0, device.stream>>>(x.Data(), t.Data());
    device.Wait();
    aclrtMemcpy(u.Data(), 16, t.Data(), 16, ACL_MEMCPY_DEVICE_TO_DEVICE);
    halve<<<1, 0, device.stream>>>(u.Data(), y.Data());
    device.Wait();
}"""
    [origin] = Report.from_json(workspace.program(program, "--origin", "y[0]").report).origins
    assert [(step.value, step.launch, step.sources[0].value) for step in origin.steps] == [
        ("4.5", "", "9"),
        ("9", "", "9"),
        ("9", "launch 0 (square)", "3"),
    ]
    assert (origin.launch, origin.steps[1].call, origin.steps[2].sources[0].place) == (1, "a copy by the host", "x[2]")


@pytest.fixture
def traced():
    def traced(launch, *elements):
        with session.entered(session.Session(options=Options(origins=elements))) as report:
            launch()
        assert not report.errors
        return report.origins

    yield traced
    engine.tracing.stop()


def inputs_of(origin):
    """The flat indices of `x` at which a chain ends."""
    sources = (source for step in origin.steps for source in step.sources if "an input" in source.note)
    return {int(match[1]) for source in sources if (match := re.fullmatch(r"x\[(\d+)\]", source.place))}


def through(work, x, y):
    """Launches `work(dst, src)` on copies of the arrays in UB."""

    @asc.jit
    def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress):
        x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
        x_gm.set_global_buffer(x)
        y_gm.set_global_buffer(y)
        src, dst = asc.LocalTensorAuto(x.dtype, sizes[0]), asc.LocalTensorAuto(y.dtype, sizes[1])
        asc.data_copy(src, x_gm, sizes[0])
        asc.data_copy(dst, y_gm, sizes[1])
        work(dst, src)
        asc.data_copy(y_gm, dst, sizes[1])

    sizes = x.size, y.size
    return lambda: kernel[1](x, y)


MOVES = {
    "strided": lambda dst, src: asc.adds(dst, src, 0, 128, 2, asc.UnaryRepeatParams(1, 2, 8, 1)),
    "transposed": lambda dst, src: asc.transpose(dst, src),
    "broadcast": lambda dst, src: asc.brcb(dst, src, 2, asc.BrcbRepeatParams(1, 8)),
    "bursts": lambda dst, src: asc.data_copy(dst, src, asc.DataCopyParams(8, 2, 1, 0)),
}


@pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
@pytest.mark.parametrize("name", MOVES)
def test_an_element_is_traced_to_the_one_that_it_equals(traced, name):
    # Each input is its own index, so a moved value says where it came from.
    x, y = np.arange(512, dtype=np.float16), np.zeros(256, np.float16)
    chosen = np.random.default_rng(len(name)).choice(256, 6, replace=False)
    origins = traced(through(MOVES[name], x, y), *(f"y[{index}]" for index in chosen))
    assert [inputs_of(origin) for origin in origins] == [{int(y[index])} for index in chosen]
    assert len(set(y)) >= 16


@pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
def test_a_sum_says_how_many_values_it_took(traced):
    x, y = np.arange(256, dtype=np.float32), np.zeros(8, np.float32)
    [origin] = traced(through(lambda dst, src: asc.whole_reduce_sum(dst, src, 50, 4, 1, 1, 8), x, y), "y[2]")
    assert origin.value == str(int(x[128:178].sum()))
    assert origin.steps[1].sources[0].note == "one of 50, from 128 to 177"


@pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
def test_a_librarys_function_is_one_step(traced):
    def work(dst, src):
        asc.adv.tanh(dst, src, 64, asc.LocalTensorAuto(asc.uint8, 4096))

    [origin] = traced(through(work, np.arange(64, dtype=np.float32) / 8, np.zeros(64, np.float32)), "y[4]")
    assert [[*map(str, step.sources)] for step in origin.steps[1:]] == [
        ["src+4 = 0.5 (step 3)"],
        ["x[4] = 0.5 (an input)"],
    ]
    assert (origin.steps[1].place, float(origin.value)) == ("dst+4", pytest.approx(np.tanh(0.5)))


@pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
def test_a_launch_that_reads_too_much_says_so(traced, monkeypatch):
    monkeypatch.setattr(limits, "TRACE_BYTES", 1000)
    [origin] = traced(through(MOVES["transposed"], np.ones(256, np.float16), np.ones(256, np.float16)), "y[0]")
    assert (origin.steps, "more than a trace holds" in origin.message) == ([], True)


def test_tracing_changes_no_result(planted):
    plain, traced = (planted.run("planted.asc", *more, "--", "0").report for more in ([], ["--origin", "y[5]"]))
    assert traced | {"origins": []} == plain


def test_python_can_ask_for_origins(planted):
    report = ascsim.run(planted.path / "planted.asc", includes=planted.includes, args=[0], origins="y[1]")
    assert [(origin.element, origin.value) for origin in report.origins] == [("y[1]", "1")]
    with pytest.raises(ascsim.InvalidInput, match="origins takes an element"):
        ascsim.run(planted.path / "planted.asc", origins=["y"])


def test_a_product_is_traced_to_its_row_and_its_column(workspace):
    outcome = workspace.run(EXAMPLES / "matmul.asc", "--origin", "c[1000]")
    [origin] = Report.from_json(outcome.report).origins
    k, n = (int(re.search(rf"\b{name} = (\d+)", (EXAMPLES / "matmul.asc").read_text())[1]) for name in "KN")
    ends = re.findall(r"([ab])\[(\d+)\] = \S+ \(an input\)", outcome.err)
    assert {int(at) // k for name, at in ends if name == "a"} == {1000 // n}
    assert {int(at) % n for name, at in ends if name == "b"} == {1000 % n}
    assert "2 more passes of this line" in str(origin.steps[1].sources[-1])


def test_a_chain_ends_at_a_vector_function_and_says_so(workspace):
    source = EXAMPLES / "ascend950/registers.asc"
    [origin] = Report.from_json(workspace.run(source, "--soc", "Ascend950PR_9589", "--origin", "y[3]").report).origins
    assert (len(origin.steps), origin.steps[1].sources) == (2, [])
    assert "not traced through registers" in origin.steps[1].note


def test_a_tile_graphs_line_is_one_step(workspace):
    shutil.copy(EXAMPLES / "attention.py", workspace.path)
    [origin] = Report.from_json(
        workspace.ascsim("run", "--report=report.json", "attention.py", "--origin", "out[70, 3]").report
    ).origins
    lines = [workspace.line_of("attention.py", text) for text in ("out[row:", "pypto.softmax", "scores = ")]
    assert [*dict.fromkeys(step.sites[0].line for step in origin.steps)] == lines
    places = {source.place for step in origin.steps for source in step.sources}
    assert {place.partition(",")[0] for place in places if place.startswith("q[")} == {"q[70"}
    assert {place.partition(",")[2] for place in places if place.startswith("v[")} == {" 3]"}


def test_a_mismatch_with_the_reference_shows_its_first_element(workspace):
    source = (EXAMPLES / "operators/weighted_sum.py").read_text()
    workspace.write("wrong.py", source.replace("term + start, tiling", "term, tiling"))
    np.save(workspace.path / "x.npy", np.arange(5000, dtype=np.float32).reshape(50, 100))
    arguments = "wrong.py", "x.npy", "weights=2", "--reference", "wrong.py", "--report", "report.json"
    outcome = workspace.ascsim("op", *arguments)
    report = Report.from_json(outcome.report)
    [origin] = report.origins
    assert (outcome.code, len(report.launches), origin.reason, origin.element) == (4, 1, "mismatch", "y[20, 48]")
    assert re.search(r"from x(\[0\])?\[0, 0\] = 0 \(an input\)", outcome.err)
    assert dataclasses.asdict(origin) == outcome.report["origins"][0]
