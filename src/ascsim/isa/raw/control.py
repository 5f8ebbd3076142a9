"""The intrinsics of the scalar unit: registers, bits, flags between cores and the caches."""

from collections.abc import Iterator

from ascsim.isa import registers, sync
from ascsim.isa.arch import Arch
from ascsim.isa.effects import leaves
from ascsim.isa.model import Function
from ascsim.isa.raw.defining import define, field, find, place, refuse
from ascsim.isa.registers import read_register, set_register

# In the order of their numbers in CTRL: see native/units/control_word.cpp.
_ATOMIC_TYPES = "none f32 f16 s16 s32 s8 bf16"
_ATOMIC_OPERATIONS = "add max min"
_ROUNDINGS = {"r": "RINT", "f": "FLOOR", "c": "CEIL", "a": "ROUND"}


def _registers() -> Iterator[Function]:
    write = registers.WRITE_CONTROL
    for names, low, mask in ((_ATOMIC_TYPES, 6, 7), (_ATOMIC_OPERATIONS, 9, 3)):
        for number, name in enumerate(names.split()):
            yield define(f"set_atomic_{name}", "", write(mask=mask << low, value=number << low))
    check = refuse("result", "set_ctrl of a bit other than 6 to 10, 46 to 48, 51, 56 and 59")
    yield define("set_ctrl", "uint64_t value", write(mask=-1), check)
    yield define("get_ctrl", "", registers.READ_CONTROL(), "return result;", returns="int64_t")
    yield define("set_mask_count", "", set_register("mask_counter", 1))
    yield define("set_mask_norm", "", set_register("mask_counter", 0))
    yield define("set_vector_mask", "uint64_t mask1, uint64_t mask0", registers.SET_MASK(maskForm="MaskForm::BITS"))
    yield define("set_mov_pad_val", "uint64_t bits", set_register("pad_value", "bits"), leaves(pad_value_set=1))
    scale = "std::is_integral_v<T> ? uint64_t(scale) : ::ascsim::bits(half(scale))"
    yield define("set_deqscale", "T scale", set_register("deq_scale", scale))
    for name, value in (
        ("get_acc_val", read_register("reduce_sum")),
        ("get_rsvd_cnt", read_register("kept_count")),
        ("get_vms4_sr", read_register("merged_counts")),
        ("get_max_min_cnt", f"uint32_t({read_register('reduce_value')}) | {read_register('reduce_index')} << 32"),
        ("get_sys_cnt", "GetSystemCycle()"),
    ):
        yield define(name, "", f"return {value};", returns="int64_t")


def _bits() -> Iterator[Function]:
    for name, value in (
        ("bcnt0", "GetBitCount<0>(value)"),
        ("bcnt1", "GetBitCount<1>(value)"),
        ("sff0", "GetSFFValue<0>(value)"),
        ("sff1", "GetSFFValue<1>(value)"),
        ("clz", "CountLeadingZero(value)"),
        ("sflbits", "CountBitsCntSameAsSignBit(value)"),
    ):
        yield define(name, "uint64_t value", f"return {value};", returns="int64_t")
    for name, operation in (("sbitset0", "& ~"), ("sbitset1", "| ")):
        body = f"return value {operation}(uint64_t(1) << (index & 63));"
        yield define(name, "uint64_t value, int64_t index", body, returns="uint64_t")
    parts = "uint64_t value, uint64_t second = 0, uint64_t third = 0, uint64_t fourth = 0"
    yield define("get_imm", parts, "return value | second << 16 | third << 32 | fourth << 48;", returns="uint64_t")
    for letter, mode in _ROUNDINGS.items():
        body = f"return Cast<float, int32_t, RoundMode::CAST_{mode}>(value);"
        yield define(f"conv_f322s32{letter}", "float value", body, returns="int64_t")
    yield define(
        "conv_f322f16o", "float value", "return Cast<float, half, RoundMode::CAST_ODD>(value);", returns="half"
    )


def _between_cores(arch: Arch) -> Iterator[Function]:
    notify = find(arch, "CrossCoreSetFlag")(modeId=field("message", 4, 2), flagId=field("message", 8, 4))
    yield define("ffts_cross_core_sync", "pipe_t pipe, uint64_t message", notify)
    yield define("wait_flag_dev", "int64_t flagId", find(arch, "CrossCoreWaitFlag")())
    yield define(
        "dcci",
        "const volatile T* pointer, uint64_t entire, uint64_t kind = CACHELINE_OUT",
        find(arch, "DataCacheCleanAndInvalid")(address="pointer").when("kind != CACHELINE_UB"),
    )
    element = place("GM", "uint64_t(addr) + offset", "T")
    yield define(
        "ld_dev",
        "__gm__ T* addr, int16_t offset",
        find(arch, "ReadGmByPassDCache")(addr=element),
        "return result;",
        returns="uint64_t",
    )
    yield define(
        "st_dev",
        "std::common_type_t<T> value, __gm__ T* addr, int16_t offset",
        find(arch, "WriteGmByPassDCache")(addr=element, store=1, value="::ascsim::bits(value)"),
    )


def _hints() -> Iterator[Function]:
    """As their forms in the API, these change only speed on the chip."""
    for name, args in (
        ("dsb", "mem_dsb_t kind"),
        ("set_ffts_base_addr", "uint64_t address"),
        ("icache_preload", "int64_t length"),
        ("preload", "const void* address, int64_t length = 0"),
        ("dc_preload", "T* address, int64_t offset"),
    ):
        yield define(name, args, sync.HINT())
    # A preload takes no time here, so none is ever under way.
    yield define("get_icache_prl_st", "", sync.HINT(), "return 0;", returns="int64_t")


def functions(arch: Arch) -> Iterator[Function]:
    yield from (*_registers(), *_bits(), *_between_cores(arch), *_hints())
