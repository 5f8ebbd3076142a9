// Quantize, AntiQuantize and Dequantize. They compute in float.
#pragma once
#include "ascsim/dav3510/library.h"

namespace AscendC {

#define ASCSIM_POLICY(Name, ...)                                                                                       \
    enum class Name##Policy : int32_t{PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP};                                  \
    struct Name##Config {                                                                                              \
        Name##Policy policy;                                                                                           \
        bool hasOffset = false;                                                                                        \
        __VA_ARGS__ int32_t kDim = 1;                                                                                  \
    };                                                                                                                 \
    struct Name##Params {                                                                                              \
        uint32_t m, n, groupSize = 0;                                                                                  \
    };
ASCSIM_POLICY(Quantize, RoundMode roundMode = RoundMode::CAST_RINT;)
ASCSIM_POLICY(AntiQuantize)
ASCSIM_POLICY(Dequantize)
#undef ASCSIM_POLICY

} // namespace AscendC

namespace ascsim {

template <class T, class U> ASCSIM_API void cast_lanes(Vector<T>& dst, Vector<U>& src, VectorMask& mask,
                                                       AscendC::RoundMode rounding = AscendC::RoundMode::CAST_RINT) {
    run({.op = RegisterOp::CAST,
         .mode = int(rounding),
         .dst = lanes(dst),
         .a = lanes(src),
         .mask = &mask,
         .detail = 1});
}

template <class T>
void gather_floats(Vector<float>& dst, __ubuf__ T* base, Vector<uint32_t>& indices, VectorMask& mask) {
    if (element_bits<T> < 8 || sizeof(T) > 4) unsupported("a quantization with 4-bit or packed elements");
    gather(dst, base, indices, mask);
    if constexpr (!std::is_same_v<T, float> && element_bits<T> >= 8 && sizeof(T) <= 4)
        cast_lanes(dst, reinterpret_cast<Vector<T>&>(dst), mask);
}

// A scale or an offset is a number, or a tensor.
template <class T> float factors_of(T value) { return float(value); }
template <class T> __ubuf__ T* factors_of(const AscendC::LocalTensor<T>& tensor) { return start_of(tensor); }
inline void gather_floats(Vector<float>& dst, float value, Vector<uint32_t>&, VectorMask&) {
    AscendC::Reg::Duplicate(dst, value);
}

// `offset_place` is 0 for none, -1 to add it before the scale, and 1 to add it after.
template <int offset_place, class Config, class Params, class T, class U, class Scale, class Offset>
void rescale(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src, Scale scale, Offset offset,
             Config config, Params params, AscendC::RoundMode rounding = AscendC::RoundMode::CAST_RINT) {
    namespace Reg = AscendC::Reg;
    using Policy = decltype(config.policy);
    if (element_bits<T> < 8) unsupported("a quantization with 4-bit or packed elements");
    const uint32_t m = params.m, n = params.n, group = std::max(params.groupSize, 1u);
    const bool by_groups = config.policy == Policy::PER_GROUP;
    // How many rows, and how many columns, share a factor.
    const uint32_t down = by_groups ? (config.kDim ? 1 : group) : config.policy == Policy::PER_TOKEN ? 1 : m;
    const uint32_t across = by_groups ? (config.kDim ? group : 1) : config.policy == Policy::PER_CHANNEL ? 1 : n;
    as_function([=, out = start_of(dst), in = start_of(src)] {
        Vector<float> x, factor;
        Vector<uint32_t> columns, places, divisor;
        Reg::Duplicate(divisor, across);
        for (uint32_t row = 0; row < m; ++row)
            for (uint32_t first = 0; first < n; first += 64) {
                VectorMask mask = first_lanes<float>(n - first);
                Reg::Arange(reinterpret_cast<Vector<int32_t>&>(columns), first);
                gather_floats(x, in + row * n, columns, mask);
                Reg::Div(places, columns, divisor, mask);
                Reg::Adds(places, places, row / down * ((n + across - 1) / across), mask);
                const auto shift = [&] { gather_floats(factor, offset, places, mask), Reg::Add(x, x, factor, mask); };
                if (offset_place < 0) shift();
                gather_floats(factor, scale, places, mask), Reg::Mul(x, x, factor, mask);
                if (offset_place > 0) shift();
                if constexpr (!std::is_same_v<T, float>) cast_lanes(reinterpret_cast<Vector<T>&>(x), x, mask, rounding);
                store_narrowed(out + row * n + first, x, std::min(n - first, 64u));
            }
    });
}

} // namespace ascsim

namespace AscendC {

template <const QuantizeConfig& config, class T, class U, class Scale, class Offset>
void Quantize(const LocalTensor<T>& dst, const LocalTensor<U>& src, const Scale& scale, const Offset& offset,
              const QuantizeParams& params) {
    using namespace ascsim;
    // The small floats each have one way of rounding, besides the hybrid one.
    constexpr bool has_choice = std::is_integral_v<T> || config.roundMode == RoundMode::CAST_HYBRID;
    constexpr RoundMode own = std::is_same_v<T, hifloat8_t> ? RoundMode::CAST_ROUND : RoundMode::CAST_RINT;
    rescale<config.hasOffset>(dst, src, factors_of(scale), factors_of(offset), config, params,
                              has_choice ? config.roundMode : own);
}
template <const QuantizeConfig& config, class T, class U, class Scale, class Offset>
void Quantize(const LocalTensor<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint8_t>&, const Scale& scale,
              const Offset& offset, const QuantizeParams& params) {
    Quantize<config>(dst, src, scale, offset, params);
}

#define ASCSIM_WIDENING(Name, offset_place)                                                                            \
    template <const Name##Config& config, class T, class U, class Scale, class Offset>                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const Scale& scale, const Offset& offset,          \
              const Name##Params& params) {                                                                            \
        ascsim::rescale<offset_place>(dst, src, ascsim::factors_of(scale), ascsim::factors_of(offset), config,         \
                                      params);                                                                         \
    }                                                                                                                  \
    template <const Name##Config& config, class T, class U, class Scale, class Offset>                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const Scale& scale, const Offset& offset,          \
              const LocalTensor<uint8_t>&, const Name##Params& params) {                                               \
        Name<config>(dst, src, scale, offset, params);                                                                 \
    }
ASCSIM_WIDENING(AntiQuantize, -int(config.hasOffset))
ASCSIM_WIDENING(Dequantize, 0)
#undef ASCSIM_WIDENING

} // namespace AscendC
