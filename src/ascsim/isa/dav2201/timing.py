"""The timing model's constants for dav-2201, each with its origin. docs/timing.md says how they are used.

"Manual" is the vendor's published throughput or its profiler's curves. "Derived" is arithmetic on one or two of its
published measurements. "Fitted" constants were fitted together on those measurements, all from an Ascend910B1.
"""

from typing import NamedTuple


class Rates(NamedTuple):
    """In core cycles and bytes, unless a name says otherwise."""

    # Launch
    completion_us: float = 0.5  # derived: task time less core time on one core
    prologue_us: float = 1.0  # manual
    dispatch_us: float = 0.05  # manual: hardware set-up, paid for each block in turn

    # Scalar pipe
    call_cycles: float = 2.2  # derived: 26 cycles for three copies, one Add and eight flag calls
    access_cycles: float = 11.3  # derived: 34 cycles for two GetValue, one SetValue and the loop around them
    cross_core_cycles: float = 250  # a guess, as nothing is published: one trip to L2

    # Vector pipe
    vector_start_cycles: float = 22  # derived, for Add
    read_write_conflict: float = 0.77  # derived: extra cycles of a repeat that reads and writes one bank

    # Cube core
    mmad_cycles: float = 10  # derived: on top of its tiles, when the cube is kept fed
    mmad_idle_cycles: float = 62  # derived: when the cube was idle before
    load_start_cycles: float = 23  # derived: 47 cycles for one A and one B tile
    l0a_rate: float = 256  # manual
    l0b_rate: float = 128  # manual
    table_rate: float = 32  # manual: into the bias table and the Fixpipe buffer
    fixpipe_elements: float = 64  # manual: for each cycle

    # One core's path to L2
    vector_core_rate: float = 56  # fitted
    cube_core_rate: float = 89  # fitted
    copy_cycles: float = 20.6  # derived: the least for one copy, from a stream of 128-byte ones
    nz_row_cycles: float = 3.39  # derived: the least for one row of ND to NZ
    read_latency: float = 250  # manual: a 1 KiB copy into UB
    write_latency: float = 170  # manual: a 1 KiB copy out of UB
    miss_latency: float = 200  # derived: 700 cycles for two cold 8 KiB loads

    # HBM, shared by all cores. A request is the part of a burst inside one 512-byte line.
    hbm_bytes_per_us: float = 1.47e6  # fitted
    nz_request_bytes: float = 43  # fitted: what a request of ND to NZ costs on top of its size
    bypass_request_bytes: float = 83  # fitted: the same for part of a line, when L2 is bypassed
    hbm_copy_bytes: float = 820  # fitted: what a copy costs HBM on top of its requests, up to their own cost
    shared_slowdown: float = 0.47  # fitted: how much longer a copy takes while another core reads the same bytes


# Derived: the scalar unit's work for each of Matmul's steps along K, from the profiles of an 8192-cubed product.
MATMUL_STEP_CYCLES = {"Norm": 420, "MDL": 270, "constant": 150}
# Derived: a cube core's start-up as Matmul's server in mixed mode. It is what two short kernels take beyond their work.
MATMUL_SERVER_CYCLES = 23_000

# Elements for each cycle, of 16 and of 32 bits, where the manual gives less than a whole repeat.
VECTOR_THROUGHPUT = {
    **dict.fromkeys(("Exp", "Ln", "Sqrt", "Div"), (32, 32)),
    **dict.fromkeys(("MulAddDst", "GatherMask"), (64, 32)),
    **dict.fromkeys(("ReduceRepeat", "ReduceSum", "ReduceMax", "ReduceMin"), (128 / 7, 64 / 7)),
    "ReduceDataBlock": (128 / 7, 64),
    "Gatherb": (42, 21),
    "Gather": (5, 5),
    # Two records a cycle, counted here by the elements that their 8 bytes would hold.
    **dict.fromkeys(("Sort32", "Sort", "MrgSort"), (8, 4)),
}
