// The executor that an operator's own aclnn functions fill. Its steps are acl/executors.py's.
#pragma once
#include <bitset>
#include <cfloat>
#include <climits>
#include <numeric>

#include "ascsim/host/op_log.h"
#include "ascsim/host/op_types.h"

namespace op {

enum CoreType { AI_CORE, AI_CPU, DVPP, NO_CALC };
enum class OpExecMode : uint32_t { OP_EXEC_MODE_DEFAULT, OP_EXEC_MODE_HF32 };
enum class OpImplMode : uint32_t {
    IMPL_MODE_DEFAULT = 1,
    IMPL_MODE_HIGH_PERFORMANCE = 2,
    IMPL_MODE_HIGH_PRECISION = 4
};

namespace internal {
struct AicpuTaskSpace {
    template <class... Settings> AicpuTaskSpace(const Settings&...) {}
    void SetRef(size_t, bool = true) {}
};
} // namespace internal

} // namespace op

namespace ge {
enum UnknowShapeOpType { DEPEND_IN_SHAPE = 1, DEPEND_CONST_VALUE, DEPEND_SHAPE_RANGE, DEPEND_COMPUTE };
}

namespace ascsim {

template <class... Words> aclTensor* l0(const char* name, aclOpExecutor* executor, Words... words) {
    const char kinds[] = {(std::is_pointer_v<Words> ? 'h' : 'n')..., 0};
    return (aclTensor*)call_host("acl.l0:call", name, executor, +kinds, int64_t(words)...);
}

struct OpArgument {
    ASCSIM_MEMBERS_OpArgument;
};
using OpArguments = std::vector<OpArgument>;

// The kinds are those of acl/aclnn.py.
template <class T> OpArgument op_argument(int role, const T& value) {
    if constexpr (std::is_same_v<T, decltype(nullptr)>) {
        return {role};
    } else if constexpr (std::is_base_of_v<std::string, T>) {
        return {role, 4, int64_t(value.c_str())};
    } else if constexpr (std::is_convertible_v<T, const char*>) {
        return {role, 4, int64_t(static_cast<const char*>(value))};
    } else if constexpr (std::is_pointer_v<T>) {
        return {role, 0, int64_t(value)};
    } else if constexpr (std::is_floating_point_v<T>) {
        return {role, 3, 0, value};
    } else {
        return {role, 1 + std::is_same_v<T, bool>, int64_t(value)};
    }
}
template <int role, class... Values> OpArguments op_arguments(const Values&... values) {
    return {op_argument(role, values)...};
}
template <class... Lists> aclnnStatus add_kernel(aclOpExecutor* executor, const char* type, const Lists&... lists) {
    OpArguments all;
    (all.insert(all.end(), lists.begin(), lists.end()), ...);
    return executor ? ASCSIM_ACLNN(add_kernel, executor, type, all.data(), all.size())
                    : ASCSIM_ACLNN(infer_shapes, type, all.data(), all.size());
}
// The vendor has a build of the kernel for each such mode.
template <class T> OpArguments op_mode(T mode) {
    if (uint32_t(mode)) ASCSIM_ACLNN(refuse, "the mode HF32 of an operator");
    return {};
}

} // namespace ascsim

// Its address is only a handle.
struct aclOpExecutor {
    aclTensor* AllocTensor(const op::Shape& stored, const op::Shape& original, op::DataType type,
                           op::Format storage_format, op::Format original_format) {
        aclTensor* made = ascsim::l0("AllocTensor", this);
        made->SetViewShape(original), made->storage_ = stored, made->original_ = original, made->dtype_ = type;
        made->storage_format_ = storage_format, made->view_format_ = made->original_format_ = original_format;
        return made;
    }
    aclTensor* AllocTensor(const op::Shape& shape, op::DataType type, op::Format format = ge::FORMAT_ND) {
        return AllocTensor(shape, shape, type, format, format);
    }
    aclTensor* AllocTensor(op::DataType type, op::Format storage_format, op::Format original_format) {
        return AllocTensor({}, {}, type, storage_format, original_format);
    }
    aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, int64_t offset) {
        aclTensor* made = ascsim::l0("CreateView", this, tensor);
        if (made) made->SetViewShape(shape), made->storage_ = made->original_ = shape, made->offset_ = offset;
        return made;
    }
    aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, const op::Shape& stored,
                          const op::Strides& strides, int64_t offset) {
        aclTensor* made = CreateView(tensor, shape, offset);
        if (made) made->storage_ = stored, made->SetViewStrides(strides);
        return made;
    }

    template <class Made> Made* numbers(const void* values, uint64_t count, op::DataType type) {
        return (Made*)ascsim::call_host("acl.l0:numbers", this, values, count, type);
    }
    auto AllocIntArray(const int64_t* values, uint64_t count) {
        return numbers<aclIntArray>(values, count, ge::DT_INT64);
    }
    auto AllocFloatArray(const float* values, uint64_t count) {
        return numbers<aclFloatArray>(values, count, ge::DT_FLOAT);
    }
    auto AllocBoolArray(const bool* values, uint64_t count) {
        return numbers<aclBoolArray>(values, count, ge::DT_BOOL);
    }
    aclScalar* AllocScalar(const void* value, op::DataType type) { return numbers<aclScalar>(value, 1, type); }
    template <class T> aclScalar* AllocScalar(T value) { return AllocScalar(&value, op::type_code<T>()); }
    aclTensorList* AllocTensorList(const aclTensor* const* items, uint64_t count) {
        return (aclTensorList*)ascsim::call_host("acl.l0:group", this, items, count);
    }
    aclScalarList* AllocScalarList(const aclScalar* const* items, uint64_t count) {
        return (aclScalarList*)ascsim::call_host("acl.l0:group", this, items, count);
    }
    template <class Values> const aclTensor* ConvertToTensor(const Values* values, op::DataType type) {
        return ascsim::l0("ConvertToTensor", this, values, type);
    }
    template <class T> aclTensor* AllocHostTensor(const T* values, uint64_t count, op::DataType type) {
        return ascsim::l0("ConvertToTensor", this, numbers<aclScalar>(values, count, op::type_code<T>()), type);
    }
    template <class T> const aclTensor* ConvertToTensor(const T* values, uint64_t count, op::DataType type) {
        return AllocHostTensor(values, count, type);
    }

    uint64_t GetWorkspaceSize() const { return ascsim::call_host("acl.l0:workspace_size", this); }
    // No plan is cached here.
    void AbandonCache(bool = false) {}
};

class UniqueExecutor {
public:
    explicit UniqueExecutor(const char* = nullptr)
        : executor_((aclOpExecutor*)ascsim::call_host("acl.l0:create_executor")) {}
    UniqueExecutor(const UniqueExecutor&) = delete;
    ~UniqueExecutor() {
        if (is_owner_) aclDestroyAclOpExecutor(executor_);
    }
    aclOpExecutor* get() const { return executor_; }
    aclOpExecutor* operator->() const { return executor_; }
    void ReleaseTo(aclOpExecutor** target) { *target = executor_, is_owner_ = false; }

private:
    aclOpExecutor* executor_;
    bool is_owner_ = true;
};

inline aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) {
    return ASCSIM_ACLNN(launch, workspace, size, executor, stream);
}

#define CREATE_EXECUTOR() UniqueExecutor()
#define OP_INPUT(...) ::ascsim::op_arguments<0>(__VA_ARGS__)
#define OP_OUTPUT(...) ::ascsim::op_arguments<1>(__VA_ARGS__)
#define OP_ATTR(...) ::ascsim::op_arguments<2>(__VA_ARGS__)
#define OP_MODE(mode) ::ascsim::op_mode(mode)
// A kernel gets its workspace, and the room for the shapes that it computes, by its definition.
#define OP_EMPTY_ARG ::ascsim::OpArguments()
#define OP_WORKSPACE(...) OP_EMPTY_ARG
#define OP_OUTSHAPE(...) OP_EMPTY_ARG
#define OP_ATTR_NAMES ::op::FVector<std::string>
#define INFER_SHAPE(Type, ...) ::ascsim::add_kernel(nullptr, #Type, __VA_ARGS__)
#define ADD_TO_LAUNCHER_LIST_AICORE(Type, ...) ::ascsim::add_kernel(executor, #Type, __VA_ARGS__)
#define ADD_TO_LAUNCHER_LIST_AICPU(Type, ...) aclnnStatus(ASCSIM_ACLNN(refuse, "the AI CPU kernel " #Type))
#define ADD_TO_LAUNCHER_LIST_DSA(Type, ...) aclnnStatus(ASCSIM_ACLNN(refuse, "the DSA task " #Type))
// These serve the vendor's profiler and its cache of plans.
#define OP_TYPE_REGISTER(Type) static_assert(true)
#define L0_DFX(...)
#define L2_DFX_PHASE_1(...)
#define L2_DFX_PHASE_1_WITHOUT_CACHE(...)
#define L2_DFX_PHASE_2(...)
