"""What the scalar unit computes by itself: a core's identity, bit counts, conversions and debug output."""

from ascsim.isa.model import Family, native, routine

FAMILY = Family()
instruction, function = FAMILY.instruction, FAMILY.function

T = "class T"

for _names, _raw_name, _value in (
    ("GetBlockIdx", "", "core().block * core().ratio + core().sub_block"),
    ("", "get_block_idx", "core().block"),
    ("GetBlockNum", "get_block_num", "core().blocks"),
    ("GetSubBlockIdx", "get_subblockid", "core().sub_block"),
    ("GetTaskRatio GetTaskRation GetSubBlockNum", "get_subblockdim", "core().ratio"),
):
    function(_names, "", f"return {_value};", returns="int64_t")
    function(_raw_name, "", f"return {_value};", returns="int64_t", is_global=True)
function("GetArchVersion", "uint32_t& coreVersion", "coreVersion = 220;")
function(
    "GetSystemCycle", "", instruction("GetSystemCycle", native("system_cycle"))(), "return result;", returns="int64_t"
)

function(
    "GetTPipePtr", "", "return static_cast<AscendC::TPipe*>(core().pipe);", returns="AscendC::TPipe*", is_global=True
)
function("GetSysWorkSpacePtr", "", "return core().workspace;", returns="uint8_t*", is_global=True)
function("SetSysWorkspace", "uint8_t* workspace", "if (!core().workspace) core().workspace = workspace;")
function("SetSysWorkspaceForce", "uint8_t* workspace", "core().workspace = workspace;")
function(
    "GetUserWorkspace",
    "uint8_t* workspace",
    "if (is_cpu_debugging) return workspace;",
    instruction("GetUserWorkspace", routine("miss_system_workspace"))().when(
        "!core().workspace && uint64_t(workspace) != RESERVED_WORKSPACE"
    ),
    "return core().workspace ? core().workspace + RESERVED_WORKSPACE : reinterpret_cast<uint8_t*>(RESERVED_WORKSPACE);",
    returns="uint8_t*",
)

_ONES = "(countValue ? valueIn : ~valueIn)"
for _names, _template, _argument, _value in (
    ("GetBitCount ScalarGetCountOfValue", "int countValue", "uint64_t", f"__builtin_popcountll{_ONES}"),
    ("GetSFFValue ScalarGetSFFValue", "int countValue", "uint64_t", f"__builtin_ffsll{_ONES} - 1"),
    ("CountLeadingZero ScalarCountLeadingZero", "", "uint64_t", "valueIn ? __builtin_clzll(valueIn) : 64"),
    ("CountBitsCntSameAsSignBit", "", "int64_t", "valueIn == 0 || valueIn == -1 ? -1 : __builtin_clrsbll(valueIn)"),
):
    _checks = ['static_assert(countValue == 0 || countValue == 1, "countValue is a bit");'] * bool(_template)
    function(_names, f"{_argument} valueIn", *_checks, f"return {_value};", template=_template, returns="int64_t")

function(
    "Cast ScalarCast",
    "T valueIn",
    instruction("Cast", native("convert_scalar", "source target mode value"))(
        source="dtype_of<T>", target="dtype_of<U>", mode="roundMode", value="::ascsim::bits(valueIn)"
    ),
    "return ::ascsim::from_bits<U>(result);",
    template="class T, class U, RoundMode roundMode",
    returns="U",
)
function("Cast", "bfloat16_t value", "return value;", returns="float")
function(
    "Cast ToBfloat16",
    "float value",
    "return value != value ? ::ascsim::from_bits<bfloat16_t>(0x7FFF) : bfloat16_t(value);",
    returns="bfloat16_t",
)
function("ToFloat", "const T& value", "return float(value);", template=T, returns="float")

# Compiled kernels issue it from a hook, just before they divide.
instruction("DivideByZero", native("divide_by_zero"))

_TRAP = instruction("Trap", routine("trap"))
function("Trap", "", _TRAP())
function("trap", "", _TRAP(), is_global=True)

_DUMP = instruction("DumpTensor", routine("dump", "desc dumpSize shapeInfo"), "S", "tensor:GM|UB|L1|L0C|BT|FB@1")
for _tensor in ("Local", "Global"):
    _head = f"{_tensor}<T> tensor, uint32_t desc"
    function("DumpTensor", f"{_head}, uint32_t dumpSize", _DUMP(), template=T)
    function("DumpTensor", f"{_head}, uint32_t dumpSize, const ShapeInfo& shape", _DUMP(shapeInfo="&shape"), template=T)
    function(
        "DumpAccChkPoint",
        f"{_head}, uint32_t countOff, uint32_t dumpSize",
        _DUMP(tensor="tensor[countOff]"),
        template=T,
    )
function(
    "asc_dump asc_dump_gm asc_dump_ubuf asc_dump_l1buf asc_dump_cbuf",
    "const T* input, uint32_t desc, uint32_t dumpSize",
    _DUMP(tensor="::ascsim::pointer_operand(input)"),
    template=T,
    is_global=True,
)

CONSTANTS = {
    "int32_t": "ONE_BYTE_BIT_SIZE=8 DEFAULT_BLK_NUM=8 DEFAULT_BLK_STRIDE=1 DEFAULT_C0_SIZE=32 DEFAULT_BLOCK_SIZE=256 "
    "MAX_REPEAT_TIMES=255 BLOCK_CUBE=16 BYTE_PER_FRACTAL=512 CUBE_MAX_SIZE=256 HALF_FACTOR=2 DOUBLE_FACTOR=2 "
    "NCHW_CONV_ADDR_LIST_SIZE=16 K_MAX_DIM=8 VDEQ_TENSOR_SIZE=16 MIX=0 AIC=1 AIV=2 INT4_TWO=2 INT4_BIT_NUM=4",
    "uint8_t": "DEFAULT_REPEAT_STRIDE=8 HALF_DEFAULT_REPEAT_STRIDE=4 ONE_FOURTH_DEFAULT_REPEAT_STRIDE=2 PAD_SIZE=4 "
    "MRG_SORT_ELEMENT_LEN=4 DEFAULT_DATA_COPY_NBURST=1 DEFAULT_DATA_COPY_STRIDE=0 B64_BYTE_SIZE=8 B32_BYTE_SIZE=4 "
    "B16_BYTE_SIZE=2 B8_BYTE_SIZE=1 B32_DATA_NUM_PER_BLOCK=8 B16_DATA_NUM_PER_BLOCK=16 BRCB_BROADCAST_NUMBER=8",
    "uint16_t": "ONE_BLK_SIZE=32 ONE_REPEAT_BYTE_SIZE=256 FULL_MASK_LEN=128 HALF_MASK_LEN=64 ONE_BLK_HALF_NUM=16 "
    "ONE_BLK_FLOAT_NUM=8 B16_DATA_NUM_PER_REPEAT=128 B32_DATA_NUM_PER_REPEAT=64 ONE_REPEAT_HALF_SIZE=128 "
    "ONE_REPEAT_FLOAT_SIZE=64 SYNC_AIC_FLAG=11 SYNC_AIV_FLAG=12 SYNC_AIC_AIV_FLAG=13 SYNC_AIV_ONLY_ALL=14",
    "int8_t": "INVALID_TEVENTID=-1",
    "uint32_t": "TOTAL_UB_SIZE=192*1024 TOTAL_VEC_LOCAL_SIZE=184*1024 TMP_UB_OFFSET=184*1024 TMP_UB_SIZE=8*1024 "
    "TOTAL_L1_SIZE=512*1024-128 TOTAL_L0A_SIZE=64*1024 TOTAL_L0B_SIZE=64*1024 TOTAL_L0C_SIZE=128*1024 "
    "CACHE_LINE_SIZE=64 F32_INF=0x7f800000 F32_NEG_INF=0xff800000 F32_NAN=0x7fc00000 K_MAX_SHAPE_DIM=8 "
    "FLOAT_REPEAT_SIZE=64 DROPOUT_MODE_BYTE_MISALIGN=1 DROPOUT_MODE_BYTE_ALIGN=2 "
    "DROPOUT_MODE_BIT_ALIGN=3 DROPOUT_MODE_BIT_MISALIGN=4",
    "uint64_t": "FULL_MASK=~0ull MASK_PLACEHOLDER=0 MASK_PLACEHOLDER_LIST[2]={} RESERVED_WORKSPACE=16*1024*1024",
}

TYPE_ALIASES = {"LoadData2dParams": "LoadData2DParams"}

# What AscendC::Std takes from the standard library as it is.
_TRAITS = (
    "is_array is_base_of is_const is_convertible is_floating_point is_integral is_pointer is_reference is_same is_void"
)
_TRANSFORMS = (
    "add_const add_cv add_lvalue_reference add_pointer add_rvalue_reference add_volatile conditional enable_if "
    "remove_const remove_cv remove_pointer remove_reference remove_volatile"
)
STANDARD_NAMES = (
    *(name + suffix for name in _TRAITS.split() for suffix in ("", "_v")),
    *(name + suffix for name in _TRANSFORMS.split() for suffix in ("", "_t")),
    *"bool_constant false_type true_type integral_constant index_sequence make_index_sequence forward move".split(),
    *"tuple tuple_size tuple_element make_tuple forward_as_tuple tie get".split(),
)

# Written by hand in sdk/include/ascsim/.
UTILITIES = (
    "half bfloat16_t int4b_t float16_t float32_t TPosition QuePosition Hardware HardEvent TEventID TQueConfig "
    "FixpipeConfig IsResetLoad3dConfig IsSameType Conditional PrimT SupportType Std DivCeil ConstCeil AlignUp "
    "CeilDivision CeilDiv GetDataBlockSizeInBytes GetScalarBitcodeValue GetShapeSize PopStackBuffer printf PRINTF "
    "assert ascendc_assert PlatformAscendC PlatformAscendCManager"
).split()

# Basic functions that the vendor declares for every chip and that dav-2201 lacks.
OTHER_CHIPS = (
    "Ands Ors Subs Divs Scatter Interleave DeInterleave Neg Mull Prelu AbsSub ExpSub MulsCast Truncate".split()
)
# The same for overloads: the parameter struct, the function that takes it, and its fields.
OTHER_CHIPS_FORMS = (
    ("LoadData2DParamsV2", "LoadData", "mStartPosition kStartPosition mStep kStep srcStride dstStride ifTranspose sid"),
)
