"""The timing model's constants for dav-2201, each with its origin. docs/timing.md says how they are used and fitted.

"Manual" is the vendor's published throughput, its platform files or its profiler's curves. "Derived" is arithmetic on
one or two published measurements. "Fitted" constants were fitted together on all of them.
"""

from ascsim.isa.arch import Rates

RATES = Rates(
    # Launch
    completion_us=0.5,  # derived: task time less core time on one core
    prologue_us=0.13,  # derived: an empty kernel takes 0.67 us on 2 cores
    dispatch_us=0.042,  # derived: and 2.25 us on 40. Paid for each block in turn
    cold_us=10.2,  # fitted: what a kernel's first launch takes more, besides its own misses in L2
    # Scalar pipe
    slot_cycles=0.5,  # derived: a loop of three copies, an Add and eight flag calls takes 26 cycles
    python_call_cycles=4,  # stands for the loop and the addresses around each instruction of a Python kernel
    access_cycles=2.5,  # derived: a GetValue or SetValue in an unrolled loop takes about 4 with its use
    python_access_cycles=11.3,  # derived: 34 cycles for two GetValue, one SetValue and the loop around them
    line_cycles=270,  # fitted: a miss in the data cache
    fetch_cycles=19,  # fitted: instruction cache misses, for each call that a core reaches for the first time
    wait_cycles=11,  # fitted: to go on after waiting for another pipe
    cross_core_cycles=250,  # a guess, as nothing is published: one trip to L2
    queue_depth=32,  # manual, for MTE1 and the cube. Taken for all pipes
    # Vector pipe
    issue_cycles=4,  # manual: the least for one instruction
    vector_latency=22,  # derived, for Add
    read_write_conflict=0.77,  # derived: extra cycles of a repeat that reads and writes one bank
    # Cube core
    mmad_cycles=10,  # derived: on top of its tiles, when the cube is kept fed
    mmad_idle_cycles=62,  # derived: when the cube was idle before
    load_latency=28,  # manual: of LoadData. Fixpipe's is 20
    l0a_rate=256,  # manual
    l0b_rate=128,  # manual
    table_rate=32,  # manual: into the bias table and the Fixpipe buffer
    fixpipe_elements=64,  # manual: for each cycle
    # One core's path to L2
    vector_core_rate=125,  # manual: the slope of the curve of loads into UB
    cube_core_rate=86,  # fitted
    store_rate=64,  # manual
    fixpipe_rate=115,  # manual
    miss_rate=64,  # fitted: of loads that miss L2
    copy_cycles=20.3,  # fitted: the least for one copy
    nz_row_cycles=3.7,  # fitted: the least for one row of ND to NZ
    read_latency=210,  # manual: a 1 KiB copy into UB
    write_latency=150,  # manual: a 1 KiB copy out of UB
    miss_latency=220,  # fitted
    # L2 and HBM, shared by all cores. A request is the part of a burst inside one 512-byte line.
    l2_rate=125,  # fitted: for each AI Core of the chip
    hbm_bytes_per_us=1.48e6,  # fitted
    nz_request_bytes=55,  # fitted: what a request of ND to NZ costs on top of its size
    bypass_request_bytes=69,  # fitted: the same for part of a line, when L2 is bypassed
    hbm_copy_bytes=580,  # fitted: what a copy costs HBM on top of its requests, up to their own cost
    write_back_cost=1.8,  # fitted: of a byte written to HBM, in bytes read
    shared_slowdown=0.31,  # fitted: how much longer HBM takes while another core reads the same bytes
    shared_hit_slowdown=0.26,  # fitted: the same for L2
)

# The scalar code that the vendor's API inlines, by an instruction's name, or else by its pipe.
CALL_CYCLES: dict[str, float] = {
    "S": 1,  # manual: a flag, a barrier or a register
    "V": 4,  # manual: with the setting of the mask
    "other": 2,
    **dict.fromkeys(("Get", "EventID"), 2),
    # Derived: the most that Matmul's measured steps leave room for. A grouped matmul's profile suggests 48.
    **dict.fromkeys(("AllocTensor", "EnQue", "DeQue", "FreeTensor"), 30),
    # Fitted, as one factor.
    **dict.fromkeys(("InitQueue", "InitBuffer", "InitBufPool"), 22),
    **dict.fromkeys(("TPipe", "Reset"), 150),
}
# On top of Add's. From the costs that hw-native-sys/pto-isa has calibrated on an Ascend910B3.
VECTOR_LATENCIES: dict[str, float] = {
    "Select": 5,
    **dict.fromkeys(("Exp", "Ln", "Sqrt", "Div", "Cast", "CastDequant"), 9),
    **dict.fromkeys(("Compare", "Compares", "ReduceDataBlock"), 14),
    **dict.fromkeys(("ReduceRepeat", "ReduceSum"), 24),
    **dict.fromkeys(("ReduceMax", "ReduceMin"), 77),  # two rounds
}
# The measured time over the estimate, by what bounds a launch. From the rows of tests/timing/left_out.csv.
RANGES = {
    "scalar": (0.75, 1.66),
    "vector": (0.87, 1.15),
    "cube": (0.75, 1.31),
    "copies": (0.5, 1.17),
    "hbm": (0.87, 1.27),
    "latency": (0.82, 1.25),
}

# Derived: the scalar unit's work for each of Matmul's steps along K in an 8192-cubed product, less our own calls'.
MATMUL_STEP_CYCLES = {"Norm": 80, "MDL": 125, "constant": 0}
# Derived: from the time before a Matmul's first load, by the kind of its tiling.
MATMUL_SETUP_CYCLES = {"run-time": 4500, "constant": 2000}
# Derived: a cube core's start-up as Matmul's server. One product takes 6.6 us more in mixed mode, with its messages.
MATMUL_SERVER_CYCLES = 9000
