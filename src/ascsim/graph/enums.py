"""The vendor's numbers for core types and element types, which its records use."""

import enum

from ascsim.elements import TYPES


class CoreType(enum.IntEnum):
    AIV = 0
    AIC = 1
    MIX = 2
    AICPU = 3
    HUB = 4
    GMATOMIC = 5
    HUB_MIX = 6
    INVALID = 20


_TYPES = {f"DT_{entry.graph_name}": entry for entry in TYPES.values() if entry.graph_name}
# Only PyPTO has these.
_OWN_CODES = {"DT_FP8": 5, "DT_FP4_E2M1X2": 20, "DT_FP4_E1M2X2": 21, "DT_BOTTOM": 24}
_CODES = {name: entry.graph_code or 0 for name, entry in _TYPES.items()} | _OWN_CODES


class DataType(enum.IntEnum):
    vars().update(sorted(_CODES.items(), key=lambda pair: pair[1]))

    def __str__(self) -> str:
        return self.name


I8, I16, I32, I64 = (DataType[f"DT_INT{bits}"] for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (DataType[f"DT_UINT{bits}"] for bits in (8, 16, 32, 64))
F16, BF16, F32, BOOL = (DataType[f"DT_{name}"] for name in ("FP16", "BF16", "FP32", "BOOL"))
FLOATS = (F16, BF16, F32)

# The types that graphs can hold. Instructions see a bool as a byte.
_HELD = {dtype: _TYPES[dtype.name] for dtype in (I8, I16, I32, I64, U8, U16, U32, U64, *FLOATS, BOOL)}
ELEMENTS = {dtype: entry.short or "u8" for dtype, entry in _HELD.items()}
SIZES = {dtype: entry.bits // 8 for dtype, entry in _HELD.items()}
NUMPY_NAMES = {dtype: entry.name for dtype, entry in _HELD.items()}
