#include "kernels/lane_math.h"
#include "kernels/multiply.h"

namespace ascsim {
namespace {

using AscendC::RoundMode;
constexpr s64 CHUNK = 256;

template <class D, class S, class Lane> void map_lanes(const LaneArgs& given) {
    using C = std::conditional_t<is_float<D> && !is_float<S>, double, Wide<S>>;
    const LaneArgs x = given;
    C a[CHUNK], b[CHUNK], d[CHUNK], scalar;
    widen((const S*)&x.scalar, &scalar, 1);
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
    return mode == RoundMode::CAST_ROUND ? __builtin_roundf(value) : __builtin_rintf(value);
}

// The element of D that `mode` rounds to, as a float. It is the nearest one, or its neighbour.
template <class D, RoundMode mode, class Exact> float round_to_element(Exact value) {
    using Bits = std::conditional_t<is<D, f32>, u32, u16>;
    const auto value_at = [](Bits bits) { return value_of(__builtin_bit_cast(D, bits)); };
    const float near = value;
    const Bits nearest = is<D, f32>   ? __builtin_bit_cast(u32, near)
                         : is<D, f16> ? float_to_half(near)
                                      : float_to_bfloat(near);
    if (value_at(nearest) == value || value != value) return near;
    const Bits inner = nearest - (value < 0 ? value_at(nearest) < value : value_at(nearest) > value), outer = inner + 1;
    switch (mode) {
    case RoundMode::CAST_FLOOR: return value_at(value < 0 ? outer : inner);
    case RoundMode::CAST_CEIL: return value_at(value < 0 ? inner : outer);
    case RoundMode::CAST_TRUNC: return value_at(inner);
    case RoundMode::CAST_ODD: return value_at(inner | 1);
    default: return value_at(value - value_at(inner) == value_at(outer) - value ? outer : nearest);
    }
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
            } else if constexpr (is_float<D> && mode != RoundMode::CAST_RINT) {
                values[i] = round_to_element<D, mode, std::conditional_t<is<S, s64>, long double, double>>(src[i]);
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

void multiply_any(const MatrixArgs& x) {
    with_type(x.dtype, [&]<class T>(T) { multiply<T>(x); });
}

} // namespace

const Kernels KERNELS = {LANE_KERNELS, widen_any, narrow_any, multiply_any};

} // namespace ascsim
