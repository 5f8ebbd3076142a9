"""The vector pipe's intrinsics. Each works under the mask register, in its present mode."""

from collections.abc import Iterator

from ascsim.isa import selection, sync
from ascsim.isa.arch import Arch
from ascsim.isa.effects import leaves
from ascsim.isa.model import Function, Instruction
from ascsim.isa.raw.defining import define, field, find, place, refuse
from ascsim.isa.registers import read_register

_MASKED = {"maskForm": "MaskForm::REGISTER"}
_SIX_STRIDES = [f"{role}{step}Stride" for step in ("Blk", "Rep") for role in ("dst", "src0", "src1")]
_SIX = "uint8_t repeatTime, " + ", ".join(f"uint8_t {name}" for name in _SIX_STRIDES)
_FOUR = "uint8_t repeatTime, " + ", ".join(f"uint16_t {name}" for name in _SIX_STRIDES if "src1" not in name)
_PACKED = {"repeatTime": field("config", 56, 8)} | {
    name: field("config", 8 * index, 8) for index, name in enumerate(_SIX_STRIDES)
}
_STRIDE_MODES = "bool repeatStrideMode = false, bool strideSizeMode = false"
_VALUE = "::ascsim::bits(value)"
_REDUCING = (
    "__ubuf__ T* dst, __ubuf__ T* src, uint8_t repeatTime, uint16_t dstRepStride, uint16_t srcBlkStride, "
    "uint16_t srcRepStride"
)


def _lane_by_lane(entry: Instruction) -> Iterator[Function]:
    name, has_scalar = entry.spellings.raw, entry.spellings.has_scalar
    source = "U" if entry.has_mixed_types else "T"
    pointers = ["__ubuf__ T* dst", *(f"__ubuf__ {source}* {operand.name}" for operand in entry.operands[1:])]
    head = ", ".join([*pointers, *[f"std::common_type_t<{source}> value"] * has_scalar])
    tail, scalar = _SIX if len(pointers) == 3 else _FOUR, _VALUE if has_scalar else 0
    if entry.name == "ShiftRight":
        yield define(name, f"{head}, {tail}, bool rounds = false", entry(**_MASKED, scalar=scalar, mode="rounds"))
        return
    check = refuse("repeatStrideMode || strideSizeMode", f"{name} with a stride mode")
    yield define(name, f"{head}, {tail}, {_STRIDE_MODES}", check, entry(**_MASKED, scalar=scalar))
    if tail == _SIX:
        yield define(name, f"{head}, uint64_t config", entry(**_MASKED, **_PACKED))


def _conversions(arch: Arch) -> Iterator[Function]:
    def pointer(dtype: str, name: str) -> str:
        return f"__ubuf__ {'void' if dtype == 's4' else arch.dtypes[dtype].cpp}* {name}"

    cast = next(entry for entry in arch.instructions if "converts" in entry.traits)
    for signature in cast.signatures:
        target, source = signature.types
        if signature.token != "s322f16" or not signature.variant:
            name = "deq" if signature.token == "s322f16" else signature.token
            args = f"{pointer(target, 'dst')}, {pointer(source, 'src')}, {_FOUR}"
            yield define(f"vconv_{name}", args, cast(**_MASKED, mode=signature.variant), element="int4b_t")
    for prefix, instruction in (("vaddrelu", "AddReluCast"), ("vsubrelu", "SubReluCast"), ("vmul", "MulCast")):
        for signature in (entry := find(arch, instruction)).signatures:
            target, source = signature.types
            name = f"{prefix}conv_{source}2{target}"
            args = f"{pointer(target, 'dst')}, {pointer(source, 'src0')}, {pointer(source, 'src1')}, {_SIX}"
            check = refuse("isHigh", f"{name} into the upper halves of blocks")
            yield define(name, f"{args}, bool isHigh = false", check, entry(**_MASKED))
    dequantize, args = find(arch, "CastDequant"), f"__ubuf__ T* dst, __ubuf__ int16_t* src, {_FOUR}"
    for is_high, half in enumerate("lh"):
        call = dequantize(**_MASKED, table=place("UB", "0", "uint64_t"), halfBlock=is_high, isVecDeq=0)
        yield define(f"vconv_deqs162b8{half}", args, call)
        # The register holds the table's address in blocks, and the instruction takes it in bytes.
        yield define(
            f"vconv_vdeqs162b8{half}",
            args,
            f"const int64_t blocks = {read_register('deq_scale')};",
            leaves(deq_scale="uint16_t(blocks) * 32"),
            call._replace(bindings=call.bindings | {"isVecDeq": "1"}),
            leaves(deq_scale="blocks"),
        )


def _reductions(arch: Arch) -> Iterator[Function]:
    whole, blocks = find(arch, "ReduceRepeat"), find(arch, "ReduceDataBlock")
    for suffix, kind in (("add", "SUM"), ("max", "MAX"), ("min", "MIN")):
        how = {**_MASKED, "kind": f"ReduceType::{kind}"}
        yield define(f"vcg{suffix}", _REDUCING, blocks(**how, scope="ReduceScope::BLOCK"))
        call = whole(**how, scope="ReduceScope::REPEAT")
        if kind == "SUM":
            check = refuse("accumulates", "vcadd into the accumulator")
            yield define("vcadd", f"{_REDUCING}, bool accumulates = false", check, call)
            yield define("vcpadd", _REDUCING, find(arch, "ReducePairElem")(**how, scope="ReduceScope::PAIR"))
        else:
            yield define(f"vc{suffix}", f"{_REDUCING}, Order_t order", call)


def _comparisons(arch: Arch) -> Iterator[Function]:
    pair, bits = "__ubuf__ T* src0, __ubuf__ T* src1", "__ubuf__ void* dst"
    to_register, to_bits = find(arch, "Compare", operands=2), find(arch, "Compare", operands=3)
    for mode in "lt gt eq le ge ne".split():
        how = {"cmpMode": f"CMPMODE::{mode.upper()}", "maskForm": "MaskForm::UNUSED"}
        yield define(f"vcmp_{mode}", f"{pair}, {_SIX}", to_register(**how | _MASKED, toRegister=1))
        yield define(f"vcmpv_{mode}", f"{bits}, {pair}, {_SIX}", to_bits(**how))
        yield define(
            f"vcmpvs_{mode}",
            f"{bits}, __ubuf__ T* src0, std::common_type_t<T> value, {_FOUR}",
            find(arch, "Compares")(**how, scalar=_VALUE, useScalar=1),
        )
    yield define("set_cmpmask", "__ubuf__ const void* src", find(arch, "SetCmpMask")())
    yield define("get_cmpmask", bits, find(arch, "GetCmpMask")(store=1))

    # In mode 1 the second source holds the bits, and the compare register the scalar.
    head = "__ubuf__ T* dst, __ubuf__ T* src0, __ubuf__ const void* src1"
    for tail, given in (
        (f"{_SIX}, ascsim::Mode selMode = 0", {"selMode": "selMode"}),
        ("uint64_t config", _PACKED | {"selMode": field("config", 48, 2)}),
    ):
        how = _MASKED | given | {"useRegister": "1"}
        by_scalar = find(arch, "Select", operands=3)(**how, selMask="src1", useScalar=1)
        by_tensor = find(arch, "Select", operands=4)(**how, src1=place("UB", "src1", "T"), selMask=place("UB", "0"))
        mode = given["selMode"]
        yield define("vsel", f"{head}, {tail}", by_scalar.when(f"{mode} == 1"), by_tensor.when(f"{mode} != 1"))


def _gathering(arch: Arch) -> Iterator[Function]:
    blocks = "uint16_t dstBlkStride, uint16_t dstRepStride, uint8_t repeatTime"
    yield define("vbrcb", f"__ubuf__ T* dst, __ubuf__ T* src, {blocks}", find(arch, "Brcb")())
    yield define(
        "vgather",
        "__ubuf__ T* dst, __ubuf__ const void* offsets, uint32_t address, uint16_t dstRepStride, uint8_t repeatTime",
        find(arch, "Gather")(
            **_MASKED, src=place("UB", "address / 32 * 32", "T"), srcOffset="offsets", srcBaseOffset="address % 32"
        ),
        element="uint32_t",
    )
    yield define(
        "vgatherb",
        "__ubuf__ T* dst, __ubuf__ uint32_t* offset, uint32_t address, uint16_t dstRepStride, uint8_t dstBlkStride, "
        "uint8_t repeatTime",
        find(arch, "Gatherb")(src=place("UB", "address", "T")),
    )
    mask = {"reduceMode": read_register("mask_counter"), "mask": f"uint32_t({read_register('mask_low')})"}
    yield define(
        "vreducev2",
        "__ubuf__ T* dst, __ubuf__ T* src0, __ubuf__ const void* src1, uint16_t repeatTimes, uint8_t src0BlockStride, "
        "ascsim::Mode pattern, uint16_t src0RepeatStride, uint8_t src1RepeatStride",
        find(arch, "GatherMask", operands=2)(**mask, src1Pattern="pattern").when("pattern"),
        find(arch, "GatherMask", operands=3)(**mask, src1Pattern=place("UB", "src1", "T")).when("!pattern"),
    )


def _transposing() -> Iterator[Function]:
    yield define("vtranspose", "__ubuf__ T* dst, __ubuf__ T* src", selection.TRANSPOSE_TILE())
    yield define(
        "set_va_reg_sb",
        "ub_addr8_t index, const uint64_t* addresses",
        "for (int i = 0; i < 8; ++i) raw_registers().addresses[8 * (index & 7) + i] = addresses[i];",
        sync.HINT(),
    )
    args = "ub_addr8_t dst, ub_addr8_t src, uint8_t repeatTimes, uint16_t dstRepStride, uint16_t srcRepStride"
    for bits, halves in ((8, ", bool dstHighHalf, bool srcHighHalf"), (16, ""), (32, "")):
        rows = {
            f"{side}{row}": place("UB", f"addresses[(8 * {side} + {row}) % 64]", f"uint{bits}_t")
            for side in ("dst", "src")
            for row in range(16)
        }
        addresses = "const uint64_t* addresses = raw_registers().addresses;"
        yield define(f"scatter_vnchwconv_b{bits}", args + halves, addresses, selection.TO_5HD(**rows))


def _sorting(arch: Arch) -> Iterator[Function]:
    args = "__ubuf__ T* dst, __ubuf__ T* src0, __ubuf__ uint32_t* src1, uint8_t repeatTime"
    yield define("vbitsort", args, find(arch, "Sort32")())
    # A list that validBit leaves out need not be there.
    lists = {f"src{i + 1}": place("UB", f"validBit >> {i} & 1 ? lists[{i}] : dst", "T") for i in range(4)}
    lists |= {f"length{i + 1}": f"validBit >> {i} & 1 ? count{i} : 0" for i in range(4)}
    head, counts = "__ubuf__ T* dst, __ubuf__ T** lists", ", ".join(f"uint16_t count{i}" for i in range(4))
    args = f"{head}, uint8_t repeatTimes, {counts}, bool ifExhaustedSuspension, uint8_t validBit"
    yield define("vmrgsort4", args, find(arch, "MrgSort")(**lists))
    given = ["config", *(f"counts >> {16 * i}" for i in range(4)), field("config", 12, 1), field("config", 8, 4)]
    yield define(
        "vmrgsort4", f"{head}, uint64_t counts, uint64_t config", f"vmrgsort4(dst, lists, {', '.join(given)});"
    )


def functions(arch: Arch) -> Iterator[Function]:
    for entry in arch.instructions:
        yield from _lane_by_lane(entry) if entry.spellings.raw else ()
    for part in (_conversions, _reductions, _comparisons, _gathering, _sorting):
        yield from part(arch)
    yield from _transposing()
