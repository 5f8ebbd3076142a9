"""Each kind of finding from a Python kernel, beside the C++ kernel of its `ascsim explain` page."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import ascsim
from ascsim import asc
from ascsim.report import KINDS, explanations

pytestmark = pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
Event, Position, Broken = asc.HardEvent, asc.TPosition, asc.ConstExpr[bool]


def local(dtype=asc.float32, address=0):
    return asc.LocalTensor(dtype, Position.VECCALC, address, 256)


def order(event):
    asc.set_flag(event, 0)
    asc.wait_flag(event, 0)


@asc.jit
def race(x, y, broken: Broken):
    a = local()
    asc.data_copy(a, asc.GlobalTensor(x), 256)
    if not broken:
        order(Event.MTE2_MTE3)
    asc.data_copy(asc.GlobalTensor(y), a, 256)  # <- here


@asc.jit
def core_race(x, y, broken: Broken):
    a = local()
    asc.duplicate(a, asc.get_block_idx(), 256)
    order(Event.V_MTE3)
    step, count = (120, 136) if broken else (128, 128)
    asc.data_copy(asc.GlobalTensor(y)[asc.get_block_idx() * step :], a, count)  # <- here


@asc.jit
def stale_cache(x, y, broken: Broken):
    asc.GlobalTensor(y).set_value(asc.get_block_idx() * (1 if broken else 16), 1.0)  # <- here


@asc.jit
def out_of_bounds(x, y, broken: Broken):
    asc.data_copy(local(), asc.GlobalTensor(x)[192:], 256 if broken else 64)  # <- here


@asc.jit
def misaligned(x, y, broken: Broken):
    if broken:
        asc.duplicate(local()[4:], 1.0, 4)  # <- here
    else:
        asc.duplicate(local(), 1.0, [0xF0, 0], 1, 1, 8)


@asc.jit
def uninitialized(x, y, broken: Broken):
    a = local()
    asc.duplicate(a, 1.0, 250 if broken else 256)
    order(Event.V_MTE3)
    asc.data_copy(asc.GlobalTensor(y), a, 256)  # <- here


def filled_queue():
    queue = asc.TQue(Position.VECOUT, 1)
    asc.TPipe().init_buffer(queue, 1, 1024)
    a = queue.alloc_tensor(asc.float32)
    asc.duplicate(a, 1.0, 256)
    return queue, a


@asc.jit
def use_after_free(x, y, broken: Broken):
    queue, a = filled_queue()
    queue.enque(a)
    a = queue.deque(asc.float32)
    if broken:
        queue.free_tensor(a)
    asc.data_copy(asc.GlobalTensor(y), a, 256)  # <- here
    if not broken:
        queue.free_tensor(a)


@asc.jit
def capacity(x, y, broken: Broken):
    asc.TPipe().init_buffer(asc.TQue(Position.VECIN, 1), 2, (128 if broken else 64) * 1024)  # <- here


@asc.jit
def deadlock(x, y, broken: Broken):
    if broken and asc.get_block_idx() == 1:
        return
    asc.sync_all()  # <- here


@asc.jit
def unpaired_event(x, y, broken: Broken):
    asc.duplicate(local(), 1.0, 256)
    asc.set_flag(Event.V_MTE2, 0)  # <- here
    if not broken:
        asc.wait_flag(Event.V_MTE2, 0)


@asc.jit
def queue_misuse(x, y, broken: Broken):
    queue, a = filled_queue()
    if not broken:
        queue.enque(a)
    a = queue.deque(asc.float32)  # <- here
    asc.data_copy(asc.GlobalTensor(y), a, 256)
    queue.free_tensor(a)


@asc.jit
def bad_parameter(x, y, broken: Broken):
    a = local()
    asc.duplicate(a, 1.0, 256)
    order(Event.V_MTE3)
    if broken:
        asc.data_copy(asc.GlobalTensor(y), a, 12)  # <- here
    else:
        asc.data_copy_pad(asc.GlobalTensor(y), a, asc.DataCopyExtParams(1, 12 * 4, 0, 0, 0))


@asc.jit
def overlap(x, y, broken: Broken):
    a = local()
    asc.duplicate(a, 1.0, 256)
    asc.adds(a[64 if broken else 128 :], a, 1.0, 128)  # <- here


@asc.jit
def unsupported_dtype(x, y, broken: Broken):
    a, b = local(), local(asc.bfloat16, 1024)
    asc.duplicate(b, 1, 256)
    if broken:
        asc.exp(b, b, 256)  # <- here
    else:
        asc.cast(a, b, asc.RoundMode.CAST_NONE, 256)
        asc.exp(a, a, 256)
        asc.cast(b, a, asc.RoundMode.CAST_RINT, 256)


@asc.jit
def leak(x, y, broken: Broken):
    a = local()
    asc.duplicate(a, 1.0, 256)
    order(Event.V_MTE3)
    asc.set_atomic_add(asc.float32)  # <- here
    asc.data_copy(asc.GlobalTensor(y), a, 256)
    if not broken:
        asc.set_atomic_none()


@asc.jit
def redundant_sync(x, y, broken: Broken):
    a = local()
    asc.duplicate(a, 1.0, 256)
    order(Event.V_MTE3)
    if broken:
        asc.pipe_barrier(asc.PipeID.PIPE_MTE3)  # <- here
    asc.data_copy(asc.GlobalTensor(y), a, 256)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Every page's two kernels in one source, behind one kernel, so that they are compiled once."""
    bodies = {(kind, broken): explanations.kernel(kind, broken=broken) for kind in KINDS for broken in (True, False)}
    functions = (
        re.sub(r"__global__.* example", f"__aicore__ void f{i}", text) for i, text in enumerate(bodies.values())
    )
    table = ", ".join(f"f{index}" for index in range(len(bodies)))
    source = tmp_path_factory.mktemp("pages") / "pages.asc"
    source.write_text(
        '#include "kernel_operator.h"\nusing namespace AscendC;\n'
        + "\n".join(functions)
        + f"\nvoid (*const PAGES[])(__gm__ float*, __gm__ float*) = {{{table}}};\n"
        + "__global__ __vector__ void page(__gm__ float* x, __gm__ float* y, int i) { PAGES[i](x, y); }\n"
    )
    return ascsim.load_kernel(source), bodies


def outcome(launch, last_argument):
    x, y = np.arange(256, dtype=np.float32), np.full(256, 7, np.float32)
    with ascsim.simulate(pedantic=True) as report:
        launch(x, y, last_argument)
    findings = [(f.kind, f.severity, f.count, f.cores, f.core, len(f.sites)) for f in report.findings]
    return report, (y.tobytes(), findings, [(launch.cores, launch.instructions) for launch in report.launches])


@pytest.mark.parametrize("broken", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_python_and_cpp_agree(kind, broken, pages):
    compiled, bodies = pages
    cores = int(re.search(r"(\d+) core", bodies[kind, broken])[1])
    kernel = globals()[kind.replace("-", "_")]
    report, from_python = outcome(kernel[cores], broken)
    assert {finding.kind for finding in report.findings} == ({kind} if broken else set())
    assert from_python == outcome(compiled[cores], list(bodies).index((kind, broken)))[1]
    lines, first = inspect.getsourcelines(kernel.fn)
    for finding in report.findings:
        assert Path(finding.sites[0].file).resolve() == Path(__file__).resolve()
        assert "# <- here" in lines[finding.sites[0].line - first]


def test_a_finding_speaks_python():
    [finding] = outcome(race[1], True)[0].findings
    assert "`a`" in finding.message
    assert "asc.set_flag(asc.HardEvent.MTE2_MTE3, 0)\nasc.wait_flag(asc.HardEvent.MTE2_MTE3, 0)" in finding.fix
    assert "float32[256]" in finding.buffer


def test_a_site_in_a_helper_names_its_callers():
    @asc.jit
    def outer(x, y, broken: Broken):
        race(x, y, broken)

    [finding] = outcome(outer[1], True)[0].findings
    assert [caller.line for caller in finding.sites[0].callers] == [outer.fn.__code__.co_firstlineno + 2]


def test_a_hand_written_semaphore_is_no_race():
    @asc.jit
    def kernel(flag, y, step):
        flag_gm, y_gm = asc.GlobalTensor(flag), asc.GlobalTensor(y)
        if asc.get_block_idx() == 1:
            asc.write_gm_by_pass_d_cache(y, 5)
            asc.write_gm_by_pass_d_cache(flag, 1)
        else:
            while asc.read_gm_by_pass_d_cache(flag_gm.get_phy_addr()) == 0:
                pass
            y_gm.set_value(16, asc.read_gm_by_pass_d_cache(y) + step)

    y = np.zeros(32, np.int32)
    with ascsim.simulate() as report:
        kernel[2](np.zeros(16, np.int32), y, 2)
    assert (y[16], report.findings) == (7, [])


@pytest.mark.parametrize(
    ("use", "severities"), [("none", ["error"]), ("declared", []), ("barrier", []), ("read back", ["warning"])]
)
def test_unwritten_lanes_may_go_to_what_is_used_or_declared_as_a_workspace(use, severities):
    @asc.jit
    def kernel(workspace):
        if use == "barrier":
            asc.sync_all(asc.GlobalTensor(workspace + 64), asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 512, 8))
        tile = local().reinterpret_cast(asc.int32)
        asc.duplicate(tile, 1, 10)
        order(Event.V_MTE3)
        asc.data_copy(asc.GlobalTensor(workspace), tile, 64)
        if use == "read back":
            order(Event.MTE3_MTE2)
            asc.data_copy(tile, asc.GlobalTensor(workspace), 64)

    array = np.zeros(128, np.int32)
    with ascsim.simulate() as report:
        kernel[1](ascsim.workspace(array) if use == "declared" else array)
    assert [(finding.kind, finding.severity) for finding in report.findings] == [
        ("uninitialized", severity) for severity in severities
    ]
    assert (array[:10] == 1).all()


def test_a_racy_read_gets_the_old_value_unless_the_race_is_accepted():
    @asc.jit
    def kernel(word, y):
        if asc.get_block_idx() == 0:
            asc.write_gm_by_pass_d_cache(word, 5)
        else:
            asc.write_gm_by_pass_d_cache(y, asc.read_gm_by_pass_d_cache(word))
            asc.write_gm_by_pass_d_cache(y + 1, asc.read_gm_by_pass_d_cache(word))  # ascsim: accept core-race

    y = np.zeros(2, np.int32)
    with ascsim.simulate() as report:
        kernel[2](np.array([3], np.int32), y)
    assert (y.tolist(), [bool(finding.accepted) for finding in report.findings]) == ([3, 5], [False, True])
