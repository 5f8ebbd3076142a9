"""The enumerations that the headers and the engine share. An enumerator counts on from the one before it."""

# The vendor's, in its namespace.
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

# Those that only ascsim's own headers and engine use.
INTERNAL_ENUMS = {
    # SPLIT is a count that the call covers with whole repeats and a tail, in normal mode. With UNUSED no mask applies,
    # but the count of counter mode does.
    "MaskForm": "REGISTER LANES BITS COUNT SPLIT UNUSED",
    "ReduceScope": "REPEAT BLOCK PAIR",
    "AtomicOp": "NONE ADD MAX MIN",
    "PoolReset": "RESET DESTROY DESTROY_WITHOUT_BARRIER",
    "QueueQuery": "ENQUEUED IDLE",
    "EventRequest": "FETCH ALLOC RELEASE",
}


def enum_values(enumerators: str) -> dict[str, int]:
    values, following = {}, 0
    for enumerator in enumerators.split():
        name, _, value = enumerator.partition("=")
        values[name] = int(value) if value else following
        following = values[name] + 1
    return values
