// What raw intrinsics stand on: their enumerations, and on-chip addresses as operands.
#pragma once
#include "ascsim/instructions.h"

// As the vendor's compiler has them. In a namespace, they leave a program free to declare the same names.
namespace __cce_scalar {
enum Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
enum ub_addr8_t { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };
enum vpart_t { L128, H128 };
enum atomic_type_t { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum atomic_op_t { ATOMIC_SUM };
// `dec` needs its type's name, or it would meet std::dec in host code.
namespace directions {
enum addr_cal_mode_t { inc, dec };
}
using directions::addr_cal_mode_t, directions::inc;
} // namespace __cce_scalar
using namespace __cce_scalar;

namespace ascsim {

// An address on the chip is an offset in its memory. One from GetPhyAddr is a host pointer, whose low half is that
// offset plus the place of the memory's window.
template <Memory memory, class T> ASCSIM_API Operand place(uint64_t address) {
    if (memory == Memory::GM) return {address, 0, 0, memory, dtype_of<T>};
    if (const Operand own = pointer_operand((const Plain<T>*)address); own.memory != Memory::GM) return own;
    // Only the cube has instructions that take a second address in the upper half.
    if (memory == Memory::UB && address >> 32 && ~address >> 32) return {address, 0, 0, Memory::GM, dtype_of<T>};
    const uint32_t offset = uint32_t(address) - (int(memory) - int(Memory::UB)) * MEMORY_WINDOW;
    return {offset < MEMORY_WINDOW ? offset : uint32_t(address), 0, 0, memory, dtype_of<T>};
}

ASCSIM_API uint64_t upper_address(uint64_t both) { return both >> 32 == core().base >> 32 ? 0 : both >> 32; }

// A built-in takes an enumerator of any type for a mode.
struct Mode {
    uint8_t number;
    template <class T> constexpr Mode(T given) : number(uint8_t(given)) {}
    constexpr operator int64_t() const { return number; }
};

// The registers that only raw intrinsics set and use.
struct RawRegisters {
    uint64_t addresses[64]; // VA0 to VA7
    int64_t fill_value;
};
ASCSIM_API RawRegisters& raw_registers() {
    thread_local RawRegisters registers;
    thread_local uint64_t run = 0;
    if (std::exchange(run, cores_run) != cores_run) registers = {};
    return registers;
}

ASCSIM_API uint64_t ub_pointer(uint64_t address) { return api().core() ? core().base + address : address; }

// The rewrite puts this into each cast to a `__ubuf__` pointer, so that a literal address can be dereferenced.
struct InUb {
    uint64_t address;
    bool is_null = false;
    InUb(decltype(nullptr)) : address(0), is_null(true) {}
    template <class T> __attribute__((always_inline)) InUb(const T& given) : address(uint64_t(given)) {}
    template <class T> __attribute__((always_inline)) explicit operator T*() const {
        return (T*)(address < MEMORY_WINDOW && !is_null ? ub_pointer(address) : address);
    }
};

} // namespace ascsim

// A tile is its pointer, except in the vendor's automatic mode.
template <class T> __attribute__((always_inline)) inline T __cce_get_tile_ptr(T tile) { return tile; }
ASCSIM_WITH_SPACES(template <class T>
                   __ubuf__ T* __cce_get_tile_ptr(__ubuf__ T* tile) { return (__ubuf__ T*)ascsim::InUb(tile); })
