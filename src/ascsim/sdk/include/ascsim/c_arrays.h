// What the C API stands on: arrays on the chip, and pointers as operands.
#pragma once
#include <vector>

#include "ascsim/utilities.h"

using AscendC::int4b_t;

namespace ascsim {

template <Memory memory, class T> struct WithSpace {
    using type = T;
};
#define ASCSIM_SPACE(memory, space)                                                                                    \
    template <class T> struct WithSpace<Memory::memory, T> {                                                           \
        using type = space T;                                                                                          \
    };
ASCSIM_SPACE(GM, __gm__)
ASCSIM_SPACE(UB, __ubuf__)
ASCSIM_SPACE(L1, __cbuf__)
ASCSIM_SPACE(L0A, __ca__)
ASCSIM_SPACE(L0B, __cb__)
ASCSIM_SPACE(L0C, __cc__)
ASCSIM_SPACE(FB, __fbuf__)
#undef ASCSIM_SPACE
template <Memory memory, class T> using InSpace = typename WithSpace<memory, T>::type;

// One declaration. It is not on the heap, which a kernel may not use.
struct ChipArray {
    View view;
    uint64_t run; // the core that last declared it
    const ChipArray* before;
};

// The last that the running core has declared in this memory.
ASCSIM_API const ChipArray*& last_array(Memory memory) {
    thread_local const ChipArray* last[int(Memory::NONE)];
    thread_local uint64_t run = 0;
    if (std::exchange(run, cores_run) != cores_run)
        for (const ChipArray*& array : last) array = nullptr;
    return last[int(memory)];
}

// The rewrite turns `__ubuf__ T name[n];` and its kin into a call of this. As on the chip, each declaration has its own
// bytes for the whole kernel.
template <Memory memory, class Array, class Place> ASCSIM_API InSpace<memory, Array>& chip_array(Place) {
    thread_local ChipArray own{};
    if (own.run != cores_run) {
        const ChipArray*& last = last_array(memory);
        // As the instructions that use this memory need it.
        constexpr uint64_t unit = memory <= Memory::L1   ? 32
                                  : memory == Memory::BT ? 64
                                  : memory == Memory::FB ? 128
                                                         : 1024;
        uint64_t address = last ? (last->view.place.address + last->view.length + unit - 1) / unit * unit : 0;
#if __NPU_ARCH__ == 3510
        if (memory == Memory::UB) {
            // From the top down, since what the launch asks for and what a TPipe gives out start at 0.
            address = ((last ? last->view.place.address : AscendC::TOTAL_UB_SIZE) - sizeof(Array)) / 32 * 32;
            if (address > AscendC::TOTAL_UB_SIZE)
                control(Op::LocalTensor, memory, AscendC::TOTAL_UB_SIZE - (address + sizeof(Array)), sizeof(Array),
                        true);
        }
#endif
        const Answer answer = control(Op::LocalTensor, memory, address, sizeof(Array), true);
        own = {view_of(answer, AscendC::TPosition::VECCALC, memory), cores_run, last}, last = &own;
    }
    const uint64_t window = core().base + (int(memory) - int(Memory::UB)) * MEMORY_WINDOW;
    return *reinterpret_cast<InSpace<memory, Array>*>(window + own.view.place.address);
}

// A pointer into one of those arrays is checked against its ends.
template <class T> ASCSIM_API Operand c_operand(const T* pointer) {
    Operand operand = pointer_operand(static_cast<const std::conditional_t<std::is_void_v<T>, uint8_t, T>*>(pointer));
    for (const ChipArray* array = last_array(operand.memory); array; array = array->before)
        if (const View& view = array->view; operand.address - view.place.address < view.length)
            operand.buffer = view.place.buffer, operand.lease = view.place.lease;
    return operand;
}

} // namespace ascsim
