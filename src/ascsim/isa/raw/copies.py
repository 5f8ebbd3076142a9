"""The intrinsics that move or fill bytes. `sid` picks an entry of the memory system's tables, and changes no value."""

from collections.abc import Iterator

from ascsim.isa import movement, sync
from ascsim.isa.arch import Arch
from ascsim.isa.model import Function
from ascsim.isa.raw.defining import define, field, find, place, refuse

_BURSTS = "uint16_t blockCount, uint16_t blockLen, uint16_t srcStride, uint16_t dstStride"
_PADDED = (
    "uint8_t sid, uint16_t blockCount, uint32_t blockLen, uint8_t leftPadding, uint8_t rightPadding, "
    "uint32_t srcStride, uint32_t dstStride"
)
_TO_NZ = "ndNum nValue dValue srcNdMatrixStride srcDValue dstNzC0Stride dstNzNStride dstNzMatrixStride"


def _ends(source: str, target: str) -> str:
    return f"__{target}__ void* dst, __{source}__ const void* src"


def _copies(arch: Arch) -> Iterator[Function]:
    copy = movement.COPY
    for source, target in (("gm", "ubuf"), ("ubuf", "gm"), ("ubuf", "ubuf"), ("cbuf", "gm")):
        yield define(f"copy_{source}_to_{target}", f"{_ends(source, target)}, uint8_t sid, {_BURSTS}", copy())
    check = refuse("padMode", "copy_gm_to_cbuf with a padding mode")
    yield define("copy_gm_to_cbuf", f"{_ends('gm', 'cbuf')}, uint8_t sid, {_BURSTS}, pad_t padMode", check, copy())
    yield define("copy_cbuf_to_fbuf", f"{_ends('cbuf', 'fbuf')}, {_BURSTS}", copy())
    yield define(
        "copy_cbuf_to_bt",
        f"T address, __cbuf__ const void* src, uint16_t widens, {_BURSTS}",
        copy(dst=place("BT", "address", "float"), src=place("L1", "src", "half")).when("widens"),
        copy(dst=place("BT", "address")).when("!widens"),
    )
    to_nz = ", ".join(f"uint16_t {name}" for name in _TO_NZ.split())
    for bits, suffix in ((8, "b8"), (16, "b16"), (32, "b32s")):
        element = f"uint{bits}_t"
        for source, target in (("gm", "ubuf"), ("ubuf", "gm")):
            name, args = f"copy_{source}_to_{target}_align_b{bits}", f"{_ends(source, target)}, {_PADDED}"
            yield define(name, args, find(arch, "DataCopyPad")(), element=element)
        name, args = f"copy_gm_to_cbuf_multi_nd2nz_{suffix}", f"{_ends('gm', 'cbuf')}, uint8_t sid, {to_nz}"
        yield define(name, args, find(arch, "DataCopy", "nd_to_nz")(), element=element)


def _fills(arch: Arch) -> Iterator[Function]:
    """Only the width of the destination's elements matters."""
    shape = {name: field("config", 16 * index, 15) for index, name in enumerate(("repeatTimes", "blockNum", "dstGap"))}
    element = "std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>"
    for space, memory, short in (("cbuf", "L1", "l1"), ("ca", "L0A", "l0a"), ("cb", "L0B", "l0b")):
        head, how = f"__{space}__ T* dst, int64_t config", {"dst": place(memory, "dst", element), **shape}
        for suffix, value in (("", "U"), ("_bf16", "bfloat16_t"), ("_h", "half"), ("_ui", "uint32_t")):
            call = find(arch, "Fill")(**how, initValue="::ascsim::bits(value)")
            yield define(f"create_{space}_matrix{suffix}", f"{head}, {value} value", call)
        yield define(f"set_{short}_2d", head, find(arch, "Fill")(**how, initValue="raw_registers().fill_value"))
    for suffix, value in (("bf16", "bfloat16_t"), ("h", "half"), ("ui", "uint32_t")):
        store = "raw_registers().fill_value = ::ascsim::bits(value);"
        yield define(f"set_l0_set_value_{suffix}", f"{value} value", store, sync.HINT())


def functions(arch: Arch) -> Iterator[Function]:
    yield from _copies(arch)
    yield from _fills(arch)
