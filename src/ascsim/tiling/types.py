"""The vendor's element types and formats. Python calls a type by NumPy's name for it."""

import sys
from typing import Any, NamedTuple

from ascsim.errors import InvalidInput


class ElementType(NamedTuple):
    name: str
    vendor_name: str  # what follows DT_
    code: int
    bits: int
    cpp: str = ""  # in a kernel


_TABLE = """
float32 FLOAT 0 32 float, float16 FLOAT16 1 16 half, int8 INT8 2 8 int8_t, int32 INT32 3 32 int32_t,
uint8 UINT8 4 8 uint8_t, int16 INT16 6 16 int16_t, uint16 UINT16 7 16 uint16_t, uint32 UINT32 8 32 uint32_t,
int64 INT64 9 64 int64_t, uint64 UINT64 10 64 uint64_t, float64 DOUBLE 11 64 double, bool BOOL 12 8 bool,
string STRING 13 0, dual_sub_int8 DUAL_SUB_INT8 14 8, dual_sub_uint8 DUAL_SUB_UINT8 15 8,
complex64 COMPLEX64 16 64 complex64, complex128 COMPLEX128 17 128, qint8 QINT8 18 8, qint16 QINT16 19 16,
qint32 QINT32 20 32, quint8 QUINT8 21 8, quint16 QUINT16 22 16, resource RESOURCE 23 64, string_ref STRING_REF 24 0,
dual DUAL 25 40, variant VARIANT 26 64, bfloat16 BF16 27 16 bfloat16_t, undefined UNDEFINED 28 0,
int4 INT4 29 4 int4b_t, uint1 UINT1 30 1 uint8_t, int2 INT2 31 2, uint2 UINT2 32 2, complex32 COMPLEX32 33 32 complex32,
hifloat8 HIFLOAT8 34 8, float8_e5m2 FLOAT8_E5M2 35 8, float8_e4m3fn FLOAT8_E4M3FN 36 8, float8_e8m0fnu FLOAT8_E8M0 37 8,
float6_e3m2fn FLOAT6_E3M2 38 6, float6_e2m3fn FLOAT6_E2M3 39 6, float4_e2m1fn FLOAT4_E2M1 40 4,
float4_e1m2 FLOAT4_E1M2 41 4, hifloat4 HIFLOAT4 42 4
"""
TYPES = {
    name: ElementType(name, vendor_name, int(code), int(bits), *cpp)
    for name, vendor_name, code, bits, *cpp in map(str.split, _TABLE.split(","))
}
TYPE_NAMES = {entry.code: entry.name for entry in TYPES.values()}
_SPELLINGS = {entry.vendor_name.lower(): entry.name for entry in TYPES.values()} | {"half": "float16"}

# In the order of their codes.
_FORMATS = """
NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE
FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0 BN_WEIGHT
FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE HASHTABLE_LOOKUP_OUTPUT
HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC
FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL
FRACTAL_Z_WINO C1HWC0 FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 FRACTAL_NZ_C0_2 FRACTAL_NZ_C0_4 FRACTAL_NZ_C0_8
"""
FORMAT_NAMES = dict(enumerate(_FORMATS.split()))
FORMATS = {name: code for code, name in FORMAT_NAMES.items()}
_FORMAT_SPELLINGS = {name.upper(): name for name in FORMATS} | {"NZ": "FRACTAL_NZ"}
# These only name a dense array's axes.
PLAIN_FORMATS = ("ND", "NCHW", "NHWC", "NCDHW", "NDHWC", "NCL", "NC", "HWCN", "CHWN", "DHWCN")


def type_name(dtype: Any) -> str:
    """From NumPy's name or the vendor's, in any letter case, or from a NumPy, torch or asc type."""
    numpy = sys.modules.get("numpy")
    is_numpy = numpy and (isinstance(dtype, numpy.dtype) or (isinstance(dtype, type) and hasattr(dtype, "itemsize")))
    text = numpy.dtype(dtype).name if numpy and is_numpy else str(dtype)
    text = text.strip().lower().removeprefix("torch.").removeprefix("dt_")
    if (name := _SPELLINGS.get(text, text)) not in TYPES:
        raise InvalidInput(f"{dtype!r} is not an element type, such as 'float16' or 'int32'")
    return name


def format_name(text: Any) -> str:
    name = _FORMAT_SPELLINGS.get(str(text).strip().upper().removeprefix("FORMAT_"))
    if not name:
        raise InvalidInput(f"{text!r} is not a format, such as 'ND', 'NCHW' or 'FRACTAL_NZ'")
    return name
