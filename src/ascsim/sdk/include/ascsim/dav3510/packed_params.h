// The cube's parameters as the words that its instructions take. Each call unpacks them for the usual one.
#pragma once
#include "ascsim/dav3510/basics.h"

#define ASCSIM_WORD(number)                                                                                            \
    constexpr uint64_t GetConfig##number() const { return words_[number]; }                                            \
    constexpr void SetConfig##number(uint64_t word) { words_[number] = word; }
#define ASCSIM_FIELD(Type, Name, first, bits)                                                                          \
    constexpr Type Get##Name() const { return get(first, bits); }                                                      \
    constexpr void Set##Name(Type value) { set(first, bits, value); }

namespace ascsim {

// Bits are counted on through both words.
class PackedWords {
public:
    ASCSIM_WORD(0)

protected:
    constexpr uint64_t get(int first, int bits) const { return words_[first / 64] >> first % 64 & ~(~0ull << bits); }
    constexpr void set(int first, int bits, uint64_t value) {
        words_[first / 64] ^= ((get(first, bits) ^ value) & ~(~0ull << bits)) << first % 64;
    }
    uint64_t words_[2] = {};
};

} // namespace ascsim

namespace AscendC {

class Load2DBitModeParam : public ascsim::PackedWords {
    bool transposes_ = false;

public:
    constexpr Load2DBitModeParam() {}
    constexpr Load2DBitModeParam(const LoadData2DParamsV2& given) : transposes_(given.ifTranspose) {
        SetMStartPosition(given.mStartPosition), SetKStartPosition(given.kStartPosition);
        SetMStep(given.mStep), SetKStep(given.kStep), SetSrcStride(given.srcStride), SetDstStride(given.dstStride);
    }
    ASCSIM_WORD(1)
    ASCSIM_FIELD(uint32_t, MStartPosition, 0, 16)
    ASCSIM_FIELD(uint32_t, KStartPosition, 16, 16)
    ASCSIM_FIELD(uint16_t, MStep, 32, 8)
    ASCSIM_FIELD(uint16_t, KStep, 40, 8)
    ASCSIM_FIELD(int32_t, SrcStride, 64, 16)
    ASCSIM_FIELD(uint16_t, DstStride, 80, 16)
    constexpr uint64_t GetIfTranspose() const { return transposes_; }
    constexpr void SetIfTranspose(bool value) { transposes_ = value; }
};

struct Load3DBitModeParam : ascsim::PackedWords {
    constexpr Load3DBitModeParam() {}
    template <class T> constexpr Load3DBitModeParam(const LoadData3DParamsV2<T>& given) {
        SetKExtension(given.kExtension), SetMExtension(given.mExtension);
        SetKStartPt(given.kStartPt), SetMStartPt(given.mStartPt), SetStrideW(given.strideW), SetStrideH(given.strideH);
        SetFilterW(given.filterW), SetFilterH(given.filterH), SetChannelSize(given.channelSize);
        SetDilationFilterW(given.dilationFilterW), SetDilationFilterH(given.dilationFilterH);
        SetFilterSizeW(given.filterSizeW), SetFilterSizeH(given.filterSizeH);
        SetTranspose(given.enTranspose), SetFMatrixCtrl(given.fMatrixCtrl);
    }
    ASCSIM_WORD(1)
    ASCSIM_FIELD(uint16_t, KExtension, 0, 16)
    ASCSIM_FIELD(uint16_t, MExtension, 16, 16)
    ASCSIM_FIELD(uint16_t, KStartPt, 32, 16)
    ASCSIM_FIELD(uint16_t, MStartPt, 48, 16)
    ASCSIM_FIELD(uint8_t, StrideW, 64, 6)
    ASCSIM_FIELD(uint8_t, StrideH, 70, 6)
    ASCSIM_FIELD(uint8_t, FilterW, 76, 8)
    ASCSIM_FIELD(uint8_t, FilterH, 84, 8)
    ASCSIM_FIELD(uint8_t, DilationFilterW, 92, 8)
    ASCSIM_FIELD(uint8_t, DilationFilterH, 100, 8)
    ASCSIM_FIELD(bool, FilterSizeW, 108, 1)
    ASCSIM_FIELD(bool, FilterSizeH, 109, 1)
    ASCSIM_FIELD(bool, Transpose, 110, 1)
    ASCSIM_FIELD(bool, FMatrixCtrl, 111, 1)
    ASCSIM_FIELD(uint16_t, ChannelSize, 112, 16)
};

struct SetFMatrixBitModeParams : ascsim::PackedWords {
    constexpr SetFMatrixBitModeParams() {}
    template <class T> constexpr SetFMatrixBitModeParams(const LoadData3DParamsV2<T>& given) {
        SetL1H(given.l1H), SetL1W(given.l1W); // and, as the vendor's, not the padding
    }
    ASCSIM_FIELD(uint16_t, L1H, 0, 16)
    ASCSIM_FIELD(uint16_t, L1W, 16, 16)
    constexpr void SetPadList(const uint8_t pads[4]) {
        for (int i = 0; i < 4; ++i) set(32 + 8 * i, 8, pads[i]);
    }
};

struct MmadBitModeParams : ascsim::PackedWords {
    constexpr MmadBitModeParams() {}
    constexpr MmadBitModeParams(const MmadParams& given) {
        SetM(given.m), SetK(given.k), SetN(given.n), SetUnitFlag(given.unitFlag), SetDisableGemv(given.disableGemv);
        SetCmatrixSource(given.cmatrixSource), SetCmatrixInitVal(given.cmatrixInitVal);
    }
    ASCSIM_FIELD(uint16_t, M, 0, 12)
    ASCSIM_FIELD(uint16_t, K, 12, 12)
    ASCSIM_FIELD(uint16_t, N, 24, 12)
    ASCSIM_FIELD(uint8_t, UnitFlag, 55, 2)
    ASCSIM_FIELD(bool, DisableGemv, 61, 1)
    ASCSIM_FIELD(bool, CmatrixSource, 62, 1)
    ASCSIM_FIELD(bool, CmatrixInitVal, 63, 1)
};
#undef ASCSIM_WORD
#undef ASCSIM_FIELD

template <TPosition, TPosition, class T>
ASCSIM_API void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Load2DBitModeParam& p) {
    LoadData(dst, src,
             LoadData2DParamsV2(p.GetMStartPosition(), p.GetKStartPosition(), p.GetMStep(), p.GetKStep(),
                                int16_t(p.GetSrcStride()), p.GetDstStride(), p.GetIfTranspose(), 0));
}

template <TPosition, TPosition, class T>
ASCSIM_API void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Load3DBitModeParam& p) {
    LoadData3DParamsV2Pro wider;
    wider.channelSize = p.GetChannelSize(), wider.enTranspose = p.GetTranspose(), wider.extConfig = p.GetConfig0();
    wider.filterSizeW = p.GetFilterSizeW(), wider.filterSizeH = p.GetFilterSizeH();
    wider.fMatrixCtrl = p.GetFMatrixCtrl();
    wider.filterConfig = p.GetStrideW() | p.GetStrideH() << 8 | uint64_t(uint32_t(p.GetConfig1() >> 12)) << 16;
    LoadData(dst, src, wider);
}

// The word goes into the register as it is, and there the width comes first.
ASCSIM_API void SetFmatrix(const SetFMatrixBitModeParams& p, FmatrixMode mode) {
    const uint32_t pads = p.GetConfig0() >> 32;
    SetFmatrix(p.GetL1W(), p.GetL1H(), reinterpret_cast<const uint8_t*>(&pads), mode);
}

} // namespace AscendC

namespace ascsim {

ASCSIM_HELPER AscendC::MmadParams unpacked(const AscendC::MmadBitModeParams& p, bool has_bias) {
    AscendC::MmadParams params(p.GetM(), p.GetN(), p.GetK(), p.GetUnitFlag(), p.GetCmatrixSource(),
                               p.GetCmatrixInitVal() && !has_bias);
    return params.disableGemv = p.GetDisableGemv(), params;
}

} // namespace ascsim

namespace AscendC {

// `P` is deduced, so that braces still mean MmadParams.
#define ASCSIM_PACKED_PRODUCT(Name)                                                                                    \
    template <class T, class U, class S, class P, std::enable_if_t<std::is_same_v<P, MmadBitModeParams>, int> = 0>     \
    ASCSIM_API void Name(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b, const P& p) {      \
        Name(c, a, b, ascsim::unpacked(p, false));                                                                     \
    }                                                                                                                  \
    template <class T, class U, class S, class V, class P,                                                             \
              std::enable_if_t<std::is_same_v<P, MmadBitModeParams>, int> = 0>                                         \
    ASCSIM_API void Name(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b,                    \
                         const LocalTensor<V>& bias, const P& p) {                                                     \
        Name(c, a, b, bias, ascsim::unpacked(p, true));                                                                \
    }
ASCSIM_PACKED_PRODUCT(Mmad)
ASCSIM_PACKED_PRODUCT(MmadMx)
#undef ASCSIM_PACKED_PRODUCT

} // namespace AscendC
