"""What a launch finds in the caches."""

from pathlib import Path

import pytest
from pytest import approx
from timed_kernels import KIB, floats, loads, stores, timed

import ascsim
from ascsim.isa.dav2201 import ARCH

pytestmark = pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
TILE, TILES = 8 * KIB, 16


def test_a_cold_launch_starts_late_and_reads_hbm_once():
    x = floats(TILE * TILES)
    warm, cold = (timed(loads, 1, x, 0, TILE, TILES, 2, 0, caches=caches) for caches in ("warm", "cold"))
    assert (warm.work["hbm_bytes"], cold.work["hbm_bytes"]) == (0, x.nbytes)
    slower = x.nbytes * (1 / ARCH.rates.miss_rate - 1 / ARCH.rates.vector_core_rate) / cold.mhz
    assert cold.task_us - warm.task_us == approx(ARCH.rates.cold_us + slower, rel=0.05)


def test_an_empty_l2_absorbs_stores():
    assert timed(stores, 1, floats(TILE * TILES), TILE, TILES, caches="cold").work["hbm_bytes"] == 0


def test_carried_caches_hold_what_earlier_launches_left():
    report = ascsim.run(Path(__file__).with_name("in_sequence.asc"), caches="carried", soc="Ascend910B4", check=False)
    first, again, other, flood, evicted = report.launches
    assert [launch.work["hbm_bytes"] / KIB**2 for launch in report.launches] == [1, 0, 1, 100, 1]
    assert again.task_us < other.task_us == approx(evicted.task_us)
    assert first.task_us - other.task_us == approx(ARCH.rates.cold_us)
    assert flood.bound == "HBM bandwidth"


def test_an_unknown_setting_is_refused():
    with pytest.raises(ascsim.InvalidInput, match="warm, cold, carried"):
        ascsim.simulate(caches="hot")
