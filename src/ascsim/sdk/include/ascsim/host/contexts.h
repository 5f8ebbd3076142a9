// gert's contexts: views of one record, which Python fills in. operators/hostcode/contexts.py declares its members.
#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <sstream>
#include <unordered_map>

#include "ascsim/containers.h"
#include "ascsim/host/shapes.h"
#include "register/tilingdata_base.h"

namespace fe {
class PlatFormInfos;
}

namespace ascsim {

template <class T> struct Span {
    ASCSIM_MEMBERS_Span;
    T* at(size_t index) const { return index < size ? data + index : nullptr; }
};

} // namespace ascsim

namespace gert {

struct RuntimeAttrs {
    ascsim::Span<const void*> values_;

    size_t GetAttrNum() const { return values_.size; }
    template <class T> const T* GetAttrPointer(size_t index) const {
        return index < values_.size ? static_cast<const T*>(values_.data[index]) : nullptr;
    }
    auto GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    auto GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    auto GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    auto GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    auto GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
    auto GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }
    auto GetListListInt(size_t index) const { return GetAttrPointer<ContinuousVectorVector>(index); }
};

struct AnchorInstanceInfo {
    size_t start_, count_;
    size_t GetInstanceStart() const { return start_; }
    size_t GetInstanceNum() const { return count_; }
};

struct ComputeNodeInfo {
    ASCSIM_MEMBERS_NodeRecord;

    const char* GetNodeName() const { return name_; }
    const char* GetNodeType() const { return type_; }
    size_t GetInputsNum() const { return inputs_.size; }
    size_t GetOutputsNum() const { return outputs_.size; }
    size_t GetIrInputsNum() const { return declared_inputs_.size; }
    size_t GetIrOutputsNum() const { return declared_outputs_.size; }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t index) const { return declared_inputs_.at(index); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t index) const { return declared_outputs_.at(index); }
    const Tensor* GetInputTdInfo(size_t index) const { return input_at(index); }
    const Tensor* GetOutputTdInfo(size_t index) const { return outputs_.at(index); }
    const RuntimeAttrs* GetAttrs() const { return &attrs_; }

    // An absent input that keeps its index has a negative type.
    Tensor* input_at(size_t index) const {
        Tensor* tensor = inputs_.at(index);
        return tensor && int32_t(tensor->dtype_) >= 0 ? tensor : nullptr;
    }
};

// A getter by instance index, and its three forms by declared index.
#define ASCSIM_INPUT_GETTERS(Type, What, answer)                                                                       \
    Type GetInput##What(size_t index) const {                                                                          \
        Tensor* tensor = input_at(index);                                                                              \
        return answer;                                                                                                 \
    }                                                                                                                  \
    Type GetDynamicInput##What(size_t declared, size_t k) const { return GetInput##What(instance(declared, k)); }      \
    Type GetOptionalInput##What(size_t declared) const { return GetDynamicInput##What(declared, 0); }                  \
    Type GetRequiredInput##What(size_t declared) const { return GetDynamicInput##What(declared, 0); }

struct ExtendedKernelContext : ComputeNodeInfo {
    ASCSIM_MEMBERS_ContextRecord;

    const ComputeNodeInfo* GetComputeNodeInfo() const { return this; }
    size_t GetComputeNodeInputNum() const { return inputs_.size; }
    size_t GetComputeNodeOutputNum() const { return outputs_.size; }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t index) const { return declared_inputs_.at(index); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t index) const { return declared_outputs_.at(index); }
    const Tensor* GetOutputDesc(size_t index) const { return outputs_.at(index); }
    ASCSIM_INPUT_GETTERS(const Tensor*, Desc, tensor)
    ASCSIM_INPUT_GETTERS(const Tensor*, Tensor, tensor)

protected:
    size_t instance(size_t declared, size_t k) const {
        const AnchorInstanceInfo* info = declared_inputs_.at(declared);
        return info && k < info->count_ ? info->start_ + k : SIZE_MAX;
    }
};

// A slot holds a value of up to 8 bytes, or else points at it.
struct KernelContext : ExtendedKernelContext {
    size_t GetInputNum() const { return input_slots_.size; }
    size_t GetOutputNum() const { return output_slots_.size; }
    template <class T> T* MutableInputPointer(size_t index) const { return pointer<T>(input_slots_.at(index)); }
    template <class T> const T* GetInputPointer(size_t index) const { return MutableInputPointer<T>(index); }
    template <class T> T* GetOutputPointer(size_t index) const { return pointer<T>(output_slots_.at(index)); }
    template <class T> T GetInputValue(size_t index) const {
        return index < GetInputNum() ? *GetInputPointer<T>(index) : T{};
    }
    const char* GetInputStrPointer(size_t index) const { return GetInputValue<const char*>(index); }

private:
    template <class T> static T* pointer(void** slot) { return static_cast<T*>(slot && sizeof(T) > 8 ? *slot : slot); }
};

struct TilingParseContext : KernelContext {
    const char* GetCompiledJson() const { return GetInputStrPointer(0); }
    fe::PlatFormInfos* GetPlatformInfo() const { return GetInputValue<fe::PlatFormInfos*>(1); }
    template <class T> T* GetCompiledInfo() const { return GetOutputNum() ? *GetOutputPointer<T*>(0) : nullptr; }
};

struct TilingContext : ExtendedKernelContext {
    ASCSIM_INPUT_GETTERS(const StorageShape*, Shape, tensor ? &tensor->shape_ : nullptr)
    const StorageShape* GetOutputShape(size_t i) const { return i < outputs_.size ? &outputs_.at(i)->shape_ : nullptr; }
    fe::PlatFormInfos* GetPlatformInfo() const { return platform_; }
    const void* GetCompileInfo() const { return compile_info_; }
    template <class T> const T* GetCompileInfo() const { return static_cast<const T*>(compile_info_); }
    int32_t GetDeterministic() const { return deterministic_; }
    int32_t GetDeterministicLevel() const { return 0; }
    // No tensor comes with strides.
    bool InputIsView(size_t) const { return false; }
    bool OutputIsView(size_t) const { return false; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    ASCSIM_INPUT_GETTERS(const Stride*, Stride, nullptr)
    const Stride* GetOutputStride(size_t) const { return nullptr; }

#define ASCSIM_RESULT(Type, Name, field)                                                                               \
    ge::graphStatus Set##Name(Type value) { return field = value, ge::GRAPH_SUCCESS; }                                 \
    Type Get##Name() const { return field; }
    ASCSIM_RESULT(uint64_t, TilingKey, key_)
    ASCSIM_RESULT(uint32_t, BlockDim, blocks_)
    ASCSIM_RESULT(uint32_t, SimdNumBlocks, blocks_)
    ASCSIM_RESULT(uint32_t, ScheduleMode, schedule_mode_)
    ASCSIM_RESULT(int32_t, TilingCond, condition_)
    ASCSIM_RESULT(bool, NeedAtomic, need_atomic_)
    ASCSIM_RESULT(uint32_t, LocalMemorySize, local_memory_)
    ASCSIM_RESULT(uint32_t, DynUBufSize, local_memory_)
#undef ASCSIM_RESULT
    bool NeedAtomic() const { return need_atomic_; }

    TilingData* GetRawTilingData() const { return data_; }
    template <class T> T* GetTilingData() const {
        ascsim::note_tiling(static_cast<T*>(nullptr));
        if (!data_) return nullptr;
        if (sizeof(T) > data_->capacity_) return data_->refused_ = sizeof(T), nullptr;
        return data_->size_ = sizeof(T), static_cast<T*>(data_->data_);
    }
    size_t GetWorkspaceNum() const { return workspaces_ ? workspaces_->size_ : 0; }
    size_t* GetWorkspaceSizes(size_t count) const {
        return workspaces_ && !workspaces_->SetSize(count) ? static_cast<size_t*>(workspaces_->MutableData()) : nullptr;
    }
};

struct InferShapeContext : ExtendedKernelContext {
    ASCSIM_INPUT_GETTERS(const Shape*, Shape, tensor ? &tensor->shape_.origin_ : nullptr)
    Shape* GetOutputShape(size_t i) const { return i < outputs_.size ? &outputs_.at(i)->shape_.origin_ : nullptr; }
};

struct InferDataTypeContext : ExtendedKernelContext {
    ASCSIM_INPUT_GETTERS(ge::DataType, DataType, tensor ? tensor->dtype_ : ge::DT_UNDEFINED)
    ge::DataType GetOutputDataType(size_t i) const {
        return i < outputs_.size ? outputs_.at(i)->dtype_ : ge::DT_UNDEFINED;
    }
    ge::graphStatus SetOutputDataType(size_t i, ge::DataType type) {
        return i < outputs_.size ? (outputs_.at(i)->dtype_ = type, ge::GRAPH_SUCCESS) : ge::GRAPH_FAILED;
    }
};

// Only a graph compiler asks for ranges, so nothing builds this context.
struct InferShapeRangeContext : ExtendedKernelContext {
    ASCSIM_INPUT_GETTERS(const Range<Shape>*, ShapeRange, nullptr)
    ASCSIM_INPUT_GETTERS(const Range<Tensor>*, TensorRange, nullptr)
    Range<Shape>* GetOutputShapeRange(size_t) const { return nullptr; }
};
#undef ASCSIM_INPUT_GETTERS

} // namespace gert

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

// Its address is only a handle. One that a program makes for itself stands for the simulated chip.
class PlatFormInfos {
public:
    bool Init() { return true; }
    uint32_t GetCoreNum() { return ask("core_num"); }
    uint32_t GetCoreNumByType(const std::string& type) {
        return ask(type == "VectorCore" ? "core_num_aiv" : "core_num_aic");
    }
    void GetLocalMemSize(LocalMemType type, uint64_t& size) {
        size = ascsim::call_host("operators.hostcode.host_calls:memory_size", this, type);
    }
    bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value) {
        const int64_t text = ascsim::call_host("operators.hostcode.host_calls:figure", this, section, key);
        return text && (value = reinterpret_cast<const char*>(text), true);
    }
    bool GetPlatformResWithLock(const std::string& section, const std::string& key, std::string& value) {
        return GetPlatformRes(section, key, value);
    }

private:
    // Not through PlatformAscendC, which a source must include for itself.
    uint32_t ask(const char* question) { return ascsim::call_host("acl.queries:ask_platform", this, question); }
};

struct OptionalInfos {
    bool Init() { return true; }
    void SetSocVersion(const std::string&) {}
};
struct OptionalInfo {
    std::string soc_version;
};
struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
    struct {
        uint32_t ai_core_cnt, vector_core_cnt;
        uint64_t l2_size;
    } soc_info;
};
struct PlatformInfoManager {
    static PlatformInfoManager& Instance() {
        static PlatformInfoManager manager;
        return manager;
    }
    static PlatformInfoManager& GeInstance() { return Instance(); }
    // Any PlatFormInfos stands for the simulated chip.
    uint32_t InitializePlatformInfo() { return 0; }
    uint32_t GetPlatformInfoWithOutSocVersion(PlatFormInfos&, OptionalInfos&) { return 0; }
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional) {
        PlatFormInfos chip;
        chip.GetPlatformRes("version", "SoC_version", optional.soc_version);
        chip.GetPlatformRes("version", "Short_SoC_version", info.str_info.short_soc_version);
        info.soc_info = {chip.GetCoreNumByType("AiCore"), chip.GetCoreNumByType("VectorCore")};
        return chip.GetLocalMemSize(LocalMemType::L2, info.soc_info.l2_size), 0;
    }
    uint32_t GetRuntimePlatformInfosByDevice(uint32_t, PlatFormInfos&) { return 0; }
};

} // namespace fe
