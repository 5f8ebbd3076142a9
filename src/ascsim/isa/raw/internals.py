"""The vendor's `*Impl` and `*Cal` functions that production kernels call: its API, one layer down."""

import dataclasses
import re
from collections.abc import Iterator

from ascsim.isa.arch import Arch
from ascsim.isa.model import Call, Function
from ascsim.isa.raw.defining import SPACES, define, place

# These are the API under another name.
_SAME = "Mmad LoadData SetFixPipeConfig GetSubBlockIdx GetBlockIdx GetTaskRation"
# These have a pointer for each of the API's tensors.
_BY_POINTERS = "Duplicate Cast Brcb BlockReduceSum BlockReduceMax BlockReduceMin PairReduceSum"
# A name, the API's function, its parameter struct, and the address spaces of the destination and the source.
_COPIES = (
    ("DataCopyGM2UBImpl", "DataCopy", "DataCopyParams", "__ubuf__ __gm__"),
    ("DataCopyUB2GMImpl", "DataCopy", "DataCopyParams", "__gm__ __ubuf__"),
    ("DataCopyUB2UBImpl", "DataCopy", "DataCopyParams", "__ubuf__ __ubuf__"),
    ("DataCopyGM2L1Impl", "DataCopy", "DataCopyParams", "__cbuf__ __gm__"),
    ("DataCopyL12GMImpl", "DataCopy", "DataCopyParams", "__gm__ __cbuf__"),
    ("DataCopyGM2L1ND2NZImpl", "DataCopy", "Nd2NzParams", "__cbuf__ __gm__"),
    ("DataCopyPadGm2UBImpl", "DataCopyPad", "", "__ubuf__ __gm__"),
    ("DataCopyPadUB2GMImpl", "DataCopyPad", "", "__gm__ __ubuf__"),
)
_TENSOR = re.compile(r"(Local|Global)<(\w+)>")


def _with_pointers(name: str, entry: Function, spaces: list[str], element: str = "") -> Function:
    """`spaces` has one for each tensor."""
    arguments, places, remaining = [], {}, iter(spaces)
    for argument in entry.arguments:
        if tensor := _TENSOR.fullmatch(argument.type):
            space = next(remaining)
            places[argument.name] = place(SPACES[space], argument.name, element or tensor[2])
        arguments.append(argument._replace(type=f"{space} {tensor[2]}*") if tensor else argument)
    steps = (step if isinstance(step, str) else step._replace(bindings=places | step.bindings) for step in entry.steps)
    return dataclasses.replace(entry, name=name, arguments=tuple(arguments), steps=tuple(steps))


def _copies(arch: Arch) -> Iterator[Function]:
    for name, api, struct, spaces in _COPIES:
        ends = [f"{'Global' if space == '__gm__' else 'Local'}<T>" for space in spaces.split()]
        for entry in arch.functions:
            types = [argument.type for argument in entry.arguments]
            if entry.name == api and types[:2] == ends and (not struct or types[2:] == [struct]):
                # A plain copy moves bytes, so GM need not be aligned to T.
                yield _with_pointers(name, entry, spaces.split(), "uint8_t" * (struct == "DataCopyParams"))


def _one_call_each() -> Iterator[Function]:
    reducing = "__ubuf__ T* dst, __ubuf__ T* src, int32_t repeat, int32_t dstRep, int32_t srcBlk, int32_t srcRep"
    window = "uint16_t l1H, uint16_t l1W, const uint8_t padList[4]"
    to_5hd = "TransDataTo5HD<T>((const uint64_t*)dstList, (const uint64_t*)srcList, params);"
    for name, args, body in (
        *(
            (f"BlockReduce{kind}IntrinsicsImpl", reducing, f"vcg{raw}(dst, src, repeat, dstRep, srcBlk, srcRep);")
            for kind, raw in (("Sum", "add"), ("Max", "max"), ("Min", "min"))
        ),
        (
            "DuplicateIntrinsicsImpl",
            "__ubuf__ T* dst, T value, uint8_t repeat, uint16_t dstBlk, uint8_t dstRep",
            "vector_dup(dst, value, repeat, dstBlk, 1, dstRep, 0);",
        ),
        ("TransDataTo5HDImpl", "__ubuf__ T** dstList, __ubuf__ T** srcList, TransDataTo5HDParams params", to_5hd),
        ("TransDataTo5HDImpl", "uint64_t* dstList, uint64_t* srcList, TransDataTo5HDParams params", to_5hd),
        ("Load3DSetFMatrixCal", window, "SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_LEFT);"),
        ("Load3DSetFMatrixBCal", window, "SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_RIGHT);"),
        ("Load3DSetPaddingCal", "T value", "SetLoadDataPaddingValue(value);"),
        ("SetNdParaImpl", "uint64_t config", "set_nd_para(config);"),
        ("SetQuantPreImpl", "uint64_t config", "set_quant_pre(config);"),
        ("SetFpcImpl", "uint64_t config", "set_fpc(config);"),
    ):
        entry = define(name, args, body)
        yield dataclasses.replace(entry, is_global=False, template="class T" if "<T>" in body else entry.template)


def functions(arch: Arch) -> Iterator[Function]:
    for entry in arch.functions:
        calls = [step.instruction for step in entry.steps if isinstance(step, Call)]
        is_lane_by_lane = any(call.spellings.raw and call.name == entry.name for call in calls)
        if entry.name in _SAME.split():
            yield dataclasses.replace(entry, name=f"{entry.name}Impl")
        elif (is_lane_by_lane or entry.name in _BY_POINTERS.split()) and _TENSOR.match(entry.arguments[0].type):
            yield _with_pointers(f"{entry.name}Impl", entry, ["__ubuf__"] * 3)
    yield from _copies(arch)
    yield from _one_call_each()
