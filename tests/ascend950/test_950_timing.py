"""The stated errors and ranges against the published times, and what the estimate tells apart."""

import csv
import statistics
from pathlib import Path

import numpy as np
import pytest

import ascsim
from ascsim.isa.dav3510 import ARCH

ROWS = list(csv.DictReader(Path(__file__).with_name("left_out.csv").read_text().splitlines()))
SOURCE = """
#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
__simt_vf__ void in_threads(__gm__ int* data, int step, bool adds) {
    for (int i = 0; i < 16; ++i) {
        __gm__ int* place = data + (i * 1024 + threadIdx.x) * step % 16411;
        adds ? void(asc_atomic_add(place, 1)) : void(*place = 1);
    }
}
__simt_vf__ void signalling(__gm__ int* data, int rounds) {
    uint32_t value = threadIdx.x;
    for (int i = 0; i < rounds; ++i) value = value * value + i;
    data[64 + threadIdx.x] = value, asc_threadfence(), asc_atomic_add(data + 2048 + 32 * threadIdx.x % 8192, 1);
}
__global__ __vector__ void work(__gm__ int* data, int step, bool adds, int rounds) {
    using namespace AscendC;
    if (rounds < 0) return asc_vf_call<signalling>(dim3(1024), data, -rounds);
    if (!rounds) return asc_vf_call<in_threads>(dim3(1024), data, step, adds);
    __VEC_SCOPE__ {
        Reg::RegTensor<float> x;
        Reg::MaskReg all = Reg::CreateMask<float>();
        Reg::Duplicate(x, 0.0f);
        for (uint16_t i = 0; i < rounds; ++i) adds ? Reg::Add(x, x, x, all) : Reg::Sqrt(x, x, all);
    }
}
"""
COPY = """
#include "c_api/asc_simd.h"
using namespace AscendC;
template <class T> struct Widening {
    __aicore__ void run() {
        __VEC_SCOPE__ {
            static constexpr Reg::CastTrait trait = {Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN,
                                                     Reg::MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
            Reg::RegTensor<float> wide;
            Reg::RegTensor<bfloat16_t> narrow;
            Reg::MaskReg all = Reg::CreateMask<float>();
            Reg::Cast<float, bfloat16_t, trait>(wide, narrow, all);
        }
    }
};
__global__ __vector__ void copy(__gm__ float* data, uint8_t mode, bool casts) {
    __ubuf__ float local[1024];
    asc_copy_gm2ub_align(local, data, 1, 4096, 0, 0, false, mode, 0, 0);
    Widening<float>().run();
    if (casts) __VEC_SCOPE__ {
        AscendC::Reg::RegTensor<float> wide;
        AscendC::Reg::RegTensor<fp4x2_e2m1_t> narrow;
        AscendC::Reg::MaskReg all = AscendC::Reg::CreateMask<float>();
        AscendC::Reg::Cast(narrow, wide, all);
    }
}
"""


@pytest.mark.parametrize("bound", sorted({row["bound"] for row in ROWS}))
def test_a_range_holds_four_in_five_measurements(bound):
    low, high = ARCH.ranges[bound]
    ratios = [float(row["measured_us"]) / float(row["left_out_us"]) for row in ROWS if row["bound"] == bound]
    assert sum(low <= ratio <= high for ratio in ratios) >= 0.8 * len(ratios)


@pytest.mark.parametrize(("has_threads", "stated"), [("0", 7), ("1", 21)])
def test_the_stated_median_errors_are_those_of_the_rows(has_threads, stated):
    rows = [row for row in ROWS if row["has_threads"] == has_threads]
    assert (
        round(100 * statistics.median(abs(float(r["left_out_us"]) / float(r["measured_us"]) - 1) for r in rows))
        == stated
    )


def test_what_is_slow_on_the_chip_is_estimated_so(tmp_path):
    (tmp_path / "work.asc").write_text(SOURCE)
    with ascsim.simulate("Ascend950PR_9589") as report:
        kernel = ascsim.load_kernel(tmp_path / "work.asc")
        for case in ((1, False, 0), (33, False, 0), (0, True, 0), (0, True, 1000), (0, False, 1000), (0, True, -200)):
            kernel[1](np.zeros(16411, np.int32), *case)
    dense, scattered, contended, adds, roots, _ = (launch.pipes_us["aiv_vec"] for launch in report.launches)
    assert 3 * dense < scattered < contended / 10
    assert 3 * adds < roots < 4 * adds
    # The work of threads that fence is not the scalar unit's.
    assert report.launches[-1].pipes_us["aiv_scalar"] < 1


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    (source := tmp_path_factory.mktemp("copy") / "copy.asc").write_text('#include "kernel_operator.h"' + COPY)
    with ascsim.simulate("Ascend950PR_9589"):
        return ascsim.load_kernel(source)


@pytest.mark.parametrize(("mode", "from_hbm"), [(0, 0), (4, 4096)])
def test_a_copy_of_the_c_api_can_bypass_l2(copy, mode, from_hbm):
    with ascsim.simulate("Ascend950PR_9589") as report:
        copy[1](np.zeros(1024, np.float32), mode, False)
    assert report.launches[0].work["hbm_bytes"] == from_hbm


def test_a_cast_that_does_not_exist_stops_only_the_launch_that_reaches_it(copy):
    with pytest.raises(ascsim.Error, match="Cast does not exist"), ascsim.simulate("Ascend950PR_9589"):
        copy[1](np.zeros(1024, np.float32), 0, True)
