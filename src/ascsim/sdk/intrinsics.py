"""The compiler's raw intrinsics, as calls of the basic API that leave the mask register as it is."""

import re
from collections.abc import Iterator

from ascsim.isa.arch import Arch
from ascsim.isa.model import Instruction
from ascsim.sdk import signatures

_HEAD = """#pragma once
#include "ascsim/instructions.h"
enum class Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
namespace ascsim {
template <class As = void, class T> auto local(const T* pointer) {
    using Element = std::conditional_t<std::is_void_v<As>, T, As>;
    const Operand place = pointer_operand((const Element*)pointer);
    return AscendC::LocalTensor<Element>(View{place, MEMORY_WINDOW, AscendC::TPosition::VECCALC});
}
template <class As> auto global(const void* pointer) {
    AscendC::GlobalTensor<As> tensor;
    return tensor.SetGlobalBuffer((__gm__ As*)pointer), tensor;
}
// The mask registers as they are now, for a call that takes them as arguments and then resets them.
struct KeptMask {
    const uint64_t counts = control(Op::GetRegister, Register::mask_counter).result;
    const uint64_t bits[2] = {uint64_t(control(Op::GetRegister, Register::mask_low).result),
                              uint64_t(control(Op::GetRegister, Register::mask_high).result)};
    void restore() const {
        counts ? AscendC::SetMaskCount() : AscendC::SetMaskNorm();
        AscendC::SetVectorMask<half>(bits[1], bits[0]);
    }
};
}
namespace AscendC {
// The older form gives the register's bits.
ASCSIM_API int64_t GetAccVal() { return GetAccVal<int64_t>(); }
}
"""
_REDUCTIONS = "vcgadd:BlockReduceSum vcgmax:BlockReduceMax vcgmin:BlockReduceMin vcpadd:PairReduceSum"
_REGISTERS = "set_mask_count:SetMaskCount set_mask_norm:SetMaskNorm set_atomic_none:SetAtomicNone"

_KEPT = "uint64_t(0), repeat"  # in place of a mask
_FOUR = "uint8_t repeat, uint16_t dstBlock, uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat"
_FOUR_GIVEN = "{dstBlock, srcBlock, uint8_t(dstRepeat), uint8_t(srcRepeat)}"
_SIX_NAMES = "dstBlock, aBlock, bBlock, dstRepeat, aRepeat, bRepeat"
_SIX = "uint8_t repeat, uint8_t " + _SIX_NAMES.replace(", ", ", uint8_t ")
_SIX_GIVEN = f"BinaryRepeatParams{{{_SIX_NAMES}}}"
_THREE = "T* dst, T* src, uint8_t repeat, uint16_t dstRepeat, uint16_t srcBlock, uint16_t srcRepeat"
_THREE_GIVEN = "dstRepeat, srcBlock, srcRepeat"
_BURSTS = "void* dst, const void* src, uint8_t, uint16_t count"
_SCALAR = "std::common_type_t<T> value"

Entry = tuple[str, str, str]  # a name, its parameters and its body


def _pairs(text: str) -> Iterator[list[str]]:
    return (word.split(":") for word in text.split())


def _lane_by_lane(entry: Instruction) -> Entry:
    sources, has_scalar = "ab"[: len(entry.operands) - 1], entry.spellings.has_scalar
    source, types = ("U", "T, U") if entry.has_mixed_types else ("T", "T")
    declared = [
        "T* dst",
        *(f"{source}* {name}" for name in sources),
        *[f"std::common_type_t<{source}> value"] * has_scalar,
    ]
    given = [*(f"local({name})" for name in ("dst", *sources)), *["value"] * has_scalar, _KEPT]
    tail, strides = ((_FOUR, "dstBlock, dstRepeat"), (_FOUR, _FOUR_GIVEN), (_SIX, _SIX_GIVEN))[len(sources)]
    return (
        entry.spellings.raw,
        ", ".join([*declared, tail]),
        f"{entry.name}<{types}, false>({', '.join(given)}, {strides})",
    )


def _arithmetic(arch: Arch) -> Iterator[Entry]:
    yield from (_lane_by_lane(entry) for entry in arch.instructions if entry.spellings.raw)
    for signature in next(entry for entry in arch.instructions if "converts" in entry.traits).signatures:
        if signature.intrinsic and signature.token != "s322f16":
            types = ", ".join(arch.dtypes[dtype].cpp for dtype in signature.types)
            check = f"static_assert(std::is_same_v<void(T, U), void({types})>); "
            mode = f"RoundMode({signature.variant})"
            body = f"{check}Cast<T, U, false>(local(dst), local(a), {mode}, {_KEPT}, {_FOUR_GIVEN})"
            yield f"vconv_{signature.token}", f"T* dst, U* a, {_FOUR}", body


def _reductions() -> Iterator[Entry]:
    for name, api in _pairs(_REDUCTIONS):
        yield name, _THREE, f"{api}<T, false>(local(dst), local(src), repeat, 0, {_THREE_GIVEN})"
    whole = f"<T, false>(local(dst), local(src), 0, repeat, {_THREE_GIVEN}"
    refusal = 'if (accumulates) unsupported("vcadd into the accumulator"); '
    yield "vcadd", f"{_THREE}, bool accumulates = false", f"{refusal}WholeReduceSum{whole})"
    for name, api in _pairs("vcmax:WholeReduceMax vcmin:WholeReduceMin"):
        yield name, f"{_THREE}, Order_t order", f"{api}{whole}, ReduceOrder(order))"
    parameters = "T* dst, T* src, uint16_t dstBlock, uint16_t dstRepeat, uint8_t repeat"
    body = "Brcb(local(dst), local(src), repeat, {dstBlock, dstRepeat})"
    yield "vbrcb", parameters, f"const KeptMask mask; {body}; mask.restore()"


def _selection() -> Iterator[Entry]:
    for mode in "lt gt eq le ge ne".split():
        how, head = f"CMPMODE::{mode.upper()}", "<T, U, false>(local(dst), local(a)"
        body = f"Compare<T, false>(local(a), local(b), {how}, uint64_t(0), {_SIX_GIVEN})"
        yield f"vcmp_{mode}", f"T* a, T* b, {_SIX}", body
        yield f"vcmpv_{mode}", f"U* dst, T* a, T* b, {_SIX}", f"Compare{head}, local(b), {how}, {_KEPT}, {_SIX_GIVEN})"
        body = f"CompareScalar{head}, value, {how}, {_KEPT}, {_FOUR_GIVEN})"
        yield f"vcmpvs_{mode}", f"U* dst, T* a, {_SCALAR}, {_FOUR}", body
    yield "set_cmpmask", "T* src", "SetCmpMask(local<uint8_t>(src))"
    yield "get_cmpmask", "T* dst", "GetCmpMask(local<uint8_t>(dst))"
    by_tensors = f"(local(dst), local(a), local<T>(b), repeat, {_SIX_GIVEN})"
    body = (
        f"mode == 1 ? Select(local(dst), local<uint8_t>(b), local(a), repeat, {_SIX_GIVEN}) : mode ? "
        f"Select<T, SELMODE::VSEL_TENSOR_TENSOR_MODE>{by_tensors} : Select<T, SELMODE::VSEL_CMPMASK_SPR>{by_tensors}"
    )
    yield "vsel", f"T* dst, T* a, U* b, {_SIX}, uint8_t mode = 0", body


def _gathering() -> Iterator[Entry]:
    parameters = "T* dst, T* a, U* b, uint16_t repeat, uint8_t aBlock, uint8_t mode, uint16_t aRepeat, uint8_t bRepeat"
    rest = "mask.counts, mask.bits[0], {aBlock, repeat, aRepeat, bRepeat}, kept)"
    body = f"mode ? GatherMask(local(dst), local(a), mode, {rest} : GatherMask(local(dst), local(a), local(b), {rest}"
    yield "vreducev2", parameters, f"const KeptMask mask; uint64_t kept; {body}; mask.restore()"
    yield "get_rsvd_cnt", "", "return GetGatherMaskRemainCount()"
    # The address is an offset in UB, or what is left of one of our pointers in 32 bits.
    source = (
        "const uint32_t rebased = address - uint32_t(core().base), at = rebased < MEMORY_WINDOW ? rebased : address; "
        "const auto src = local((T*)(core().base + at - at % 32))"
    )
    body = "Gather(local(dst), src, local<uint32_t>(offsets), at % 32, mask.bits, repeat, dstRepeat)"
    parameters = "T* dst, U* offsets, uint32_t address, uint16_t dstRepeat, uint8_t repeat"
    yield "vgather", parameters, f"const KeptMask mask; {source}; {body}"


def _copies() -> Iterator[Entry]:
    spaces = {"gm": "global", "ubuf": "local"}
    for source, target in _pairs("gm:ubuf ubuf:gm ubuf:ubuf"):
        name, operands = f"copy_{source}_to_{target}", f"{spaces[target]}<T>((T*)dst), {spaces[source]}<T>((T*)src)"
        body = f"using T = uint8_t; DataCopy({operands}, DataCopyParams{{count, length, srcGap, dstGap}})"
        yield name, f"{_BURSTS}, uint16_t length, uint16_t srcGap, uint16_t dstGap", body
        for bits in (8, 16, 32) if source != target else ():
            parameters = f"{_BURSTS}, uint32_t length, uint8_t left, uint8_t right, uint32_t srcGap, uint32_t dstGap"
            padding = ", DataCopyPadExtParams<T>{false, left, right, 0}" * (source == "gm")
            body = f"DataCopyPad({operands}, DataCopyExtParams{{count, length, srcGap, dstGap, 0}}{padding})"
            yield f"{name}_align_b{bits}", parameters, f"using T = uint{bits}_t; {body}"


def _registers() -> Iterator[Entry]:
    yield from ((name, "", f"{api}()") for name, api in _pairs(_REGISTERS))
    yield "set_vector_mask", "uint64_t high, uint64_t low", "SetVectorMask<half>(high, low)"
    yield "set_mov_pad_val", "uint64_t bits", "SetPadValue(uint32_t(bits))"
    yield "icache_preload", "int64_t length", "ICachePreLoad(length)"
    yield "get_acc_val", "", "return GetAccVal()"
    clean = "DataCacheCleanAndInvalid<T, CacheLine::{}>(global<T>((const void*)address))".format
    body = f"using T = uint64_t; entire ? {clean('ENTIRE_DATA_CACHE')} : {clean('SINGLE_CACHE_LINE')}"
    yield "dcci", "const volatile void* address, int entire, int = CACHELINE_OUT", body
    yield "dsb", "mem_dsb_t", "DataSyncBarrier<MemDsbT::ALL>()"
    yield "clz", "uint64_t value", "return CountLeadingZero(value)"


def entries(arch: Arch) -> list[Entry]:
    return [*_arithmetic(arch), *_reductions(), *_selection(), *_gathering(), *_copies(), *_registers()]


def _space_of(function: str, pointer: str) -> str:
    return "__gm__ " if pointer == "address" else signatures.space_of(function, pointer)


def _function(name: str, parameters: str, body: str) -> str:
    """Each is a template, so that it costs little until it is called."""
    types = [f"class {letter}" for letter in "TU" if f"{letter}* " in parameters] or ["class Later = uint16_t"]
    if "using T = " in body:
        element, _, body = body.removeprefix("using T = ").partition("; ")
        types = [f"class T = {element}"]
    scope = "using namespace ::ascsim; using namespace ::AscendC;"
    pointers = re.findall(r"\* (\w+)", parameters)
    parameters = re.sub(r"\w+\* (\w+)", lambda found: _space_of(name, found[1]) + found[0], parameters)
    body = signatures.without_spaces(pointers, f"{body};")
    return f"template <{', '.join(types)}> auto {name}({parameters}) {{ {scope} {body} }}\n"


def header(arch: Arch) -> str:
    return _HEAD + "".join(_function(*entry) for entry in entries(arch))
