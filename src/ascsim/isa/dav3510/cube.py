"""The cube core. L0A holds NZ, loads move rectangles of tiles, Mmad can scale its operands, and Fixpipe reaches UB."""

from ascsim.isa import cube, dav2201, movement
from ascsim.isa.effects import barrier, leaves
from ascsim.isa.model import NOT_SIMULATED, Call, Family, Instruction, Signature, combinations, native, same
from ascsim.isa.registers import read_register, set_register

FAMILY = Family()
instruction, function, record = FAMILY.instruction, FAMILY.function, FAMILY.record

T = "class T"
_LOCAL = "Local<T> dst, Local<T> src"
_FROM_L1 = "dst:L0A|L0B src:L1"
_BYTES = "s8 u8 hif8 e4m3 e5m2"
_WHOLE = f"{_BYTES} s16 u16 f16 bf16 s32 u32 f32"
_LOADED = same(f"{_WHOLE} e2m1 e1m2")
_WIDE_STRIDE = "0xffffffffff"

TO_NZ = instruction(
    "DataCopy",
    native(
        "nd_to_nz",
        f"ndNum:4095 nValue:16384 dValue:2097151 srcNdMatrixStride:{_WIDE_STRIDE} srcDValue:{_WIDE_STRIDE} "
        "dstNzC0Stride:16384 dstNzNStride:16384 dstNzMatrixStride",
    ),
    {("L1", "GM"): "MTE2", ("UB", "GM"): "MTE2", ("L1", "UB"): NOT_SIMULATED},
    "dst:L1|UB src:GM|UB",
    same(f"{_WHOLE} e8m0 e2m1 e1m2"),
)
TO_NZ.relay = movement.COPY.relay
_NZ_STRIDES = "uint64_t srcDValue, uint16_t dstNzC0Stride, uint16_t dstNzNStride, uint32_t dstNzMatrixStride"
record("Nd2NzParams", f"uint16_t ndNum, uint16_t nValue, uint32_t dValue, uint64_t srcNdMatrixStride, {_NZ_STRIDES}")
record("Dn2NzParams", f"uint16_t dnNum, uint16_t nValue, uint32_t dValue, uint64_t srcDnMatrixStride, {_NZ_STRIDES}")
COLUMNS_TO_NZ = instruction(
    "DataCopy",
    native(
        "dn_to_nz",
        f"dnNum:4095 nValue:16384 dValue:2097151 srcDnMatrixStride:{_WIDE_STRIDE} srcDValue:{_WIDE_STRIDE} "
        "dstNzC0Stride:16384 dstNzNStride:16384 dstNzMatrixStride",
    ),
    {("L1", "GM"): "MTE2"},
    "dst:L1 src:GM",
    TO_NZ.signatures,
)
for _record, _call, _default in (("Nd2NzParams", TO_NZ(), ""), ("Dn2NzParams", COLUMNS_TO_NZ(), " = false")):
    function(
        "DataCopy",
        f"Local<T> dst, Global<T> src, {_record} intriParams",
        'if (enableSmallC0) unsupported("DataCopy with enableSmallC0");',
        _call,
        template=f"class T, bool enableSmallC0{_default}",
    )

_FILL = instruction(
    "Fill",
    native("fill", "repeatTimes:32767 blockNum:32767 dstGap:32767 initValue"),
    {("L1", "L1"): "MTE2"},
    "dst:L1",
    same("f16 bf16 u16 s16 f32 s32 u32"),
)

record(
    "LoadData2DParamsV2",
    "uint32_t mStartPosition, uint32_t kStartPosition, uint16_t mStep, uint16_t kStep, int32_t srcStride, "
    "uint16_t dstStride, bool ifTranspose, uint8_t sid",
)
LOAD_TILES = instruction(
    "LoadData",
    native("load_tiles", "mStartPosition kStartPosition mStep:255 kStep:255 srcStride dstStride ifTranspose"),
    {("L0A", "L1"): "MTE1", ("L0B", "L1"): "MTE1", ("L1", "GM"): "MTE2"},
    "dst:L0A|L0B|L1 src:L1|GM",
    _LOADED,
)
function("LoadData", f"{_LOCAL}, LoadData2DParamsV2 params", LOAD_TILES(), template=T)
function("LoadData", "Local<T> dst, Global<T> src, LoadData2DParamsV2 params", LOAD_TILES(ifTranspose=0), template=T)

# The older parameters give one row of tiles. So startIndex counts strides, and a transposing load into L0B ignores it.
_ROW = {"mStep": 1, "kStartPosition": "params.startIndex", "kStep": "params.repeatTimes"}
_GAP = {"dstStride": "params.dstGap + 1"}
function(
    "LoadData",
    f"{_LOCAL}, LoadData2DParams params",
    "const bool is_tile_by_tile = params.ifTranspose && operand(dst).memory == Memory::L0B;",
    LOAD_TILES(**_ROW, **_GAP).when("!is_tile_by_tile"),
    "for (int i = 0; is_tile_by_tile && i < params.repeatTimes; ++i)",
    LOAD_TILES(dst="dst[i * (params.dstGap + 1) * 512 / sizeof(T)]", kStartPosition="i", mStep=1, kStep=1, **_GAP),
    template=T,
)
function(
    "LoadData",
    "Local<T> dst, Global<T> src, LoadData2DParams params",
    LOAD_TILES(**_ROW | {"mStep": "uint8_t(params.srcStride)"}, **_GAP, ifTranspose=0),
    template=T,
)

record(
    "LoadData2DMxParams",
    "uint16_t xStartPosition, uint16_t yStartPosition, uint8_t xStep, uint8_t yStep, uint16_t srcStride, "
    "uint16_t dstStride",
)
LOAD_SCALES = instruction(
    "LoadData", native("load_scales", "xStartPosition yStartPosition xStep yStep srcStride dstStride"), "MTE1", _FROM_L1
)
function(
    "LoadData",
    "Local<U> dst, Local<T> src, Local<fp8_e8m0_t> srcMx, LoadData2DParamsV2 params, LoadData2DMxParams scales",
    LOAD_TILES(),
    LOAD_SCALES(src="srcMx", srcStride="scales.srcStride", dstStride="scales.dstStride"),
    template="class T, class U = T",
)

record(
    "LoadData2dTransposeParamsV2",
    "uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint16_t dstGap, uint16_t dstFracGap, "
    "uint16_t srcFracGap, uint8_t addrMode",
    "6",
    "7",
)
_LOAD_SQUARES = instruction(
    "LoadDataWithTranspose",
    native("load_squares", "startIndex repeatTimes srcStride dstGap dstFracGap srcFracGap addrMode:1"),
    "MTE1",
    "dst:L0B src:L1",
    same("s8 u8 f16 bf16 s32 u32 f32"),
)
function("LoadDataWithTranspose", f"{_LOCAL}, LoadData2dTransposeParamsV2 params", _LOAD_SQUARES(), template=T)
function(
    "LoadDataWithTranspose",
    f"{_LOCAL}, LoadData2dTransposeParams params",
    _LOAD_SQUARES(**{name: f"params.{name} << (sizeof(T) != 2)" for name in ("startIndex", "srcStride")}),
    template=T,
)


def _older(handler: str) -> Instruction:
    return next(entry for entry in cube.FAMILY.instructions if entry.handler.name == handler)


_WINDOWS = _older("load_3d").handler._replace(name="load_windows")
_LOAD_WINDOWS = instruction("LoadData", _WINDOWS, "MTE1", _FROM_L1, same(_WHOLE))
_REPEATS = "uint16_t repeatStride, uint8_t repeatTime = 1, uint8_t repeatMode, uint16_t dstStride"
record("LoadDataRepeatParam", _REPEATS, "3", "4")
record("LoadDataRepeatParamWithStride", _REPEATS)
function(
    "SetLoadDataRepeatWithStride",
    "LoadDataRepeatParamWithStride params",
    "SetLoadDataRepeat({params.repeatStride, params.repeatTime, params.repeatMode});",
    set_register("load_tile_stride", "params.dstStride"),
)
_ROW_TILES = "((params.enTranspose ? params.kExtension : params.mExtension) + 15) / 16"
for _name, _before in (("LoadData", [leaves(load_tile_stride=_ROW_TILES)]), ("LoadDataWithStride", [])):
    function(
        _name,
        f"{_LOCAL}, const LoadData3DParamsV2<U>& params",
        "if (config.isSetFMatrix) SetFmatrix(params.l1H, params.l1W, params.padList, FmatrixMode::FMATRIX_LEFT);",
        "if (config.isSetPadding) SetLoadDataPaddingValue(params.padValue);",
        *_before,
        _LOAD_WINDOWS(),
        template="class T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG, class U = T",
    )
# Like LoadDataWithStride, it leaves the stride to SetLoadDataRepeatWithStride.
function("LoadData", f"{_LOCAL}, LoadData3DParamsV2Pro params", _LOAD_WINDOWS(**cube.PACKED_WINDOW), template=T)

record(
    "MmadParams",
    "uint16_t m, uint16_t n, uint16_t k, bool isBias, int32_t fmOffset, bool enSsparse, bool enWinogradA, "
    "bool enWinogradB, uint8_t unitFlag, bool cmatrixSource, bool cmatrixInitVal = true, bool kDirectionAlign, "
    "bool disableGemv",
    "8",
    "m n k unitFlag cmatrixSource cmatrixInitVal",
)


def _pairs(types: str) -> str:
    return " ".join(f"f32,{left},{right}" for left in types.split() for right in types.split())


_MULTIPLY = native(
    "multiply_tiles", "m:4095 n:4095 k:4095 isBias unitFlag:3 cmatrixSource cmatrixInitVal hasBias disableGemv isScaled"
)
_MATRICES = "dst:L0C@1024 fm:L0A filter:L0B bias:BT|L0C"
_PLAIN_TYPES = f"s32,s8,s8 f32,f16,f16 f32,bf16,bf16 f32,f32,f32 f32,hif8,hif8 {_pairs('e4m3 e5m2')}"
MMAD = instruction("Mmad", _MULTIPLY, "M", _MATRICES, combinations(_PLAIN_TYPES))
SCALED = instruction("MmadMx", _MULTIPLY, "M", _MATRICES, combinations(f"{_pairs('e4m3 e5m2')} {_pairs('e2m1 e1m2')}"))
for _bias, _type, _bindings in (
    ("", "", {"bias": "::ascsim::Operand{0, 0, 0, Memory::BT, DType::f32}"}),
    ("Local<V> bias, ", ", class V", {"hasBias": "1"}),
):
    _arguments = f"Local<T> dst, Local<U> fm, Local<S> filter, {_bias}MmadParams mmadParams"
    _template, _scaled = f"class T, class U, class S{_type}", SCALED(**_bindings, isScaled=1)
    function("MmadMx", _arguments, _scaled, template=_template)
    _calls = _scaled.when("has_scales<U>"), MMAD(**_bindings).when("!has_scales<U>")
    function("Mmad", _arguments, *_calls, template=_template)

record(
    "Nz2DnParams", "uint16_t dnNum = 1, uint16_t srcNzMatrixStride, uint32_t dstDnMatrixStride, uint16_t srcNzC0Stride"
)
record("Nz2NdParams", "uint16_t ndNum = 1, uint16_t srcNdStride, uint32_t dstNdStride")
record(
    "FixpipeParamsArch3510",
    "uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride, QuantMode_t quantPre, uint64_t deqScalar, "
    "bool reluEn, uint8_t unitFlag, uint8_t dualDstCtl, bool subBlockId, ::ascsim::LayoutParams<format> params, "
    "bool isChannelSplit",
    "4",
    template="CO2Layout format",
)

QUANT_MODES = "QF322HIF8_PRE_HYBRID VQF322HIF8_PRE_HYBRID"
# The types of each mode. A mode that multiplies has a twin with a table of scales, whose name starts with V.
_CONVERTING = {"NoQuant": "f32,f32 s32,s32", "F322F16": "f16,f32", "F322BF16": "bf16,f32"}
_MULTIPLYING = {
    "DEQF16": "f16,s32",
    "QF322B8_PRE": "s8,f32 u8,f32",
    "REQ8": "s8,s32 u8,s32",
    "QF322F16_PRE": "f16,f32",
    "QF322BF16_PRE": "bf16,f32",
    "QF322F32_PRE": "f32,f32",
    "QF322FP8_PRE": "e4m3,f32",
    "QF322HIF8_PRE": "hif8,f32",
    "QF322HIF8_PRE_HYBRID": "hif8,f32",
    "QS322BF16_PRE": "bf16,s32",
}


def _fixpipe_types() -> list[Signature]:
    modes = f"{dav2201.ARCH.quant_modes} {QUANT_MODES}".split()
    types = _CONVERTING | _MULTIPLYING | {f"V{mode}": pairs for mode, pairs in _MULTIPLYING.items()}
    return [pair._replace(variant=modes.index(mode)) for mode, pairs in types.items() for pair in combinations(pairs)]


MOVE_OUT = instruction(
    "Fixpipe",
    native(
        "move_results",
        "nSize:4095 mSize srcStride dstStride reluEn:1 quantPre deqScalar ndNum srcNdStride dstNdStride unitFlag:3 "
        "isChannelSplit layout srcRowStride dualDstCtl:2 subBlockId",
    ),
    "FIX",
    "dst:GM|L1|UB src:L0C cbufWorkspace:L1|FB",
    _fixpipe_types(),
    variant="quantPre:QuantMode_t",
)
_NO_TABLE = {"cbufWorkspace": "::ascsim::Operand{0, 0, 0, Memory::FB, DType::u64}"}
_CONFIGURED = "class T, class U, const FixpipeConfig& config = CFG_ROW_MAJOR"
_HAS_SCALAR = " || ".join(f"intriParams.quantPre == {mode}" for mode in _MULTIPLYING)
_SERIES = {"ndNum": "series.count", "srcNdStride": "series.src_stride", "dstNdStride": "series.dst_stride"}
_MOVE = MOVE_OUT(**_SERIES, layout="config.format", srcRowStride="series.row_stride")
_BEFORE: tuple[Call | str, ...] = (
    "const Series series = series_of(intriParams);",
    leaves(nd_count="series.count", nd_src_stride="series.src_stride", nd_dst_stride="series.dst_stride").when(
        "config.format != CO2Layout::NZ"
    ),
    leaves(quant_scalar="intriParams.deqScalar").when(_HAS_SCALAR),
    barrier("FIX"),
)
for _target in ("Global", "Local"):
    _head = f"{_target}<T> dst, Local<U> src"
    # The older struct's fields are passed on as they are, and so have this chip's units.
    for _record in ("FixpipeParamsV220", "const FixpipeParamsArch3510<config.format>&"):
        _plain = _MOVE._replace(bindings=_MOVE.bindings | _NO_TABLE)
        function("Fixpipe", f"{_head}, {_record} intriParams", *_BEFORE, _plain, template=_CONFIGURED)
        function(
            "Fixpipe",
            f"{_head}, Local<S> cbufWorkspace, {_record} intriParams",
            *_BEFORE,
            leaves(quant_address=0),
            _MOVE,
            template=f"{_CONFIGURED}, class S = uint64_t",
        )
    function(
        "DataCopy",
        f"{_head}, DataCopyCO12DstParams params",
        MOVE_OUT(
            **_NO_TABLE,
            dstStride="params.nz2ndEn ? params.dstStride : params.dstStride * 32 / sizeof(T)",
            reluEn="params.reluPre",
            isChannelSplit="params.channelSplit",
            layout="params.nz2ndEn ? CO2Layout::ROW_MAJOR : CO2Layout::NZ",
            deqScalar=read_register("quant_scalar"),
            ndNum=read_register("nd_count"),
            srcNdStride=read_register("nd_src_stride"),
            dstNdStride=read_register("nd_dst_stride"),
        ),
        template="class T, class U",
    )
function(
    "SetFixpipeNz2ndFlag",
    "uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride",
    set_register("nd_count", "ndNum"),
    set_register("nd_src_stride", "srcNdStride"),
    set_register("nd_dst_stride", "dstNdStride"),
)

IN_PLACE = {_older("fill"): _FILL()} | {
    entry: TO_NZ() for entry in movement.FAMILY.instructions if entry.handler.name == "nd_to_nz"
}
KEPT = (_older("clear_unit_flags"),)
# The functions of dav-2201 that those above replace. The oldest form of Fixpipe has no successor.
REPLACED = tuple(entry for entry in cube.FAMILY.functions if entry.name in {own.name for own in FAMILY.functions})
