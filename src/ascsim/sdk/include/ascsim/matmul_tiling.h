// The host's Matmul tiling classes. Their logic is in library/matmul/host.py, and only their state is here.
#pragma once
#include <algorithm>

#include "ascsim/cube_tiling.h"
#include "ascsim/matmul_tiling_types.h"
#include "ascsim/shared_structs.h"
#include "tiling/platform/platform_ascendc.h"

namespace matmul_tiling {

constexpr int32_t UINT8_BYTES = 1, INT8_BYTES = 1, FP16_BYTES = 2, FP32_BYTES = 4, C0_SIZE = 16, C0_BYTE_SIZE = 32,
                  BITS_PER_BYTE = 8;

struct SysTilingTempBufSize {
    int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion;
    uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};

struct MatmulConfigParams {
    int32_t mmConfigType;
    bool enableL1CacheUB;
    ScheduleType scheduleType;
    MatrixTraverse traverse;
    bool enVecND2NZ;

    MatmulConfigParams(int32_t type = 1, bool cachesUb = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                       MatrixTraverse order = MatrixTraverse::NOSET, bool byVector = false)
        : mmConfigType(type), enableL1CacheUB(cachesUb), scheduleType(schedule), traverse(order), enVecND2NZ(byVector) {
    }
};

class MatmulApiTilingBase {
    using Platform = platform_ascendc::PlatformAscendC;
    using Memory = platform_ascendc::CoreMemType;

public:
    MatmulApiTilingBase() : MatmulApiTilingBase(Platform(nullptr)) {}
    explicit MatmulApiTilingBase(const Platform& chip) {
        call("set_memories", size(chip, Memory::L1), size(chip, Memory::L0_C), size(chip, Memory::UB),
             size(chip, Memory::BT), size(chip, Memory::L0_A), size(chip, Memory::L0_B));
    }
    explicit MatmulApiTilingBase(const PlatformInfo& chip) {
        call("set_memories", chip.l1Size, chip.l0CSize, chip.ubSize, size(Platform(nullptr), Memory::BT), chip.l0ASize,
             chip.l0BSize);
    }
    virtual ~MatmulApiTilingBase() = default;

    int32_t SetAType(TPosition position, CubeFormat format, DataType type, bool isTrans = false) {
        return call("set_a_type", position, format, type, isTrans);
    }
    int32_t SetBType(TPosition position, CubeFormat format, DataType type, bool isTrans = false) {
        return call("set_b_type", position, format, type, isTrans);
    }
    int32_t SetCType(TPosition position, CubeFormat format, DataType type) {
        return call("set_c_type", position, format, type);
    }
    int32_t SetBiasType(TPosition position, CubeFormat format, DataType type) {
        return call("set_bias_type", position, format, type);
    }
    int32_t SetDequantType(DequantType type) { return call("set_dequant_type", type); }
    int32_t SetShape(int32_t m, int32_t n, int32_t k) { return call("set_shape", m, n, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) { return call("set_org_shape", m, n, ka, kb); }
    int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        return call("set_a_layout", b, s, n, g, d);
    }
    int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        return call("set_b_layout", b, s, n, g, d);
    }
    int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        return call("set_c_layout", b, s, n, g, d);
    }
    int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k) {
        return call("set_batch_info_for_normal", batchA, batchB, m, n, k);
    }
    int32_t SetBatchNum(int32_t batch) { return call("set_batch_num", batch); }
    int32_t EnableBias(bool isBias = false) { return call("enable_bias", isBias); }
    int32_t SetBias(bool isBias = false) { return EnableBias(isBias); }
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return call("set_fix_split", m, n, k); }
    int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t ub = -1, int32_t bt = -1) {
        return call("set_buffer_space", l1, l0c, ub, bt);
    }
    int32_t SetTraverse(MatrixTraverse traverse) { return call("set_traverse", traverse); }
    int32_t SetScaleAType(TPosition, CubeFormat, bool = false) { return call("set_scale_type"); }
    int32_t SetScaleBType(TPosition, CubeFormat, bool = true) { return call("set_scale_type"); }
    int32_t SetMadType(MatrixMadType type) { return call("set_mad_type", type); }
    int32_t SetSparse(bool isSparse = false) { return call("set_sparse", isSparse); }
    int32_t SetSplitRange(int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1) {
        return call("set_split_range");
    }
    int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return call("set_double_buffer"); }
    void SetMatmulConfigParams(int32_t type = 1, bool cachesUb = false,
                               ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                               MatrixTraverse traverse = MatrixTraverse::NOSET, bool byVector = false) {
        call("set_matmul_config_params", type, cachesUb, schedule, traverse, byVector);
    }
    void SetMatmulConfigParams(const MatmulConfigParams& p) {
        SetMatmulConfigParams(p.mmConfigType, p.enableL1CacheUB, p.scheduleType, p.traverse, p.enVecND2NZ);
    }
    int32_t GetBaseM() const { return call("get_base_m"); }
    int32_t GetBaseN() const { return call("get_base_n"); }
    int32_t GetBaseK() const { return call("get_base_k"); }
    int64_t GetTiling(TCubeTiling& tiling) {
        return ascsim::call_host("library.matmul.compiled:get_tiling", state_, &tiling);
    }
    // dav-2201 has no such optimisation.
    bool EnableL1BankConflictOptimise() { return false; }

protected:
    template <class... Given> int32_t call(const char* method, Given... given) const {
        return ascsim::call_host("library.matmul.compiled:call_tiling", state_, method, given...);
    }
    int32_t ask(const char* method, int32_t& first, int32_t& second, int32_t& third) const {
        using ascsim::result;
        return ascsim::call_host("library.matmul.compiled:ask_tiling", state_, method, result(first), result(second),
                                 result(third));
    }

private:
    static uint64_t size(const Platform& chip, Memory memory) {
        uint64_t bytes = 0;
        return chip.GetCoreMemSize(memory, bytes), bytes;
    }
    struct State {
        ASCSIM_MEMBERS_State;
    };
    mutable State state_ = {};
};

class MatmulApiTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t SetDim(int32_t cores) { return call("set_dim", cores); }
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return call("set_single_shape", m, n, k); }
    int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1,
                           int32_t minN = -1, int32_t minK = -1) {
        return call("set_single_range", maxM, maxN, maxK, minM, minN, minK);
    }
    int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) { return call("set_align_split", m, n, k); }
    void EnableMultiCoreSplitK(bool flag) { call("enable_multi_core_split_k", flag); }
    void SetSplitK(bool flag) { EnableMultiCoreSplitK(flag); }
    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) { return ask("get_single_shape", m, n, k); }
    int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim) { return ask("get_core_num", dim, mDim, nDim); }
};

class BatchMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim, int32_t& batchCoreM, int32_t& batchCoreN) {
        return batchCoreM = batchCoreN = 1, ask("get_core_num", dim, mDim, nDim);
    }
};

} // namespace matmul_tiling

inline int32_t MatmulGetTmpBufSize(const TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
    sizes = {std::max({sizes.ubSize, tiling.shareUbSize, 2 * tiling.transLength}),
             std::max(sizes.l1Size, tiling.shareL1Size), std::max(sizes.l0cSize, tiling.shareL0CSize)};
    return 0;
}
inline constexpr auto &MatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize, &MultiCoreMatmulGetTmpBufSize = MatmulGetTmpBufSize,
                      &MultiCoreMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize,
                      &BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize,
                      &BatchMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize;
