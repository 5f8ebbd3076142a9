// The scalar arithmetic of a script. It gives what kernel/scalars.py would.
#pragma once
#include <array>
#include <bit>

#include "ascsim/dav3510/rounding.h"
#include "memory/arena.h"

namespace ascsim {

// As kernel/tracing.py lists them.
enum class Arithmetic : uint8_t { CONVERT, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER };

struct Number {
    DType dtype;
    int64_t whole = 0; // of a NaN that has been loaded, its bits
    double real = 0;

    bool is_real() const { return dtype == DType::f16 || dtype == DType::f32 || dtype == DType::f64; }

    static Number of_whole(DType dtype, uint64_t value) {
        using enum DType;
        const int unused = 64 - bits_of(dtype);
        return {dtype, dtype == u8 || dtype == u16 || dtype == u32 ? int64_t(value << unused >> unused)
                                                                   : int64_t(value << unused) >> unused};
    }
    static Number of_real(DType dtype, double value) {
        return {dtype, 0,
                dtype == DType::f16   ? half_to_float(half_of(value))
                : dtype == DType::f32 ? float(value)
                                      : value};
    }
    static Number of_bits(DType dtype, uint64_t bits) {
        if (!Number{dtype}.is_real()) return of_whole(dtype, bits);
        const double value = dtype == DType::f16 ? half_to_float(bits) : std::bit_cast<float>(uint32_t(bits));
        return value == value ? Number{dtype, 0, value} : Number{dtype, int64_t(bits), __builtin_nan("")};
    }
    uint64_t bits() const {
        if (!is_real() || whole) return whole & low_bits(bits_of(dtype));
        return dtype == DType::f16 ? half_of(real) : std::bit_cast<uint32_t>(float(real));
    }

    // Both have the result's type, unless `a` is converted. No float becomes an integer, and no divisor is 0 or -1.
    static Number of(Arithmetic how, DType dtype, Number a, Number b) {
        if (Number{dtype}.is_real()) {
            const double x = a.is_real() ? a.real : a.whole, y = b.real;
            return of_real(dtype, std::array{x, x + y, x - y, x * y, how == Arithmetic::DIVIDE ? x / y : 0}[int(how)]);
        }
        if (how >= Arithmetic::DIVIDE)
            return of_whole(dtype, how == Arithmetic::DIVIDE ? a.whole / b.whole : a.whole % b.whole);
        const uint64_t x = a.whole, y = b.whole;
        return of_whole(dtype, std::array{x, x + y, x - y, x * y}[int(how)]);
    }

private:
    static uint16_t half_of(double value) {
        return value == value             ? encoded(value, FLOAT16, AscendC::RoundMode::CAST_RINT, false)
               : __builtin_signbit(value) ? 0xFE00
                                          : 0x7E00;
    }
};

} // namespace ascsim
