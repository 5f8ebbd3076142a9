// The layouts of matrices that the hardware knows, and their slices.
#pragma once
#include "ascsim/dav3510/tensor_api/layouts.h"

namespace ascsim::patterns {

// What lies together. In STRIPS and TILES a block is 16 rows of C0 elements, and the next lies below or beside it.
// PAIRS are columns of scales, two by two.
enum class Order { UNKNOWN, ROWS, STRIPS, TILES, SCALE_ROWS, PAIRS };

// A pattern that `is_turned` has that order for the transposed matrix.
template <Order own, bool turned, size_t usual, bool nested = true> struct Pattern {
    static constexpr Order order = own;
    static constexpr bool is_turned = turned, is_nested = nested;
    static constexpr size_t usual_c0 = usual;
};

} // namespace ascsim::patterns

namespace AscendC::Te {

#define ASCSIM_PATTERN(Name, order, ...)                                                                               \
    struct Name##LayoutPtn : ascsim::patterns::Pattern<ascsim::patterns::Order::order, __VA_ARGS__> {};
ASCSIM_PATTERN(ND, ROWS, false, 1, false)
ASCSIM_PATTERN(DN, ROWS, true, 1, false)
ASCSIM_PATTERN(NDExt, ROWS, false, 1)
ASCSIM_PATTERN(DNExt, ROWS, true, 1)
ASCSIM_PATTERN(NZ, STRIPS, false, 16)
ASCSIM_PATTERN(ZN, STRIPS, true, 16)
ASCSIM_PATTERN(ZZ, TILES, false, 16)
ASCSIM_PATTERN(NN, TILES, true, 2)
ASCSIM_PATTERN(ScaleAND, SCALE_ROWS, false, 2)
ASCSIM_PATTERN(ScaleBDN, SCALE_ROWS, true, 2)
ASCSIM_PATTERN(ScaleADN, PAIRS, false, 2)
ASCSIM_PATTERN(ScaleBND, PAIRS, true, 2)
#undef ASCSIM_PATTERN

template <class T, class C0> struct LayoutTrait {
    static constexpr auto C0_ELEMENT = C0{};
};
template <class T = uint16_t, class C0 = Int<C0_ELEMENT<T>>> struct LayoutTraitDefault : LayoutTrait<T, C0> {};
struct LayoutTraitScale : LayoutTraitDefault<fp8_e8m0_t, _2> {};
struct LayoutTraitFP4 : LayoutTraitDefault<fp4x2_e2m1_t> {};

} // namespace AscendC::Te

namespace ascsim::patterns {

using namespace AscendC::Te;
using AscendC::Std::ignore_t, AscendC::Std::ceil_division;
using nests::known, nests::leaves;

template <class Pattern, size_t c0> using Guess = std::tuple<Pattern, LayoutTrait<ignore_t, Int<c0>>>;

// The pattern and trait of a layout that names none, from those of its numbers that are types.
template <class... Sizes, class... Steps> constexpr auto guess(std::tuple<Sizes...>, std::tuple<Steps...>) {
    constexpr size_t count = sizeof...(Sizes), first = count % 2;
    constexpr int64_t sizes[count + 4] = {known<Sizes>...}, steps[count + 4] = {known<Steps>...};
    constexpr int64_t down = sizes[first], across = sizes[first + 2];
    constexpr int64_t row = steps[first], rows = steps[first + 1], column = steps[first + 2],
                      columns = steps[first + 3];
    constexpr bool is_flat = count / 2 == 1, is_nested = count / 2 == 2 && down > 0 && across > 0;
    constexpr bool is_plain = is_nested && down == 1 && across == 1 && !row && !column;
    constexpr bool has_rows = is_nested && down == 16 && row == across && column == 1;
    constexpr bool has_columns = is_nested && across == 16 && column == down && row == 1;
    // clang-format off
    if constexpr (is_flat && rows == 1) return Guess<NDLayoutPtn, 1>{};
    else if constexpr (is_flat && row == 1) return Guess<DNLayoutPtn, 1>{};
    else if constexpr (is_plain && columns == 1) return Guess<NDExtLayoutPtn, 1>{};
    else if constexpr (is_plain && rows == 1) return Guess<DNExtLayoutPtn, 1>{};
    else if constexpr (has_columns && down == 2 && rows == 32) return Guess<NNLayoutPtn, 2>{};
    else if constexpr (has_rows && rows == 16 * across) return Guess<NZLayoutPtn, across>{};
    else if constexpr (has_rows && columns == 16 * across) return Guess<ZZLayoutPtn, across>{};
    else if constexpr (has_columns && columns == 16 * down) return Guess<ZNLayoutPtn, down>{};
    else if constexpr (is_nested && down == 1 && across == 2 && rows == 2) return Guess<ScaleADNLayoutPtn, 2>{};
    else if constexpr (is_nested && down == 2 && across == 1 && columns == 2) return Guess<ScaleBNDLayoutPtn, 2>{};
    else return std::tuple<ignore_t, ignore_t>{};
    // clang-format on
}

template <class Sizes, class Steps, class Info> constexpr auto info_of(const Layout<Sizes, Steps, Info>& layout) {
    if constexpr (std::is_same_v<Info, ignore_t>) {
        return guess(nests::flat(layout.Shape()), nests::flat(layout.Stride()));
    } else {
        return Info{};
    }
}
template <class L> using InfoOf = decltype(info_of(std::declval<L>()));

template <class L, class Sizes, class Steps> constexpr auto like(const Sizes& shape, const Steps& stride) {
    return Layout<Sizes, Steps, InfoOf<L>>(shape, stride);
}

// `given` is nothing, a number, a trait or an element type.
template <class Pattern, class Given, class = void> struct TraitOf {
    using type = LayoutTraitDefault<Given>;
};
template <class Pattern> struct TraitOf<Pattern, ignore_t> {
    using type = std::conditional_t<Pattern::usual_c0 == 16, LayoutTraitDefault<>,
                                    LayoutTrait<ignore_t, Int<Pattern::usual_c0>>>;
};
template <class Pattern, size_t c0> struct TraitOf<Pattern, Int<c0>> {
    using type = LayoutTrait<ignore_t, Int<c0>>;
};
template <class Pattern, class Given> struct TraitOf<Pattern, Given, std::void_t<decltype(Given::C0_ELEMENT)>> {
    using type = Given;
};

// The dense layout of a matrix that is not turned.
template <class P, class C0, class R, class C> constexpr auto upright(C0 c0, R rows, C columns) {
    const auto whole = [](auto count) { return MakeShape(_1{}, count); };
    const auto bands = ceil_division(rows, _16{});
    const auto strips = ceil_division(columns, c0);
    const auto blocks = MakeShape(MakeShape(_16{}, bands), MakeShape(c0, strips));
    const auto block = c0 * _16{};
    if constexpr (!P::is_nested) {
        return MakeLayout(MakeShape(rows, columns));
    } else if constexpr (P::order == Order::STRIPS) {
        return MakeLayout(blocks, MakeStride(MakeStride(c0, block), MakeStride(_1{}, block * bands)));
    } else if constexpr (P::order == Order::TILES) {
        return MakeLayout(blocks, MakeStride(MakeStride(c0, block * strips), MakeStride(_1{}, block)));
    } else if constexpr (P::order == Order::PAIRS) {
        return MakeLayout(MakeShape(whole(rows), MakeShape(c0, columns / c0)),
                          MakeStride(MakeStride(_0{}, c0), MakeStride(_1{}, c0 * rows)));
    } else {
        return MakeLayout(MakeShape(whole(rows), whole(columns)),
                          MakeStride(MakeStride(_0{}, columns), MakeStride(_0{}, _1{})));
    }
}

template <class P, class Trait, class R, class C> constexpr auto frame(R rows, C columns) {
    static_assert(P::usual_c0 != 2 || Trait::C0_ELEMENT == 2 || std::is_same_v<P, ScaleBDNLayoutPtn>,
                  "a layout of scales has a C0 of 2");
    if constexpr (P::is_turned) {
        const auto turned = upright<P>(Trait::C0_ELEMENT, columns, rows);
        return MakePatternLayout<P, Trait>(turned.template Shape<1, 0>(), turned.template Stride<1, 0>());
    } else {
        const auto layout = upright<P>(Trait::C0_ELEMENT, rows, columns);
        return MakePatternLayout<P, Trait>(layout.Shape(), layout.Stride());
    }
}
template <class P, class Trait, class B, class R, class C> constexpr auto frame(B batch, R rows, C columns) {
    const auto one = frame<P, Trait>(rows, columns);
    return MakePatternLayout<P, Trait>(MakeShape(batch, one.Shape()), MakeStride(one.Capacity(), one.Stride()));
}

// What is left of a shape from a coordinate on, and at most `wanted`. One number for an axis in blocks counts elements.
template <class Sizes, class C, class Wanted> constexpr auto clipped(Sizes sizes, C coord, Wanted wanted) {
    using nests::is_tuple_v;
    if constexpr (is_tuple_v<Wanted>) {
        static_assert(is_tuple_v<Sizes> && is_tuple_v<C>, "a slice's coordinate and shape have the same form");
        return nests::for_items(
            sizes, [&](auto i) { return clipped(Get<i.value>(sizes), Get<i.value>(coord), Get<i.value>(wanted)); });
    } else if constexpr (is_tuple_v<Sizes>) {
        static_assert(leaves<Sizes> == 2, "a slice's shape has the layout's form, or one number for rows and columns");
        const auto count = clipped(nests::product(sizes), coord, wanted);
        return MakeShape(Get<0>(sizes), ceil_division(count, Get<0>(sizes)));
    } else {
        return AscendC::Std::min(sizes - coord, wanted);
    }
}

template <class L, class C, class Wanted> constexpr auto sliced(const L& layout, const C& coord, const Wanted& wanted) {
    if constexpr (IsLayoutV<Wanted>) {
        return sliced(layout, coord, wanted.Shape());
    } else {
        return like<L>(clipped(layout.Shape(), coord, wanted), layout.Stride());
    }
}

} // namespace ascsim::patterns

namespace AscendC::Te {

template <class L> using GetLayoutPattern = std::tuple_element_t<0, ascsim::patterns::InfoOf<L>>;
template <class L> using GetLayoutTrait = std::tuple_element_t<1, ascsim::patterns::InfoOf<L>>;

template <class Pattern, class Trait = Std::ignore_t, class... Sizes> constexpr auto MakeFrameLayout(Sizes... sizes) {
    using namespace ascsim::patterns;
    return frame<Pattern, typename TraitOf<Pattern, std::remove_cv_t<ascsim::Plain<Trait>>>::type>(sizes...);
}
template <class Pattern, size_t c0, class... Sizes> constexpr auto MakeFrameLayout(Sizes... sizes) {
    return MakeFrameLayout<Pattern, Int<c0>>(sizes...);
}
template <class Pattern, class Trait = LayoutTraitDefault<>> struct FrameLayoutFormat {
    template <class... Sizes> constexpr auto operator()(Sizes... sizes) const {
        return MakeFrameLayout<Pattern, Trait>(sizes...);
    }
};

template <class L> constexpr auto RemoveBatchDim(const L& layout) {
    static_assert(L::depth == 3 || L::depth == 5, "this layout has no batch");
    return ascsim::patterns::like<L>(layout.template Shape<1>(), layout.template Stride<1>());
}

} // namespace AscendC::Te
