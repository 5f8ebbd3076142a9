"""The time of compiled scalar code."""

import re
import subprocess
from pathlib import Path

import pytest
from pytest import approx

import ascsim
from ascsim.isa.dav2201 import ARCH
from ascsim.toolchain import clang, scalar_work

PASSES = 2048


@pytest.fixture(scope="module")
def launches():
    report = ascsim.run(Path(__file__).with_name("scalar_work.asc"))
    assert (report.status, report.findings) == ("ok", [])
    return report.launches


def cycles_of_a_pass(launches, kernel):
    short, long = (launch for launch in launches if launch.kernel == kernel)
    assert long.bound == "scalar code"
    return (long.task_us - short.task_us) * long.mhz / PASSES


@pytest.mark.parametrize(
    ("kernel", "cycles"),
    [
        ("shifts", 6),  # each of six operations needs the one before
        ("quotients", 21),
        ("halves", 34),  # as measured on the chip
    ],
)
def test_a_loop_takes_its_longest_chain(launches, kernel, cycles):
    assert cycles_of_a_pass(launches, kernel) == approx(cycles, rel=0.1)


def test_unrolled_loads_overlap(launches):
    assert cycles_of_a_pass(launches, "unrolled") < cycles_of_a_pass(launches, "rolled") / 3


def test_queue_calls_cost_the_vendors_code(launches):
    assert cycles_of_a_pass(launches, "queues") == approx(4 * ARCH.call_cycles["EnQue"], rel=0.1)


def test_the_data_cache_does_not_care_where_two_streams_lie(launches):
    times = [launch.task_us for launch in launches if launch.kernel == "stream_at"]
    assert len(times) == 5 and max(times) < 1.02 * min(times)


def test_the_counts_are_the_same_for_every_host():
    source = """
        thread_local unsigned long ascsim_scalar_work;
        namespace ascsim {
        template <class T> T run_body(T* data, int count) {
            T sum = 0;
            for (int i = 0; i < count; ++i) sum += data[i] > 0 ? data[i] / (i + 3) : data[i % 7] * 5;
            return sum;
        }
        template float run_body(float*, int);
        template long run_body(long*, int);
        }
    """

    def counts(machine):
        flags = (f"--target={machine}-linux-gnu", "-O1", "-fsanitize=thread", "-S", "-emit-llvm", "-xc++", "-", "-o-")
        code = subprocess.run([*clang._command(), *flags], input=source, capture_output=True, text=True, check=True)
        return re.findall(r"add i64 %work\S+, (\d+)", scalar_work.with_counts(code.stdout, "/headers"))

    assert counts("x86_64") == counts("aarch64") != []
