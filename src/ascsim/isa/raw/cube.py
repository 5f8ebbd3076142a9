"""The cube's intrinsics: loads into L0, `mad`, and the way out of L0C."""

from collections.abc import Iterator

from ascsim.isa.arch import Arch
from ascsim.isa.effects import leaves
from ascsim.isa.model import Function
from ascsim.isa.raw.defining import define, field, find, place, refuse
from ascsim.isa.registers import read_register, set_register

_FRACTALS = "uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride"
_UNFOLDING = (
    "uint16_t kExtension, uint16_t mExtension, uint16_t kStartPt, uint16_t mStartPt, uint8_t strideW, uint8_t strideH, "
    "uint8_t filterW, uint8_t filterH, uint8_t dilationFilterW, uint8_t dilationFilterH, bool filterSizeW, "
    "bool filterSizeH, bool enTranspose, bool fMatrixCtrl, uint16_t channelSize"
)
_SIZES = "uint16_t m, uint16_t k, uint16_t n"
_START = "bool cmatrixSource, bool cmatrixInitVal"
# The word, the lowest bit and the width of each, in the packed form.
_FIXPIPE_FIELDS = {
    "uint8_t sid": ("xm", 0, 4),
    "uint16_t nSize": ("xm", 4, 12),
    "uint16_t mSize": ("xm", 16, 16),
    "uint32_t dstStride": ("xm", 32, 32),
    "uint16_t srcStride": ("xt", 0, 16),
    "uint8_t unitFlag": ("xt", 32, 2),
    "uint64_t quantPre": ("xt", 34, 5),
    "uint8_t reluEn": ("xt", 39, 3),
    "bool isChannelSplit": ("xt", 42, 1),
    "bool nz2ndEn": ("xt", 43, 1),
}


def _loads(arch: Arch) -> Iterator[Function]:
    plain, turned, unfolded = (
        find(arch, "LoadData", "load_2d"),
        find(arch, "LoadDataWithTranspose"),
        find(arch, "LoadData", "load_3d"),
    )
    for source, target in (("cbuf", "ca"), ("cbuf", "cb"), ("gm", "ca"), ("gm", "cb"), ("gm", "cbuf")):
        from_l1 = source == "cbuf"
        turns = ", bool ifTranspose" * from_l1
        for suffix, element in (("", "T"), ("_s4", "void"))[: 1 + (target != "cbuf")]:
            ends, name = f"__{target}__ {element}* dst, __{source}__ {element}* src", f"{source}_to_{target}"
            forms = {
                f"load_{name}{suffix}": [
                    (f"{_FRACTALS}, uint8_t sid{turns}", plain),
                    (f"{_FRACTALS}, uint16_t dstGap, uint8_t sid{turns}, int addrMode", plain),
                ]
            }
            if from_l1:
                tail = f"{_FRACTALS}, uint16_t dstGap, bool addrMode, uint16_t dstFracGap"
                forms |= {f"load_{name}_transpose{suffix}": [(tail, turned)]}
                forms |= {f"img2colv2_{name}{suffix}": [(_UNFOLDING, unfolded)]}
            for spelled, overloads in forms.items():
                for tail, entry in overloads:
                    yield define(spelled, f"{ends}, {tail}", entry(), element="int4b_t")
    # The upper half of the source's address is that of the indices.
    yield define(
        "load_cbuf_to_cb_sp",
        "__cb__ int8_t* dst, __cbuf__ int8_t* src, uint16_t startIndex, uint8_t repeatTimes",
        find(arch, "LoadDataWithSparse")(idx=place("L1", "upper_address(uint64_t(src))")),
    )


def _multiplying(arch: Arch) -> Iterator[Function]:
    """The upper half of the result's address is that of the bias."""
    packed = place("BT", "upper_address(uint64_t(dst))", "float")
    tail = f"uint8_t unitFlag, bool kDirectionAlign, {_START}"
    older = f"uint8_t featOffset, uint8_t smaskOffset, uint8_t unitFlag, bool kDirectionAlign, bool hasOffset, {_START}"
    for name, left, right in (("mad", "U", "V"), ("mad_s4", "void", "void")):
        head, call = f"__cc__ T* dst, __ca__ {left}* fm, __cb__ {right}* filter", find(arch, "Mmad")(bias=packed)
        yield define(name, f"{head}, {_SIZES}, {tail}", call, element="int4b_t")
        check = refuse("featOffset || smaskOffset || hasOffset", f"{name} with offsets")
        yield define(name, f"{head}, {_SIZES}, {older}", check, call, element="int4b_t")
        call = find(arch, "Mmad")(bias=place("BT", "address", "float"))
        yield define(name, f"{head}, uint64_t address, {_SIZES}, {tail}", call, element="int4b_t")
    yield define(
        "mad_sp",
        f"__cc__ int32_t* dst, __ca__ int8_t* fm, __cb__ int8_t* filter, {_SIZES}, uint8_t unitFlag, {_START}",
        find(arch, "MmadWithSparse")(bias=packed, sparse=1),
    )


def _results(arch: Arch) -> Iterator[Function]:
    call = find(arch, "Fixpipe")(
        cbufWorkspace=place("FB", "0", "uint64_t"),
        deqScalar=read_register("quant_scalar"),
        ndNum=f"nz2ndEn ? {read_register('nd_count')} : 1",
        srcNdStride=f"nz2ndEn && {read_register('nd_count')} > 1 ? {read_register('nd_src_stride')} : 0",
        dstNdStride=read_register("nd_dst_stride"),
    )
    for target in ("gm", "cbuf"):
        name, ends = f"copy_matrix_cc_to_{target}", f"__{target}__ T* dst, __cc__ U* src"
        check = refuse("reluEn > 1", f"{name} with a leaky or parametric ReLU")
        yield define(name, f"{ends}, {', '.join(_FIXPIPE_FIELDS)}", check, call)
        unpacked = ", ".join(field(*where) for where in _FIXPIPE_FIELDS.values())
        yield define(name, f"{ends}, uint64_t xm, uint64_t xt", f"{name}(dst, src, {unpacked});")


def _registers(arch: Arch) -> Iterator[Function]:
    for pair in (
        "set_fmatrix:fmatrix_left set_fmatrix_b:fmatrix_right set_padding:load_pad set_l1_3d_size:load_boundary "
        "set_quant_pre:quant_scalar"
    ).split():
        name, register = pair.split(":")
        yield define(name, "uint64_t config", set_register(register, "config"))
    yield define(
        "set_l3d_rpt",
        "uint64_t config",
        set_register("load_repeat_stride", field("config", 0, 16)),
        leaves(load_repeat_times=field("config", 16, 8), load_repeat_mode=field("config", 24, 1)),
    )
    yield define(
        "set_nd_para",
        "uint64_t config",
        set_register("nd_count", field("config", 0, 16)),
        leaves(nd_src_stride=field("config", 16, 16), nd_dst_stride=field("config", 32, 16)),
    )
    yield define(
        "set_fpc",
        "uint64_t config",
        leaves(quant_address=f"{field('config', 8, 8)} * 128"),
        find(arch, "SetFixPipeConfig")(isUnitFlag="config >> 63"),
    )


def functions(arch: Arch) -> Iterator[Function]:
    for part in (_loads, _multiplying, _results, _registers):
        yield from part(arch)
