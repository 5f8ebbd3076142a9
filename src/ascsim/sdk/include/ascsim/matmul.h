// Matmul, as a typed proxy for the object in library/matmul/product.py.
#pragma once
#include "ascsim/matmul_policies.h"

namespace AscendC {

template <
    void (*copyOut)(const __gm__ void*, const LocalTensor<int8_t>&, const void*, uint64_t, uint64_t) = nullptr,
    void (*copyA)(const LocalTensor<int8_t>&, const __gm__ void*, int, int, int, int, uint64_t, uint64_t) = nullptr,
    void (*copyB)(const LocalTensor<int8_t>&, const __gm__ void*, int, int, int, int, uint64_t, uint64_t) = nullptr>
struct MatmulCallBackFunc {
    static constexpr auto DataCopyOutPtr = copyOut;
    static constexpr auto CopyA1Ptr = copyA, CopyB1Ptr = copyB;
};

} // namespace AscendC

// A kernel's type is deduced from the names that it reaches, so these must be unlike any of a program's.
#define ASCSIM_MATMUL_PARAMETERS                                                                                       \
    class MatmulAType, class MatmulBType, class MatmulCType,                                                           \
        class MatmulBiasType = MatmulCType, const auto& config = CFG_NORM,                                             \
              class MatmulCallbacksType = ::AscendC::MatmulCallBackFunc<>,                                             \
              template <const auto&, class...> class MatmulPolicyType = ::AscendC::Impl::Detail::MatmulPolicy

#if ENABLE_CV_COMM_VIA_SSBUF
#define ASCSIM_HAS_DIRECT_PATHS true
#else
#define ASCSIM_HAS_DIRECT_PATHS false
#endif

namespace ascsim {

inline const ConstantTiling* constant_of(const MatmulConfig&) { return nullptr; }
inline const ConstantTiling* constant_of(const MatmulApiStaticTiling& tiling) { return &tiling; }

template <bool is_cube_only, ASCSIM_MATMUL_PARAMETERS> class MatmulProxy {
    template <class T> using Local = AscendC::LocalTensor<T>;
    template <class T> using Global = AscendC::GlobalTensor<T>;
    using SrcA = typename MatmulAType::T;
    using SrcB = typename MatmulBType::T;
    using Dst = typename MatmulCType::T;

public:
    using AType = MatmulAType;
    using BType = MatmulBType;
    using CType = MatmulCType;
    using BiasType = MatmulBiasType;

    void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr) {
        call_host("library.matmul.compiled:init", key(), tiling);
    }
    void SetOrgShape(int m, int n, int k) { call("set_org_shape", m, n, k); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) { call("set_org_shape", m, n, ka, kb, kc); }
    void SetSingleShape(int m, int n, int k) { SetTail(m, n, k); }
    void SetTail(int m = -1, int n = -1, int k = -1) { call("set_tail", m, n, k); }
    void SetTensorA(const Global<SrcA>& a, bool isTransposed = false) { call("set_tensor_a", a, isTransposed); }
    void SetTensorA(const Local<SrcA>& a, bool isTransposed = false) { call("set_tensor_a", a, isTransposed); }
    void SetTensorA(SrcA scalar) { call("set_tensor_a", float(scalar)); }
    void SetTensorB(const Global<SrcB>& b, bool isTransposed = false) { call("set_tensor_b", b, isTransposed); }
    void SetTensorB(const Local<SrcB>& b, bool isTransposed = false) { call("set_tensor_b", b, isTransposed); }
    void SetTensorB(SrcB scalar) { call("set_tensor_b", float(scalar)); }
#ifdef __DAV_C310__
    template <template <class> class Tensor>
    void SetTensorScaleA(const Tensor<fp8_e8m0_t>& a, bool isTransposed = false) {
        call("set_group_scales", 0, a, isTransposed);
    }
    template <template <class> class Tensor>
    void SetTensorScaleB(const Tensor<fp8_e8m0_t>& b, bool isTransposed = true) {
        call("set_group_scales", 1, b, isTransposed);
    }
#endif
    void SetBias(const Global<typename MatmulBiasType::T>& bias) { call("set_bias", bias); }
    void SetBias(const Local<typename MatmulBiasType::T>& bias) { call("set_bias", bias); }
    void DisableBias() { call("disable_bias"); }
    void ClearBias() { DisableBias(); }
    void SetSparseIndex(const Global<uint8_t>& indices) { call("set_sparse_index", indices); }
    void SetQuantScalar(uint64_t scale) { call("set_quant_scalar", scale); }
    void SetQuantVector(const Global<uint64_t>& scales) { call("set_quant_vector", scales); }
    void SetQuantVector(const Local<uint64_t>& scales) { call("set_quant_vector", scales); }
    void SetBatchNum(int32_t batchA, int32_t batchB) { call("set_batch_num", batchA, batchB); }
    void SetHF32(bool isOn = false, int32_t mode = 0) { call("set_hf32", isOn, mode); }
    void SetUserDefInfo(uint64_t word) { call("set_user_def_info", word); }
    void SetSelfDefineData(uint64_t word) { call("set_self_define_data", word); }
    template <class T> void SetWorkspace(const T* address, int) { call("set_workspace", uint64_t(address)); }
    template <class T> void SetWorkspace(const Global<T>& workspace) { call("set_workspace", workspace); }
    // Only other chips need room in UB.
    void SetLocalWorkspace(const Local<uint8_t>&) {}
    void SetSubBlockIdx(uint8_t index) { sub_block_ = index; }
    uint8_t GetSubBlockIdx() { return sub_block_ < 0 ? core().sub_block : sub_block_; }
    void End() { call("end"); }

    template <bool sync = true> bool Iterate(bool partialSum = false) { return call("step", partialSum, sync); }
    template <bool sync = true, class T> bool Iterate(bool partialSum, const Local<T>& sums) {
        return call("step", partialSum, sync, sums);
    }
    template <bool sync = true> void GetTensorC(const Global<Dst>& c, uint8_t atomic = 0, bool sequential = false) {
        call("get_tensor_c", c, atomic, sequential, sync);
    }
    template <bool sync = true, bool pads = false>
    void GetTensorC(const Local<Dst>& c, uint8_t atomic = 0, bool sequential = false, uint32_t height = 0,
                    uint32_t width = 0, uint32_t srcGap = 0, uint32_t dstGap = 0) {
        pads ? call("fetch_padded", c, height, width, srcGap, dstGap)
             : call("get_tensor_c", c, atomic, sequential, sync);
    }
    template <bool sync = true>
    void GetTensorC(const Global<Dst>& c, const Local<Dst>& copy, uint8_t atomic = 0, bool sequential = false) {
        call("get_tensor_c", c, atomic, sequential, sync, copy);
    }
    template <bool sync = true> Global<Dst> GetTensorC(uint8_t atomic = 0, bool sequential = false) {
        Global<Dst> c;
        return call("get_tensor_c", nullptr, atomic, sequential, sync, result(c)), c;
    }
    void AsyncGetTensorC(const Local<Dst>& c) { call("async_get_tensor_c", c); }
    void WaitGetTensorC() { call("wait_get_tensor_c"); }

    template <bool sync = true> void IterateAll(const Global<Dst>& c, uint8_t atomic = 0, bool sequential = false,
                                                bool isAwaited = false, bool isFake = false) {
        call("iterate_all", c, atomic, sync, sequential, isAwaited, isFake);
    }
    template <bool sync = true> void IterateAll(const Local<Dst>& c, uint8_t atomic = 0) {
        call("iterate_all", c, atomic, sync);
    }
    void WaitIterateAll() { call("wait_iterate_all"); }

    // The two modes give the same name different parameters.
    template <bool sync = true, bool isAwaited = false, template <class> class Tensor>
    void IterateBatch(const Tensor<Dst>& c, uint32_t first, uint32_t second, bool sequential, uint32_t strideA = 0,
                      uint32_t strideB = 0, uint32_t strideC = 0, bool partialSum = false, uint8_t atomic = 0) {
        if (is_cube_only) {
            call("iterate_batch", c, nullptr, nullptr, sequential, strideA, strideB, strideC, first, second);
        } else {
            call("iterate_batch", c, first, second, sequential, strideA, strideB, strideC, partialSum, atomic, sync,
                 isAwaited);
        }
    }
    template <bool sync = true, bool isAwaited = false>
    void IterateNBatch(uint32_t rounds, uint32_t batchA, uint32_t batchB, bool sequential, uint32_t strideA = 0,
                       uint32_t strideB = 0, uint32_t strideC = 0) {
        call("iterate_n_batch", rounds, batchA, batchB, sequential, strideA, strideB, strideC, sync, isAwaited);
    }
    void WaitIterateBatch() { call("wait_iterate_batch"); }
    template <bool sync = true> Global<Dst> GetBatchTensorC(uint32_t, uint32_t, bool = false) {
        Global<Dst> c;
        return call("fetch_batch", result(c)), c;
    }
    template <bool sync = true> void GetBatchTensorC(const Local<Dst>& c, uint32_t = 0, uint32_t = 0, bool = false) {
        call("fetch_batch", c);
    }
    template <bool sync = true, class... Given> auto GetBatchC(const Given&... given) {
        return GetBatchTensorC<sync>(given...);
    }

    // The Python object is made at the first call, and lasts as long as the launch.
    ASCSIM_API int64_t key() {
        if (key_) return key_;
        using Policy = MatmulPolicyType<config, MatmulProxy, MatmulAType, MatmulBType, MatmulCType, MatmulBiasType>;
        if (const char* own = replaced_module<Policy>()) unsupported(own);
        const MatmulConfig options = AscendC::ToMatmulConfig(config);
#define ASCSIM_FIELDS(M) M::pos, M::format, Type<typename M::T>{}, M::isTrans, M::layout, M::ibShare
        call_host("library.matmul.compiled:create", key_ = int64_t(this), &options, constant_of(config), is_cube_only,
                  Policy::ascsim_number, MatmulCallbacksType::DataCopyOutPtr, MatmulCallbacksType::CopyA1Ptr,
                  MatmulCallbacksType::CopyB1Ptr, ASCSIM_FIELDS(MatmulAType), ASCSIM_FIELDS(MatmulBType),
                  ASCSIM_FIELDS(MatmulCType), ASCSIM_FIELDS(MatmulBiasType));
#undef ASCSIM_FIELDS
#ifdef __DAV_C310__
        call("use_paths", ASCSIM_HAS_DIRECT_PATHS, MatmulAType::ascsim_scale_format, MatmulBType::ascsim_scale_format);
#endif
        return key_;
    }

private:
    template <class... Given> ASCSIM_API int64_t call(const char* method, const Given&... given) {
        return call_host("library.matmul.compiled:call", key(), method, given...);
    }
    int64_t key_ = 0;
    int sub_block_ = -1;
};

// While this lives, a vector core's cube core takes its requests.
template <bool is_cube_only> class MatmulRegistration {
public:
    template <class... Given> ASCSIM_API MatmulRegistration(AscendC::TPipe*, GM_ADDR workspace, Given&&... given) {
        if (workspace) core().workspace = plain(workspace);
        const int64_t words[sizeof...(given) + sizeof...(given) % 2] = {word(given)...};
        is_over = call_host("library.matmul.compiled:register", list(words, std::size(words)));
    }
    MatmulRegistration(const MatmulRegistration&) = delete;
    ASCSIM_API ~MatmulRegistration() {
        if (!is_cube_only && !core().is_cube) call_host("library.matmul.compiled:leave");
    }
    bool is_over;

private:
    template <class Object> static auto word(Object& object) -> decltype(object.key()) { return object.key(); }
    static int64_t word(const TCubeTiling* tiling) { return int64_t(tiling); }
    template <class T, class = std::enable_if_t<std::is_void_v<T>>> static int64_t word(T* tiling) {
        return int64_t(tiling);
    }
};

// The kernel's type is deduced from these names.
using CubeMatmulRegistration = MatmulRegistration<true>;
using MixedMatmulRegistration = MatmulRegistration<false>;

} // namespace ascsim

namespace AscendC {

template <ASCSIM_MATMUL_PARAMETERS> using MatmulImpl =
    ascsim::MatmulProxy<true, MatmulAType, MatmulBType, MatmulCType, MatmulBiasType, config, MatmulCallbacksType,
                        MatmulPolicyType>;
template <ASCSIM_MATMUL_PARAMETERS> using MatmulClient =
    ascsim::MatmulProxy<false, MatmulAType, MatmulBType, MatmulCType, MatmulBiasType, config, MatmulCallbacksType,
                        MatmulPolicyType>;

} // namespace AscendC
