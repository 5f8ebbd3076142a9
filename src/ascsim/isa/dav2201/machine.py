"""The vocabulary of dav-2201: pipes, memories, element types, mode registers and events."""

from typing import NamedTuple

ARCH = 2201

PIPES = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX")
VECTOR_CORE_PIPES = ("S", "V", "MTE2", "MTE3")
CUBE_CORE_PIPES = ("S", "M", "MTE1", "MTE2", "MTE3", "FIX")
PIPE_ALL = len(PIPES)


class Memory(NamedTuple):
    name: str
    alignment: int
    hardware: str  # the enumerator of AscendC::Hardware
    positions: tuple[str, ...]  # the TPosition values that lie in it


MEMORIES = (
    Memory("GM", 1, "GM", ("GM", "CO2", "SPM")),
    Memory("UB", 32, "UB", ("VECCALC", "VECIN", "VECOUT")),
    Memory("L1", 32, "L1", ("A1", "B1", "C1", "TSCM")),
    Memory("L0A", 512, "L0A", ("A2",)),
    Memory("L0B", 512, "L0B", ("B2",)),
    Memory("L0C", 64, "L0C", ("CO1",)),
    Memory("BT", 64, "BIAS", ("C2",)),
    Memory("FB", 64, "FIXBUF", ("C2PIPE2GM",)),
)
MEMORY_NAMES = tuple(memory.name for memory in MEMORIES)

POSITIONS = "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC SPM TSCM C2PIPE2GM".split()


class DType(NamedTuple):
    name: str
    cpp: str
    bits: int
    numpy: str


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("s4", "int4b_t", 4, "int4"),
        DType("s8", "int8_t", 8, "int8"),
        DType("u8", "uint8_t", 8, "uint8"),
        DType("s16", "int16_t", 16, "int16"),
        DType("u16", "uint16_t", 16, "uint16"),
        DType("s32", "int32_t", 32, "int32"),
        DType("u32", "uint32_t", 32, "uint32"),
        DType("s64", "int64_t", 64, "int64"),
        DType("u64", "uint64_t", 64, "uint64"),
        DType("f16", "half", 16, "float16"),
        DType("bf16", "bfloat16_t", 16, "bfloat16"),
        DType("f32", "float", 32, "float32"),
        DType("f64", "double", 64, "float64"),
        DType("s2", "int2b_t", 2, "int2"),
        DType("u1", "uint1b_t", 1, "bool"),
    )
}

# Each core's mode registers, with their values at the start of a kernel.
REGISTERS = {
    "mask_low": -1,
    "mask_high": -1,
    "mask_counter": 0,
    "compare_low": 0,
    "compare_high": 0,
    "compare_undefined": 0,  # a bit for each of the compare register's 16 bytes
    "saturate_float": 0,
    "saturate_cast": 1,
    "deq_scale": 0x3C00,
    "atomic_op": 0,
    "atomic_type": list(DTYPES).index("f32"),
    "pad_value": 0,
    "pad_value_set": 0,
    "hf32": 0,
    "hf32_ties_to_zero": 0,
    "fmatrix_left": 0,
    "fmatrix_right": 0,
    "load_pad": 0,
    "load_boundary": 0,
    "load_repeat_stride": 0,
    "load_repeat_times": 1,
    "load_repeat_mode": 0,
    "quant_scalar": 0,
    "quant_address": 0,
    "nd_count": 1,
    "nd_src_stride": 0,
    "nd_dst_stride": 0,
    "reduce_value": 0,
    "reduce_index": 0,
    "reduce_sum": 0,
    "merged_counts": 0,
}

EVENTS = (
    "MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 MTE2_V V_MTE2 MTE3_V V_MTE3 M_V V_M V_V MTE3_MTE1 MTE1_MTE3 MTE1_V MTE2_M "
    "M_MTE2 V_MTE1 M_FIX FIX_M MTE3_MTE2 MTE2_MTE3 S_V V_S S_MTE2 MTE2_S S_MTE3 MTE3_S MTE2_FIX FIX_MTE2 FIX_S M_S "
    "FIX_MTE3 MTE1_FIX FIX_MTE1 FIX_FIX"
).split()

# (source, destination) of a queue -> (the memory of its buffers, the event from EnQue to DeQue).
QUEUE_ROUTES = {
    ("GM", "UB"): ("UB", "MTE2_V"),
    ("UB", "GM"): ("UB", "V_MTE3"),
    ("UB", "UB"): ("UB", "MTE2_MTE3"),
    ("GM", "L1"): ("L1", "MTE2_MTE1"),
    ("UB", "L1"): ("L1", "MTE3_MTE1"),
    ("L1", "L0A"): ("L0A", "MTE1_M"),
    ("L1", "L0B"): ("L0B", "MTE1_M"),
    ("L1", "BT"): ("BT", "MTE1_M"),
    ("L1", "FB"): ("FB", "MTE1_FIX"),
    ("GM", "L0A"): ("L0A", "MTE2_M"),
    ("GM", "L0B"): ("L0B", "MTE2_M"),
    ("L0C", "GM"): ("L0C", "M_FIX"),
    ("L0C", "L1"): ("L0C", "M_FIX"),
}

# TQue<position> is TQueBind<source, destination>.
QUEUE_ENDS = {
    "VECIN": ("GM", "VECIN"),
    "VECOUT": ("VECOUT", "GM"),
    "VECCALC": ("VECIN", "VECOUT"),
    "A1": ("GM", "A1"),
    "B1": ("GM", "B1"),
    "C1": ("GM", "C1"),
    "TSCM": ("GM", "TSCM"),
    "A2": ("A1", "A2"),
    "B2": ("B1", "B2"),
    "C2": ("C1", "C2"),
    "C2PIPE2GM": ("C1", "C2PIPE2GM"),
    "CO1": ("CO1", "GM"),
}


class KernelType(NamedTuple):
    name: str
    cube_cores: int  # for each block
    vector_cores: int


KERNEL_TYPES = (
    KernelType("AIV_ONLY", 0, 1),
    KernelType("AIC_ONLY", 1, 0),
    KernelType("MIX_AIV_1_0", 0, 1),
    KernelType("MIX_AIC_1_0", 1, 0),
    KernelType("MIX_AIC_1_1", 1, 1),
    KernelType("MIX_AIC_1_2", 1, 2),
)

# Enumerations that the headers and the engine share. An enumerator counts on from the one before it.
ENUMS = {
    "RoundMode": "CAST_NONE CAST_RINT CAST_FLOOR CAST_CEIL CAST_ROUND CAST_TRUNC CAST_ODD",
    "CMPMODE": "LT GT EQ LE GE NE",
    "SELMODE": "VSEL_CMPMASK_SPR VSEL_TENSOR_SCALAR_MODE VSEL_TENSOR_TENSOR_MODE",
    "ReduceType": "SUM MAX MIN NONE=-1",
    "ReduceOrder": "ORDER_VALUE_INDEX ORDER_INDEX_VALUE ORDER_ONLY_VALUE ORDER_ONLY_INDEX",
    "MaskMode": "NORMAL COUNTER",
    "GatherMaskMode": "VERSION_V1 VERSION_V2",
    "TransposeType": "TRANSPOSE_TYPE_NONE TRANSPOSE_NZ2ND_0213 TRANSPOSE_NZ2NZ_0213 TRANSPOSE_NZ2NZ_012_WITH_N "
    "TRANSPOSE_NZ2ND_012_WITH_N TRANSPOSE_NZ2ND_012_WITHOUT_N TRANSPOSE_NZ2NZ_012_WITHOUT_N TRANSPOSE_ND2ND_ONLY "
    "TRANSPOSE_ND_UB_GM TRANSPOSE_GRAD_ND_UB_GM TRANSPOSE_ND2ND_B16 TRANSPOSE_NCHW2NHWC TRANSPOSE_NHWC2NCHW",
    "DataFormat": "ND NZ NCHW NC1HWC0 NHWC NCDHW NDC1HWC0 FRACTAL_Z_3D",
    "BlockMode": "BLOCK_MODE_NORMAL BLOCK_MODE_MATRIX BLOCK_MODE_VECTOR BLOCK_MODE_SMALL_CHANNEL BLOCK_MODE_DEPTHWISE",
    "DeqScale": "DEQ_NONE DEQ VDEQ DEQ8 VDEQ8 DEQ16 VDEQ16",
    "CO2Layout": "NZ ROW_MAJOR COLUMN_MAJOR",
    "FmatrixMode": "FMATRIX_LEFT FMATRIX_RIGHT",
    "HF32Mode": "ENABLE DISABLE",
    "HF32TransMode": "NEAREST_ZERO NEAREST_EVEN",
    "CacheLine": "SINGLE_CACHE_LINE ENTIRE_DATA_CACHE",
    "DcciDst": "CACHELINE_ALL CACHELINE_UB CACHELINE_OUT CACHELINE_ATOMIC",
    "CacheMode": "CACHE_MODE_DISABLE CACHE_MODE_NORMAL CACHE_MODE_LAST CACHE_MODE_PERSISTENT=4",
    "CacheRwMode": "READ=1 WRITE RW",
    "MemDsbT": "ALL DDR UB SEQ",
    "SaturationMode": "FLOAT FLOAT8 INT CAST",
    "PipeMode": "SCALAR_MODE MTE3_MODE MAX",
    "TBufState": "FREE OCCUPIED ENQUE DEQUE",
}

# The same, for those that the vendor declares outside its namespace and without a scope.
GLOBAL_ENUMS = {
    "pipe_t": " ".join(f"PIPE_{pipe}" for pipe in (*PIPES, "ALL")),
    "event_t": " ".join(f"EVENT_ID{index}" for index in range(8)),
    "QuantMode_t": "NoQuant F322F16 F322BF16 DEQF16 VDEQF16 QF322B8_PRE VQF322B8_PRE REQ8 VREQ8",
    "pad_t": "PAD_NONE",
    "KernelMetaType": " ".join(f"KERNEL_TYPE_{kind.name}" for kind in KERNEL_TYPES),
}

# Those that only ascsim's own headers and engine use.
INTERNAL_ENUMS = {
    "MaskForm": "REGISTER LANES BITS COUNT",
    "ReduceScope": "REPEAT BLOCK PAIR",
    "AtomicOp": "NONE ADD MAX MIN",
    "PoolReset": "RESET DESTROY DESTROY_WITHOUT_BARRIER",
    "QueueQuery": "ENQUEUED IDLE STATE",
    "EventRequest": "FETCH ALLOC RELEASE",
}


def enum_values(enumerators: str) -> dict[str, int]:
    values, following = {}, 0
    for enumerator in enumerators.split():
        name, _, value = enumerator.partition("=")
        values[name] = int(value) if value else following
        following = values[name] + 1
    return values
