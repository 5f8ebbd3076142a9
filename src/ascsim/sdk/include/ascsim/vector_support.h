// The parts of the vector library that exist at compile time, and so cannot be written in Python.
#pragma once
#include <array>
#include <tuple>

#include "ascsim/library.h"
#include "ascsim/vector_types.h"

namespace AscendC {

namespace Pattern::Reduce {
struct AR {
    static constexpr ReducePattern pattern = ReducePattern::AR;
};
struct RA {
    static constexpr ReducePattern pattern = ReducePattern::RA;
};
} // namespace Pattern::Reduce

template <class... Sizes> using Shape = std::tuple<Sizes...>;
template <class... Steps> using Stride = std::tuple<Steps...>;
template <class... Sizes> constexpr Shape<Sizes...> MakeShape(const Sizes&... sizes) { return {sizes...}; }
template <class... Steps> constexpr Stride<Steps...> MakeStride(const Steps&... steps) { return {steps...}; }

template <class... Indices> using Coord = std::tuple<Indices...>;
template <class... Indices> constexpr Coord<Indices...> MakeCoord(const Indices&... indices) { return {indices...}; }

template <class Sizes, class Steps> struct Layout {
    constexpr Layout(const Sizes& shape = {}, const Steps& stride = {}) : shape_(shape), stride_(stride) {}
    constexpr const Sizes& GetShape() const { return shape_; }
    constexpr const Steps& GetStride() const { return stride_; }
    template <class... Indices> constexpr auto operator()(const Coord<Indices...>& place) const {
        return offset(place, std::index_sequence_for<Indices...>());
    }

private:
    template <class Place, size_t... axis>
    constexpr auto offset(const Place& place, std::index_sequence<axis...>) const {
        return (... + (std::get<axis>(place) * std::get<axis>(stride_)));
    }
    Sizes shape_;
    Steps stride_;
};
template <class Sizes, class Steps> constexpr Layout<Sizes, Steps> MakeLayout(const Sizes& shape, const Steps& stride) {
    return {shape, stride};
}

template <class Source, class Target> struct TransDataParams {
    Source srcLayout;
    Target dstLayout;

    // Those of whichever side is NCDHW, the only format with five.
    std::array<uint32_t, 5> sizes() const {
        const auto listed = [](auto... size) { return std::array<uint32_t, 5>{uint32_t(size)...}; };
        if constexpr (std::tuple_size_v<std::decay_t<decltype(srcLayout.GetShape())>> == 5) {
            return std::apply(listed, srcLayout.GetShape());
        } else {
            return std::apply(listed, dstLayout.GetShape());
        }
    }
};

// A kernel may ask for this tiling in a constant expression.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t size, uint32_t statSize,
                                                 uint32_t room, bool = false, bool isBasicBlock = false,
                                                 bool isNz = false, bool isCompact = false) {
    const uint32_t m = shape.srcM, k = shape.srcK, lanes = 32 / statSize, unit = isCompact ? 32 / size : 8;
    const bool is_basic = isBasicBlock && !isNz && k % 64 == 0 && m % 8 == 0;
    const uint32_t row = isNz ? k + 48 : lanes + 64 + (size == 2) * (k + (is_basic ? 0 : lanes));
    uint32_t rows = room / 4 / row < m ? room / 4 / row : m;
    if (is_basic && rows > 8) {
        for (rows -= rows % 8; m % rows;) rows -= 8;
        while (rows * k >= 1 << 14) rows /= 2;
    }
    if (unit < rows && rows < m) rows -= rows % unit;
    const uint32_t rounds = rows ? m / rows : 0, tail = rows ? m % rows : 0;
    return {m,    k,     m * k,        m,      lanes, m * lanes, rows,        k, rows * k,
            rows, lanes, rows * lanes, rounds, tail,  tail * k,  tail * lanes};
}
template <class... Rest> constexpr SoftMaxTiling SoftMaxFlashV2TilingFuncImpl(uint32_t m, uint32_t k, Rest... rest) {
    return SoftMaxFlashV2TilingFunc({m, k, m, k}, rest...);
}

} // namespace AscendC
