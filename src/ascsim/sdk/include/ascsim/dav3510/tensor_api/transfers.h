// From the layouts of two tensors to the parameters of the instructions that copy between them.
#pragma once
#include <array>

#include "ascsim/dav3510/tensor_api/views.h"

namespace ascsim::transfers {

using AscendC::Te::GetLayoutPattern;
using patterns::Order;

// `blocks` of `width` elements each, `step` bytes apart.
struct Axis {
    int64_t width, blocks, step;
    ASCSIM_HELPER int64_t size() const { return width * blocks; }
};

// A tensor as matrices that are `step` bytes apart. `bits` are those of an element.
struct Matrices {
    uint64_t start;
    bool bypasses_l2;
    int64_t bits, count, step;
    Axis rows, columns;

    ASCSIM_HELPER int64_t row_bytes() const { return columns.size() * bits / 8; }
    ASCSIM_HELPER Matrices turned() const { return {start, bypasses_l2, bits, count, step, columns, rows}; }
    template <class T> ASCSIM_HELPER T* at(int64_t index) const { return (T*)(start + index * step); }

    // The instructions of this API are the C API's, which the compiler does not synchronise.
    template <class T> ASCSIM_HELPER AscendC::LocalTensor<T> local(int64_t index = 0) const {
        return AscendC::LocalTensor<T>(View{unsynced(c_operand(at<T>(index)))});
    }
    template <class T> ASCSIM_HELPER AscendC::GlobalTensor<T> global(int64_t index = 0) const {
        AscendC::GlobalTensor<T> tensor(View{unsynced(global_operand(at<T>(index)))});
        if (bypasses_l2) tensor.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);
        return tensor;
    }
};

template <class Tensor> using PatternOf = GetLayoutPattern<typename Tensor::layoutType>;
template <class Tensor> using ElementOf = std::remove_cv_t<Plain<typename Tensor::elementType>>;
template <class Tensor> constexpr bool has_batch = Tensor::layoutType::depth % 2;

template <class Where, class Tensor> Matrices matrices_in(const Tensor& tensor) {
    using Stated = typename Tensor::iterator::ptrPattern;
    static_assert(AscendC::Std::is_one_of_v<Stated, Where, AnyLocation>, "this tensor is in the wrong memory");
    static_assert(!std::is_same_v<PatternOf<Tensor>, AscendC::Std::ignore_t>, "this layout has no known pattern");
    const auto start = uint64_t(tensor.Data().Get());
    if (std::is_same_v<Stated, AnyLocation> && pointer_operand((const uint8_t*)start).memory != Where::memory)
        call_host("bridge.refusals:tensor_in_wrong_memory");
    constexpr int64_t bits = element_bits<ElementOf<Tensor>>;
    const auto numbers = [](const auto& nest) {
        return std::apply([](auto... each) { return std::array<int64_t, 5>{int64_t(each)...}; }, nests::flat(nest));
    };
    const auto sizes = numbers(tensor.Shape()), steps = numbers(tensor.Stride());
    const auto axis = [&](int index) -> Axis {
        constexpr bool is_nested = Tensor::layoutType::depth > 3;
        const int last = has_batch<Tensor> + (is_nested ? 2 * index + 1 : index);
        return {is_nested ? sizes[last - 1] : 1, sizes[last], steps[last] * bits / 8};
    };
    const bool bypasses_l2 = tensor.Engine().GetCacheMode() == uint8_t(AscendC::Te::CacheMode::CACHE_MODE_DISABLE);
    const int64_t count = has_batch<Tensor> ? sizes[0] : 1, step = has_batch<Tensor> ? steps[0] * bits / 8 : 0;
    return {start, bypasses_l2, bits, count, step, axis(0), axis(1)};
}

// `count` runs of `length` bytes.
struct Bursts {
    int64_t count, length, dst_step, src_step;
};

// Of a copy that keeps the order. The source gives the sizes.
template <Order order> ASCSIM_HELPER Bursts bursts_of(const Matrices& dst, const Matrices& src) {
    if (order == Order::STRIPS) return {src.columns.blocks, src.rows.size() * 32, dst.columns.step, src.columns.step};
    return {src.rows.blocks, src.row_bytes() * src.rows.width, dst.rows.step, src.rows.step};
}

// In blocks of 32 bytes, with the gaps between them.
ASCSIM_HELPER AscendC::DataCopyParams in_blocks(const Bursts& given) {
    const auto blocks = [](int64_t bytes) { return uint16_t((bytes + 31) / 32); };
    return {uint16_t(given.count), blocks(given.length), blocks(given.src_step - given.length),
            blocks(given.dst_step - given.length)};
}

template <class T> using Word =
    std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>>;

// `lines` of `length` bytes become rows of strips, or with Dn2NzParams their columns.
template <class Params, class T> ASCSIM_HELPER void into_strips(const Matrices& dst, const Matrices& src, int64_t rows,
                                                                int64_t length, int64_t line_step, int64_t strip_step) {
    constexpr int64_t size = sizeof(T);
    AscendC::DataCopy(
        dst.local<T>(), src.global<T>(),
        Params(src.count, rows, length / size, src.step / size, line_step / size, strip_step / 32, 1, dst.step / size));
}

// The destination is not turned, and `crosses` says that the source is.
template <class T, Order to, Order from, bool crosses> ASCSIM_API void into_l1(Matrices dst, Matrices src) {
    using AscendC::Dn2NzParams, AscendC::Nd2NzParams;
    if constexpr (to == Order::STRIPS && from == Order::ROWS) {
        static_assert(sizeof(T) <= 4 && !(crosses && element_bits<T> == 4), "this copy does not take this type");
        into_strips<std::conditional_t<crosses, Dn2NzParams, Nd2NzParams>, Word<T>>(
            dst, src, src.rows.size(), src.row_bytes(), (crosses ? src.columns : src.rows).step, dst.columns.step);
    } else if constexpr (to == Order::TILES && from == Order::SCALE_ROWS && !crosses) {
        // A tile of scales is a block of the transposed matrix of their pairs.
        into_strips<Dn2NzParams, uint16_t>(dst, src, src.columns.size() / 2, 2 * src.rows.size(), src.rows.step,
                                           dst.rows.step);
    } else if constexpr (to == Order::TILES && from == Order::PAIRS) {
        into_strips<Nd2NzParams, uint16_t>(dst, src, src.columns.blocks, 2 * src.rows.size(), src.columns.step,
                                           dst.rows.step);
    } else {
        static_assert(to == from && !crosses && to <= Order::TILES, "CopyGM2L1 has no copy between these patterns");
        Bursts run = bursts_of<to>(dst, src);
        int64_t copies = src.count;
        const bool is_dense =
            run.src_step == run.length && run.dst_step == dst.row_bytes() && run.dst_step == run.length;
        if (to == Order::ROWS && (src.step || is_dense || src.columns.size() == 1))
            run = {std::exchange(copies, 1), run.count * run.length, dst.step, src.step};
        if (run.count == 1) run.dst_step = run.length;
        for (int64_t index = 0; index < copies; ++index)
            asc_copy_gm2l1_align(dst.at<__cbuf__ Word<T>>(index), src.at<__gm__ Word<T>>(index), run.count, run.length,
                                 0, 0, true, 0, run.src_step, run.dst_step);
    }
}

// The destination gives the sizes, and is in strips.
template <class T, bool transposes> ASCSIM_API void into_l0(Matrices dst, Matrices src) {
    constexpr int64_t TILE = 512, C0 = 256 / element_bits<T>;
    for (int64_t index = 0; index < dst.count; ++index) {
        const auto load = [&](int64_t strip, int64_t first, int64_t down, int64_t across) {
            const int64_t src_step = transposes ? src.rows.step : src.columns.step;
            AscendC::LoadData(dst.local<T>(index)[strip * dst.columns.step * 8 / dst.bits], src.local<T>(index),
                              AscendC::LoadData2DParamsV2(first, 0, down, across, src_step / TILE,
                                                          dst.columns.step / TILE, transposes, 0));
        };
        if (!transposes) {
            load(0, 0, dst.rows.blocks, dst.columns.blocks);
        } else if (C0 <= 16) {
            load(0, 0, src.columns.blocks, dst.rows.size() / C0);
        } else if (src.rows.size() == dst.rows.size()) {
            load(0, 0, dst.columns.size() / 16, src.rows.blocks);
        } else {
            // Whole squares overrun a strip, so each strip is loaded after the one before it.
            for (int64_t strip = 0; strip < dst.columns.blocks; ++strip)
                load(strip, strip * C0 / 16, C0 / 16, src.rows.blocks);
        }
    }
}

template <Memory memory> ASCSIM_API void into_scales(Matrices dst, Matrices src) {
    const auto load = memory == Memory::L0A ? asc_copy_l12l0a_mx : asc_copy_l12l0b_mx;
    for (int64_t index = 0; index < dst.count; ++index)
        load(dst.start + index * dst.step, src.at<__cbuf__ fp8_e8m0_t>(index), 0, 0, dst.rows.blocks,
             dst.columns.blocks, src.rows.step / 32, dst.columns.blocks);
}

// The bias table is written in pairs of blocks.
template <class T, class U> ASCSIM_API void into_bias_table(Matrices dst, Matrices src) {
    Bursts run = bursts_of<Order::ROWS>(dst, src);
    if (src.step) run = {src.count, run.count * run.length, dst.step, src.step};
    const auto even = [](int64_t blocks) { return (blocks + 1) / 2 * 2; };
    const int64_t blocks = (run.length + 31) / 32, written = run.length * sizeof(T) / sizeof(U);
    AscendC::DataCopy(dst.local<T>(), src.local<U>(),
                      AscendC::DataCopyParams(run.count, sizeof(U) == 4 ? even(blocks) : blocks,
                                              (run.src_step - run.length) / 32, even((run.dst_step - written) / 32)));
}

template <class T> ASCSIM_API void into_fixpipe_buffer(Matrices dst, Matrices src) {
    if (src.count * src.rows.size() > 1) unsupported("CopyL12FB of several rows");
    AscendC::DataCopy(dst.local<T>(), src.local<T>(), AscendC::DataCopyParams(1, (src.row_bytes() + 127) / 128, 0, 0));
}

enum class Scaling { NONE, SCALAR, TABLE };

template <class T, class U> constexpr QuantMode_t quant_mode(Scaling scaling, bool is_hybrid) {
    const auto either = [=](QuantMode_t scalar, QuantMode_t table) {
        return scaling == Scaling::TABLE ? table : scalar;
    };
    constexpr bool is_half = std::is_same_v<T, half>, is_bfloat = std::is_same_v<T, bfloat16_t>;
    constexpr bool from_float = std::is_same_v<U, float>;
    if (scaling == Scaling::NONE) return from_float && is_half ? F322F16 : from_float && is_bfloat ? F322BF16 : NoQuant;
    if (!from_float)
        return is_half     ? either(DEQF16, VDEQF16)
               : is_bfloat ? either(QS322BF16_PRE, VQS322BF16_PRE)
                           : either(REQ8, VREQ8);
    if (is_half) return either(QF322F16_PRE, VQF322F16_PRE);
    if (is_bfloat) return either(QF322BF16_PRE, VQF322BF16_PRE);
    if (std::is_same_v<T, float>) return either(QF322F32_PRE, VQF322F32_PRE);
    if (std::is_same_v<T, fp8_e4m3fn_t>) return either(QF322FP8_PRE, VQF322FP8_PRE);
    if (!std::is_same_v<T, hifloat8_t>) return either(QF322B8_PRE, VQF322B8_PRE);
    return is_hybrid ? either(QF322HIF8_PRE_HYBRID, VQF322HIF8_PRE_HYBRID) : either(QF322HIF8_PRE, VQF322HIF8_PRE);
}

template <AscendC::CO2Layout format> inline constexpr AscendC::FixpipeConfig CONFIG{format};

// `params` has the modes, and gets the sizes here: those that both tensors have.
template <class T, class U, Memory target, AscendC::CO2Layout format> ASCSIM_API void
out_of_l0c(Matrices dst, Matrices src, const Matrices* table, AscendC::FixpipeParamsArch3510<format> params) {
    using AscendC::CO2Layout;
    constexpr int64_t size = sizeof(T);
    params.mSize = std::min(dst.rows.size(), src.rows.size());
    params.nSize = std::min(dst.columns.size(), src.columns.size());
    params.srcStride = src.columns.step / 64;
    params.dstStride = (format == CO2Layout::ROW_MAJOR ? dst.rows : dst.columns).step / size;
    const bool is_series = format != CO2Layout::NZ && !(table && table->step);
    const int64_t series = is_series ? src.count : 1;
    if constexpr (format == CO2Layout::ROW_MAJOR) params.params = {series, src.step / 64, dst.step / size};
    if constexpr (format == CO2Layout::COLUMN_MAJOR) params.params = {series, src.step / 64, dst.step / size, 1};
    for (int64_t index = 0; index < (is_series ? 1 : std::min(src.count, dst.count)); ++index) {
        const auto move = [&](const auto& to) {
            if (!table) return AscendC::Fixpipe<T, U, CONFIG<format>>(to, src.local<U>(index), params);
            AscendC::Fixpipe<T, U, CONFIG<format>>(to, src.local<U>(index), table->local<uint64_t>(index), params);
        };
        target == Memory::GM ? move(dst.global<T>(index)) : move(dst.local<T>(index));
    }
}

} // namespace ascsim::transfers
