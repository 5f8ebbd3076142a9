// The arguments of aclnn calls. Each is the address of a record that acl/op_values.py owns.
#pragma once
#include <string.h>

#include "acl/acl_rt.h"

#ifndef ASCSIM_ACLNN_API
#define ASCSIM_ACLNN_API ASCSIM_API
#endif
#define ACL_FUNC_VISIBILITY
#ifndef ACLNN_API
#define ACLNN_API __attribute__((visibility("default")))
#endif

extern "C++" {
typedef int32_t aclnnStatus;
struct aclOpExecutor;
constexpr aclnnStatus OK = 0;
#define ACLNN_SUCCESS 0
#define ACLNN_ERR_PARAM_NULLPTR 161001
#define ACLNN_ERR_PARAM_INVALID 161002
#define ACLNN_ERR_RUNTIME_ERROR 361001
#define ACLNN_ERR_INNER 561000
#define ACLNN_ERR_INNER_INFERSHAPE_ERROR 561001
#define ACLNN_ERR_INNER_TILING_ERROR 561002
#define ACLNN_ERR_INNER_FIND_KERNEL_ERROR 561003
#define ACLNN_ERR_INNER_CREATE_EXECUTOR 561101
#define ACLNN_ERR_INNER_NOT_TRANS_EXECUTOR 561102
#define ACLNN_ERR_INNER_NULLPTR 561103
#define ACLNN_ERR_INNER_STATIC_WORKSPACE_INVALID 561118

#define ASCSIM_ACLNN(function, ...) ::ascsim::call_host("acl.aclnn:" #function, __VA_ARGS__)
#define ASCSIM_VALUES(function, ...) ::ascsim::call_host("acl.op_values:" #function, __VA_ARGS__)
#define ASCSIM_HANDLE(Kind, parameters, ...)                                                                           \
    struct acl##Kind;                                                                                                  \
    ASCSIM_ACLNN_API acl##Kind* aclCreate##Kind parameters { return (acl##Kind*)ASCSIM_VALUES(__VA_ARGS__); }          \
    ASCSIM_ACLNN_API aclnnStatus aclDestroy##Kind(const acl##Kind* handle) { return ASCSIM_ACLNN(destroy, handle); }

ASCSIM_HANDLE(Tensor,
              (const int64_t* viewDims, uint64_t viewRank, aclDataType type, const int64_t* strides, int64_t offset,
               aclFormat format, const int64_t* storageDims, uint64_t storageRank, void* data),
              tensor, viewDims, viewRank, type, strides, offset, format, storageDims, storageRank, data)
ASCSIM_HANDLE(Scalar, (void* value, aclDataType type), numbers, value, 1, type)
ASCSIM_HANDLE(IntArray, (const int64_t* values, uint64_t size), numbers, values, size, ACL_INT64)
ASCSIM_HANDLE(FloatArray, (const float* values, uint64_t size), numbers, values, size, ACL_FLOAT)
ASCSIM_HANDLE(BoolArray, (const bool* values, uint64_t size), numbers, values, size, ACL_BOOL)
ASCSIM_HANDLE(TensorList, (const aclTensor* const* items, uint64_t size), group, items, size)
ASCSIM_HANDLE(ScalarList, (const aclScalar* const* items, uint64_t size), group, items, size)
#undef ASCSIM_HANDLE

#define ASCSIM_SIZE(Kind)                                                                                              \
    ASCSIM_ACLNN_API aclnnStatus aclGet##Kind##Size(const acl##Kind* handle, uint64_t* size) {                         \
        return ASCSIM_VALUES(count, handle, size);                                                                     \
    }
ASCSIM_SIZE(IntArray)
ASCSIM_SIZE(FloatArray)
ASCSIM_SIZE(BoolArray)
ASCSIM_SIZE(TensorList)
ASCSIM_SIZE(ScalarList)
#undef ASCSIM_SIZE

// The caller frees the dimensions with delete[].
#define ASCSIM_SHAPE(name, part)                                                                                       \
    ASCSIM_ACLNN_API aclnnStatus name(const aclTensor* tensor, int64_t** dims, uint64_t* rank) {                       \
        return ASCSIM_VALUES(describe, tensor, part, *dims = new int64_t[25], rank);                                   \
    }
#define ASCSIM_NUMBER(name, Type, part)                                                                                \
    ASCSIM_ACLNN_API aclnnStatus name(const aclTensor* tensor, Type* value) {                                          \
        return ASCSIM_VALUES(describe, tensor, part, value, 0);                                                        \
    }
ASCSIM_SHAPE(aclGetViewShape, "view")
ASCSIM_SHAPE(aclGetStorageShape, "storage")
ASCSIM_SHAPE(aclGetViewStrides, "steps")
ASCSIM_NUMBER(aclGetViewOffset, int64_t, "offset")
ASCSIM_NUMBER(aclGetFormat, aclFormat, "view_format")
ASCSIM_NUMBER(aclGetDataType, aclDataType, "dtype")
ASCSIM_NUMBER(aclGetRawTensorAddr, void*, "data")
#undef ASCSIM_SHAPE
#undef ASCSIM_NUMBER

ASCSIM_ACLNN_API aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* address) {
    return ASCSIM_VALUES(set_address, tensor, address);
}
#define ASCSIM_SET_ADDRESS(name)                                                                                       \
    ASCSIM_ACLNN_API aclnnStatus name(aclOpExecutor*, size_t, aclTensor* tensor, void* address) {                      \
        return aclSetRawTensorAddr(tensor, address);                                                                   \
    }
ASCSIM_SET_ADDRESS(aclSetInputTensorAddr)
ASCSIM_SET_ADDRESS(aclSetOutputTensorAddr)
ASCSIM_SET_ADDRESS(aclSetTensorAddr)
#undef ASCSIM_SET_ADDRESS

ASCSIM_ACLNN_API aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
    return ASCSIM_ACLNN(keep, executor);
}
ASCSIM_ACLNN_API aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
    return ASCSIM_ACLNN(destroy, executor);
}
// Operators are loaded at their first call, so there is nothing to set up.
ASCSIM_ACLNN_API aclnnStatus aclnnInit(const char*) { return OK; }
ASCSIM_ACLNN_API aclnnStatus aclnnFinalize() { return OK; }

namespace ascsim {
inline int64_t word_of(double value) {
    int64_t word;
    return memcpy(&word, &value, sizeof word), word;
}
} // namespace ascsim
}
