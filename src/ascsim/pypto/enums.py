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


StatusType = enum.Enum("StatusType", "DYNAMIC STATIC")
SaturationMode = enum.Enum("SaturationMode", "OFF ON")
PrecisionType = enum.Enum("PrecisionType", "INTRINSIC HIGH_PRECISION")
CachePolicy = enum.Enum("CachePolicy", "PREFETCH NONE_CACHEABLE")
ReLuType = enum.Enum("ReLuType", "NO_RELU RELU")
TopKAlgo = enum.Enum("TopKAlgo", "MERGE_SORT RADIX_SELECT")
