// What the C API stands on: arrays in UB, and pointers as operands.
#pragma once
#include <vector>

#include "ascsim/utilities.h"

using AscendC::int4b_t;

namespace ascsim {

// One declaration. It is not on the heap, which a kernel may not use.
struct UbArray {
    View view;
    uint64_t run; // the core that last declared it
    const UbArray* before;
};

// The last that the running core has declared.
ASCSIM_API const UbArray*& last_ub_array() {
    thread_local const UbArray* last = nullptr;
    thread_local uint64_t run = 0;
    if (run != cores_run) run = cores_run, last = nullptr;
    return last;
}

// The rewrite turns `__ubuf__ T name[n];` into a call of this. As on the chip, each declaration has its own bytes for
// the whole kernel.
template <class Array, class Place> ASCSIM_API __ubuf__ Array& ub_array(Place) {
    thread_local UbArray own{};
    if (own.run != cores_run) {
        const UbArray*& last = last_ub_array();
#if __NPU_ARCH__ == 3510
        // From the top down, since what the launch asks for and what a TPipe gives out start at 0.
        const uint64_t address = ((last ? last->view.place.address : AscendC::TOTAL_UB_SIZE) - sizeof(Array)) / 32 * 32;
        if (address > AscendC::TOTAL_UB_SIZE)
            control(Op::LocalTensor, Memory::UB, AscendC::TOTAL_UB_SIZE - (address + sizeof(Array)), sizeof(Array),
                    true);
#else
        const uint64_t address = last ? last->view.place.address + last->view.length : 0;
#endif
        const Answer answer = control(Op::LocalTensor, Memory::UB, address, sizeof(Array), true);
        own = {view_of(answer, AscendC::TPosition::VECCALC, Memory::UB), cores_run, last}, last = &own;
    }
    return *reinterpret_cast<__ubuf__ Array*>(core().base + own.view.place.address);
}

// A pointer into one of those arrays is checked against its ends.
template <class T> ASCSIM_API Operand c_operand(const T* pointer) {
    Operand operand = pointer_operand(static_cast<const std::conditional_t<std::is_void_v<T>, uint8_t, T>*>(pointer));
    for (const UbArray* array = last_ub_array(); array; array = array->before)
        if (const View& view = array->view;
            operand.memory == Memory::UB && operand.address - view.place.address < view.length)
            operand.buffer = view.place.buffer, operand.lease = view.place.lease;
    return operand;
}

} // namespace ascsim
