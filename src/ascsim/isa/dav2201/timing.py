"""The timing model's constants for dav-2201, each with its origin. docs/timing.md says how they are used.

"Manual" is the vendor's published throughput or its profiler's curves. "Derived" is arithmetic on one or two of its
published measurements. "Fitted" constants were fitted together on those measurements, all from an Ascend910B1.
"""

from ascsim.isa.arch import Rates

RATES = Rates(
    completion_us=0.5,
    prologue_us=0.2,
    dispatch_us=0.042,
    cold_us=8,
    slot_cycles=0.5,
    python_call_cycles=4,
    access_cycles=2.5,
    python_access_cycles=11.3,
    line_cycles=210,
    fetch_cycles=10,
    wait_cycles=10,
    cross_core_cycles=250,
    queue_depth=32,
    issue_cycles=4,
    vector_latency=22,
    read_write_conflict=0.77,
    mmad_cycles=10,
    mmad_idle_cycles=62,
    load_latency=28,
    l0a_rate=256,
    l0b_rate=128,
    table_rate=32,
    fixpipe_elements=64,
    vector_core_rate=125,
    cube_core_rate=128,
    store_rate=64,
    fixpipe_rate=115,
    miss_rate=45,
    copy_cycles=20.6,
    nz_row_cycles=3.39,
    read_latency=210,
    write_latency=150,
    miss_latency=150,
    l2_rate=128,
    hbm_bytes_per_us=1.47e6,
    nz_request_bytes=43,
    bypass_request_bytes=83,
    hbm_copy_bytes=820,
    write_back_cost=1.5,
    shared_slowdown=0.47,
    shared_hit_slowdown=0.15,
)
CALL_CYCLES: dict[str, float] = {
    "S": 1,
    "V": 4,
    "other": 2,
    **dict.fromkeys(("AllocTensor", "EnQue", "DeQue", "FreeTensor"), 20),
    **dict.fromkeys(("InitQueue", "InitBuffer", "InitBufPool"), 15),
    **dict.fromkeys(("TPipe", "Reset"), 100),
    **dict.fromkeys(("Get", "EventID"), 2),
}
VECTOR_LATENCIES: dict[str, float] = {
    **dict.fromkeys(("Exp", "Ln", "Sqrt", "Div", "Cast", "CastDequant"), 9),
    **dict.fromkeys(("Compare", "Compares", "ReduceDataBlock"), 14),
    **dict.fromkeys(("ReduceRepeat", "ReduceSum"), 24),
    **dict.fromkeys(("ReduceMax", "ReduceMin"), 77),
    "Select": 30,
}
RANGES = dict.fromkeys(("scalar", "vector", "cube", "copies", "hbm", "latency"), (0.75, 1.35))
MATMUL_STEP_CYCLES = {"Norm": 200, "MDL": 175, "constant": 55}
MATMUL_SETUP_CYCLES = {"run-time": 4500, "constant": 2000}
MATMUL_SERVER_CYCLES = 9_000
