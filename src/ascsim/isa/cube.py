"""The cube core's instructions: loads into L0, Mmad and Fixpipe."""

import functools

from ascsim.isa.effects import barrier, leaves
from ascsim.isa.model import Call, Family, Signature, combinations, native, same
from ascsim.isa.registers import read_register, set_register

FAMILY = Family()
instruction, function, record = FAMILY.instruction, FAMILY.function, FAMILY.record

T = "class T"
_LOCAL = "Local<T> dst, Local<T> src"
_FROM_L1 = "dst:L0A|L0B src:L1"
_CUBE_TYPES = "s8 u8 s16 u16 f16 bf16 s32 u32 f32"

record(
    "LoadData2DParams",
    "uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint8_t sid, uint16_t dstGap, bool ifTranspose, "
    "uint8_t addrMode",
)
_LOAD_2D = instruction(
    "LoadData",
    native("load_2d", "startIndex repeatTimes srcStride dstGap ifTranspose addrMode:1"),
    {("L0A", "L1"): "MTE1", ("L0B", "L1"): "MTE1", ("L0A", "GM"): "MTE2", ("L0B", "GM"): "MTE2", ("L1", "GM"): "MTE2"},
    "dst:L0A|L0B|L1 src:L1|GM",
    (Signature(("s4",), not_in=("GM",)), *same(_CUBE_TYPES)),
)
for _source in ("Local", "Global"):
    function("LoadData", f"Local<T> dst, {_source}<T> src, LoadData2DParams loadDataParams", _LOAD_2D(), template=T)

record(
    "LoadData2dTransposeParams",
    "uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint16_t dstGap, uint16_t dstFracGap, "
    "uint8_t addrMode",
    "5",
    "6",
)
function(
    "LoadDataWithTranspose",
    f"{_LOCAL}, LoadData2dTransposeParams loadDataParams",
    instruction(
        "LoadDataWithTranspose",
        native("load_transposed", "startIndex repeatTimes srcStride dstGap dstFracGap addrMode:1"),
        "MTE1",
        _FROM_L1,
        (Signature(("s4",), not_in=("L0A",)), *same("s8 u8 f16 bf16 s32 u32 f32")),
    )(),
    template=T,
)

_WINDOW = ("strideW", "strideH", "filterW", "filterH", "dilationFilterW", "dilationFilterH")
_EXTENT = ("kExtension", "mExtension", "kStartPt", "mStartPt")
_SWITCHES = "bool filterSizeW, bool filterSizeH, bool fMatrixCtrl"
record(
    "LoadData3DParamsV2",
    "uint8_t padList[4], uint16_t l1H, uint16_t l1W, uint16_t channelSize, "
    + "".join(f"uint16_t {name}, " for name in _EXTENT)
    + "".join(f"uint8_t {name} = 1, " for name in _WINDOW)
    + f"bool enTranspose, bool enSmallK, T padValue, {_SWITCHES}",
    "17",
    "20",
    template=T,
)
record(
    "LoadData3DParamsV2Pro",
    f"uint16_t channelSize, bool enTranspose, bool enSmallK, {_SWITCHES}, uint64_t extConfig, "
    "uint64_t filterConfig = 0x10101010101",
)
record("LoadDataRepeatParam", "uint16_t repeatStride, uint8_t repeatTime = 1, uint8_t repeatMode")
_LOAD_3D = instruction(
    "LoadData",
    native(
        "load_3d",
        f"channelSize {' '.join(_EXTENT)} strideW:63 strideH:63 {' '.join(_WINDOW[2:])} enTranspose enSmallK "
        "filterSizeW filterSizeH fMatrixCtrl",
    ),
    "MTE1",
    _FROM_L1,
    same("s4 s8 u8 f16 bf16 s32 u32 f32"),
)
function(
    "SetFmatrix",
    "uint16_t l1H, uint16_t l1W, const uint8_t padList[4], FmatrixMode fmatrixMode",
    "int64_t shape = int64_t(l1H) << 16 | l1W;",
    "for (int i = 0; i < 4; ++i) shape |= int64_t(uint64_t(padList[i]) << (32 + 8 * i));",
    set_register("fmatrix_left", "shape", offset="int(fmatrixMode)"),
)
function("SetLoadDataPaddingValue", "T padValue", set_register("load_pad", "::ascsim::bits(padValue)"), template=T)
function("SetLoadDataBoundary", "uint32_t boundaryValue", set_register("load_boundary", "boundaryValue"))
function(
    "SetLoadDataRepeat",
    "LoadDataRepeatParam repeatParams",
    set_register("load_repeat_stride", "repeatParams.repeatStride"),
    set_register("load_repeat_times", "repeatParams.repeatTime"),
    set_register("load_repeat_mode", "repeatParams.repeatMode"),
)
function(
    "LoadData",
    f"{_LOCAL}, const LoadData3DParamsV2<U>& params",
    "if (defaultConfig.isSetFMatrix) SetFmatrix(params.l1H, params.l1W, params.padList, FmatrixMode::FMATRIX_LEFT);",
    "if (defaultConfig.isSetPadding) SetLoadDataPaddingValue(params.padValue);",
    _LOAD_3D(),
    template="class T, const IsResetLoad3dConfig& defaultConfig = IS_RESER_LOAD3D_DEFAULT_CONFIG, class U = T",
)
PACKED_WINDOW = {name: f"uint16_t(params.extConfig >> {16 * index})" for index, name in enumerate(_EXTENT)}
PACKED_WINDOW |= {name: f"uint8_t(params.filterConfig >> {8 * index})" for index, name in enumerate(_WINDOW)}
function("LoadData", f"{_LOCAL}, LoadData3DParamsV2Pro params", _LOAD_3D(**PACKED_WINDOW), template=T)

record(
    "InitConstValueParams",
    "uint16_t repeatTimes, uint16_t blockNum, uint16_t dstGap, T initValue",
    "4",
    "repeatTimes initValue",
    template=T,
)
function(
    "Fill InitConstValue",
    "Local<T> dst, const InitConstValueParams<U>& params",
    instruction(
        "Fill",
        native("fill", "repeatTimes:32767 blockNum:32767 dstGap:32767 initValue"),
        {("L1", "L1"): "MTE2", ("L0A", "L0A"): "MTE1", ("L0B", "L0B"): "MTE1"},
        "dst:L1|L0A|L0B",
        same("f16 u16 s16 f32 s32 u32", "set_l1") + same("bf16"),
    )(initValue="::ascsim::bits(params.initValue)"),
    template="class T, class U = T",
)

record(
    "MmadParams",
    "uint16_t m, uint16_t n, uint16_t k, bool isBias, int32_t fmOffset, bool enSsparse, bool enWinogradA, "
    "bool enWinogradB, uint8_t unitFlag, bool cmatrixSource, bool cmatrixInitVal = true, bool kDirectionAlign",
    "8",
    "m n k unitFlag cmatrixSource cmatrixInitVal",
)
_MMAD = native(
    "mmad", "m:4095 n:4095 k:4095 isBias unitFlag:3 cmatrixSource cmatrixInitVal kDirectionAlign sparse hasBias"
)
_MATRICES = "dst:L0C@1024 fm:L0A filter:L0B bias:BT|L0C"
_NO_BIAS = "::ascsim::Operand{0, 0, 0, Memory::BT, DType::f32}"
_MMAD_TYPES = (
    Signature(("f32", "f16", "f16"), None, "mmad", "f32f16f16"),
    Signature(("f32", "f32", "f32"), None, "mmad", "f32f32f32"),
    Signature(("s32", "s8", "s8"), None, "mmad", "s32s8s8"),
    *combinations("f32,bf16,bf16 s32,s4,s4"),
)
_DENSE = instruction("Mmad", _MMAD, "M", _MATRICES, _MMAD_TYPES)
_HEAD = "Local<T> dst, Local<U> fm, Local<S> filter"
_T_U_S = "class T, class U, class S"
function(
    "Mmad",
    f"{_HEAD}, MmadParams mmadParams",
    _DENSE(bias=_NO_BIAS),
    template=_T_U_S,
)
function(
    "Mmad",
    f"{_HEAD}, Local<V> bias, MmadParams mmadParams",
    _DENSE(hasBias=1),
    template=f"{_T_U_S}, class V",
)
function(
    "MmadWithSparse",
    "Local<T> dst, Local<U> fm, Local<U> filter, MmadParams mmadParams",
    instruction("MmadWithSparse", _MMAD, "M", _MATRICES, combinations("s32,s8,s8"))(sparse=1, bias=_NO_BIAS, isBias=0),
    template="class T = int32_t, class U = int8_t",
)
function(
    "LoadDataWithSparse",
    f"{_LOCAL}, Local<U> idx, LoadData2DParams loadDataParam",
    instruction(
        "LoadDataWithSparse",
        native("load_sparse", "startIndex repeatTimes"),
        "MTE1",
        "dst:L0B src:L1 idx:L1",
        combinations("s8,s8,u8"),
    )(),
    template="class T = int8_t, class U = uint8_t",
)

function("SetHF32Mode", "bool hf32Mode", set_register("hf32", "hf32Mode"))
function("SetHF32Mode", "HF32Mode mode", set_register("hf32", "mode == HF32Mode::ENABLE"))
function("SetHF32TransMode", "bool hf32TransMode", set_register("hf32_ties_to_zero", "hf32TransMode"))
function(
    "SetHF32TransMode", "HF32TransMode mode", set_register("hf32_ties_to_zero", "mode == HF32TransMode::NEAREST_ZERO")
)

record(
    "FixpipeParamsV220",
    "uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride, bool reluEn, QuantMode_t quantPre, "
    "uint64_t deqScalar, uint16_t ndNum = 1, uint16_t srcNdStride, uint16_t dstNdStride, uint8_t unitFlag, "
    "bool isChannelSplit",
    "5",
    "11",
    "12",
)
record(
    "DataCopyCO12DstParams",
    "uint16_t nSize, uint16_t mSize, uint32_t dstStride, uint16_t srcStride, QuantMode_t quantPre, uint8_t reluPre, "
    "bool channelSplit, bool nz2ndEn, uint8_t sid, uint8_t unitFlag",
    "8",
)
record("QuantParams", "QuantMode_t quantPre, uint64_t deqScalar", "1", "2")
record(
    "Nz2NdParams",
    "bool nz2ndEn, uint16_t ndNum = 1, uint16_t srcNdStride, uint16_t dstNdStride, uint16_t originalNSize",
)
record(
    "FixpipeParams",
    "uint16_t cburstNum, uint16_t burstLen, uint16_t srcStride, uint32_t dstStride, QuantParams quantParams, "
    "bool reluEn, Nz2NdParams nz2ndParams, uint8_t unitFlag",
    "4",
    template="class T = int32_t",
)

_QUANT_MODES = (
    "f32,f32 s32,s32",
    "f16,f32",
    "bf16,f32",
    *["f16,s32"] * 2,
    *["s8,f32 u8,f32"] * 2,
    *["s8,s32 u8,s32"] * 2,
    *["f16,f32"] * 2,
    *["s16,s32"] * 2,
)
_FIXPIPE_TYPES = [
    pair._replace(variant=mode, not_in=() if mode else ("L1",))
    for mode, pairs in enumerate(_QUANT_MODES)
    for pair in combinations(pairs)
]
_FIXPIPE = native(
    "fixpipe",
    "nSize:4095 mSize srcStride dstStride reluEn:1 quantPre deqScalar ndNum srcNdStride:512 dstNdStride unitFlag:3 "
    "isChannelSplit nz2ndEn",
)
_MODE = "quantPre:QuantMode_t"
_SCALED = instruction(
    "Fixpipe", _FIXPIPE, "FIX", "dst:GM|L1 src:L0C cbufWorkspace:L1|FB", _FIXPIPE_TYPES, variant=_MODE
)
# Without a table in L1, the one that SetFixPipeConfig named in the Fixpipe buffer applies.
_PLAIN = functools.partial(_SCALED, cbufWorkspace="::ascsim::Operand{0, 0, 0, Memory::FB, DType::u64}")
_CONFIGURED = "class T, class U, const FixpipeConfig& config = CFG_ROW_MAJOR"
_ROW_MAJOR = "config.format == CO2Layout::ROW_MAJOR"


def _prepare(to_gm: bool, to_nd: str, matrices: str, quantization: str) -> list[Call]:
    """Fixpipe sets the registers that DataCopy reads, and on its way to GM it waits for the FIX pipe."""
    has_scalar = " || ".join(f"{quantization}.quantPre == {mode}" for mode in ("DEQF16", "QF322B8_PRE", "REQ8"))
    scalar = leaves(quant_scalar=f"{quantization}.deqScalar").when(has_scalar)
    layout = leaves(
        nd_count=f"{matrices}.ndNum", nd_src_stride=f"{matrices}.srcNdStride", nd_dst_stride=f"{matrices}.dstNdStride"
    )
    return [scalar, layout.when(to_nd), barrier("FIX")] if to_gm else [scalar]


for _target in ("Global", "Local"):
    _head, _to_gm = f"{_target}<T> dst, Local<U> src", _target == "Global"
    # Only the route to GM can turn NZ into ND, or split channels.
    _layout = {"nz2ndEn": _ROW_MAJOR} if _to_gm else {"nz2ndEn": "false", "isChannelSplit": "false"}
    _before = _prepare(_to_gm, _ROW_MAJOR, "intriParams", "intriParams")
    function("Fixpipe", f"{_head}, FixpipeParamsV220 intriParams", *_before, _PLAIN(**_layout), template=_CONFIGURED)
    function(
        "Fixpipe",
        f"{_head}, Local<S> cbufWorkspace, FixpipeParamsV220 intriParams",
        *_before[1:2],
        barrier("FIX"),
        leaves(quant_address=0),
        _SCALED(**_layout),
        template=f"{_CONFIGURED}, class S = uint64_t",
    )
    function(
        "DataCopy",
        f"{_head}, DataCopyCO12DstParams params",
        _PLAIN(
            reluEn="params.reluPre",
            isChannelSplit="params.channelSplit",
            deqScalar=read_register("quant_scalar"),
            ndNum=f"params.nz2ndEn ? {read_register('nd_count')} : 1",
            srcNdStride=read_register("nd_src_stride"),
            dstNdStride=read_register("nd_dst_stride"),
        ),
        template="class T, class U",
    )
    # The old form counts bursts of one 16-column strip, and gives gaps where the new one gives strides.
    _start = "const int64_t rows = params.burstLen * 32 / (16 * sizeof(U)); const Nz2NdParams& nd = params.nz2ndParams;"
    _before = _prepare(_to_gm, "nd.nz2ndEn", "nd", "params.quantParams")
    _old = dict(
        nSize="nd.nz2ndEn && nd.originalNSize ? nd.originalNSize : params.cburstNum * 16",
        mSize="rows",
        srcStride="(rows + 15) / 16 * 16 + params.srcStride * 16",
        dstStride="nd.nz2ndEn ? params.dstStride : params.dstStride + rows * (sizeof(T) > 1 ? sizeof(T) / 2 : 1)",
        quantPre="params.quantParams.quantPre",
        deqScalar="params.quantParams.deqScalar",
        **{name: f"nd.{name}" for name in ("nz2ndEn", "ndNum", "srcNdStride", "dstNdStride")},
    )
    function(
        "Fixpipe",
        f"{_head}, const FixpipeParams<U>& params",
        _start,
        *_before,
        _PLAIN(**_old),
        template="class T, class U",
    )
    function(
        "Fixpipe",
        f"{_head}, Local<S> cbufWorkspace, const FixpipeParams<U>& params",
        _start,
        *_before[1:2],
        barrier("FIX"),
        leaves(quant_address=0),
        _SCALED(**_old),
        template="class T, class U, class S",
    )

function("SetFixpipePreQuantFlag", "uint64_t config", set_register("quant_scalar", "config"))
function(
    "SetFixpipeNz2ndFlag",
    "uint16_t ndNum, uint16_t srcNdStride, uint16_t dstNdStride",
    set_register("nd_count", "ndNum"),
    set_register("nd_src_stride", "srcNdStride"),
    set_register("nd_dst_stride", "dstNdStride"),
)
_CLEAR_UNIT_FLAGS = instruction("SetFixPipeConfig", native("clear_unit_flags", "isUnitFlag"))
_TABLE = "::ascsim::operand(quantPre).address"
for _arguments, _template, _address in (
    ("Local<T> reluPre, ", T, _TABLE),
    ("", "class T, bool setRelu = false", f"setRelu ? 0 : {_TABLE}"),
):
    function(
        "SetFixPipeConfig",
        f"{_arguments}Local<T> quantPre, bool isUnitFlag = false",
        set_register("quant_address", _address),
        _CLEAR_UNIT_FLAGS(),
        template=_template,
    )
