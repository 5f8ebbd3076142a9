// The tensor API's Copy and Mmad. An atom is an operation with its fixed options, and its parameters for one call.
#pragma once
#include "ascsim/dav3510/tensor_api/transfers.h"

namespace AscendC::Te {

enum class MmadType : uint8_t { NORMAL, MX };
enum class RoundMode : uint8_t { DEFAULT, HYBRID };
enum DualDstMode : uint8_t { DUAL_DST_DISABLE, DUAL_DST_SPLIT_M, DUAL_DST_SPLIT_N };

struct MmadTrait {
    int32_t fmOffset = 0;
    bool kDirectionAlign = false, cmatrixSource = false, disableGemv = true;
    MmadType mmadType = MmadType::NORMAL;
    constexpr MmadTrait() {}
    constexpr MmadTrait(int32_t offset, bool aligns, bool from_table, bool no_gemv, MmadType type)
        : fmOffset(offset), kDirectionAlign(aligns), cmatrixSource(from_table), disableGemv(no_gemv), mmadType(type) {}
};
struct MmadParams {
    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixInitVal = false;
    constexpr MmadParams() {}
    constexpr MmadParams(uint16_t m, uint16_t n, uint16_t k, uint8_t flag, bool clears)
        : m(m), n(n), k(k), unitFlag(flag), cmatrixInitVal(clears) {}
};
struct FixpipeParams {
    uint8_t unitFlag;
    bool subBlockId;
    constexpr FixpipeParams(uint8_t flag = 0, bool sub_block = false) : unitFlag(flag), subBlockId(sub_block) {}
};

} // namespace AscendC::Te

namespace ascsim::transfers {

namespace Te = AscendC::Te;

struct ResultOptions {
    Te::RoundMode roundMode;
    bool enableRelu, enableChannelSplit;
    constexpr ResultOptions(Te::RoundMode mode = {}, bool relu = false, bool splits = false)
        : roundMode(mode), enableRelu(relu), enableChannelSplit(splits) {}
};
struct SharedResultOptions : ResultOptions {
    Te::DualDstMode dualDstCtl = Te::DUAL_DST_DISABLE;
    constexpr SharedResultOptions() {}
    constexpr SharedResultOptions(Te::RoundMode mode, bool relu, bool splits, Te::DualDstMode halves)
        : ResultOptions(mode, relu, splits), dualDstCtl(halves) {}
};
struct NoOptions {};

// Each call does nothing on the other kind of core.
template <class To, class From> struct Route {
    using Params = NoOptions;

    template <const auto&, class Dst, class Src> static void run(Params, const Dst& target, const Src& source) {
        using namespace Te::Location;
        using T = ElementOf<Dst>;
        constexpr Order to = PatternOf<Dst>::order, from = PatternOf<Src>::order;
        constexpr bool turns = PatternOf<Dst>::is_turned, crosses = turns != PatternOf<Src>::is_turned;
        constexpr Memory dst_memory = To::memory, src_memory = From::memory;
        static_assert(dst_memory == Memory::BT || std::is_same_v<T, ElementOf<Src>>, "this copy keeps the type");
        constexpr bool is_vectors = src_memory == Memory::UB || (dst_memory == Memory::UB && src_memory == Memory::GM);
        if (bool(core().is_cube) == is_vectors) return;
        Matrices dst = matrices_in<To>(target), src = matrices_in<From>(source);
        if (turns) dst = dst.turned(), src = src.turned();

        if constexpr (dst_memory == Memory::L1 && src_memory == Memory::GM) {
            static_assert(!(to == Order::ROWS && turns) && !(from == Order::PAIRS && crosses),
                          "CopyGM2L1 has no copy between these patterns");
            into_l1<T, to, from, crosses>(dst, src);
        } else if constexpr (dst_memory == Memory::L0A || dst_memory == Memory::L0B) {
            static_assert(to == Order::STRIPS && from == to && turns == (dst_memory == Memory::L0B),
                          "L0A holds NZ and L0B holds ZN, and either is loaded from NZ or ZN");
            into_l0<T, crosses>(dst, src);
        } else if constexpr (dst_memory == Memory::NONE) {
            static_assert(to == Order::TILES && from == to && !crosses && turns == std::is_same_v<To, L0ScaleB>,
                          "the scales of A are ZZ, and those of B are NN");
            into_scales<turns ? Memory::L0B : Memory::L0A>(dst, src);
        } else if constexpr (dst_memory == Memory::BT || dst_memory == Memory::FB) {
            static_assert(to == Order::ROWS && from == to && !turns && !crosses, "this copy takes ND");
            if constexpr (dst_memory == Memory::BT) into_bias_table<T, ElementOf<Src>>(dst, src);
            if constexpr (dst_memory == Memory::FB) into_fixpipe_buffer<T>(dst, src);
        } else {
            static_assert(to <= Order::STRIPS && from == to && !crosses && !has_batch<Src>,
                          "a copy to or from UB keeps the pattern, and has no batch");
            using W = Word<T>;
            const Bursts run = bursts_of<to>(dst, src);
            if constexpr (src_memory == Memory::GM) {
                asc_copy_gm2ub_align(dst.at<__ubuf__ W>(0), src.at<__gm__ W>(0), run.count, run.length, 0, 0, true, 0,
                                     run.src_step, run.dst_step);
            } else if constexpr (dst_memory == Memory::GM) {
                const int64_t length = to == Order::ROWS ? std::min(run.length, dst.row_bytes()) : run.length;
                asc_copy_ub2gm_align(dst.at<__gm__ W>(0), src.at<__ubuf__ W>(0), run.count, length, 0, run.dst_step,
                                     run.src_step);
            } else {
                AscendC::DataCopy(dst.local<W>(), src.local<W>(), in_blocks(run));
            }
        }
    }
};

template <class To> struct Route<To, Te::Location::L0C> {
    using Params = Te::FixpipeParams;

    // `scale` is nothing, one uint64_t, or a tensor in L1 with one for each column.
    template <const auto& options, class Dst, class Src, class... Scale>
    static void run(Params given, const Dst& dst, const Src& src, const Scale&... scale) {
        using AscendC::CO2Layout;
        using P = PatternOf<Dst>;
        static_assert(std::is_same_v<PatternOf<Src>, Te::NZLayoutPtn>, "L0C holds NZ");
        static_assert(std::is_same_v<P, Te::NZLayoutPtn> || (P::order == Order::ROWS && To::memory != Memory::L1),
                      "a result becomes NZ, or outside L1 also ND or DN");
        constexpr CO2Layout format = P::order != Order::ROWS ? CO2Layout::NZ
                                     : P::is_turned          ? CO2Layout::COLUMN_MAJOR
                                                             : CO2Layout::ROW_MAJOR;
        constexpr Scaling scaling = !sizeof...(Scale)                   ? Scaling::NONE
                                    : (Te::IsAttrTensorV<Scale> && ...) ? Scaling::TABLE
                                                                        : Scaling::SCALAR;
        if (!core().is_cube) return;
        AscendC::FixpipeParamsArch3510<format> params;
        params.quantPre =
            quant_mode<ElementOf<Dst>, ElementOf<Src>>(scaling, options.roundMode == Te::RoundMode::HYBRID);
        params.reluEn = options.enableRelu, params.isChannelSplit = options.enableChannelSplit;
        params.unitFlag = given.unitFlag, params.subBlockId = given.subBlockId;
        if constexpr (To::memory == Memory::UB) params.dualDstCtl = options.dualDstCtl;
        Matrices table;
        if constexpr (scaling == Scaling::SCALAR) params.deqScalar = (scale, ...);
        if constexpr (scaling == Scaling::TABLE) table = matrices_in<Te::Location::L1>(scale...);
        out_of_l0c<ElementOf<Dst>, ElementOf<Src>, To::memory>(matrices_in<To>(dst),
                                                               matrices_in<Te::Location::L0C>(src),
                                                               scaling == Scaling::TABLE ? &table : nullptr, params);
    }
};

struct Product {
    using Params = Te::MmadParams;

    template <const auto& options, class C, class A, class B, class... Bias>
    static void run(Params given, const C& c, const A& a, const B& b, const Bias&... bias) {
        using namespace Te::Location;
        static_assert(std::is_same_v<std::tuple<PatternOf<C>, PatternOf<A>, PatternOf<B>>,
                                     std::tuple<Te::NZLayoutPtn, Te::NZLayoutPtn, Te::ZNLayoutPtn>>,
                      "Mmad takes C and A as NZ, and B as ZN");
        constexpr bool is_scaled = options.mmadType == Te::MmadType::MX;
        static_assert(is_scaled || !has_scales<ElementOf<A>>, "a product of 4-bit floats needs MmadType::MX");
        if (!core().is_cube) return;
        AscendC::MmadParams params(given.m, given.n, given.k, given.unitFlag, options.cmatrixSource,
                                   given.cmatrixInitVal && !sizeof...(Bias));
        params.disableGemv = options.disableGemv;
        const auto multiply = [&](const auto&... operands) {
            is_scaled ? AscendC::MmadMx(operands..., params) : AscendC::Mmad(operands..., params);
        };
        multiply(matrices_in<L0C>(c).template local<ElementOf<C>>(), matrices_in<L0A>(a).template local<ElementOf<A>>(),
                 matrices_in<L0B>(b).template local<ElementOf<B>>(),
                 Matrices{uint64_t(bias.Data().Get())}.local<ElementOf<Bias>>()...);
    }
};

template <template <class> class Self, class Traits, class Operation, class Trait> struct Atom {
    using TraitType = typename Trait::TraitType;
    static constexpr TraitType defaultTrait = Trait::value;
    typename Operation::Params params;

    template <class... Given> constexpr Self<Traits> with(const Given&... given) const {
        Self<Traits> atom;
        return atom.params = {given...}, atom;
    }
    template <const TraitType& options = defaultTrait, class... Operands> void Call(const Operands&... operands) const {
        Operation::template run<options>(params, operands...);
    }
};

} // namespace ascsim::transfers

namespace AscendC::Te {

#define ASCSIM_DEFAULT(Name, constant)                                                                                 \
    inline constexpr Name##Trait constant;                                                                             \
    struct Name##TraitDefault {                                                                                        \
        using TraitType = Name##Trait;                                                                                 \
        static constexpr TraitType value = constant;                                                                   \
    };
#define ASCSIM_COPY(name, From, To, Options, NAME)                                                                     \
    struct Copy##name##Trait : ascsim::transfers::Options {                                                            \
        using Options::Options;                                                                                        \
    };                                                                                                                 \
    ASCSIM_DEFAULT(Copy##name, DEFAULT_COPY_##NAME##_TRAIT)                                                            \
    struct Copy##name : ascsim::transfers::Route<Location::To, Location::From> {                                       \
        using Default = Copy##name##TraitDefault;                                                                      \
    };
ASCSIM_COPY(GM2L1, GM, L1, NoOptions, GM_TO_L1)
ASCSIM_COPY(GM2UB, GM, UB, NoOptions, GM_TO_UB)
ASCSIM_COPY(UB2GM, UB, GM, NoOptions, UB_TO_GM)
ASCSIM_COPY(UB2L1, UB, L1, NoOptions, UB_TO_L1)
ASCSIM_COPY(L12UB, L1, UB, NoOptions, L1_TO_UB)
ASCSIM_COPY(L12L0A, L1, L0A, NoOptions, L1_TO_L0A)
ASCSIM_COPY(L12L0B, L1, L0B, NoOptions, L1_TO_L0B)
ASCSIM_COPY(L12L0ScaleA, L1, L0ScaleA, NoOptions, L1_TO_L0SCALEA)
ASCSIM_COPY(L12L0ScaleB, L1, L0ScaleB, NoOptions, L1_TO_L0SCALEB)
ASCSIM_COPY(L12BT, L1, BIAS, NoOptions, L1_BT)
ASCSIM_COPY(L12FB, L1, FIXBUF, NoOptions, L1_FB)
ASCSIM_COPY(L0C2GM, L0C, GM, ResultOptions, L0C2GM)
ASCSIM_COPY(L0C2L1, L0C, L1, ResultOptions, L0C2L1)
ASCSIM_COPY(L0C2UB, L0C, UB, SharedResultOptions, L0C2UB)
ASCSIM_DEFAULT(Mmad, DEFAULT_MMAD_TRAIT)
#undef ASCSIM_COPY
#undef ASCSIM_DEFAULT
struct MmadOperation : ascsim::transfers::Product {
    using Default = MmadTraitDefault;
};

#define ASCSIM_ATOM(Verb)                                                                                              \
    template <class Operation, class Trait = typename Operation::Default> struct Verb##Traits {};                      \
    template <class Operation> struct Verb##Atom : Verb##Atom<Verb##Traits<Operation>> {};                             \
    template <class Operation, class Trait> struct Verb##Atom<Verb##Traits<Operation, Trait>>                          \
        : ascsim::transfers::Atom<Verb##Atom, Verb##Traits<Operation, Trait>, Operation, Trait> {};                    \
    template <class Operation, class Trait = typename Operation::Default>                                              \
    constexpr auto Make##Verb(const Operation&, const Trait& = {}) {                                                   \
        return Verb##Atom<Verb##Traits<Operation, Trait>>{};                                                           \
    }                                                                                                                  \
    template <class Traits, class... Operands> void Verb(const Verb##Atom<Traits>& atom, const Operands&... given) {   \
        atom.Call(given...);                                                                                           \
    }
ASCSIM_ATOM(Copy)
ASCSIM_ATOM(Mmad)
#undef ASCSIM_ATOM

} // namespace AscendC::Te
