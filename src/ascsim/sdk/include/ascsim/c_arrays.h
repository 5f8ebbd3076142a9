// What the C API stands on: arrays in UB, and pointers as operands.
#pragma once
#include <vector>

#include "ascsim/utilities.h"

// From here on the rewrite sees this word, and turns `__ubuf__ T name[n];` into a call of ub_array.
#undef __ubuf__

namespace ascsim {

// The arrays that the running core has declared, by the place of their declaration, in order of address.
ASCSIM_API std::vector<std::pair<const void*, View>>& ub_arrays() {
    thread_local std::vector<std::pair<const void*, View>> arrays;
    thread_local uint64_t run = 0;
    if (std::exchange(run, cores_run) != cores_run) arrays.clear();
    return arrays;
}

// As on the chip, each declaration has its own bytes for the whole kernel.
template <class Array, class Place> ASCSIM_API Array& ub_array(Place) {
    static char place;
    auto& arrays = ub_arrays();
    uint64_t address = 0;
    for (const auto& [declaration, view] : arrays) {
        if (declaration == &place) return *reinterpret_cast<Array*>(core().base + address);
        address += view.length;
    }
    const Answer answer = control(Op::LocalTensor, Memory::UB, address, sizeof(Array), true);
    arrays.emplace_back(&place, view_of(answer, AscendC::TPosition::VECCALC, Memory::UB));
    return *reinterpret_cast<Array*>(core().base + address);
}

// A pointer into one of those arrays is checked against its ends.
template <class T> ASCSIM_API Operand c_operand(const T* pointer) {
    Operand operand = pointer_operand(static_cast<const std::conditional_t<std::is_void_v<T>, uint8_t, T>*>(pointer));
    for (const auto& [declaration, view] : ub_arrays())
        if (operand.memory == Memory::UB && operand.address - view.place.address < view.length)
            operand.buffer = view.place.buffer, operand.lease = view.place.lease;
    return operand;
}

} // namespace ascsim
