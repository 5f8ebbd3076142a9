"""The timing model's constants for dav-3510, where they differ from dav-2201's. Origins are named as there."""

from ascsim.isa.dav2201 import timing

RATES = timing.RATES._replace(
    # Launch
    completion_us=0.6,  # derived: task time less core time on one core
    prologue_us=0.56,  # fitted
    dispatch_us=0.0148,  # derived: an empty kernel takes 1.2 us in one block, and 16.4 in 1024
    # A vector function pays for its start by itself, and dav-2201's banks are not this chip's.
    issue_cycles=0.01,
    vector_latency=0,
    read_write_conflict=0,
    # Cube core
    mmad_cycles=1,  # derived: the cube's time in an 8192-cubed product is within 1% of its tiles'
    l0b_rate=256,  # manual
    # Copies
    l2_rate=98,  # manual: 5.2 TB/s
    # Fitted.
    vector_core_rate=117,
    store_rate=59,
    miss_rate=63,
    read_latency=258,
    miss_latency=240,
    hbm_bytes_per_us=1.66e6,
    nz_request_bytes=32,
    bypass_request_bytes=15,
    hbm_copy_bytes=780,
    write_back_cost=1.45,
    shared_slowdown=0.18,
    # Vector functions, all fitted. native/units/functions/costs.cpp counts what they are paid for.
    function_cycles=38.5,
    register_cycles=0.44,  # for each slot of an instruction
    transfer_cycles=0.61,  # for each load or store of a register
    thread_setup_cycles=4400,  # once on each core, in a kernel that is not all threads
    thread_slot_cycles=0.22,  # for each of a warp's slots, which are counted as the scalar unit's are
    thread_access_cycles=1.5,  # for each load or store of a warp
    thread_conflict_cycles=1.5,  # for each further turn that it takes at one bank of UB
    thread_barrier_cycles=5.1,  # for each warp
    thread_latency=1550,  # once, if a block reads GM
    read_line_cycles=2.2,  # for each 128 bytes of GM that a warp touches
    write_line_cycles=2.7,
    local_atomic_cycles=1.3,  # for each thread
    global_atomic_cycles=340,  # for each of those on the busiest line
)
# From the rows of tests/ascend950/left_out.csv. No row is bound by scalar code or the cube.
RANGES = timing.RANGES | {"vector": (0.66, 2.3), "copies": (0.85, 1.3), "hbm": (0.68, 1.23), "latency": (0.73, 1.33)}
