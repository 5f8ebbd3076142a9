// Calls of the API, said with raw intrinsics on the literal addresses that the chip has.
#pragma once

namespace raw {

template <class T> T* at(const LocalTensor<T>& tensor) { return (T*)uint64_t(tensor.address_.bufferAddr); }
template <class T> T* at(const GlobalTensor<T>& tensor) { return tensor.GetPhyAddr(); }
template <class T> bool is_in(const LocalTensor<T>& tensor, TPosition position) {
    return tensor.address_.logicPos == uint8_t(position);
}
template <class T> T* with_upper(T* low, uint64_t high) { return (T*)(uint64_t(low) | high << 32); }

template <class T> void LoadData(LocalTensor<T> dst, LocalTensor<T> src, LoadData2DParams p) {
    if (is_in(dst, TPosition::A2))
        return load_cbuf_to_ca(at(dst), at(src), p.startIndex, p.repeatTimes, p.srcStride, p.dstGap, 0, p.ifTranspose, inc);
    load_cbuf_to_cb(at(dst), at(src), p.startIndex, p.repeatTimes, p.srcStride, p.dstGap, 0, p.ifTranspose, inc);
}

template <class T> void LoadData(LocalTensor<T> dst, LocalTensor<T> src, LoadData3DParamsV2<T> p) {
    Load3DSetFMatrixCal(p.l1H, p.l1W, p.padList);
    set_padding(GetScalarBitcodeValue(p.padValue));
#define WINDOW                                                                                                         \
    p.kExtension, p.mExtension, p.kStartPt, p.mStartPt, p.strideW, p.strideH, p.filterW, p.filterH, p.dilationFilterW, \
        p.dilationFilterH, p.filterSizeW, p.filterSizeH, p.enTranspose, p.fMatrixCtrl, p.channelSize
    is_in(dst, TPosition::A2) ? img2colv2_cbuf_to_ca(at(dst), at(src), WINDOW) : img2colv2_cbuf_to_cb(at(dst), at(src), WINDOW);
}

template <class T> void LoadDataWithTranspose(LocalTensor<T> dst, LocalTensor<T> src, LoadData2dTransposeParams p) {
    if (is_in(dst, TPosition::A2))
        return load_cbuf_to_ca_transpose(at(dst), at(src), p.startIndex, p.repeatTimes, p.srcStride, p.dstGap, inc, p.dstFracGap);
    load_cbuf_to_cb_transpose(at(dst), at(src), p.startIndex, p.repeatTimes, p.srcStride, p.dstGap, inc, p.dstFracGap);
}

template <class T, class U> void LoadDataWithSparse(LocalTensor<T> dst, LocalTensor<T> src, U idx, LoadData2DParams p) {
    load_cbuf_to_cb_sp(at(dst), with_upper(at(src), uint64_t(at(idx))), p.startIndex, p.repeatTimes);
}

template <class C, class A> void Mmad(C c, A a, A b, MmadParams p) {
    mad(at(c), at(a), at(b), p.m, p.k, p.n, p.unitFlag, p.kDirectionAlign, p.cmatrixSource, p.cmatrixInitVal && !p.isBias);
}

template <class C, class A> void Mmad(C c, A a, A b, C bias, MmadParams p) {
    mad(with_upper(at(c), uint64_t(at(bias))), at(a), at(b), p.m, p.k, p.n, p.unitFlag, p.kDirectionAlign,
        is_in(bias, TPosition::C2), p.cmatrixInitVal);
}

template <class T, class C> void DataCopy(GlobalTensor<T> dst, C c, DataCopyCO12DstParams p) {
    const uint64_t xm = p.nSize << 4 | uint64_t(p.mSize) << 16 | uint64_t(p.dstStride) << 32;
    const uint64_t modes = p.quantPre << 2 | p.reluPre << 7 | p.channelSplit << 10 | p.nz2ndEn << 11;
    copy_matrix_cc_to_gm(at(dst), at(c), xm, p.srcStride | modes << 32);
}

template <class T, class C> void DataCopy(LocalTensor<T> dst, C c, DataCopyCO12DstParams p) {
    copy_matrix_cc_to_cbuf(at(dst), at(c), 0, p.nSize, p.mSize, p.dstStride, p.srcStride, 0, p.quantPre, p.reluPre, 0, 0);
}

inline void SetFixpipePreQuantFlag(uint64_t word) { set_quant_pre(word); }
inline void SetFixpipeNz2ndFlag(uint64_t count, uint64_t src, uint64_t dst) { set_nd_para(count | src << 16 | dst << 32); }
inline void SetFixPipeConfig(LocalTensor<uint64_t> table) { set_fpc(uint64_t(at(table)) >> 7 << 8); }

template <class T> void Sort32(LocalTensor<T> dst, LocalTensor<T> scores, LocalTensor<uint32_t> indices, int repeats) {
    vbitsort(at(dst), at(scores), at(indices), repeats);
}

template <class T> void MrgSort(LocalTensor<T> dst, MrgSortSrcList<T> from, MrgSort4Info p) {
    T* lists[] = {at(from.src1), at(from.src2), at(from.src3), at(from.src4)};
    const uint64_t config = p.repeatTimes | p.validBit << 8 | p.ifExhaustedSuspension << 12;
    vmrgsort4(at(dst), lists, __builtin_bit_cast(uint64_t, p.elementLengths), config);
}

template <class T> void Brcb(LocalTensor<T> dst, LocalTensor<T> src, int repeats, BrcbRepeatParams p) {
    ResetMask(), vbrcb(at(dst), at(src), p.dstBlkStride, p.dstRepStride, repeats);
}

template <class T> void Transpose(LocalTensor<T> dst, LocalTensor<T> src) { vtranspose(at(dst), at(src)); }

template <class T> void TransDataTo5HD(const LocalTensor<T>* dst, const LocalTensor<T>* src, TransDataTo5HDParams p) {
    uint64_t rows[32];
    for (int i = 0; i < 16; ++i) rows[i] = uint64_t(at(dst[i])), rows[16 + i] = uint64_t(at(src[i]));
    for (const ub_addr8_t index : {VA0, VA1, VA2, VA3}) set_va_reg_sb(index, rows + 8 * index);
    if (sizeof(T) == 1)
        return scatter_vnchwconv_b8(VA0, VA2, p.repeatTimes, p.dstRepStride, p.srcRepStride, p.dstHighHalf, p.srcHighHalf);
    (sizeof(T) == 2 ? scatter_vnchwconv_b16 : scatter_vnchwconv_b32)(VA0, VA2, p.repeatTimes, p.dstRepStride, p.srcRepStride);
}

} // namespace raw
