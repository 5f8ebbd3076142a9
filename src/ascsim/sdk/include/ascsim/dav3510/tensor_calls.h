// Calls on tensors that are loops over registers here, as they are on the chip.
#pragma once
#include "ascsim/dav3510/registers.h"

namespace AscendC {

// Which source of a call with a scalar stands for it. If that is a tensor, its first element counts.
struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
struct BinaryDefaultType {};
inline constexpr BinaryConfig DEFAULT_BINARY_CONFIG;

} // namespace AscendC

namespace ascsim {

template <class T> __ubuf__ T* start_of(const AscendC::LocalTensor<T>& tensor) {
    return (__ubuf__ T*)tensor.GetPhyAddr();
}

// Calls `round(first, mask)` for each register's worth of `count` lanes.
template <class T, class Round> void in_registers(int64_t count, Round round) {
    const auto loop = [=] {
        for (uint32_t first = 0, left = count < 0 ? 0 : count; left; first += REGISTER_BYTES / sizeof(T)) {
            VectorMask mask = AscendC::Reg::UpdateMask<T>(left);
            round(first, mask);
        }
    };
    run_as_function<decltype(loop)>(&loop);
}

// A source is a tensor, or a scalar for every lane.
template <class T> struct TensorSource {
    __ubuf__ T* start;
    void load(Vector<T>& into, uint32_t first) const { AscendC::Reg::LoadAlign(into, start + first); }
};
template <class T> struct ScalarSource {
    T value;
    void load(Vector<T>& into, uint32_t) const { AscendC::Reg::Duplicate(into, value); }
};
template <class T> TensorSource<T> source_for(const AscendC::LocalTensor<T>& tensor) { return {start_of(tensor)}; }
template <class T, class U, class = std::enable_if_t<std::is_convertible_v<U, T>>> ScalarSource<T> source_for(U value) {
    return {T(value)};
}

template <class T> struct FirstElement {
    __ubuf__ T* start;
    void load(Vector<T>& into, uint32_t) const {
        VectorMask all = AscendC::Reg::CreateMask<T>();
        AscendC::Reg::Load(into, start), AscendC::Reg::Duplicate(into, into, all);
    }
};

// Source `index` of two. Of two tensors, the one at `scalar_index` gives only a scalar.
template <class T, int index, int scalar_index, class A, class B> auto side_of(const A& src0, const B& src1) {
    const auto& given = std::get<index>(std::tie(src0, src1));
    if constexpr (index == scalar_index && std::is_same_v<A, B>) {
        return FirstElement<T>{start_of(given)};
    } else {
        return source_for<T>(given);
    }
}
inline constexpr AscendC::BinaryConfig NO_SCALAR{-1};

template <class A, class B> struct ElementOf : ElementOf<B, void> {};
template <class T, class B> struct ElementOf<AscendC::LocalTensor<T>, B> {
    using type = T;
};

template <class T, class A, class B>
void compare(__ubuf__ uint8_t* dst, A a, B b, AscendC::CMPMODE mode, uint32_t count) {
    in_registers<T>(count, [=](uint32_t first, VectorMask& mask) {
        Vector<T> x, y;
        VectorMask result;
        VectorStream stream;
        a.load(x, first), b.load(y, first);
        run({.op = RegisterOp::COMPARE,
             .mode = int(mode),
             .dst = lanes(result),
             .a = lanes(x),
             .b = lanes(y),
             .mask = &mask});
        constexpr int bytes = REGISTER_BYTES / 8 / sizeof(T);
        run({.op = RegisterOp::STORE_MASK_STREAM,
             .mask = &result,
             .scalar = int64_t(dst + first / 8),
             .detail = bytes,
             .second = &stream});
        run({.op = RegisterOp::END_STREAM, .second = &stream});
    });
}

} // namespace ascsim

namespace AscendC {

#define ASCSIM_COMPARE(Name, usual)                                                                                    \
    template <class = void, class = void, bool = true, const BinaryConfig& config = usual, class U, class A, class B>  \
    void Name(const LocalTensor<U>& dst, const A& src0, const B& src1, CMPMODE mode, uint32_t count) {                 \
        using T = typename ascsim::ElementOf<A, B>::type;                                                              \
        ascsim::compare<T>((__ubuf__ uint8_t*)dst.GetPhyAddr(),                                                        \
                           ascsim::side_of<T, 0, config.scalarTensorIndex>(src0, src1),                                \
                           ascsim::side_of<T, 1, config.scalarTensorIndex>(src0, src1), mode, count);                  \
    }
ASCSIM_COMPARE(Compare, ascsim::NO_SCALAR)
ASCSIM_COMPARE(Compares, DEFAULT_BINARY_CONFIG)
ASCSIM_COMPARE(CompareScalar, DEFAULT_BINARY_CONFIG)
#undef ASCSIM_COMPARE

template <class = void, class = void, const BinaryConfig& config = ascsim::NO_SCALAR, class T, class U, class A,
          class B>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const A& src0, const B& src1, SELMODE mode,
            uint32_t count) {
    const auto a = ascsim::side_of<T, 0, config.scalarTensorIndex>(src0, src1);
    const auto b = ascsim::side_of<T, 1, config.scalarTensorIndex>(src0, src1);
    __ubuf__ uint8_t* bits = (__ubuf__ uint8_t*)selMask.GetPhyAddr();
    ascsim::in_registers<T>(count, [=, out = ascsim::start_of(dst)](uint32_t first, Reg::MaskReg& mask) {
        ascsim::Vector<T> x, y;
        ascsim::Vector<uint8_t> given;
        Reg::MaskReg choice;
        Reg::Load(given, bits + (mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : first / 8));
        ascsim::run(
            {.op = ascsim::RegisterOp::MASK_FROM_BITS, .dst = lanes(choice), .a = lanes(given), .option = sizeof(T)});
        a.load(x, first), b.load(y, first);
        Reg::Select(x, x, y, choice), Reg::StoreAlign(out + first, x, mask);
    });
}

template <class T, RoundMode mode> void Truncate(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    ascsim::in_registers<T>(
        count, [out = ascsim::start_of(dst), in = ascsim::start_of(src)](uint32_t first, Reg::MaskReg& mask) {
            ascsim::Vector<T> x;
            Reg::LoadAlign(x, in + first), Reg::Truncate<T, mode>(x, x, mask), Reg::StoreAlign(out + first, x, mask);
        });
}

template <class T, bool = true> void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    ascsim::in_registers<T>(
        count, [out = ascsim::start_of(dst), in = ascsim::start_of(src)](uint32_t first, Reg::MaskReg& mask) {
            ascsim::Vector<T> x;
            Reg::LoadAlign(x, in + first), Reg::StoreAlign(out + first, x, mask);
        });
}

template <class T> void Duplicate(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) {
    ascsim::in_registers<T>(
        count, [out = ascsim::start_of(dst), in = ascsim::start_of(src)](uint32_t first, Reg::MaskReg& mask) {
            ascsim::Vector<T> x;
            Reg::Load(x, in), Reg::Duplicate(x, x, mask), Reg::StoreAlign(out + first, x, mask);
        });
}

#define ASCSIM_SHIFT(Name)                                                                                             \
    template <class T, class U>                                                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<U>& src1, int32_t count) {      \
        using ascsim::start_of;                                                                                        \
        ascsim::in_registers<T>(                                                                                       \
            count, [out = start_of(dst), a = start_of(src0), b = start_of(src1)](uint32_t first, Reg::MaskReg& mask) { \
                ascsim::Vector<T> x;                                                                                   \
                ascsim::Vector<U> distances;                                                                           \
                Reg::LoadAlign(x, a + first), Reg::LoadAlign(distances, b + first);                                    \
                Reg::Name(x, x, distances, mask), Reg::StoreAlign(out + first, x, mask);                               \
            });                                                                                                        \
    }
ASCSIM_SHIFT(ShiftLeft)
ASCSIM_SHIFT(ShiftRight)
#undef ASCSIM_SHIFT

template <class T = half, class U = int32_t>
void AddDeqRelu(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, int32_t count) {
    using namespace ascsim;
    static_assert(std::is_same_v<T, half> && std::is_same_v<U, int32_t>, "AddDeqRelu makes half from int32_t");
    const float scale = from_bits<half>(control(Op::GetRegister, Register::deq_scale).result);
    in_registers<U>(
        count, [=, out = start_of(dst), a = start_of(src0), b = start_of(src1)](uint32_t first, Reg::MaskReg& mask) {
            Vector<U> x, y;
            Vector<float> real;
            Vector<T> result;
            Reg::LoadAlign(x, a + first), Reg::LoadAlign(y, b + first), Reg::Add(x, x, y, mask);
            Reg::Cast<float, U, layoutZMrgZRndR>(real, x, mask), Reg::Muls(real, real, scale, mask),
                Reg::Relu(real, real, mask);
            Reg::Cast<T, float, layoutZSatSMrgZRndR>(result, real, mask);
            Reg::StoreAlign<T, Reg::StoreDist::DIST_PACK_B32>(out + first, result, mask);
        });
}

#define ASCSIM_MULS_CAST(Name)                                                                                         \
    template <class = void, class = void, const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class A, class B>        \
    void Name(const LocalTensor<half>& dst, const A& src0, const B& src1, uint32_t count) {                            \
        const auto a = ascsim::side_of<float, 0, config.scalarTensorIndex>(src0, src1);                                \
        const auto b = ascsim::side_of<float, 1, config.scalarTensorIndex>(src0, src1);                                \
        ascsim::in_registers<float>(count, [=, out = ascsim::start_of(dst)](uint32_t first, Reg::MaskReg& mask) {      \
            ascsim::Vector<float> x, y;                                                                                \
            ascsim::Vector<half> result;                                                                               \
            a.load(x, first), b.load(y, first), Reg::Mul(x, x, y, mask), Reg::MulsCast(result, x, 1.0f, mask);         \
            Reg::StoreAlign<half, Reg::StoreDist::DIST_PACK_B32>(out + first, result, mask);                           \
        });                                                                                                            \
    }
ASCSIM_MULS_CAST(MulsCast)
ASCSIM_MULS_CAST(FusedMulsCast)
#undef ASCSIM_MULS_CAST

// The offsets count bytes.
template <class T> void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                const LocalTensor<uint32_t>& dstOffset, uint32_t dstBaseAddr, uint32_t count) {
    using namespace ascsim;
    constexpr uint32_t size = sizeof(T), step = size == 8 ? 32 : 64;
    const auto loop = [=, out = start_of(dst) + dstBaseAddr / size, in = start_of(src), offsets = start_of(dstOffset)] {
        for (uint32_t first = 0; first < count; first += step) {
            uint32_t words = std::min(step, count - first), elements = words;
            Reg::MaskReg of_words = Reg::UpdateMask<uint32_t>(words);
            Reg::MaskReg mask = Reg::UpdateMask<std::conditional_t<size == 1, uint16_t, T>>(elements);
            Vector<T> values;
            Vector<uint32_t> places;
            Vector<uint16_t> narrow;
            Reg::LoadAlign<T, size == 1 ? Reg::LoadDist::DIST_UNPACK_B8 : Reg::LoadDist::DIST_NORM>(values, in + first);
            Reg::LoadAlign(places, offsets + first), Reg::ShiftRights(places, places, __builtin_ctz(size), of_words);
            if constexpr (size < 4) {
                Reg::Pack(narrow, places), Reg::Scatter(out, values, narrow, mask);
            } else {
                Reg::Scatter(out, values, places, mask);
            }
        }
    };
    run_as_function<decltype(loop)>(&loop);
}
template <class T, class Mask> void Scatter(const LocalTensor<T>&, const LocalTensor<T>&, const LocalTensor<uint32_t>&,
                                            uint32_t, const Mask&, uint8_t, uint8_t) {
    ascsim::unsupported("Scatter with a mask");
}

// From UB to L1. The vector pipe makes dense strips in spare UB, so the source's stride counts for nothing.
template <class T> void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Nd2NzParams& params) {
    if ASCEND_IS_AIC
        return;
    const uint16_t rows = params.nValue, strips = (params.dValue * sizeof(T) + 31) / 32;
    const LocalTensor<uint8_t> lines = src.template ReinterpretCast<uint8_t>();
    LocalTensor<uint8_t> spare;
    PopStackBuffer<uint8_t, TPosition::LCM>(spare);
    for (uint32_t strip = 0; strip < strips; ++strip)
        DataCopy(spare[strip * rows * 32], lines[strip * 32], DataCopyParams(rows, 1, strips - 1, 0));
    const auto event = GetTPipePtr()->FetchEventID(HardEvent::V_MTE3);
    SetFlag<HardEvent::V_MTE3>(event), WaitFlag<HardEvent::V_MTE3>(event);
    const uint16_t blocks = (strips - 1) * params.dstNzC0Stride + (rows - 1) * params.dstNzNStride + 1;
    DataCopy(dst.template ReinterpretCast<uint8_t>(), spare, DataCopyParams(1, blocks, 0, 0));
}

template <class T> void Mull(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
                             const LocalTensor<T>& src1, uint32_t count) {
    using ascsim::start_of;
    ascsim::in_registers<T>(count, [low = start_of(dst0), high = start_of(dst1), a = start_of(src0),
                                    b = start_of(src1)](uint32_t first, Reg::MaskReg& mask) {
        ascsim::Vector<T> x, y;
        Reg::LoadAlign(x, a + first), Reg::LoadAlign(y, b + first), Reg::Mull(x, y, x, y, mask);
        Reg::StoreAlign(low + first, x, mask), Reg::StoreAlign(high + first, y, mask);
    });
}

// Each destination takes half of each source.
template <class T> void Interleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
                                   const LocalTensor<T>& src1, int32_t count) {
    for (const int part : {0, 1}) {
        __ubuf__ T *out = ascsim::start_of(part ? dst1 : dst0), *a = ascsim::start_of(src0) + part * count / 2,
                   *b = ascsim::start_of(src1) + part * count / 2;
        ascsim::in_registers<T>(count, [=](uint32_t first, Reg::MaskReg& mask) {
            ascsim::Vector<T> x, y;
            Reg::Load(x, a + first / 2), Reg::Load(y, b + first / 2), Reg::Interleave(x, y, x, y),
                Reg::StoreAlign(out + first, x, mask);
        });
    }
}

template <class T>
void DeInterleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src, int32_t count) {
    using ascsim::start_of;
    ascsim::in_registers<T>(
        count / 2, [=, even = start_of(dst0), odd = start_of(dst1), in = start_of(src)](uint32_t first, Reg::MaskReg&) {
            ascsim::Vector<T> x, y;
            Reg::Load(x, in + 2 * first), Reg::Load(y, in + 2 * first + GetVecLen() / sizeof(T)),
                Reg::DeInterleave(x, y, x, y);
            Reg::Store(even + first, x, count / 2 - first), Reg::Store(odd + first, y, count / 2 - first);
        });
}

template <class T> void DeInterleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
                                     const LocalTensor<T>& src1, int32_t count) {
    DeInterleave(dst0, dst1, src0, count), DeInterleave(dst0[count / 2], dst1[count / 2], src1, count);
}

#define ASCSIM_LIMIT(Name, of_integers, of_floats)                                                                     \
    static constexpr T Name() {                                                                                        \
        if constexpr (std::is_integral_v<T>) {                                                                         \
            return std::numeric_limits<T>::of_integers();                                                              \
        } else {                                                                                                       \
            return __builtin_bit_cast(T, Bits(of_floats));                                                             \
        }                                                                                                              \
    }                                                                                                                  \
    static void Name(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, Name(), count); }
template <class T> class NumericLimits {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>;
    static constexpr Bits SIGN = Bits(1) << (8 * sizeof(Bits) - 1);
    static constexpr Bits LEAST_NORMAL = sizeof(T) == 4 ? 1 << 23 : std::is_same_v<T, half> ? 1 << 10 : 1 << 7;
    static constexpr Bits INFINITE = SIGN - LEAST_NORMAL;

public:
    ASCSIM_LIMIT(Max, max, INFINITE - 1)
    ASCSIM_LIMIT(Lowest, lowest, SIGN + INFINITE - 1)
    ASCSIM_LIMIT(Min, min, LEAST_NORMAL)
    ASCSIM_LIMIT(Infinity, infinity, INFINITE)
    ASCSIM_LIMIT(NegativeInfinity, infinity, SIGN + INFINITE)
    ASCSIM_LIMIT(QuietNaN, quiet_NaN, INFINITE + LEAST_NORMAL / 2)
    ASCSIM_LIMIT(SignalingNaN, signaling_NaN, INFINITE + LEAST_NORMAL / 4)
    ASCSIM_LIMIT(DeNormMin, denorm_min, 1)
};
#undef ASCSIM_LIMIT

} // namespace AscendC

namespace ascsim {

template <class T, class A, class B> using IfEitherOrder =
    std::enable_if_t<std::is_same_v<B, AscendC::LocalTensor<T>>, decltype(source_for<T>(std::declval<A>()), void())>;

} // namespace ascsim

namespace AscendC {

#define ASCSIM_EITHER_ORDER(Name)                                                                                      \
    template <class T, class U, std::enable_if_t<!std::is_same_v<T, U> && std::is_convertible_v<U, T>, int> = 0>       \
    ASCSIM_API void Name##s(const LocalTensor<T>& dst, const LocalTensor<T>& src, U scalar, int32_t count) {           \
        Name##s(dst, src, T(scalar), count);                                                                           \
    }                                                                                                                  \
    template <class = BinaryDefaultType, bool = true, const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class T,     \
              class A, class B>                                                                                        \
    ascsim::IfEitherOrder<T, A, B> Name##s(const LocalTensor<T>& dst, const A& src0, const B& src1, int32_t count) {   \
        const auto a = ascsim::side_of<T, 0, config.scalarTensorIndex>(src0, src1);                                    \
        const auto b = ascsim::side_of<T, 1, config.scalarTensorIndex>(src0, src1);                                    \
        ascsim::in_registers<T>(count, [=, out = ascsim::start_of(dst)](uint32_t first, Reg::MaskReg& mask) {          \
            ascsim::Vector<T> x, y;                                                                                    \
            a.load(x, first), b.load(y, first), Reg::Name(x, x, y, mask), Reg::StoreAlign(out + first, x, mask);       \
        });                                                                                                            \
    }                                                                                                                  \
    template <class = BinaryDefaultType, bool = true, const BinaryConfig& = DEFAULT_BINARY_CONFIG, class T, class A,   \
              class B, class Mask>                                                                                     \
    ascsim::IfEitherOrder<T, A, B> Name##s(const LocalTensor<T>&, const A&, const B&, const Mask&, uint8_t,            \
                                           const UnaryRepeatParams&) {                                                 \
        ascsim::unsupported(#Name "s with a mask, and its scalar first or in a tensor");                               \
    }
// clang-format off
ASCSIM_EITHER_ORDER(Add) ASCSIM_EITHER_ORDER(Sub) ASCSIM_EITHER_ORDER(Mul) ASCSIM_EITHER_ORDER(Div)
ASCSIM_EITHER_ORDER(Max) ASCSIM_EITHER_ORDER(Min) ASCSIM_EITHER_ORDER(And) ASCSIM_EITHER_ORDER(Or)
// clang-format on
#undef ASCSIM_EITHER_ORDER

} // namespace AscendC
