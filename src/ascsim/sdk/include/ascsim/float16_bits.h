// Conversions between float and the two 16-bit formats, rounding to nearest even.
#pragma once
#include <stdint.h>

#define ASCSIM_INLINE inline __attribute__((always_inline))

namespace ascsim {

ASCSIM_INLINE constexpr float half_to_float(uint16_t bits) {
    const uint32_t sign = uint32_t(bits & 0x8000) << 16, rest = bits & 0x7FFF;
    if (rest < 0x400) return __builtin_bit_cast(float, sign | __builtin_bit_cast(uint32_t, float(rest) * 0x1p-24f));
    return __builtin_bit_cast(float, sign | ((rest << 13) + (rest >= 0x7C00 ? 0x70000000 : 0x38000000)));
}

ASCSIM_INLINE constexpr uint16_t float_to_half(float value) {
    const uint32_t bits = __builtin_bit_cast(uint32_t, value), sign = bits >> 16 & 0x8000, rest = bits & 0x7FFFFFFF;
    if (rest > 0x7F800000) return sign | 0x7E00;
    if (rest >= 0x47800000) return sign | 0x7C00;
    // Adding one half leaves a subnormal's bits, correctly rounded, at the bottom of the float.
    if (rest < 0x38800000) return sign | uint16_t(__builtin_bit_cast(uint32_t, __builtin_bit_cast(float, rest) + 0.5f));
    return sign | (rest - 0x38000000 + 0xFFF + (rest >> 13 & 1)) >> 13;
}

ASCSIM_INLINE constexpr float bfloat_to_float(uint16_t bits) { return __builtin_bit_cast(float, uint32_t(bits) << 16); }

ASCSIM_INLINE constexpr uint16_t float_to_bfloat(float value) {
    const uint32_t bits = __builtin_bit_cast(uint32_t, value);
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

} // namespace ascsim
