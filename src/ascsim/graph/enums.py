"""The vendor's numbers for core types and element types, which its records use."""

import enum

from ascsim.isa.dav2201 import machine


class CoreType(enum.IntEnum):
    AIV = 0
    AIC = 1
    MIX = 2
    AICPU = 3
    HUB = 4
    GMATOMIC = 5
    HUB_MIX = 6
    INVALID = 20


class DataType(enum.IntEnum):
    DT_INT4 = 0
    DT_INT8 = 1
    DT_INT16 = 2
    DT_INT32 = 3
    DT_INT64 = 4
    DT_FP8 = 5
    DT_FP16 = 6
    DT_FP32 = 7
    DT_BF16 = 8
    DT_HF4 = 9
    DT_HF8 = 10
    DT_UINT8 = 11
    DT_UINT16 = 12
    DT_UINT32 = 13
    DT_UINT64 = 14
    DT_BOOL = 15
    DT_DOUBLE = 16
    DT_FP8E4M3 = 17
    DT_FP8E5M2 = 18
    DT_FP8E8M0 = 19
    DT_FP4_E2M1X2 = 20
    DT_FP4_E1M2X2 = 21
    DT_FP4_E2M1 = 22
    DT_FP4_E1M2 = 23
    DT_BOTTOM = 24

    def __str__(self) -> str:
        return self.name


I8, I16, I32, I64 = DataType.DT_INT8, DataType.DT_INT16, DataType.DT_INT32, DataType.DT_INT64
U8, U16, U32, U64 = DataType.DT_UINT8, DataType.DT_UINT16, DataType.DT_UINT32, DataType.DT_UINT64
F16, BF16, F32, BOOL = DataType.DT_FP16, DataType.DT_BF16, DataType.DT_FP32, DataType.DT_BOOL
FLOATS = (F16, BF16, F32)

# The types that graphs can hold, by their names in the instruction table.
ELEMENTS = {I8: "s8", I16: "s16", I32: "s32", I64: "s64", U8: "u8", U16: "u16", U32: "u32", U64: "u64"}
ELEMENTS |= {F16: "f16", BF16: "bf16", F32: "f32", BOOL: "u8"}
SIZES = {dtype: machine.DTYPES[name].bits // 8 for dtype, name in ELEMENTS.items()}
NUMPY_NAMES = {dtype: machine.DTYPES[name].numpy for dtype, name in ELEMENTS.items()} | {BOOL: "bool"}
