"""The timing model's constants for dav-2201, each with its origin. docs/timing.md says how they are used.

"Manual" is the vendor's published throughput or its profiler's curves. "Derived" is arithmetic on one or two of its
published measurements. "Fitted" constants were fitted together on those measurements, all from an Ascend910B1.
"""

from ascsim.isa.arch import Rates

RATES = Rates(
    # Launch
    completion_us=0.5,  # derived: task time less core time on one core
    prologue_us=1.0,  # manual
    dispatch_us=0.05,  # manual: hardware set-up, paid for each block in turn
    # Scalar pipe
    call_cycles=2.2,  # derived: 26 cycles for three copies, one Add and eight flag calls
    access_cycles=11.3,  # derived: 34 cycles for two GetValue, one SetValue and the loop around them
    cross_core_cycles=250,  # a guess, as nothing is published: one trip to L2
    # Vector pipe
    vector_start_cycles=22,  # derived, for Add
    read_write_conflict=0.77,  # derived: extra cycles of a repeat that reads and writes one bank
    # Cube core
    mmad_cycles=10,  # derived: on top of its tiles, when the cube is kept fed
    mmad_idle_cycles=62,  # derived: when the cube was idle before
    load_start_cycles=23,  # derived: 47 cycles for one A and one B tile
    l0a_rate=256,  # manual
    l0b_rate=128,  # manual
    table_rate=32,  # manual: into the bias table and the Fixpipe buffer
    fixpipe_elements=64,  # manual: for each cycle
    # One core's path to L2
    vector_core_rate=56,  # fitted
    cube_core_rate=89,  # fitted
    copy_cycles=20.6,  # derived: the least for one copy, from a stream of 128-byte ones
    nz_row_cycles=3.39,  # derived: the least for one row of ND to NZ
    read_latency=250,  # manual: a 1 KiB copy into UB
    write_latency=170,  # manual: a 1 KiB copy out of UB
    miss_latency=200,  # derived: 700 cycles for two cold 8 KiB loads
    # HBM, shared by all cores. A request is the part of a burst inside one 512-byte line.
    hbm_bytes_per_us=1.47e6,  # fitted
    nz_request_bytes=43,  # fitted: what a request of ND to NZ costs on top of its size
    bypass_request_bytes=83,  # fitted: the same for part of a line, when L2 is bypassed
    hbm_copy_bytes=820,  # fitted: what a copy costs HBM on top of its requests, up to their own cost
    shared_slowdown=0.47,  # fitted: how much longer a copy takes while another core reads the same bytes
)

# Derived: the scalar unit's work for each of Matmul's steps along K, from the profiles of an 8192-cubed product.
MATMUL_STEP_CYCLES = {"Norm": 420, "MDL": 270, "constant": 150}
# Derived: a cube core's start-up as Matmul's server in mixed mode. It is what two short kernels take beyond their work.
MATMUL_SERVER_CYCLES = 23_000
