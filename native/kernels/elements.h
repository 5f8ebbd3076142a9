// Element types, and their conversion to and from the types that lanes compute in.
#pragma once
#include <limits>
#include <type_traits>
#ifdef __F16C__
#include <immintrin.h>
#endif

#include "ascsim/float16_bits.h"

namespace ascsim {
// Internal linkage, so that the linker cannot mix the builds for different instruction sets.
namespace {

enum f16 : uint16_t {};
enum bf16 : uint16_t {};
enum s4 : uint8_t {};
using f32 = float;
using s8 = int8_t;
using u8 = uint8_t;
using s16 = int16_t;
using u16 = uint16_t;
using s32 = int32_t;
using u32 = uint32_t;
using s64 = int64_t;

template <class T, class... Others> constexpr bool is = (std::is_same_v<T, Others> || ...);
template <class T> constexpr bool is_float = is<T, f16, bf16, f32, double>;
template <class T> constexpr int width = is<T, s4> ? 4 : 8 * sizeof(T);
template <class T> constexpr s64 lowest = std::numeric_limits<T>::lowest();
template <class T> constexpr s64 highest = std::numeric_limits<T>::max();
template <> constexpr s64 lowest<s4> = -8;
template <> constexpr s64 highest<s4> = 7;

template <class T> using Wide = std::conditional_t<is_float<T>, float, std::conditional_t<width<T> <= 16, s32, s64>>;

template <class T> ASCSIM_INLINE T* advance(T* start, s64 elements) {
    return start + elements * width<std::remove_const_t<T>> / (8 * s64(sizeof(T)));
}

template <class T> ASCSIM_INLINE auto value_of(T element) {
    if constexpr (is<T, f16>) {
        return half_to_float(element);
    } else if constexpr (is<T, bf16>) {
        return bfloat_to_float(element);
    } else {
        return element;
    }
}

// Hosts disagree on which operand's payload a NaN result takes.
ASCSIM_INLINE float canonical(float value) { return value == value ? value : __builtin_nanf(""); }

template <class C> ASCSIM_INLINE C clamp(C value, C low, C high) {
    return value < low ? low : value > high ? high : value;
}

template <class S, class C> ASCSIM_INLINE void widen(const S* src, C* __restrict dst, s64 count) {
    s64 i = 0;
    if constexpr (is<S, f16> && is<C, float>) {
#ifdef __AVX512F__
        for (; i + 16 <= count; i += 16)
            _mm512_storeu_ps(dst + i, _mm512_maskz_cvtph_ps(0xFFFF, _mm256_loadu_si256((const __m256i*)(src + i))));
#elif defined __F16C__
        for (; i + 8 <= count; i += 8)
            _mm256_storeu_ps(dst + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)(src + i))));
#endif
    }
    for (s64 left = count - i; left > 0; --left, ++i) {
        if constexpr (is<S, s4>) {
            dst[i] = s8(src[i / 2] << (i % 2 ? 0 : 4)) >> 4;
        } else {
            dst[i] = value_of(src[i]);
        }
    }
}

// A whole number as an element of D: clamped, or cut to its low bits.
template <class D, class C> ASCSIM_INLINE auto fit(C value, bool saturate) {
    using I = std::conditional_t<width<D> <= 32 && !is<D, u32>, s32, s64>;
    if constexpr (is_float<C>) {
        if (!saturate && __builtin_isfinite(value)) {
            const double low = __builtin_fmod(value, 0x1p64);
            return I(low < 0 ? -uint64_t(-low) : uint64_t(low));
        }
        const C limit = C(highest<D> / 2 + 1) * 2, kept = value > C(lowest<D>) ? value : C(lowest<D>);
        const I whole = I(value == value && value < limit ? kept : 0);
        return value >= limit ? I(highest<D>) : whole;
    } else {
        return I(saturate ? clamp<C>(value, lowest<D>, highest<D>) : value);
    }
}

// Overwrites `src`. Floats round to nearest even.
template <class D, class C> ASCSIM_INLINE void narrow(C* __restrict src, D* dst, s64 count, bool saturate) {
    s64 i = 0;
    if constexpr (is_float<D> && is_float<C>) {
        constexpr C largest = is<D, f16> ? 65504 : 0x1.FEp127;
        if (saturate && !is<D, f32>)
            for (s64 j = 0; j < count; ++j) src[j] = src[j] == src[j] ? clamp(src[j], -largest, largest) : 0;
    }
    if constexpr (is<D, f16> && is<C, float>) {
#ifdef __AVX512F__
        for (; i + 16 <= count; i += 16) {
            const __m512 value = _mm512_loadu_ps(src + i);
            const __m256i nan = _mm256_set1_epi16(0x7E00);
            const __mmask16 numbers = _mm512_cmp_ps_mask(value, value, _CMP_ORD_Q);
            _mm256_storeu_si256((__m256i*)(dst + i), _mm512_mask_cvtps_ph(nan, numbers, value, 0));
        }
#elif defined __F16C__
        for (s64 j = 0; j < count; ++j) src[j] = canonical(src[j]);
        for (; i + 8 <= count; i += 8)
            _mm_storeu_si128((__m128i*)(dst + i), _mm256_cvtps_ph(_mm256_loadu_ps(src + i), 0));
#endif
    }
    if constexpr (!is_float<D> && is_float<C>)
        for (s64 j = 0; j < count; ++j) src[j] = __builtin_rintf(src[j]);
    const auto put = [&](auto convert) {
        for (; i < count; ++i) dst[i] = D(convert(src[i]));
    };
    if constexpr (is<D, f16>) {
        put([](C value) { return float_to_half(canonical(value)); });
    } else if constexpr (is<D, bf16>) {
        put([](C value) { return float_to_bfloat(canonical(value)); });
    } else if constexpr (is<D, f32>) {
        put([](C value) { return canonical(value); });
    } else if constexpr (is<D, s4>) {
        for (; i + 1 < count; i += 2)
            dst[i / 2] = s4((fit<D>(src[i], saturate) & 15) | (fit<D>(src[i + 1], saturate) & 15) << 4);
    } else if (saturate) {
        put([](C value) { return fit<D>(value, true); });
    } else {
        put([](C value) { return fit<D>(value, false); });
    }
}

} // namespace
} // namespace ascsim
