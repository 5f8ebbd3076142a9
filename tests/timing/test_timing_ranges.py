"""The stated ranges, against the published measurements and their left-out estimates."""

import csv
from pathlib import Path

import pytest
from timed_kernels import scalar_loop, timed

from ascsim.isa.dav2201 import ARCH

pytestmark = pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
ROWS = list(csv.DictReader(Path(__file__).with_name("left_out.csv").read_text().splitlines()))


@pytest.mark.parametrize("bound", sorted({row["bound"] for row in ROWS}))
def test_a_range_holds_four_in_five_measurements(bound):
    low, high = ARCH.ranges[bound]
    ratios = [float(row["measured_us"]) / float(row["left_out_us"]) for row in ROWS if row["bound"] == bound]
    assert sum(low <= ratio <= high for ratio in ratios) >= 0.8 * len(ratios)


def test_a_launch_gets_the_range_of_its_bound():
    launch = timed(scalar_loop, 1, 2000)
    assert launch.range_us == [launch.task_us * factor for factor in ARCH.ranges["scalar"]]
