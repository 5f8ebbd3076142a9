"""The timing model's constants for dav-3510, where they differ from dav-2201's. Origins are named as there."""

from ascsim.isa.dav2201 import timing

RATES = timing.RATES._replace(
    # Launch
    completion_us=0.6,  # derived: task time less core time on one core
    prologue_us=0.601,  # fitted
    dispatch_us=0.0145,  # fitted: an empty kernel takes 1.2 us in one block, and 16.4 in 1024
    # A vector function pays for its start by itself, and dav-2201's banks are not this chip's.
    issue_cycles=0.01,
    vector_latency=0,
    read_write_conflict=0,
    # Cube core
    mmad_cycles=1,  # derived: the cube's time in an 8192-cubed product is within 1% of its tiles'
    l0b_rate=256,  # manual
    # Copies
    l2_rate=97.9,  # fitted, near the manual's 5.2 TB/s
    # Fitted.
    cube_core_rate=97.5,
    vector_core_rate=115,
    store_rate=62,
    miss_rate=56.4,
    copy_cycles=24.5,
    nz_row_cycles=2.35,
    ragged_share=0.45,
    read_latency=235,
    miss_latency=251,
    hbm_bytes_per_us=1.65e6,
    nz_request_bytes=31.9,
    bypass_request_bytes=34.7,
    hbm_copy_bytes=747,
    write_back_cost=1.37,
    shared_slowdown=0.41,
    shared_hit_slowdown=0.211,
    # Vector functions, all fitted. native/units/functions/costs.cpp counts what they are paid for.
    function_cycles=20.2,
    register_cycles=0.37,  # for each slot of an instruction
    division_cycles=42,  # for a register of integers of up to 32 bits
    long_division_cycles=280,  # of 64 bits
    pair_division_cycles=184,  # for a pair of registers of 64 bits
    transfer_cycles=0.572,  # for each load or store of a register
    thread_setup_cycles=4390,  # once on each core, in a kernel that is not all threads
    thread_slot_cycles=0.185,  # for each of a warp's slots, which are counted as the scalar unit's are
    thread_access_cycles=1.26,  # for each load or store of a warp
    thread_conflict_cycles=1.35,  # for each further turn that it takes at one bank of UB
    thread_barrier_cycles=7.03,  # for each warp
    thread_latency=2010,  # once, if a block reads GM
    read_line_cycles=2.33,  # for each 128 bytes of GM that a warp touches
    write_line_cycles=2.76,
    local_atomic_cycles=1.18,  # for each thread
    global_atomic_cycles=310,  # for each of those on the busiest line
)
# From the rows of tests/ascend950/left_out.csv. Only one is bound by scalar code.
RANGES = timing.RANGES | {
    "vector": (0.7, 2.63),
    "cube": (0.9, 1.1),
    "copies": (0.83, 1.35),
    "hbm": (0.6, 1.11),
    "latency": (0.85, 2.39),
}
