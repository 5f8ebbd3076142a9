"""The vendor's C API, c_api/asc_simd.h: the same instructions, called with pointers. Only C++ programs have it."""

import functools
import re
from collections.abc import Iterator

from ascsim.isa import movement, registers, sync
from ascsim.isa.arch import Arch
from ascsim.isa.model import Call, Function, Instruction, arguments
from ascsim.isa.vector import count_form

_ALL_PIPES = sync.BARRIER(pipe="PIPE_ALL")
_ROUNDINGS = ("", "_rn", "_rd", "_ru", "_rna", "_rz", "_ro")  # in the order of RoundMode
_TYPE_NAMES = {"f16": "half", "bf16": "bfloat16", "f32": "float"}
_VALUE = "std::common_type_t<T> value"  # which takes no part in deducing T
_IN_L1 = "unsynced(c_operand(plain({})))"
_ORDERS = {
    "value_index": "VALUE_INDEX",
    "index_value": "INDEX_VALUE",
    "only_value": "ONLY_VALUE",
    "only_index": "ONLY_INDEX",
}


def _instruction(arch: Arch, name: str) -> Instruction:
    return next(entry for entry in arch.instructions if entry.name == name)


def _define(name: str, args: str, *steps: Call | str, returns: str = "void") -> Function:
    template = ", ".join(f"class {kind}" for kind in dict.fromkeys(re.findall(r"\b([TU])\*", args)))
    return Function(f"asc_{name}", template, arguments(args), steps, returns, is_global=True)


def _operands(entry: Instruction) -> dict[str, str]:
    return {operand.name: f"::ascsim::unsynced(::ascsim::c_operand({operand.name}))" for operand in entry.operands}


def _with_sync(name: str, args: str, call: Call) -> list[Function]:
    return [_define(name, args, call), _define(f"{name}_sync", args, call, _ALL_PIPES)]


def _vector(
    name: str, entry: Instruction, head: str, strides: str = "", dense: dict[str, int] | None = None, **bindings: object
) -> Iterator[Function]:
    """A form with a count, the same with a wait for every pipe, and one with repeats under the current mask."""
    bindings |= _operands(entry)
    yield from _with_sync(name, f"{head}, uint32_t count", entry(**count_form(), **(dense or {}), **bindings))
    roles = ("dst", "src0", "src1")[: len(entry.operands)]
    names = strides.split() or [f"{role}{step}Stride" for step in ("Blk", "Rep") for role in roles]
    tail = ", ".join(f"{'uint8_t' if 'src1' in head else 'uint16_t'} {stride}" for stride in names)
    yield _define(name, f"{head}, uint8_t repeatTime, {tail}", entry(maskForm="MaskForm::REGISTER", **bindings))


def _lane_by_lane(arch: Arch) -> Iterator[Function]:
    for entry in arch.instructions:
        if name := entry.spellings.c.removeprefix("asc_"):
            has_scalar = entry.spellings.has_scalar
            target, source = "TT" if not entry.has_mixed_types else "UT" if has_scalar else "TU"
            head = [f"{target}* dst", *(f"{source}* {src.name}" for src in entry.operands[1:]), *[_VALUE] * has_scalar]
            yield from _vector(name, entry, ", ".join(head), scalar="::ascsim::bits(value)" if has_scalar else 0)
    adds = _instruction(arch, "Adds")
    yield from _vector("sub_scalar", adds, f"T* dst, T* src, {_VALUE}", scalar="::ascsim::bits(T(-value))")


def _conversions(arch: Arch) -> Iterator[Function]:
    cast = _instruction(arch, "Cast")
    for signature in cast.signatures:
        if signature.types != ("f16", "s32"):
            target, source = (arch.dtypes[dtype] for dtype in signature.types)
            name = "2".join(_TYPE_NAMES.get(dtype.short, dtype.name) for dtype in (source, target))
            mode = signature.variant or 0
            yield from _vector(name + _ROUNDINGS[mode], cast, f"{target.cpp}* dst, {source.cpp}* src", mode=mode)


def _reductions(arch: Arch) -> Iterator[Function]:
    def define(name: str, instruction: str, scope: str, kind: str, order: str = "ONLY_VALUE") -> Iterator[Function]:
        strides = {"dstRepStride": 1, "srcBlkStride": 1, "srcRepStride": 8}
        modes = {"kind": f"ReduceType::{kind.upper()}", "scope": f"ReduceScope::{scope}"}
        modes["order"] = f"ReduceOrder::ORDER_{order}"
        return _vector(name, _instruction(arch, instruction), "T* dst, T* src", " ".join(strides), strides, **modes)

    yield from define("pair_reduce_sum", "ReducePairElem", "PAIR", "sum")
    yield from define("repeat_reduce_sum", "ReduceRepeat", "REPEAT", "sum")
    for kind in ("sum", "max", "min"):
        yield from define(f"datablock_reduce_{kind}", "ReduceDataBlock", "BLOCK", kind)
        for suffix, order in _ORDERS.items() if kind != "sum" else ():
            yield from define(f"repeat_reduce_{kind}_{suffix}", "ReduceRepeat", "REPEAT", kind, order)
    brcb = _instruction(arch, "Brcb")
    args = "T* dst, T* src, uint16_t dstBlkStride, uint16_t dstRepStride, uint8_t repeatTime"
    yield from _with_sync("brcb", args, brcb(**_operands(brcb)))


def _comparisons(arch: Arch) -> Iterator[Function]:
    """Those that write bits to UB. They take whole repeats, whatever the mask."""
    pair = next(entry for entry in arch.instructions if entry.name == "Compare" and len(entry.operands) == 3)
    single = _instruction(arch, "Compares")
    strides = [f"{role}{step}Stride" for step in ("Blk", "Rep") for role in ("dst", "src0", "src1")]
    six = ", ".join(f"uint8_t {stride}" for stride in strides)
    four = ", ".join(f"uint16_t {stride}" for stride in strides if "src1" not in stride)
    for mode in "lt gt eq le ge ne".split():
        how = {"cmpMode": f"CMPMODE::{mode.upper()}", "maskForm": "MaskForm::UNUSED"}
        args = f"uint8_t* dst, T* src0, T* src1, uint8_t repeatTime, {six}"
        yield from _with_sync(mode, args, pair(**how, **_operands(pair)))
        args = f"uint8_t* dst, T* src0, {_VALUE}, uint8_t repeatTime, {four}"
        call = single(**how, **_operands(single), scalar="::ascsim::bits(value)", useScalar=1)
        yield from _with_sync(f"{mode}_scalar", args, call)


def _copies(arch: Arch) -> Iterator[Function]:
    """Sizes are in bytes."""
    ends, pad = _operands(movement.COPY), _instruction(arch, "DataCopyPad")
    bursts = "uint16_t blockCount, uint16_t blockLen, uint16_t srcStride, uint16_t dstStride"
    for route in ("gm2ub", "ub2gm", "ub2ub"):
        head = "void* dst, const void* src"
        yield from _with_sync(f"copy_{route}", f"{head}, uint32_t count", movement.COPY(**ends, useCount=1))
        yield _define(f"copy_{route}", f"{head}, {bursts}", movement.COPY(**ends))
    for route in ("gm2ub", "ub2gm"):
        yield from _with_sync(f"copy_{route}_align", "T* dst, T* src, uint32_t blockLen", pad(**ends, blockCount=1))


def _stepped_copies(arch: Arch) -> Iterator[Function]:
    """Their strides are bytes, from the start of one burst to the start of the next."""
    pad, head = _instruction(arch, "DataCopyPad"), "T* dst, T* src, uint16_t blockCount, uint32_t blockLen"
    ends = _operands(pad)
    loads, stores = (
        pad(**ends | {end: f"::ascsim::with_l2_mode({ends[end]}, cacheMode)"}, inSteps=1) for end in ("src", "dst")
    )
    for load, store in (("uint8_t", "uint8_t"), ("asc_load_l2_cache_mode", "asc_store_l2_cache_mode")):
        padding = "uint8_t leftPadding, uint8_t rightPadding, bool isPad"
        strides = "uint64_t srcStride, uint32_t dstStride"
        yield _define("copy_gm2ub_align", f"{head}, {padding}, {load} cacheMode, {strides}", loads)
        yield _define("copy_ub2gm_align", f"{head}, {store} cacheMode, uint64_t dstStride, uint32_t srcStride", stores)
    yield _define(
        "copy_gm2l1_align",
        f"{head.replace('T* dst', '__cbuf__ T* dst')}, {padding}, uint8_t cacheMode, {strides}",
        pad(dst=_IN_L1.format("dst"), src=f"::ascsim::with_l2_mode({ends['src']}, cacheMode)", inSteps=1),
    )


def _scale_loads(arch: Arch) -> Iterator[Function]:
    """`dst` is a sixteenth of the address of the matrix that the scales belong to."""
    load = next(entry for entry in arch.instructions if entry.handler.name == "load_scales")
    args = (
        "uint64_t dst, __cbuf__ fp8_e8m0_t* src, uint16_t xStartPosition, uint16_t yStartPosition, uint8_t xStep, "
        "uint8_t yStep, uint16_t srcStride, uint16_t dstStride"
    )
    for memory in ("L0A", "L0B"):
        target = f"unsynced(place<Memory::{memory}, uint8_t>(dst * 16))"
        yield _define(f"copy_l12{memory.lower()}_mx", args, load(dst=target, src=_IN_L1.format("src")))


def _control(arch: Arch) -> Iterator[Function]:
    for pair in (
        "init:InitSocState sync_notify:set_flag sync_wait:wait_flag sync_pipe:pipe_barrier get_block_idx:get_block_idx "
        "get_block_num:get_block_num get_sub_block_id:get_subblockid get_sub_block_num:get_subblockdim "
        "get_system_cycle:GetSystemCycle set_mask_count:SetMaskCount set_mask_norm:SetMaskNorm "
        "set_atomic_none:SetAtomicNone"
    ).split():
        name, original = pair.split(":")
        entry = next(function for function in arch.functions if function.name == original)
        yield Function(f"asc_{name}", "", entry.arguments, entry.steps, entry.returns, is_global=True)
    yield _define("sync", "", _ALL_PIPES)
    yield _define("sync_vec", "", _ALL_PIPES)
    yield _define("set_vector_mask", "uint64_t mask1, uint64_t mask0", registers.SET_MASK(maskForm="MaskForm::BITS"))
    yield _define("get_phy_buf_addr", "uint64_t offset", "return core().base + offset;", returns="uint64_t")
    types = {"float": "f32", "float16": "f16", "bfloat": "bf16", "int": "s32", "int8": "s8", "int16": "s16"}
    for operation in ("add", "max", "min"):
        for name, dtype in types.items():
            call = _instruction(arch, "SetAtomic")(operation=f"AtomicOp::{operation.upper()}", dtype=f"DType::{dtype}")
            yield _define(f"set_atomic_{operation}_{name}", "", call)


@functools.cache
def c_functions(arch: Arch) -> list[Function]:
    parts = (
        _lane_by_lane,
        _conversions,
        _reductions,
        _copies,
        _control,
        *([_stepped_copies, _scale_loads] if arch.has_vector_functions else [_comparisons]),
    )
    return [entry for part in parts for entry in part(arch)]
