"""The element types, with each of the vendor's names and numbers for them. Python calls a type by NumPy's name."""

import functools
import importlib
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from ascsim.errors import InvalidInput

if TYPE_CHECKING:
    import numpy as np


class Element(NamedTuple):
    name: str
    bits: int
    package: str  # that has an array type for it
    short: str  # in the instruction table and in saved graphs
    cpp: str  # in a kernel
    vendor_name: str  # what follows DT_ or ACL_
    code: int  # ge::DataType
    acl_code: int | None  # aclDataType, which the host queue's messages also use
    matmul_code: int | None  # matmul_tiling::DataType
    graph_name: str  # what follows DT_ in PyPTO
    graph_code: int | None

    @property
    def fills_arrays(self) -> bool:
        """Whether a NumPy array of this type has the bytes that the chip has."""
        return bool(self.package) and self.bits >= 8

    @property
    def operator_cpp(self) -> str:
        """What an operator's DTYPE_ macro stands for. Empty if its kernel cannot take the type."""
        return {"uint1": "uint8_t", "int2": ""}.get(self.name, self.cpp)


_TABLE = """
float32         32  numpy      f32   float       FLOAT           0   0   0  FP32      7
float16         16  numpy      f16   half        FLOAT16         1   1   1  FP16      6
int8             8  numpy      s8    int8_t      INT8            2   2   2  INT8      1
int32           32  numpy      s32   int32_t     INT32           3   3   3  INT32     3
uint8            8  numpy      u8    uint8_t     UINT8           4   4   4  UINT8    11
int16           16  numpy      s16   int16_t     INT16           6   6   6  INT16     2
uint16          16  numpy      u16   uint16_t    UINT16          7   7   7  UINT16   12
uint32          32  numpy      u32   uint32_t    UINT32          8   8   8  UINT32   13
int64           64  numpy      s64   int64_t     INT64           9   9   9  INT64     4
uint64          64  numpy      u64   uint64_t    UINT64         10  10  10  UINT64   14
float64         64  numpy      f64   double      DOUBLE         11  11  11  DOUBLE   16
bool             8  numpy      -     bool        BOOL           12  12  12  BOOL     15
string           0  -          -     -           STRING         13  13  13  -         -
dual_sub_int8    8  -          -     -           DUAL_SUB_INT8  14   -  14  -         -
dual_sub_uint8   8  -          -     -           DUAL_SUB_UINT8 15   -  15  -         -
complex64       64  numpy      -     complex64   COMPLEX64      16  16  16  -         -
complex128     128  numpy      -     -           COMPLEX128     17  17  17  -         -
qint8            8  -          -     -           QINT8          18   -  18  -         -
qint16          16  -          -     -           QINT16         19   -  19  -         -
qint32          32  -          -     -           QINT32         20   -  20  -         -
quint8           8  -          -     -           QUINT8         21   -  21  -         -
quint16         16  -          -     -           QUINT16        22   -  22  -         -
resource        64  -          -     -           RESOURCE       23   -  23  -         -
string_ref       0  -          -     -           STRING_REF     24   -  24  -         -
dual            40  -          -     -           DUAL           25   -  25  -         -
variant         64  -          -     -           VARIANT        26   -  26  -         -
bfloat16        16  ml_dtypes  bf16  bfloat16_t  BF16           27  27  27  BF16      8
undefined        0  -          -     -           UNDEFINED      28   -  28  -         -
int4             4  ml_dtypes  s4    int4b_t     INT4           29  29  29  INT4      0
uint1            1  -          u1    uint1b_t    UINT1          30  30  30  -         -
int2             2  ml_dtypes  s2    int2b_t     INT2           31   -  31  -         -
uint2            2  ml_dtypes  -     -           UINT2          32   -  32  -         -
complex32       32  -          -     complex32   COMPLEX32      33  33   -  -         -
hifloat8         8  -          -     -           HIFLOAT8       34  34  34  HF8      10
float8_e5m2      8  ml_dtypes  -     -           FLOAT8_E5M2    35  35  36  FP8E5M2  18
float8_e4m3fn    8  ml_dtypes  -     -           FLOAT8_E4M3FN  36  36  35  FP8E4M3  17
float8_e8m0fnu   8  ml_dtypes  -     -           FLOAT8_E8M0    37  37  38  FP8E8M0  19
float6_e3m2fn    6  ml_dtypes  -     -           FLOAT6_E3M2    38  38   -  -         -
float6_e2m3fn    6  ml_dtypes  -     -           FLOAT6_E2M3    39  39   -  -         -
float4_e2m1fn    4  ml_dtypes  -     -           FLOAT4_E2M1    40  40  37  FP4_E2M1 22
float4_e1m2      4  -          -     -           FLOAT4_E1M2    41  41  39  FP4_E1M2 23
hifloat4         4  -          -     -           HIFLOAT4       42   -   -  HF4       9
"""


def _cell(text: str, kind: object) -> Any:
    if kind is str:
        return text.strip("-")
    return None if text == "-" else int(text)


TYPES = {
    row[0]: Element._make(map(_cell, row, Element.__annotations__.values()))
    for row in map(str.split, _TABLE.strip().splitlines())
}
TYPE_NAMES = {entry.code: entry.name for entry in TYPES.values()}
BY_SHORT_NAME = {entry.short: entry for entry in TYPES.values() if entry.short}
BY_ACL_CODE = {entry.acl_code: entry for entry in TYPES.values() if entry.acl_code is not None}
_SPELLINGS = {entry.vendor_name.lower(): entry.name for entry in TYPES.values()} | {"half": "float16"}


def type_name(dtype: Any) -> str:
    """From NumPy's name or the vendor's, in any letter case, or from a NumPy, torch or asc type."""
    numpy = sys.modules.get("numpy")
    is_numpy = numpy and (isinstance(dtype, numpy.dtype) or (isinstance(dtype, type) and hasattr(dtype, "itemsize")))
    text = numpy.dtype(dtype).name if numpy and is_numpy else str(dtype)
    text = text.strip().lower().removeprefix("torch.").removeprefix("dt_")
    if (name := _SPELLINGS.get(text, text)) not in TYPES:
        raise InvalidInput(f"{dtype!r} is not an element type, such as 'float16' or 'int32'")
    return name


@functools.cache
def numpy_dtype(name: str) -> "np.dtype[Any]":
    """Imports at first use: the build and the acltdt calls run without NumPy, and ml_dtypes takes most of a second."""
    import numpy as np

    dtype: np.dtype[Any] = np.dtype(getattr(importlib.import_module(TYPES[name].package), name))
    return dtype
