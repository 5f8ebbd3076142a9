"""What a launch does with its arguments, and with each way of going wrong. The next launch must always work."""

import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ascsim
from ascsim import asc
from ascsim.asc.runtime import config


@asc.jit
def double(x, y, count=64):
    a = asc.LocalTensorAuto(x.dtype, count)
    asc.data_copy(a, asc.GlobalTensor(x), count)
    asc.add(a, a, a, count)
    asc.data_copy(asc.GlobalTensor(y), a, count)


def doubled(first=0):
    x, y = np.arange(first, first + 64, dtype=np.float32), np.zeros(64, np.float32)
    double[1](x, y)
    return bool((y == 2 * x).all())


@pytest.fixture(autouse=True)
def the_next_launch_works():
    yield
    with ascsim.simulate() as report:
        assert doubled()
    assert (report.status, report.findings, len(report.launches)) == ("ok", [], 1)


def zeros():
    return np.zeros(64, np.float32)


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (lambda: double[1]([1.0], zeros()), "`x` is a list"),
        (lambda: double[1](zeros(), None), "`y` is a NoneType"),
        (lambda: double[1](np.zeros(4, complex), zeros()), "`x` has elements of type complex128"),
        (lambda: double[1](np.array(["a"]), zeros()), "`x` has elements of type str32"),
        (lambda: double[1](zeros()), "missing a required argument: 'y'"),
        (lambda: double[1](zeros(), 3), "a GlobalTensor takes an array argument"),
        (lambda: double[1](zeros(), np.zeros(64, np.int32)), r"element types .*GlobalTensor\[int32\], LocalTensor"),
        (lambda: double["8"](zeros(), zeros()), "must be an int"),
        (lambda: double(zeros(), zeros()), r"launch it as double\[cores\]"),
        (lambda: double[1](zeros(), zeros(), kernel_type="AIV"), "kernel_type must be"),
        (lambda: asc.jit(fast=True)(zeros), "no option fast"),
        (lambda: asc.jit(lambda debug: None), "launch option"),
        (lambda: asc.jit(eval("lambda: None"))[1](), "needs the source"),
        (asc.get_block_idx, "only inside a kernel"),
        (asc.TPipe, "only inside a kernel"),
        (lambda: ascsim.simulate(soc="Ascend9"), "Ascend9"),
    ],
)
def test_a_wrong_call(launch, message):
    with pytest.raises(ascsim.Error, match=message):
        launch()


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda: np.ones(128, np.float32)[::2], "is not contiguous"),
        (lambda: np.ones((8, 8), np.float32).T, "is not contiguous"),
        (lambda: read_only(np.ones(64, np.float32)), "is read-only"),
        (lambda: np.ones(64, ">f4"), "is not in this machine's byte order"),
    ],
)
def test_an_array_that_can_be_an_input_and_no_output(make, fault):
    array, y = make(), zeros()
    double[1](array, y)
    assert (y == 2).all()
    with pytest.raises(ascsim.InvalidInput, match=rf"launches.py:\d+: the kernel writes to `y`, which {fault}"):
        double[1](zeros(), array)
    assert (array == 1).all()


def test_views_of_one_array_share_memory_on_the_device():
    @asc.jit
    def kernel(first, second):
        asc.GlobalTensor(first).set_value(20, 5)
        asc.GlobalTensor(second).set_value(5, asc.GlobalTensor(second).get_value(4) + 1)

    x = np.zeros(64, np.int32)
    kernel[1](x[:32], x[16:])
    assert x[19:23].tolist() == [0, 5, 6, 0]


@pytest.mark.parametrize(("count", "severities"), [(64 + 128, ["warning"]), (64 + 136, ["error"])])
def test_an_output_has_the_512_bytes_of_padding_that_pyasc_gives_it(count, severities):
    whole = np.zeros(256, np.float32)
    with ascsim.simulate() as report:
        double[1](np.ones(256, np.float32), whole[:64], count)
    assert [finding.severity for finding in report.findings] == severities
    assert whole.tolist() == [2] * 64 + [0] * 192


def test_an_overread_into_another_source_leaves_that_one_initialised():
    @asc.jit
    def kernel(y):
        a, b, c = asc.LocalTensorAuto(y.dtype, 32), asc.LocalTensorAuto(y.dtype, 64), asc.LocalTensorAuto(y.dtype, 64)
        asc.duplicate(a, 1, 32)
        asc.duplicate(b, 2, 64)
        asc.add(c, a, b, 64)
        asc.data_copy(asc.GlobalTensor(y), c, 32)

    with ascsim.simulate() as report:
        kernel[1](zeros())
    assert [(finding.kind, finding.severity) for finding in report.findings] == [("out-of-bounds", "warning")]


def test_an_unused_remainder_by_zero_is_a_warning():
    @asc.jit
    def kernel(y, next_count):
        first_of_next = (asc.get_block_idx() + 3) % next_count * 8 + 1
        asc.GlobalTensor(y).set_value(0, first_of_next if next_count else 5)

    y = zeros()
    with ascsim.simulate() as report:
        kernel[1](y, 0)
    assert (y[0], report.status, [finding.kind for finding in report.findings]) == (5, "ok", ["bad-parameter"])


def test_an_exception_stops_every_core_and_changes_no_argument():
    @asc.jit
    def kernel(y):
        asc.GlobalTensor(y).set_value(16 * asc.get_block_idx(), 1 // (asc.get_block_idx() - 2))
        asc.sync_all()

    y, line = zeros(), kernel.fn.__code__.co_firstlineno + 2
    with pytest.raises(
        ascsim.KernelError, match=f"py:{line}: ZeroDivisionError.*in kernel, on vector core 2"
    ) as caught:
        kernel[4](y)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert not y.any()


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (lambda y: asc.trap(), ascsim.KernelError, "on vector core 0"),
        (lambda y: asc.adv.conv3d(y), ascsim.Unsupported, "asc.adv.conv3d is not simulated"),
        (lambda y: asc.inline("x = 1;"), ascsim.Unsupported, "asc.inline"),
        (lambda y: asc.add(y, y), ascsim.InvalidInput, r"none of its forms:\n  add\(dst: LocalTensor, src0"),
        (lambda y: asc.GlobalTensor(y)[0:8], ascsim.InvalidInput, "a start only"),
        (lambda y: double[1](zeros(), zeros()), ascsim.InvalidInput, "cannot launch a kernel"),
        (lambda y: pytest.skip("from a core"), pytest.skip.Exception, "from a core"),
    ],
)
def test_what_a_kernel_cannot_do_raises_inside_simulate_too(body, error, message):
    @asc.jit
    def kernel(y):
        body(y)

    with pytest.raises(error, match=message), ascsim.simulate():
        kernel[1](zeros())


@asc.jit
def hangs():
    if asc.get_block_idx() > 0:
        asc.sync_all()


def test_a_deadlock_raises_each_time():
    for _ in range(2):
        with pytest.raises(ascsim.FindingsError, match=r"error\[deadlock\][\s\S]*asc.sync_all\(\)") as caught:
            hangs[3]()
        assert [finding.kind for finding in caught.value.report.findings] == ["deadlock"]


def test_simulate_collects_and_folds():
    with ascsim.simulate(soc="Ascend910B3") as report:
        hangs[2]()
        with ascsim.simulate() as inner:
            assert doubled()
        hangs[2]()
    assert (report.soc, report.status, inner.soc, inner.status) == ("Ascend910B3", "findings", "Ascend910B3", "ok")
    assert ([launch.kernel for launch in report.launches], [f.count for f in report.findings]) == (["hangs"] * 2, [2])
    assert ascsim.Report.from_json(report.to_json()) == report


def test_a_warning_warns_or_under_strict_is_an_error():
    with pytest.warns(ascsim.FindingWarning, match="data_copy moves whole 32-byte blocks"):
        double[1](zeros(), zeros(), 12)
    with ascsim.simulate(strict=True) as report:
        double[1](zeros(), zeros(), 12)
    assert report.status == "findings"
    with ascsim.simulate(check=False) as report:
        double[1](zeros(), zeros(), 12)
    assert report.findings == []


def test_a_program_chooses_its_chip_unless_simulate_names_one():
    config.set_platform("Model", config.Platform.Ascend910B4_1)
    try:
        with ascsim.simulate() as own, ascsim.simulate(soc="Ascend910B2") as named:
            doubled()
    finally:
        config.set_platform(config.Backend.Model)
    assert (own.soc, named.soc) == ("Ascend910B4-1", "Ascend910B2")


def test_ctrl_c_ends_an_endless_kernel():
    @asc.jit
    def kernel():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        while True:
            pass

    with pytest.raises(KeyboardInterrupt):
        kernel[2]()


def test_threads_take_turns():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(doubled, range(24)))


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_process_can_launch():
    assert doubled()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(doubled).get(60)
