"""The vendor's C API, c_api/asc_simd.h: the same instructions, called with pointers. Only C++ programs have it."""

import re

from ascsim.isa import FUNCTIONS, INSTRUCTIONS, movement, registers, sync
from ascsim.isa.dav2201 import machine
from ascsim.isa.model import Call, Function, Instruction, arguments
from ascsim.isa.vector import count_form

C_FUNCTIONS: list[Function] = []

_ALL_PIPES = sync.BARRIER(pipe="PIPE_ALL")
_ROUNDINGS = ("", "_rn", "_rd", "_ru", "_rna", "_rz", "_ro")  # in the order of RoundMode
_TYPE_NAMES = {"f16": "half", "bf16": "bfloat16", "f32": "float"}
_VALUE = "std::common_type_t<T> value"  # which takes no part in deducing T
_ORDERS = {
    "value_index": "VALUE_INDEX",
    "index_value": "INDEX_VALUE",
    "only_value": "ONLY_VALUE",
    "only_index": "ONLY_INDEX",
}


def _instruction(name: str) -> Instruction:
    return next(entry for entry in INSTRUCTIONS if entry.name == name)


def _define(name: str, args: str, *steps: Call | str, returns: str = "void") -> None:
    template = ", ".join(f"class {kind}" for kind in dict.fromkeys(re.findall(r"\b([TU])\*", args)))
    C_FUNCTIONS.append(Function(f"asc_{name}", template, arguments(args), steps, returns, is_global=True))


def _operands(entry: Instruction) -> dict[str, str]:
    return {operand.name: f"::ascsim::c_operand({operand.name})" for operand in entry.operands}


def _with_sync(name: str, args: str, call: Call) -> None:
    _define(name, args, call)
    _define(f"{name}_sync", args, call, _ALL_PIPES)


def _vector(
    name: str, instruction: str, head: str, strides: str, dense: dict[str, int] | None = None, **bindings: object
) -> None:
    """A form with a count, the same with a wait for every pipe, and one with repeats under the current mask."""
    entry = _instruction(instruction)
    bindings |= _operands(entry)
    _with_sync(name, f"{head}, uint32_t count", entry(**count_form(), **(dense or {}), **bindings))
    width = "uint8_t" if "src1" in head else "uint16_t"
    tail = ", ".join(f"{width} {stride}" for stride in strides.split())
    _define(name, f"{head}, uint8_t repeatTime, {tail}", entry(maskForm="MaskForm::REGISTER", **bindings))


def _lane_by_lane() -> None:
    unary = "dstBlkStride src0BlkStride dstRepStride src0RepStride"
    binary = "dstBlkStride src0BlkStride src1BlkStride dstRepStride src0RepStride src1RepStride"
    families = {
        ("T* dst, T* src", unary): "abs:Abs exp:Exp log:Ln sqrt:Sqrt rcp:Reciprocal rsqrt:Rsqrt relu:Relu not:Not",
        ("T* dst, T* src0, T* src1", binary): "add:Add sub:Sub mul:Mul div:Div max:Max min:Min and:And or:Or "
        "add_relu:AddRelu sub_relu:SubRelu mul_add:FusedMulAdd mul_add_relu:MulAddRelu",
        ("T* dst, U* src0, U* src1", binary): "fma:MulAddDst",
        (f"T* dst, T* src, {_VALUE}", unary): "add_scalar:Adds sub_scalar:Adds mul_scalar:Muls max_scalar:Maxs "
        "min_scalar:Mins leakyrelu:LeakyRelu shiftleft:ShiftLeft shiftright:ShiftRight",
        (f"U* dst, T* src, {_VALUE}", unary): "axpy:Axpy",
        (f"T* dst, {_VALUE}", "dstBlkStride dstRepStride"): "duplicate:Duplicate",
    }
    for (head, strides), pairs in families.items():
        for name, instruction in (pair.split(":") for pair in pairs.split()):
            value = "T(-value)" if name == "sub_scalar" else "value"
            _vector(name, instruction, head, strides, scalar=f"::ascsim::bits({value})" if "value" in head else 0)
    for signature in _instruction("Cast").signatures:
        if signature.types != ("f16", "s32"):
            target, source = (machine.DTYPES[dtype] for dtype in signature.types)
            name = "2".join(_TYPE_NAMES.get(dtype.name, dtype.numpy) for dtype in (source, target))
            mode = signature.variant or 0
            _vector(name + _ROUNDINGS[mode], "Cast", f"{target.cpp}* dst, {source.cpp}* src", unary, mode=mode)


def _reductions() -> None:
    def define(name: str, instruction: str, scope: str, kind: str, order: str = "ONLY_VALUE") -> None:
        strides = {"dstRepStride": 1, "srcBlkStride": 1, "srcRepStride": 8}
        modes = {"kind": f"ReduceType::{kind.upper()}", "scope": f"ReduceScope::{scope}"}
        _vector(
            name,
            instruction,
            "T* dst, T* src",
            " ".join(strides),
            strides,
            order=f"ReduceOrder::ORDER_{order}",
            **modes,
        )

    define("pair_reduce_sum", "ReducePairElem", "PAIR", "sum")
    define("repeat_reduce_sum", "ReduceRepeat", "REPEAT", "sum")
    for kind in ("sum", "max", "min"):
        define(f"datablock_reduce_{kind}", "ReduceDataBlock", "BLOCK", kind)
        for suffix, order in _ORDERS.items() if kind != "sum" else ():
            define(f"repeat_reduce_{kind}_{suffix}", "ReduceRepeat", "REPEAT", kind, order)
    brcb = _instruction("Brcb")
    _with_sync(
        "brcb",
        "T* dst, T* src, uint16_t dstBlkStride, uint16_t dstRepStride, uint8_t repeatTime",
        brcb(**_operands(brcb)),
    )


def _copies() -> None:
    """Sizes are in bytes."""
    ends, pad = _operands(movement.COPY), _instruction("DataCopyPad")
    bursts = "uint16_t blockCount, uint16_t blockLen, uint16_t srcStride, uint16_t dstStride"
    for route in ("gm2ub", "ub2gm", "ub2ub"):
        head = "void* dst, const void* src"
        _with_sync(f"copy_{route}", f"{head}, uint32_t count", movement.COPY(**ends, useCount=1))
        _define(f"copy_{route}", f"{head}, {bursts}", movement.COPY(**ends))
    for route in ("gm2ub", "ub2gm"):
        _with_sync(f"copy_{route}_align", "T* dst, T* src, uint32_t blockLen", pad(**ends, blockCount=1))


def _like(name: str, original: str) -> None:
    """A function of the table without template parameters, under another name."""
    entry = next(function for function in FUNCTIONS if function.name == original)
    C_FUNCTIONS.append(Function(f"asc_{name}", "", entry.arguments, entry.steps, entry.returns, is_global=True))


def _control() -> None:
    for pair in (
        "init:InitSocState sync_notify:set_flag sync_wait:wait_flag sync_pipe:pipe_barrier get_block_idx:get_block_idx "
        "get_block_num:get_block_num get_sub_block_id:get_subblockid get_sub_block_num:get_subblockdim "
        "get_system_cycle:GetSystemCycle set_mask_count:SetMaskCount set_mask_norm:SetMaskNorm "
        "set_atomic_none:SetAtomicNone"
    ).split():
        _like(*pair.split(":"))
    _define("sync", "", _ALL_PIPES)
    _define("sync_vec", "", _ALL_PIPES)
    _define("set_vector_mask", "uint64_t mask1, uint64_t mask0", registers.SET_MASK(maskForm="MaskForm::BITS"))
    _define("get_phy_buf_addr", "uint64_t offset", "return core().base + offset;", returns="uint64_t")
    types = {"float": "f32", "float16": "f16", "bfloat": "bf16", "int": "s32", "int8": "s8", "int16": "s16"}
    for operation in ("add", "max", "min"):
        for name, dtype in types.items():
            call = _instruction("SetAtomic")(operation=f"AtomicOp::{operation.upper()}", dtype=f"DType::{dtype}")
            _define(f"set_atomic_{operation}_{name}", "", call)


_lane_by_lane()
_reductions()
_copies()
_control()
