"""The model against figures worked out by hand from the vendor's published rates."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from timed_kernels import (
    KIB,
    adds,
    cycles,
    exponentials,
    fills,
    floats,
    in_turn,
    loads,
    scalar_loop,
    side_by_side,
    timed,
)

from ascsim import asc
from ascsim.device import session
from ascsim.device.options import Options
from ascsim.isa.dav2201 import ARCH

pytestmark = pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
MIB, RATES = KIB * KIB, ARCH.rates


def cycles_of_an_add(dst, src0, src1, count):
    once, twice = (cycles(timed(adds, 1, dst, src0, src1, count, times), "aiv_vec") for times in (1, 2))
    return twice - once


@pytest.mark.parametrize(
    ("dst", "src0", "src1", "per_repeat"),
    [
        (0x20000, 0, 0x10100, 1),
        (0x10000, 0, 0x4000, 2),  # both sources in the same groups
        (0x4000, 0, 0x10100, 1),  # each result in its source's bank
        (0x4020, 0, 0x10100, 1.77),  # and one group further on
        (0x10100, 0, 0x10100, 1),  # in place
    ],
)
def test_an_add_takes_its_start_up_and_its_repeats(dst, src0, src1, per_repeat):
    assert cycles_of_an_add(dst, src0, src1, 4096) == approx(22 + 64 * per_repeat, abs=0.01)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(1, 8192))
def test_a_part_of_a_repeat_costs_a_whole_one(count):
    assert cycles_of_an_add(0x20000, 0, 0x10100, count) == approx(22 + -(-count // 64), abs=0.01)


def test_independent_vector_instructions_hide_each_others_latency():
    free, tied = (cycles(timed(fills, 1, floats(16 * KIB), 100, with_barrier), "aiv_vec") for with_barrier in (0, 1))
    assert tied == approx(100 * (22 + 2)) and free < tied / 2


def test_a_full_queue_holds_up_the_other_pipes_work():
    short, long = (timed(fills, 1, floats(16 * KIB), count, 1) for count in (30, 200))
    # The load can start only once all but a queue's worth of the fills have run.
    assert (long.task_us - short.task_us) * long.mhz > (200 - 2 * RATES.queue_depth) * 24
    assert long.task_us > RATES.prologue_us + RATES.completion_us + long.pipes_us["aiv_vec"]


def test_a_wait_between_cores_names_the_core_that_released_it():
    with session.entered(session.Session(None, Options(timeline=True), False), ()) as report:
        in_turn[2](1)
    profile = report.profiles[0]
    longest = [
        max(
            (e for e in profile.events if e.core == core),
            key=lambda e: e.waited_us * (e.waited_site >= 0 and " on " in profile.sites[e.waited_site].label),
        )
        for core in (0, 1)
    ]
    causes = [profile.sites[event.waited_site] for event in longest]
    assert [cause.label for cause in causes] == ["SyncAll on core0.veccore1", "SyncAll on core0.veccore0"]
    assert Path(causes[0].file).read_text().splitlines()[causes[0].line - 1].endswith("# <- meeting")


def test_the_cube_does_one_fractal_product_a_cycle(monkeypatch):
    monkeypatch.setitem(sys.modules, "asc", asc)
    monkeypatch.setitem(sys.modules, "asc.runtime", asc.runtime)
    matmul = runpy.run_path(Path(__file__).parents[2] / "examples/matmul.py")["matmul"]

    def mac(n):
        a, b = np.ones((16, 64), np.float16), np.ones((64, n), np.float16)
        return cycles(timed(matmul, 1, a, b, np.empty((16, n), np.float32), 64, n), "aic_mac")

    assert mac(16) == approx(62 + 4)
    assert mac(160) == approx(62 + 40)


def test_a_slower_clock_takes_longer_for_the_same_cycles():
    fast, slow = (timed(adds, 1, 0x20000, 0, 0x10100, 4096, 9, soc=soc) for soc in ("Ascend910B1", "Ascend910B4"))
    assert slow.pipes_us["aiv_vec"] / fast.pipes_us["aiv_vec"] == approx(1850 / 1500)


def test_pipes_overlap_unless_a_barrier_ties_them():
    free, tied = (timed(side_by_side, 1, floats(4096), with_barrier) for with_barrier in (0, 1))
    overhead = RATES.prologue_us + RATES.completion_us
    assert free.task_us == approx(overhead + max(free.pipes_us.values()), rel=0.06)
    assert tied.task_us == approx(overhead + sum(tied.pipes_us.values()), rel=0.03)
    assert tied.pipes_us["aiv_vec"] == approx(free.pipes_us["aiv_vec"])


def test_a_core_waits_for_the_others_at_sync_all():
    free, tied = (timed(in_turn, 2, with_sync) for with_sync in (0, 1))
    assert tied.task_us - free.task_us == approx(free.pipes_us["aiv_vec"], rel=0.1)


def test_more_blocks_than_cores_run_in_rounds():
    one, two, ragged = (timed(adds, blocks, 0x20000, 0, 0x10100, 8192, 60) for blocks in (48, 96, 49))
    a_block = one.cores_us["aiv"]
    assert two.task_us - one.task_us == approx(a_block, rel=0.01)
    assert one.task_us + a_block / 2 < ragged.task_us < two.task_us


def bytes_per_us(launch):
    return launch.work["gm_bytes"] / launch.task_us


def test_all_cores_share_one_budget_for_hbm():
    x = floats(48 * MIB // 4)
    cached, bypassed = (timed(loads, 48, x, 0, 8192, 32, 4, bypass) for bypass in (0, 1))
    assert (cached.work["hbm_bytes"], bypassed.work["hbm_bytes"]) == (0, 4 * x.nbytes)
    assert bytes_per_us(bypassed) == approx(1.49e6, rel=0.1)
    assert bytes_per_us(cached) == approx(6e6, rel=0.25)
    assert bypassed.bound == "HBM bandwidth"
    assert bytes_per_us(timed(loads, 1, x, 0, 8192, 32, 4, 1)) < ARCH.rates.hbm_bytes_per_us / 10


def test_one_core_reads_l2_faster_than_its_share_of_all():
    x = floats(48 * MIB // 4)
    alone, together = (cycles(timed(loads, cores, x, 0, 16384, 16, 4, 0), "aiv_mte2") for cores in (1, 48))
    assert 4 * MIB / alone == approx(125, rel=0.15)  # the profiler's curve for one core
    assert 4 * MIB / together == approx(67, rel=0.2)


def test_data_that_outgrows_l2_comes_from_hbm_each_time():
    x = np.zeros(120 * MIB // 4, np.float32)
    fits, outgrows = (timed(loads, 40, x, 0, 16384, 48, 2, 0, soc=soc) for soc in ("Ascend910B3", "Ascend910B4"))
    assert fits.work["hbm_bytes"] == 0
    assert outgrows.work["hbm_bytes"] == approx(2 * x.nbytes, rel=0.01)


def test_a_misaligned_burst_pays_for_each_line_that_it_touches():
    x = floats(MIB)
    aligned, misaligned = (timed(loads, 1, x, start, 1024, 1000, 1, 0) for start in (0, 8))
    assert misaligned.pipes_us["aiv_mte2"] / aligned.pipes_us["aiv_mte2"] == approx(9 / 8, rel=0.02)


def test_tiny_copies_cost_their_instructions():
    assert cycles(timed(loads, 1, floats(MIB), 0, 32, 2000, 1, 0), "aiv_mte2") / 2000 == approx(
        RATES.copy_cycles, rel=0.02
    )


def test_scalar_accesses_take_time_but_no_room_in_the_record():
    few, many = (timed(scalar_loop, 1, count) for count in (1000, 20000))
    assert cycles(many, "aiv_scalar") / 20000 == approx(34 / 3, rel=0.02)
    assert many.record_bytes == few.record_bytes
    assert many.bound == "scalar code"


def test_the_record_takes_at_most_48_bytes_an_instruction():
    launch = timed(exponentials, 2, floats(4096), floats(16), 2, 100, 100)
    assert 0 < launch.record_bytes <= 48 * launch.instructions


def test_an_estimate_does_not_depend_on_the_run_or_on_the_checks():
    launches = [timed(exponentials, 5, floats(4096), floats(40), 2, 9, 4, check=check) for check in (True, True, False)]
    assert len({(launch.task_us, *launch.pipes_us.values()) for launch in launches}) == 1
