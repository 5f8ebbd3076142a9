"""Calls that set or read a mode register."""

from ascsim.isa.model import Call, Family, native, routine, steady

FAMILY = Family()
instruction, function = FAMILY.instruction, FAMILY.function

T = "class T"
SET_REGISTER = instruction("SetRegister", steady("set_register", "index value"))
GET_REGISTER = instruction("GetRegister", native("get_register", "index"))
READ_CONTROL = instruction("GetCtrl", native("read_control"))
WRITE_CONTROL = instruction("SetCtrl", native("write_control", "mask value"))


def set_register(name: str, value: object, offset: str = "0") -> Call:
    return SET_REGISTER(index=f"int(Register::{name}) + {offset}", value=value)


def read_register(name: str) -> str:
    return f"::ascsim::control(Op::GetRegister, Register::{name}).result"


SET_MASK = instruction("SetVectorMask", steady("set_mask", "maskForm mask0 mask1"))
_MASK_TEMPLATE = "class T, MaskMode mode = MaskMode::NORMAL"
function(
    "SetVectorMask",
    "uint64_t maskHigh, uint64_t maskLow",
    SET_MASK(maskForm="MaskForm::BITS", mask0="maskLow", mask1="maskHigh"),
    template=_MASK_TEMPLATE,
)
function(
    "SetVectorMask",
    "int32_t len",
    SET_MASK(maskForm="mode == MaskMode::COUNTER ? MaskForm::BITS : MaskForm::LANES", mask0="len"),
    template=_MASK_TEMPLATE,
)
_FULL_MASK = SET_MASK(maskForm="MaskForm::BITS", mask0=-1, mask1=-1)
function("ResetMask", "", _FULL_MASK)
function("SetMaskCount", "", set_register("mask_counter", 1))
function("SetMaskNorm", "", set_register("mask_counter", 0))

_ATOMIC = instruction("SetAtomic", steady("set_atomic", "operation dtype"))
for _name, _operation in (("Add", "ADD"), ("Max", "MAX"), ("Min", "MIN")):
    function(f"SetAtomic{_name}", "", _ATOMIC(operation=f"AtomicOp::{_operation}", dtype="dtype_of<T>"), template=T)
function("SetAtomicType", "", _ATOMIC(operation=read_register("atomic_op"), dtype="dtype_of<T>"), template=T)
_NO_ATOMIC = set_register("atomic_op", "AtomicOp::NONE")
function("DisableDmaAtomic SetAtomicNone", "", _NO_ATOMIC)

function(
    "InitSocState",
    "",
    _NO_ATOMIC,
    _FULL_MASK,
    *(set_register(name, 0) for name in ("mask_counter", "load_pad", "load_boundary")),
)
function(
    "SetPadValue",
    "T paddingValue",
    set_register("pad_value", "::ascsim::bits(paddingValue)"),
    set_register("pad_value_set", 1),
    template="class T, TPosition pos = TPosition::MAX",
)

_SATURATION = "SaturationMode mode"
_KNOWN_MODE = 'static_assert(mode != SaturationMode::FLOAT8, "not a mode of dav-2201");'
function(
    "SetSaturationFlag",
    "bool enableSat",
    _KNOWN_MODE,
    'if (mode == SaturationMode::INT && enableSat) ::ascsim::unsupported("saturation of integers");',
    set_register("saturate_float", "enableSat", offset="(mode == SaturationMode::CAST)").when(
        "mode != SaturationMode::INT"
    ),
    template=_SATURATION,
)
function(
    "GetSaturationFlag",
    "",
    _KNOWN_MODE,
    "if (mode == SaturationMode::INT) return false;",
    f"return mode == SaturationMode::CAST ? {read_register('saturate_cast')} : {read_register('saturate_float')};",
    template=_SATURATION,
    returns="bool",
)
_BITS = "int8_t startBit, int8_t endBit"
_BIT_48 = 'static_assert(startBit == 48 && endBit == 48, "dav-2201 offers only bit 48 of CTRL");'
function("SetCtrlSpr", "int64_t value", _BIT_48, set_register("saturate_float", "!value"), template=_BITS)
function("GetCtrlSpr", "", _BIT_48, f"return !{read_register('saturate_float')};", template=_BITS, returns="int64_t")

function("SetDeqScale", "half scale", set_register("deq_scale", "::ascsim::bits(scale)"))
function(
    "SetDeqScale",
    "float scale, int16_t offset, bool signMode",
    set_register("deq_scale", "::ascsim::bits(scale) | int64_t(offset & 0x1FF) << 37 | int64_t(signMode) << 46"),
)
function(
    "SetDeqScale",
    "Local<T> vdeq, VdeqInfo info",
    instruction("SetDeqScale", routine("store_dequant_table", "vdeqScale vdeqOffset vdeqSignMode"), "S", "vdeq")(),
    template=T,
)


def _typed(register: str) -> str:
    return f"::ascsim::from_bits<T>({read_register(register)})"


function("GetReduceRepeatSumSpr GetAccVal", "", f"return {_typed('reduce_sum')};", template=T, returns="T")
_EXTREME = "GetReduceRepeatMaxMinSpr GetReduceMaxMinCount"
function(
    _EXTREME,
    "T& value, T& index",
    f"value = {_typed('reduce_value')};",
    f"index = {_typed('reduce_index')};",
    template=T,
)
function("GetGatherMaskRemainCount", "", f"return {read_register('kept_count')};", returns="int64_t")
function(
    "GetMrgSortResult",
    ", ".join(f"uint16_t& list{index}" for index in range(4)),
    f"const int64_t counts = {read_register('merged_counts')};",
    *(f"list{index} = uint16_t(counts >> {16 * index});" for index in range(4)),
)
