#include "kernels/lane_math.h"
#include "kernels/multiply.h"
#include "kernels/register_lanes.h"

namespace ascsim {
namespace {

using AscendC::RoundMode;
constexpr s64 CHUNK = 256;

template <class D, class S, class Lane> void map_lanes(const LaneArgs& given) {
    using C = std::conditional_t<is_float<D> && !is_float<S>, double, Wide<S>>;
    const LaneArgs x = given;
    C a[CHUNK], b[CHUNK], d[CHUNK], scalar;
    widen((const S*)&x.scalar, &scalar, 1);
    if constexpr (is<D, f32> && is<S, f32>) {
        const float *const first = (const float*)x.sources[0], *const second = (const float*)x.sources[1];
        float* const dst = (float*)x.dst;
        // A destination is its source lane for lane, or else apart from it.
#pragma GCC ivdep
        for (s64 i = 0; i < x.count; ++i)
            dst[i] = canonical(Lane::template apply<D, S, C>(Lane::sources > 0 ? first[i] : 0,
                                                             Lane::sources > 1 ? second[i] : 0,
                                                             Lane::reads_dst ? dst[i] : 0, scalar, x));
        return;
    }
    for (s64 done = 0; done < x.count; done += CHUNK) {
        const int count = x.count - done < CHUNK ? x.count - done : CHUNK;
        if (Lane::sources > 0) widen((const S*)x.sources[0] + done, a, count);
        if (Lane::sources > 1) widen((const S*)x.sources[1] + done, b, count);
        if (Lane::reads_dst) widen((const D*)x.dst + done, d, count);
        for (int i = 0; i < count; ++i)
            d[i] = Lane::template apply<D, S, C>(Lane::sources > 0 ? a[i] : 0, Lane::sources > 1 ? b[i] : 0,
                                                 Lane::reads_dst ? d[i] : 0, scalar, x);
        narrow(d, (D*)x.dst + done, count, (Lane::saturates && !is_float<D>) || (x.saturate_float && !is<S, u16, u32>));
    }
}

template <RoundMode mode> ASCSIM_INLINE float round_to_whole(float value) {
    if (mode == RoundMode::CAST_FLOOR) return __builtin_floorf(value);
    if (mode == RoundMode::CAST_CEIL) return __builtin_ceilf(value);
    if (mode == RoundMode::CAST_TRUNC) return __builtin_truncf(value);
    // The float just below one half carries a tie over, and nothing less.
    if (mode == RoundMode::CAST_ROUND) return __builtin_truncf(value + __builtin_copysignf(0x1.FFFFFEp-2f, value));
    if (mode != RoundMode::CAST_ODD) return __builtin_rintf(value);
    const float even = 2 * __builtin_truncf(value / 2);
    return even == value ? value : even + __builtin_copysignf(1, value);
}

// Clears the last `count` bits of a float or a double, in the direction that `mode` gives.
template <int count, RoundMode mode, class Float> ASCSIM_INLINE Float drop_bits(Float value) {
    using Bits = std::conditional_t<is<Float, float>, u32, uint64_t>;
    constexpr Bits DROPPED = (Bits(1) << count) - 1;
    // First, since g++ 12 loses the mask of `is_number ? bits & mask : bits` in the tail of an AVX-512 loop.
    if constexpr (is<Float, float>) value = canonical(value);
    Bits bits = __builtin_bit_cast(Bits, value);
    const Bits if_negative = -(bits >> (width<Float> - 1));
    if (mode == RoundMode::CAST_FLOOR) bits += DROPPED & if_negative;
    if (mode == RoundMode::CAST_CEIL) bits += DROPPED & ~if_negative;
    if (mode == RoundMode::CAST_ROUND) bits += DROPPED / 2 + 1;
    if (mode == RoundMode::CAST_ODD) bits |= (bits & DROPPED) + DROPPED;
    return __builtin_bit_cast(Float, bits & ~DROPPED);
}

template <RoundMode mode> ASCSIM_INLINE float round_to_half(float value) {
    // The unit of a half's last place, and its inverse.
    const u32 exponent = clamp<u32>(__builtin_bit_cast(u32, value) >> 23 & 0xFF, 127 - 14, 127 + 15) - 10;
    const float unit = __builtin_bit_cast(float, exponent << 23),
                inverse = __builtin_bit_cast(float, (254 - exponent) << 23);
    const float result = round_to_whole<mode>(value * inverse) * unit;
    const bool may_overflow = mode == RoundMode::CAST_ROUND || (mode == RoundMode::CAST_FLOOR && value < 0) ||
                              (mode == RoundMode::CAST_CEIL && value > 0) || magnitude(value) == INF;
    return may_overflow ? result : clamp(result, -65504.0f, 65504.0f);
}

// Exact but for the largest, whose lost bits leave a trace that rounds as they would.
ASCSIM_INLINE double sticky_double(s64 value) {
    const bool is_large = uint64_t(value) + (1ull << 53) >= 1ull << 54;
    return is_large ? (value | ((value & 0x7FF) + 0x7FF)) & ~s64(0x7FF) : value;
}

template <class D, class S, RoundMode mode> void convert_lanes(const LaneArgs& x) {
    using C = std::conditional_t<is_float<D> || is_float<S>, float, s64>;
    for (s64 done = 0; done < x.count; done += CHUNK) {
        const int count = x.count - done < CHUNK ? x.count - done : CHUNK;
        const S* src = advance((const S*)x.sources[0], done);
        C values[CHUNK];
        widen(src, values, count);
        for (int i = 0; i < count; ++i) {
            if constexpr (is<S, s32> && is<D, f16>) {
                values[i] *= x.deq;
            } else if constexpr (is_float<S> && (!is_float<D> || is<D, S>)) {
                values[i] = round_to_whole<mode>(values[i]) + 0.0f; // the chip gives no -0
            } else if constexpr (mode != RoundMode::CAST_RINT && is<D, f16>) {
                values[i] = round_to_half<mode>(values[i]);
            } else if constexpr (mode != RoundMode::CAST_RINT && is<D, bf16>) {
                values[i] = drop_bits<16, mode>(values[i]);
            } else if constexpr (mode != RoundMode::CAST_RINT && is<D, f32> && is<S, s32, s64>) {
                values[i] = drop_bits<29, mode>(is<S, s64> ? sticky_double(src[i]) : double(src[i]));
            }
        }
        narrow(values, advance((D*)x.dst, done), count, is_float<D> ? x.saturate_float : x.saturate_cast);
    }
}

#include "lane_kernels.inc"

template <class Use> void with_type(DType dtype, Use use) {
    switch (dtype) {
    case DType::s4: return use(s4());
    case DType::s8: return use(s8());
    case DType::u8: return use(u8());
    case DType::f16: return use(f16());
    case DType::bf16: return use(bf16());
    default: return use(f32());
    }
}

void widen_any(DType dtype, const void* src, float* dst, s64 count) {
    with_type(dtype, [=]<class T>(T) { widen((const T*)src, dst, count); });
}

void narrow_any(DType dtype, const float* src, void* dst, s64 count, bool saturate) {
    with_type(dtype, [=]<class T>(T) {
        for (s64 done = 0; done < count; done += CHUNK) {
            const int size = count - done < CHUNK ? count - done : CHUNK;
            float values[CHUNK];
            widen(src + done, values, size);
            narrow(values, advance((T*)dst, done), size, saturate);
        }
    });
}

void add_pairs(const float* __restrict values, float* __restrict sums, s64 pairs) {
    for (s64 i = 0; i < pairs; ++i) sums[i] = values[2 * i] + values[2 * i + 1];
}

// The first NaN wins, and otherwise the first of equals.
void pick_of_pairs(bool wants_largest, const float* __restrict values, const s32* __restrict lanes,
                   float* __restrict picked, s32* __restrict picked_lanes, s64 pairs) {
    const float sign = wants_largest ? 1 : -1;
    for (s64 i = 0; i < pairs; ++i) {
        const float first = values[2 * i], second = values[2 * i + 1];
        const s32 first_lane = lanes[2 * i], second_lane = lanes[2 * i + 1];
        const bool is_beaten = (first == first) & !(second * sign <= first * sign);
        const bool takes_second = (first_lane < 0) | ((second_lane >= 0) & is_beaten);
        picked[i] = takes_second ? second : first, picked_lanes[i] = takes_second ? second_lane : first_lane;
    }
}

void multiply_any(const MatrixArgs& x) {
    with_type(x.dtype, [&]<class T>(T) { multiply<T>(x); });
}

} // namespace

const Kernels KERNELS = {LANE_KERNELS, widen_any, narrow_any, add_pairs, pick_of_pairs, multiply_any, LANE_OPS, flush};

} // namespace ascsim
