// Rounding to every floating format, and the formats of 8 and 4 bits. The engine and kernels' scalar code share it.
#pragma once
#include "ascsim/float16_bits.h"
#include "ascsim/shared_tables.h"

namespace ascsim {

struct FloatFormat {
    int bits, fraction, least_exponent;
    double largest;
    int infinity, nan; // codes; 0 where the format has none
};
constexpr FloatFormat FLOAT32{32, 23, -126, 0x1.FFFFFEp127, 0x7F800000, 0x7FC00000},
    FLOAT16{16, 10, -14, 65504, 0x7C00, 0x7E00}, BFLOAT16{16, 7, -126, 0x1.FEp127, 0x7F80, 0x7FC0},
    E4M3{8, 3, -6, 448, 0, 0x7F}, E5M2{8, 2, -14, 57344, 0x7C, 0x7F}, E2M1{4, 1, 0, 6, 0, 0}, E1M2{4, 2, 0, 1.75, 0, 0};

ASCSIM_INLINE constexpr double power_of_two(int exponent) {
    return __builtin_bit_cast(double, uint64_t(exponent + 1023) << 52);
}

ASCSIM_INLINE double whole(double value, AscendC::RoundMode mode) {
    using AscendC::RoundMode;
    const double inner = __builtin_trunc(value), outer = inner + __builtin_copysign(1, value);
    switch (mode) {
    case RoundMode::CAST_FLOOR: return __builtin_floor(value);
    case RoundMode::CAST_CEIL: return __builtin_ceil(value);
    case RoundMode::CAST_TRUNC: return inner;
    case RoundMode::CAST_ROUND: return __builtin_fabs(value - inner) >= 0.5 ? outer : inner;
    case RoundMode::CAST_ODD: return inner == value || int64_t(inner) & 1 ? inner : outer;
    default: return __builtin_rint(value);
    }
}

// A double that rounds to any narrower format as the integer itself would.
template <class Integer> ASCSIM_INLINE double sticky_double(Integer value) {
    const uint64_t size = value < 0 ? -uint64_t(value) : uint64_t(value);
    const double kept = size >> 53 ? double((size | ((size & 0x7FF) + 0x7FF)) & ~uint64_t(0x7FF)) : double(size);
    return value < 0 ? -kept : kept;
}

ASCSIM_INLINE uint32_t encoded(double value, const FloatFormat& format, AscendC::RoundMode mode, bool saturates) {
    using AscendC::RoundMode;
    if (value != value) return saturates ? 0 : format.nan;
    const uint64_t word = __builtin_bit_cast(uint64_t, value);
    const uint32_t sign = uint32_t(word >> 63) << (format.bits - 1);
    const bool is_infinite = __builtin_isinf(value);
    const bool stays_finite = saturates || !format.nan ||
                              (!is_infinite && (mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ODD ||
                                                mode == (sign ? RoundMode::CAST_CEIL : RoundMode::CAST_FLOOR)));
    if (is_infinite || (stays_finite && __builtin_fabs(value) > format.largest))
        value = __builtin_copysign(stays_finite ? format.largest : 2 * format.largest, value);
    const int own = int(__builtin_bit_cast(uint64_t, value) >> 52 & 0x7FF) - 1023;
    const int exponent = own < format.least_exponent ? format.least_exponent : own;
    const double steps = __builtin_fabs(whole(value * power_of_two(format.fraction - exponent), mode));
    if (steps * power_of_two(exponent - format.fraction) > format.largest)
        return sign | (format.infinity ? format.infinity : format.nan);
    return sign | ((uint32_t(exponent - format.least_exponent) << format.fraction) + uint32_t(steps));
}

// For the formats of 8 and 4 bits.
ASCSIM_INLINE constexpr float decoded(uint32_t code, const FloatFormat& format) {
    const int rest = code & ((1 << (format.bits - 1)) - 1), field = rest >> format.fraction;
    const int steps = rest - ((field ? field - 1 : 0) << format.fraction);
    float size = float(steps * power_of_two((field ? field - 1 : 0) + format.least_exponent - format.fraction));
    if (size > format.largest) size = rest == format.infinity ? __builtin_inff() : __builtin_nanf("");
    return code >> (format.bits - 1) & 1 ? -size : size;
}

// After the sign, a prefix says how many bits the exponent has. That is a sign and a size without its leading one.
constexpr float hifloat8_to_float(uint8_t code) {
    const int rest = code & 0x7F;
    if (!rest) return code ? __builtin_nanf("") : 0;
    const int width = rest >= 0x60   ? 4
                      : rest >= 0x40 ? 3
                      : rest >= 0x20 ? 2
                                     : rest >= 0x10,
              fraction = width > 2 ? 5 - width : 3;
    const int field = rest >> fraction & ((1 << width) - 1), lead = 1 << width >> 1;
    const int exponent = !width ? 0 : field & lead ? -field : field | lead;
    const double size = rest < 8
                            ? power_of_two(rest - 23)
                            : ((1 << fraction) + (rest & ((1 << fraction) - 1))) * power_of_two(exponent - fraction);
    const float value = rest == 0x6F ? __builtin_inff() : float(size);
    return code & 0x80 ? -value : value;
}

// Hybrid rounding goes up once the first `bits` of what is cut off reach a threshold, made of the source's last bits.
struct Threshold {
    int bits = 1, least = 1;
    static constexpr Threshold of_float(uint32_t word) { return {14, int(word & 0x3FFF)}; }
    static constexpr Threshold of_half(uint16_t word) { return {2, 2 * (word & 1) + 1}; }
};

// Ties go away from zero. A threshold counts only where fewer than three fraction bits are left.
inline uint8_t float_to_hifloat8(float value, bool saturates, Threshold threshold = {}) {
    if (value != value) return saturates ? 0 : 0x80;
    const int sign = value < 0 ? 0x80 : 0;
    const double size = __builtin_fabsf(value);
    if (size < 0x1p-23) return 0;
    const uint8_t too_large = sign | (saturates ? 0x6E : 0x6F);
    if (size >= 0x1.8p15) return too_large;
    const auto exponent_of = [](double of) { return int(__builtin_bit_cast(uint64_t, of) >> 52) - 1023; };
    const auto width_of = [](int exponent) {
        return exponent ? 32 - __builtin_clz(exponent < 0 ? -exponent : exponent) : 0;
    };
    const auto fraction_of = [&](int exponent) { return width_of(exponent) > 2 ? 5 - width_of(exponent) : 3; };
    const double step = power_of_two(size < 0x1p-22 ? -22 : exponent_of(size) - fraction_of(exponent_of(size)));
    if (fraction_of(exponent_of(size)) == 3) threshold = {};
    const double below = __builtin_floor(size / step);
    const double kept = (below + ((size / step - below) * (1 << threshold.bits) >= threshold.least)) * step;
    if (!kept || kept > 0x1p15) return kept ? too_large : 0;
    const int exponent = exponent_of(kept), width = width_of(exponent), fraction = fraction_of(exponent);
    if (width == 5) return sign | (exponent + 23);
    const int prefix = width < 2 ? 8 << width : 0x20 * (width - 1),
              field = exponent < 0 ? -exponent : exponent - (1 << width >> 1);
    return sign | prefix | field << fraction | (int(kept * power_of_two(fraction - exponent)) - (1 << fraction));
}

} // namespace ascsim
