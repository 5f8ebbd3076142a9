"""PyPTO's enumerations."""

import enum


class RunMode(enum.IntEnum):
    NPU = 0
    SIM = 1


class TileOpFormat(enum.IntEnum):
    TILEOP_ND = 0
    TILEOP_NZ = 1


class CastMode(enum.IntEnum):
    CAST_NONE = 0
    CAST_RINT = 1
    CAST_ROUND = 2
    CAST_FLOOR = 3
    CAST_CEIL = 4
    CAST_TRUNC = 5
    CAST_ODD = 6


class StatusType(enum.Enum):
    DYNAMIC = DYN = "DYNAMIC"
    STATIC = "STATIC"


CompStage = enum.Enum(
    "CompStage", "ALL_COMPLETE TENSOR_GRAPH TILE_GRAPH EXECUTE_GRAPH CODEGEN_INSTRUCTION CODEGEN_BINARY", start=0
)
SaturationMode = enum.Enum("SaturationMode", "OFF ON")
PrecisionType = enum.Enum("PrecisionType", "INTRINSIC HIGH_PRECISION")
CachePolicy = enum.Enum("CachePolicy", "PREFETCH NONE_CACHEABLE")
ReLuType = enum.Enum("ReLuType", "NO_RELU RELU")
TopKAlgo = enum.Enum("TopKAlgo", "MERGE_SORT RADIX_SELECT")
TransMode = enum.Enum("TransMode", "CAST_NONE CAST_RINT CAST_ROUND")
AtomicRMWMode = enum.Enum("AtomicRMWMode", "ADD MIN MAX")
AtomicType = enum.Enum("AtomicType", "SET ADD")
DequantScaleRoundingMode = enum.Enum("DequantScaleRoundingMode", "ROUND_UP ROUND_DOWN")
OpType = enum.Enum("OpType", "EQ NE LT LE GT GE")
OutType = enum.Enum("OutType", "BOOL BIT")
PassConfigKey = enum.Enum("PassConfigKey", "KEY_DUMP_GRAPH")
ReduceMode = enum.Enum("ReduceMode", "ATOMIC_ADD")
ScatterMode = enum.Enum("ScatterMode", "NONE ADD MULTIPLY")
