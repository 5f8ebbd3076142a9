"""The timing model's constants for dav-3510, where they differ from dav-2201's. Origins are named as there."""

from ascsim.isa.dav2201 import timing

RATES = timing.RATES._replace(
    completion_us=0.6,
    prologue_us=0.3,
    dispatch_us=0.0148,
    issue_cycles=0.01,
    vector_latency=0,
    read_write_conflict=0,
    mmad_cycles=1,
    l0b_rate=256,
    hbm_bytes_per_us=1.62e6,
    l2_rate=98,
    function_cycles=33,
    register_cycles=0.45,
    transfer_cycles=0.6,
    thread_setup_cycles=4400,
    thread_slot_cycles=0.5,
    thread_access_cycles=2,
    thread_conflict_cycles=1,
    thread_barrier_cycles=4,
    thread_latency=1000,
    read_line_cycles=8,
    write_line_cycles=4,
    local_atomic_cycles=1,
    global_atomic_cycles=200,
)
RANGES = timing.RANGES
