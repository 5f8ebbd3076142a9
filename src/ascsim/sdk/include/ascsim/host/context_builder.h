// context_ascendc. The Python builder does the work: see operators/hostcode/builder_calls.py.
#pragma once
#include "ascsim/host/registries.h"

namespace context_ascendc {

using TilingFunc = uint32_t (*)(gert::TilingContext*);

struct OpTilingRegistry {
    bool LoadTilingLibrary(const char* path) const {
        return ascsim::call_host("operators.hostcode.builder_calls:load", path);
    }
    TilingFunc GetTilingFunc(const char* type) const {
        return reinterpret_cast<TilingFunc>(
            ascsim::call_host("operators.hostcode.builder_calls:tiling_function", type));
    }
};

struct KernelRunContextHolder {
    gert::ExtendedKernelContext* context_;

    ~KernelRunContextHolder() { ascsim::call_host("operators.hostcode.builder_calls:release", context_); }
    template <class T> T* GetContext() const { return static_cast<T*>(context_); }
    gert::ComputeNodeInfo* MutableComputeNodeInfo() const { return context_; }
};

class ContextBuilder {
    using Self = ContextBuilder;
    using Text = const std::string&;
    using Holder = std::shared_ptr<KernelRunContextHolder>;

public:
    Self& Inputs(const std::vector<void*>& slots) { return step("inputs", slots); }
    Self& Outputs(const std::vector<void*>& slots) { return step("outputs", slots); }
    Holder BuildKernelRunContext() { return build(false); }

    Self& NodeIoNum(size_t inputs, size_t outputs) { return step("node_io_num", inputs, outputs); }
    Self& SetOpNameType(Text name, Text type) { return step("set_op_name_type", name, type); }
    Self& IrInstanceNum(const std::vector<uint32_t>& counts) { return step("ir_instance_num", counts); }
    // The last argument of a constant input is its values, or the path of a file.
    template <class... Constant> Self& AddInputTd(int32_t index, ge::DataType type, ge::Format origin,
                                                  ge::Format storage, const gert::StorageShape& shape,
                                                  const Constant&... constant) {
        return step("add_input_td", index, type, origin, storage, dims(shape), constant...);
    }
    Self& AddOutputTd(int32_t index, ge::DataType type, ge::Format origin, ge::Format storage,
                      const gert::StorageShape& shape) {
        return step("add_output_td", index, type, origin, storage, dims(shape));
    }
#define ASCSIM_KIND(kind, ...)                                                                                         \
    Self& AddAttr(Text name, __VA_ARGS__ value) { return step("add_attr", name, kind, value); }
    ASCSIM_KIND("int", int64_t)
    ASCSIM_KIND("bool", bool)
    ASCSIM_KIND("str", Text)
    ASCSIM_KIND("float", float)
    ASCSIM_KIND("list_int", const std::vector<int64_t>&)
    ASCSIM_KIND("list_bool", const std::vector<bool>&)
    ASCSIM_KIND("list_str", const std::vector<std::string>&)
    ASCSIM_KIND("list_float", const std::vector<float>&)
    ASCSIM_KIND("list_list_int", const std::vector<std::vector<int64_t>>&)
#undef ASCSIM_KIND
    Self& CompileInfo(void* info) { return step("point", "compile_info", info); }
    Self& PlatformInfo(void* platform) { return step("point", "platform", platform); }
    Self& AddPlatformInfo(const char* soc) { return soc && *soc ? step("add_platform_info", soc) : *this; }
    Self& TilingData(void* data) { return step("point", "data", data); }
    Self& Workspace(gert::ContinuousVector* sizes) { return step("point", "workspaces", sizes); }
    Holder BuildTilingContext() { return build(true); }

private:
    static std::vector<std::vector<int64_t>> dims(const gert::StorageShape& shape) {
        const gert::Shape &origin = shape.origin_, &storage = shape.storage_;
        return {{origin.dims_, origin.dims_ + origin.rank_}, {storage.dims_, storage.dims_ + storage.rank_}};
    }
    template <class... Values> Self& step(const Values&... values) {
        return ascsim::call_host("operators.hostcode.builder_calls:step", id_, values...), *this;
    }
    Holder build(bool for_tiling) {
        const int64_t context = ascsim::call_host("operators.hostcode.builder_calls:build", id_, for_tiling);
        return Holder(context ? new KernelRunContextHolder{(gert::ExtendedKernelContext*)context} : nullptr);
    }
    int64_t id_ = ascsim::call_host("operators.hostcode.builder_calls:start");
};

} // namespace context_ascendc
