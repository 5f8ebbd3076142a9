// The arithmetic of dav-3510's vector unit, on dense runs of elements. Registers and tensors both use it.
#pragma once
#include "ascsim/dav3510/abi.h"
#include "kernels/kernels.h"
#include "memory/arena.h"

namespace ascsim {

using AscendC::RoundMode;

Modes arithmetic_modes(const Registers& registers);
// `saturates` is the call's own wish, which counts only while CTRL leaves the choice to it.
Modes cast_modes(const Registers& registers, RoundMode rounding, bool saturates);

inline const LaneOpInfo& info_of(LaneOp op) { return kernels->register_lanes[int(op)]; }

constexpr int MOST_LANE_BYTES = 2 * REGISTER_BYTES;

// For at most MOST_LANE_BYTES of `dst`. The sources may be half where the destination is float.
void compute_lanes(LaneOp op, DType dtype, DType source, void* dst, const void* a, const void* b, int count,
                   Modes modes);
// Elements of 4 bits lie two in a byte.
void convert_lanes(DType dtype, DType source, void* dst, const void* src, int count, const Modes& modes);
void repeat_element(void* dst, uint64_t element, int size, int bytes);

inline int size_of(DType dtype) { return (bits_of(dtype) + 7) / 8; }
inline bool is_real(DType dtype) { return dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16; }
inline bool is_signed(DType dtype) {
    using enum DType;
    return dtype == s4 || dtype == s8 || dtype == s16 || dtype == s32 || dtype == s64;
}
inline int64_t extended(uint64_t element, DType dtype) {
    const int unused = 64 - bits_of(dtype);
    return is_signed(dtype) ? int64_t(element << unused) >> unused : element;
}
// Of any floating type.
float real_of(uint64_t element, DType dtype);
uint64_t element_of(double value, DType dtype, RoundMode rounding = RoundMode::CAST_RINT, bool saturates = false);

} // namespace ascsim
