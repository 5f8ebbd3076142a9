// The 16-bit floats of host code.
#pragma once
#include <type_traits>

#include "ascsim/float16_bits.h"

namespace op {

constexpr uint16_t DIM_0 = 0, DIM_1 = 1, DIM_2 = 2, DIM_3 = 3, DIM_4 = 4, DIM_5 = 5, DIM_6 = 6, DIM_7 = 7, DIM_8 = 8;

// Arithmetic happens in float, by way of the conversions.
#define ASCSIM_ASSIGNMENTS(Type)                                                                                       \
    Type& operator+=(float other) { return *this = *this + other; }                                                    \
    Type& operator-=(float other) { return *this = *this - other; }                                                    \
    Type& operator*=(float other) { return *this = *this * other; }                                                    \
    Type& operator/=(float other) { return *this = *this / other; }

struct fp16_t {
    uint16_t val = 0;
    fp16_t() = default;
    // A uint16_t gives the bits.
    template <class T, class = decltype(float(std::declval<T>()))> constexpr fp16_t(T value)
        : val(std::is_same<T, uint16_t>::value ? uint16_t(float(value)) : ascsim::float_to_half(float(value))) {}
    float toFloat() const { return ascsim::half_to_float(val); }
    operator float() const { return toFloat(); }
    ASCSIM_ASSIGNMENTS(fp16_t)
};

struct bfloat16 {
    uint16_t value = 0;
    bfloat16() = default;
    template <class T, class = decltype(float(std::declval<T>()))> constexpr bfloat16(T number)
        : value(ascsim::float_to_bfloat(float(number))) {}
    operator float() const { return ascsim::bfloat_to_float(value); }
    ASCSIM_ASSIGNMENTS(bfloat16)
};
#undef ASCSIM_ASSIGNMENTS

// With two operands of one of these types, each step is rounded to it.
template <class T> using IfSmallFloat =
    std::enable_if_t<std::is_same<T, fp16_t>::value || std::is_same<T, bfloat16>::value, T>;
template <class T> IfSmallFloat<T> operator+(T a, T b) { return float(a) + float(b); }
template <class T> IfSmallFloat<T> operator-(T a, T b) { return float(a) - float(b); }
template <class T> IfSmallFloat<T> operator*(T a, T b) { return float(a) * float(b); }
template <class T> IfSmallFloat<T> operator/(T a, T b) { return float(a) / float(b); }

} // namespace op
