// The tensor API's layouts: a nest of sizes, one of strides, and the pattern that tells a copy how to read them.
#pragma once
#include "ascsim/dav3510/tensor_api/nests.h"

namespace AscendC::Te {

using Std::Int;
using _0 = Int<0>;
using _1 = Int<1>;
using _2 = Int<2>;
using _3 = Int<3>;
using _4 = Int<4>;
using _5 = Int<5>;
using _6 = Int<6>;
using _7 = Int<7>;
using _8 = Int<8>;
using _9 = Int<9>;
using _10 = Int<10>;
using _16 = Int<16>;
using _24 = Int<24>;
using _32 = Int<32>;
using _64 = Int<64>;
using _128 = Int<128>;
using _256 = Int<256>;
using _512 = Int<512>;
using _1024 = Int<1024>;
using _2048 = Int<2048>;
using _4096 = Int<4096>;
constexpr size_t FRACTAL_FIXED = 16, MX_SCALE_K0 = 2;
constexpr uint32_t BLOCK_CUBE = 16;

template <class T> constexpr bool IsB4Type = Std::is_one_of_v<ascsim::Plain<T>, fp4x2_e2m1_t, fp4x2_e1m2_t>;
template <class T = Std::ignore_t> constexpr size_t C0_SIZE = IsB4Type<T> ? 64 : 32;
template <class T> constexpr size_t C0_ELEMENT = C0_SIZE<T> / sizeof(T);

#define ASCSIM_NEST(Name)                                                                                              \
    template <class... Items> using Name = std::tuple<Items...>;                                                       \
    template <class... Items> constexpr Name<Items...> Make##Name(const Items&... items) { return {items...}; }
ASCSIM_NEST(Shape)
ASCSIM_NEST(Stride)
ASCSIM_NEST(Coord)
ASCSIM_NEST(Tile)
#undef ASCSIM_NEST

template <size_t... path, class... Items> constexpr auto Get(const std::tuple<Items...>& nest) {
    return ascsim::nests::descend<path...>(nest);
}

template <class C, class Sizes, class Steps>
constexpr auto Crd2Idx(const C& coord, const Sizes& shape, const Steps& stride) {
    using namespace ascsim::nests;
    const auto whole = zip(coord, shape, [](auto index, auto sizes) { return spread(index, sizes); });
    return sum(zip(whole, stride, [](auto index, auto step) { return index * step; }));
}

template <class Sizes, class Steps, class Info = Std::ignore_t> struct Layout {
    static_assert(Std::is_tuple_v<Sizes> && Std::is_tuple_v<Steps>, "a layout's shape and stride are tuples");
    static constexpr size_t depth = ascsim::nests::leaves<Sizes>, rank = std::tuple_size_v<Sizes>;
    static_assert(depth == ascsim::nests::leaves<Steps>, "a layout has one stride for each size");

    constexpr Layout(const Sizes& shape = {}, const Steps& stride = {}) : sizes_(shape), steps_(stride) {}
    constexpr Layout layout() const { return *this; }
    template <size_t... places> constexpr auto Shape() const { return ascsim::nests::pick<places...>(sizes_); }
    template <size_t... places> constexpr auto Stride() const { return ascsim::nests::pick<places...>(steps_); }
    template <size_t... path> constexpr auto Get() const { return Te::Get<path...>(std::make_tuple(sizes_, steps_)); }
    template <size_t... path> constexpr auto Size() const { return ascsim::nests::product(Te::Get<path...>(sizes_)); }
    template <size_t... path> constexpr auto Rank() const {
        return Int<std::tuple_size_v<decltype(ascsim::nests::as_tuple(Te::Get<path...>(sizes_)))>>{};
    }
    template <size_t... places> constexpr auto Capacity() const {
        using namespace ascsim::nests;
        const auto reach = zip(Shape<places...>(), Stride<places...>(), [](auto size, auto by) { return size * by; });
        return std::apply([](auto... each) { return largest(each...); }, flat(reach));
    }
    template <class C> constexpr auto operator()(const C& coord) const { return Crd2Idx(coord, sizes_, steps_); }

private:
    Sizes sizes_;
    Steps steps_;
};
template <class T> constexpr bool IsLayoutV = false;
template <class T> constexpr bool IsLayoutV<const T> = IsLayoutV<T>;
template <class T> constexpr bool IsLayoutV<T&> = IsLayoutV<T>;
template <class... Parts> constexpr bool IsLayoutV<Layout<Parts...>> = true;

template <class Sizes, class Steps> constexpr auto MakeLayout(const Sizes& shape, const Steps& stride) {
    return Layout<Sizes, Steps>(shape, stride);
}
// Dense. A flat shape lies in rows. In one of (rows, columns), each level has its rows and then its columns.
template <class Sizes> constexpr auto MakeLayout(const Sizes& shape) {
    using namespace ascsim::nests;
    if constexpr (is_tuple_v<std::tuple_element_t<0, Sizes>>) {
        static_assert(std::tuple_size_v<Sizes> == 2, "a nested shape without strides has rows and columns");
        const auto rows = Get<0>(shape);
        const auto areas = zip(rows, Get<1>(shape), [](auto down, auto across) { return down * across; });
        const auto down = for_items(rows, [&](auto i) { return product_of<0, i.value>(areas); });
        return MakeLayout(shape, MakeStride(down, zip(down, rows, [](auto by, auto size) { return by * size; })));
    } else {
        constexpr size_t rank = std::tuple_size_v<Sizes>;
        return MakeLayout(shape, for_items(shape, [&](auto i) { return product_of<i.value + 1, rank>(shape); }));
    }
}
template <class Pattern, class Trait, class Sizes, class Steps>
constexpr auto MakePatternLayout(const Sizes& shape, const Steps& stride) {
    return Layout<Sizes, Steps, std::tuple<Pattern, Trait>>(shape, stride);
}

#define ASCSIM_OF_LAYOUT(Name, ...)                                                                                    \
    template <size_t... i, class... Parts> constexpr auto Name(const Layout<Parts...>& layout) {                       \
        using namespace ascsim::nests;                                                                                 \
        return __VA_ARGS__;                                                                                            \
    }
ASCSIM_OF_LAYOUT(GetShape, layout.template Shape<i...>())
ASCSIM_OF_LAYOUT(GetStride, layout.template Stride<i...>())
ASCSIM_OF_LAYOUT(Rank, layout.template Rank<i...>())
ASCSIM_OF_LAYOUT(Size, layout.template Size<i...>())
ASCSIM_OF_LAYOUT(Capacity, layout.template Capacity<i...>())
ASCSIM_OF_LAYOUT(Get, MakeLayout(as_tuple(descend<i...>(layout.Shape())), as_tuple(descend<i...>(layout.Stride()))))
ASCSIM_OF_LAYOUT(Select, MakeLayout(as_tuple(GetShape<i...>(layout)), as_tuple(GetStride<i...>(layout))))
ASCSIM_OF_LAYOUT(Coshape, _1{} + sum(zip(GetShape<i...>(layout), GetStride<i...>(layout),
                                         [](auto size, auto by) { return (size - _1{}) * (by < 0 ? -by : +by); })))
ASCSIM_OF_LAYOUT(Cosize, Coshape<i...>(layout))
#undef ASCSIM_OF_LAYOUT
template <class C, class... Parts> constexpr auto Crd2Idx(const C& coord, const Layout<Parts...>& layout) {
    return layout(coord);
}

} // namespace AscendC::Te
