"""Copies between memories."""

from ascsim.isa.effects import barrier, follows, leaves
from ascsim.isa.model import NOT_SIMULATED, Family, Relay, native, routine, same, steady

FAMILY = Family()
instruction, function, record = FAMILY.instruction, FAMILY.function, FAMILY.record

T = "class T"
_IN, _OUT, _LOCAL = "Local<T> dst, Global<T> src", "Global<T> dst, Local<T> src", "Local<T> dst, Local<T> src"
_ANY = "GM|UB|L1|L0A|L0B|L0C|BT|FB"
_ENDS = f"dst:{_ANY} src:{_ANY}"

record(
    "DataCopyParams",
    "uint16_t blockCount = 1, uint16_t blockLen, uint16_t srcStride, uint16_t dstStride",
    srcStride="srcGap",
    dstStride="dstGap",
)
record(
    "DataCopyExtParams",
    "uint16_t blockCount = 1, uint32_t blockLen, uint32_t srcStride, uint32_t dstStride, uint32_t rsv",
)
record("DataCopyPadParams", "bool isPad, uint8_t leftPadding, uint8_t rightPadding, uint64_t paddingValue")
record("DataCopyPadExtParams", "bool isPad, uint8_t leftPadding, uint8_t rightPadding, T paddingValue", template=T)
record(
    "DataCopyEnhancedParams",
    "BlockMode blockMode, DeqScale deqScale, uint64_t deqValue, uint8_t sidStoreMode, bool isRelu, pad_t padMode, "
    "uint64_t padValue, uint64_t deqTensorAddr",
    "7",
)
record(
    "Nd2NzParams",
    "uint16_t ndNum, uint16_t nValue, uint16_t dValue, uint16_t srcNdMatrixStride, uint16_t srcDValue, "
    "uint16_t dstNzC0Stride, uint16_t dstNzNStride, uint16_t dstNzMatrixStride",
)
record(
    "Nz2NdParamsFull",
    "uint16_t ndNum = 1, uint16_t nValue, uint16_t dValue, uint16_t srcNdMatrixStride = 1, uint16_t srcNStride, "
    "uint16_t dstDStride, uint16_t dstNdMatrixStride = 1",
)
record(
    "SliceInfo",
    "uint32_t startIndex, uint32_t endIndex = 31, uint32_t stride, uint32_t burstLen = 32, uint32_t shapeValue",
    "4",
    "5",
)

# UB reaches L1 only through the Matmul library's messages.
_UB_AND_GM = {("UB", "GM"): "MTE2", ("GM", "UB"): "MTE3", ("L1", "UB"): NOT_SIMULATED}
COPY = instruction(
    "DataCopy",
    steady("copy", "blockCount:4095 blockLen srcStride dstStride count useCount"),
    _UB_AND_GM
    | {("UB", "UB"): "V", ("L1", "GM"): "MTE2", ("GM", "L1"): "MTE3", ("BT", "L1"): "MTE1", ("FB", "L1"): "FIX"}
    | {("L0C", "L1"): NOT_SIMULATED},
    _ENDS,
)
for _ends in (_IN, _OUT, _LOCAL):
    function("DataCopy", f"{_ends}, uint32_t count", COPY(useCount=1), template=T)
    function("DataCopy", f"{_ends}, DataCopyParams repeatParams", COPY(), template=T)
    # The enhanced parameters act on routes out of L0C that this chip lacks.
    function(
        "DataCopy", f"{_ends}, DataCopyParams intriParams, DataCopyEnhancedParams enhancedParams", COPY(), template=T
    )
function(
    "DataCopy",
    "Local<T> dst, Local<U> src, DataCopyParams intriParams, DataCopyEnhancedParams enhancedParams",
    'unsupported("DataCopy between two types with DataCopyEnhancedParams");',
    template="class T, class U",
)
function(
    "DataCopy",
    "Local<T> dst, Local<U> src, DataCopyParams repeatParams",
    'static_assert(std::is_same_v<T, float> && std::is_same_v<U, half>, "DataCopy widens only a half bias");',
    COPY(),
    template="class T, class U",
)

_COPY_PAD = instruction(
    "DataCopyPad",
    steady(
        "copy_pad",
        "blockCount:4095 blockLen:2097151 srcStride dstStride isPad leftPadding rightPadding paddingValue inWords",
    ),
    _UB_AND_GM,
    _ENDS,
)
for _records, _padding in (
    ("DataCopyParams copyParams, DataCopyPadParams", "padParams.paddingValue"),
    ("DataCopyExtParams copyParams, const DataCopyPadExtParams<T>&", "::ascsim::bits(padParams.paddingValue)"),
):
    function(
        "DataCopyPad",
        f"{_IN}, {_records} padParams",
        leaves(pad_value=_padding, pad_value_set=1).when("padParams.isPad"),
        _COPY_PAD(paddingValue=_padding, inWords=1),
        template=T,
    )
for _record in ("DataCopyParams", "DataCopyExtParams"):
    function("DataCopyPad", f"{_OUT}, {_record} copyParams", _COPY_PAD(), template=T)
    function("DataCopyPad", f"{_LOCAL}, {_record} copyParams, Nd2NzParams nd2nzParams", _COPY_PAD(), template=T)

_TO_NZ = instruction(
    "DataCopy",
    native(
        "nd_to_nz",
        "ndNum:4095 nValue:16384 dValue srcNdMatrixStride srcDValue dstNzC0Stride:16384 dstNzNStride:16384 "
        "dstNzMatrixStride",
    ),
    {("L1", "GM"): "MTE2", ("UB", "GM"): "MTE2", ("L1", "UB"): NOT_SIMULATED},
    _ENDS,
    same("s8 u8 s16 u16 f16 bf16 s32 u32 f32", "data_move_out2l1_nd2nz") + same("s4"),
)
COPY.relay = _TO_NZ.relay = Relay("copy_on_cube", (("L1", "UB"), ("L1", "GM")))
instruction("RelayCopies", native("relay_copies", "isOn"), traits="internal")
for _ends in (_IN, _LOCAL):
    function("DataCopy", f"{_ends}, Nd2NzParams intriParams", _TO_NZ(), template=T)

function(
    "DataCopy",
    f"{_OUT}, Nz2NdParamsFull intriParams",
    instruction(
        "DataCopy",
        routine(
            "nz_to_nd",
            "ndNum:4095 nValue:8192 dValue:8192 srcNdMatrixStride srcNStride:4096 dstDStride dstNdMatrixStride",
        ),
        "MTE3",
        "dst:GM src",
        same("s16 u16 f16 bf16 s32 u32 f32"),
    )(),
    template=T,
)

# The slices travel as host addresses, so the routine runs on S and issues plain copies.
_SLICES = instruction(
    "DataCopy",
    routine("copy_slices", "dstSliceInfo srcSliceInfo dimValue:1..8 dstShape srcShape"),
    "S",
    "dst:GM|UB src:GM|UB",
)
for _ends in (_IN, _OUT):
    function(
        "DataCopy",
        f"{_ends}, const SliceInfo dstSliceInfo[], const SliceInfo srcSliceInfo[], uint32_t dimValue = 1",
        "const auto dstShape = dst.GetShapeInfo(); const auto srcShape = src.GetShapeInfo();",
        _SLICES(dstShape="&dstShape", srcShape="&srcShape"),
        template=T,
    )

_FILL_TYPES = same("s16 u16 f16 bf16 s32 u32 f32")
WIDE_FILL_TYPES = (*_FILL_TYPES, *same("s8 u8 s64 u64"))  # dav-3510's
# These fill the first `stackSize` bytes of UB that the TPipe has not given out, and copy them to GM again and again.
STORE_VALUE = instruction(
    "InitOutput", routine("store_value", "size value stackSize"), "MTE3", "dst:GM stack", WIDE_FILL_TYPES
)
FILL_GM = instruction(
    "InitOutput", routine("fill_global", "size:0x7fffffffff value stackSize"), "S", "dst:GM", _FILL_TYPES
)
for _names, _arguments, _stack_size, _after in (
    ("InitOutput", "uint32_t size, T value = 0", 255 * 32, []),
    ("InitGlobalMemory Fill", "uint64_t size, T value", 255 * 256, [barrier("MTE3")]),
):
    function(
        _names,
        f"Global<T> dst, {_arguments}",
        leaves(mask_low=-1, mask_high=-1, mask_counter=0),
        follows("MTE3", "V"),
        FILL_GM(value="::ascsim::bits(value)", stackSize=_stack_size),
        *_after,
        template=T,
    )
