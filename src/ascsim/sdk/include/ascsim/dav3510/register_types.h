// The types of the register API, and how they become an instruction's operands.
#pragma once
#include "ascsim/dav3510/basics.h"

namespace AscendC::Reg {

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = 1 };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class PairReduce { SUM };
using ReduceType = AscendC::ReduceType;

// Each has its Spread, and the bytes of its elements.
#define ASCSIM_DIST(spread, size) (int(ascsim::Spread::spread) << 4 | size)
enum class LoadDist {
    DIST_NORM = ASCSIM_DIST(PLAIN, 0),
    DIST_BLK = ASCSIM_DIST(BLOCK, 8),
    DIST_BRC_B8 = ASCSIM_DIST(ONE, 1),
    DIST_BRC_B16 = ASCSIM_DIST(ONE, 2),
    DIST_BRC_B32 = ASCSIM_DIST(ONE, 4),
    DIST_US_B8 = ASCSIM_DIST(TWICE, 1),
    DIST_US_B16 = ASCSIM_DIST(TWICE, 2),
    DIST_DS_B8 = ASCSIM_DIST(HALVED, 1),
    DIST_DS_B16 = ASCSIM_DIST(HALVED, 2),
    DIST_UNPACK_B8 = ASCSIM_DIST(BY_TWO, 1),
    DIST_UNPACK_B16 = ASCSIM_DIST(BY_TWO, 2),
    DIST_UNPACK_B32 = ASCSIM_DIST(BY_TWO, 4),
    DIST_UNPACK4_B8 = ASCSIM_DIST(BY_FOUR, 1),
    DIST_E2B_B16 = ASCSIM_DIST(TO_BLOCKS, 2),
    DIST_E2B_B32 = ASCSIM_DIST(TO_BLOCKS, 4),
    DIST_DINTLV_B8 = ASCSIM_DIST(TWO_REGISTERS, 1),
    DIST_DINTLV_B16 = ASCSIM_DIST(TWO_REGISTERS, 2),
    DIST_DINTLV_B32 = ASCSIM_DIST(TWO_REGISTERS, 4),
};
enum class StoreDist {
    DIST_NORM = ASCSIM_DIST(PLAIN, 0),
    DIST_NORM_B8 = ASCSIM_DIST(PLAIN, 1),
    DIST_NORM_B16 = ASCSIM_DIST(PLAIN, 2),
    DIST_NORM_B32 = ASCSIM_DIST(PLAIN, 4),
    DIST_FIRST_ELEMENT_B8 = ASCSIM_DIST(ONE, 1),
    DIST_FIRST_ELEMENT_B16 = ASCSIM_DIST(ONE, 2),
    DIST_FIRST_ELEMENT_B32 = ASCSIM_DIST(ONE, 4),
    DIST_PACK_B16 = ASCSIM_DIST(BY_TWO, 2),
    DIST_PACK_B32 = ASCSIM_DIST(BY_TWO, 4),
    DIST_PACK_B64 = ASCSIM_DIST(BY_TWO, 8),
    DIST_PACK4_B32 = ASCSIM_DIST(BY_FOUR, 4),
    DIST_INTLV_B8 = ASCSIM_DIST(TWO_REGISTERS, 1),
    DIST_INTLV_B16 = ASCSIM_DIST(TWO_REGISTERS, 2),
    DIST_INTLV_B32 = ASCSIM_DIST(TWO_REGISTERS, 4),
};
#undef ASCSIM_DIST

struct DefaultType {};

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
inline constexpr CastTrait castTrait;

#define ASCSIM_MODE(Name, ...)                                                                                         \
    struct Name##SpecificMode {                                                                                        \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING;                                                                \
        __VA_ARGS__ Name##Algo algo = Name##Algo::INTRINSIC;                                                           \
    };
ASCSIM_MODE(Exp)
ASCSIM_MODE(Ln)
ASCSIM_MODE(Log)
ASCSIM_MODE(Log2)
ASCSIM_MODE(Log10)
ASCSIM_MODE(Div, bool precisionMode = false;)
ASCSIM_MODE(Sqrt, bool precisionMode = false;)
#undef ASCSIM_MODE

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne{1}, RegTraitNumTwo{2};

} // namespace AscendC::Reg

namespace ascsim {

// One register, under the C API's name for it too.
template <class T> struct Vector : VectorRegister {
    using ActualT = T;
    static constexpr int REG_NUM = 1;
    ASCSIM_API Vector() {
        for (int word = 0; word < REGISTER_BYTES / 8 + 4; ++word)
            reinterpret_cast<volatile uint64_t*>(this)[word] = ~0ull;
        newest_load = own_load = 0;
    }
};

struct VectorMask : MaskRegister {
    ASCSIM_API VectorMask() : MaskRegister{{}, {~0ull, ~0ull, ~0ull, ~0ull}} {}
};

struct VectorStream {
    uint64_t state = 0;
};

struct VectorOffset {
    int64_t bytes = 0, step = 0; // `step` is that of the innermost loop
};

} // namespace ascsim

namespace AscendC::Reg {

using MaskReg = ascsim::VectorMask;
using AddrReg = ascsim::VectorOffset;
using UnalignReg = ascsim::VectorStream;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

template <class T, const RegTrait& regTrait = RegTraitNumOne> struct RegTensor {
    using ActualT = T;
    using RegType = ascsim::Vector<T>;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;
    RegType reg[REG_NUM];
    operator RegType&() { return reg[0]; }
};

template <class R, const RegTrait& trait = RegTraitNumOne> constexpr bool CheckRegTrait() {
    return R::REG_NUM == trait.REG_NUM;
}

} // namespace AscendC::Reg

namespace AscendC {
namespace MicroAPI = Reg;
}

namespace ascsim {

template <class R> using LaneOf = typename R::ActualT;
template <class R> constexpr DType lane_type = std::is_same_v<LaneOf<R>, double> ? DType::u64 : dtype_of<LaneOf<R>>;
template <class R> constexpr bool is_pair = R::REG_NUM == 2 && (sizeof(LaneOf<R>) == 8 || lane_type<R> == DType::c32);
template <class T, class R> constexpr bool names_lane_of =
    std::is_same_v<T, AscendC::Reg::DefaultType> || std::is_same_v<std::remove_cv_t<T>, LaneOf<R>>;
template <class R, DType... types> constexpr bool has_type = ((lane_type<R> == types) || ...);

#define ASCSIM_PLAIN ASCSIM_INLINE __attribute__((no_sanitize("thread")))

template <class R> ASCSIM_PLAIN RegisterOperand lanes(const R& given) { return {&given, lane_type<R>, is_pair<R>}; }
ASCSIM_PLAIN RegisterOperand lanes(const VectorMask& given) { return {&given}; }
ASCSIM_PLAIN void run(const RegisterCall& call) { vector_api().on_registers(&call); }

template <class R, class U> ASCSIM_PLAIN int64_t lane_bits(U value) {
    const LaneOf<R> lane = LaneOf<R>(value);
    int64_t word = 0;
    *reinterpret_cast<LaneOf<R>*>(&word) = lane;
    return word;
}

// The `mode` of a call is a MaskMergeMode, or points at a struct that has one and an algorithm.
template <auto mode> constexpr bool merges() {
    if constexpr (std::is_pointer_v<decltype(mode)>) {
        return mode->mrgMode == AscendC::Reg::MaskMergeMode::MERGING;
    } else {
        return mode == AscendC::Reg::MaskMergeMode::MERGING;
    }
}
template <auto mode> constexpr bool keeps_subnormals() {
    if constexpr (std::is_pointer_v<decltype(mode)>) {
        return keeps_subnormals(mode->algo);
    } else {
        return false;
    }
}

template <class R, class Dist> constexpr int size_in(Dist dist) {
    return !(int(dist) & 15) || is_pair<R> || (sizeof(LaneOf<R>) == 8 && !(int(dist) >> 4)) ? sizeof(LaneOf<R>)
                                                                                            : int(dist) & 15;
}

template <AscendC::Reg::LoadDist dist, class R> ASCSIM_PLAIN void load(R& dst, R* second, uint64_t address) {
    constexpr int size = size_in<R>(dist);
    run({.op = RegisterOp::LOAD,
         .mode = int(dist) >> 4,
         .dst = lanes(dst),
         .scalar = int64_t(address),
         .option = size,
         .second = second});
}

template <AscendC::Reg::StoreDist dist, class R>
ASCSIM_PLAIN void store(uint64_t address, const R& first, const R& second, const VectorMask& mask) {
    constexpr int size = size_in<R>(dist);
    run({.op = RegisterOp::STORE,
         .mode = int(dist) >> 4,
         .a = lanes(first),
         .b = lanes(second),
         .mask = &mask,
         .scalar = int64_t(address),
         .option = size});
}

// The address that a call with a stride uses. It moves the pointer afterwards, or else adds the stride first.
template <AscendC::Reg::PostLiteral mode, class T> ASCSIM_PLAIN uint64_t stepped(T*& pointer, int64_t bytes) {
    const uint64_t address = uint64_t(pointer);
    if constexpr (mode == AscendC::Reg::PostLiteral::POST_MODE_NORMAL) return address + bytes;
    return pointer = (T*)(address + bytes), address;
}

} // namespace ascsim
