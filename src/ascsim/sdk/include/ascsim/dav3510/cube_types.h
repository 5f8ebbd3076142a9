// The types that the cube's calls take, besides the parameter structs of the isa table.
#pragma once
#include "ascsim/dav3510/language.h"

// An Mmad of these is an MmadMx.
struct mx_fp8_e4m3_t : fp8_e4m3fn_t {};
struct mx_fp8_e5m2_t : fp8_e5m2_t {};

namespace AscendC {

using ::mx_fp8_e4m3_t, ::mx_fp8_e5m2_t;
struct Nz2NdParams;
struct Nz2DnParams;
struct FixpipeParamsV220;
template <CO2Layout format = CO2Layout::ROW_MAJOR> struct FixpipeParamsArch3510;
template <CO2Layout format = CO2Layout::ROW_MAJOR> using FixpipeParamsC310 = FixpipeParamsArch3510<format>;

} // namespace AscendC

namespace ascsim {

template <class T> constexpr DType find_dtype();
template <> constexpr DType find_dtype<mx_fp8_e4m3_t>() { return DType::e4m3; }
template <> constexpr DType find_dtype<mx_fp8_e5m2_t>() { return DType::e5m2; }

template <class T> constexpr bool has_scales = std::is_same_v<T, mx_fp8_e4m3_t> || std::is_same_v<T, mx_fp8_e5m2_t> ||
                                               std::is_same_v<T, fp4x2_e2m1_t> || std::is_same_v<T, fp4x2_e1m2_t>;

template <AscendC::CO2Layout format> using LayoutParams =
    std::conditional_t<format == AscendC::CO2Layout::ROW_MAJOR, AscendC::Nz2NdParams,
                       std::conditional_t<format == AscendC::CO2Layout::NZ, uint8_t, AscendC::Nz2DnParams>>;

// The matrices that one Fixpipe moves.
struct Series {
    int64_t count = 1, src_stride = 0, dst_stride = 0, row_stride = 1;
};
template <class Params> __attribute__((always_inline)) inline Series series_of(const Params& given) {
    if constexpr (std::is_same_v<Params, AscendC::Nz2NdParams> || std::is_same_v<Params, AscendC::FixpipeParamsV220>) {
        return {given.ndNum, given.srcNdStride, given.dstNdStride};
    } else if constexpr (std::is_same_v<Params, AscendC::Nz2DnParams>) {
        return {given.dnNum, given.srcNzMatrixStride, given.dstDnMatrixStride, given.srcNzC0Stride};
    } else if constexpr (std::is_class_v<Params>) {
        return series_of(given.params);
    } else {
        return {};
    }
}

} // namespace ascsim
