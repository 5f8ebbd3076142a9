// The arithmetic of dav-3510's vector unit, on dense runs of elements. Registers and tensors both use it.
#pragma once
#include "ascsim/dav3510/abi.h"
#include "memory/arena.h"

namespace ascsim {

using AscendC::RoundMode;

struct Modes {
    bool saturates_floats = false, saturates_integers = false, keeps_small_nan = false;
    bool keeps_subnormals = false, rounds_shift = false;
    RoundMode rounding = RoundMode::CAST_RINT;
    bool is_half = false; // set by compute_lanes

    // An intermediate value as a register of the operation's type holds it.
    float stored(float value) const;
};

Modes arithmetic_modes(const Registers& registers);
// `saturates` is the call's own wish, which counts only while CTRL leaves the choice to it.
Modes cast_modes(const Registers& registers, RoundMode rounding, bool saturates);

using Loop = void (*)(void* dst, const void* a, const void* b, int count, const Modes&);
struct LaneOpInfo {
    int sources, slots;
    bool reads_dst, flushes, is_bitwise;
    Loop (*loop_for)(DType);
};
const LaneOpInfo& info_of(LaneOp op);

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
