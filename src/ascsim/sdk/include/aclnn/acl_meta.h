// The arguments of aclnn calls. Each is a handle of an object in operators/aclnn.py.
#pragma once
#include <string.h>

#include "acl/acl_rt.h"

extern "C++" {
typedef int32_t aclnnStatus;
struct aclOpExecutor;
constexpr aclnnStatus OK = 0, ACLNN_SUCCESS = 0, ACLNN_ERR_PARAM_NULLPTR = 161001, ACLNN_ERR_PARAM_INVALID = 161002,
                      ACLNN_ERR_RUNTIME_ERROR = 361001, ACLNN_ERR_INNER = 561000, ACLNN_ERR_INNER_TILING_ERROR = 561002,
                      ACLNN_ERR_INNER_NULLPTR = 561103;

#define ASCSIM_ACLNN(function, ...) ::ascsim::call_host("acl.aclnn:" #function, __VA_ARGS__)
#define ASCSIM_HANDLE(Kind, parameters, ...)                                                                           \
    struct acl##Kind;                                                                                                  \
    ASCSIM_API acl##Kind* aclCreate##Kind parameters { return (acl##Kind*)ASCSIM_ACLNN(__VA_ARGS__); }                 \
    ASCSIM_API aclnnStatus aclDestroy##Kind(const acl##Kind* handle) { return ASCSIM_ACLNN(destroy, handle); }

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

// The caller frees the dimensions with delete[].
ASCSIM_API aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** dims, uint64_t* rank) {
    return ASCSIM_ACLNN(view_shape, tensor, *dims = new int64_t[25], rank);
}
ASCSIM_API aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) { return ASCSIM_ACLNN(keep, executor); }
ASCSIM_API aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) { return ASCSIM_ACLNN(destroy, executor); }
// Operators are loaded at their first call, so there is nothing to set up.
inline aclnnStatus aclnnInit(const char*) { return OK; }
inline aclnnStatus aclnnFinalize() { return OK; }

namespace ascsim {
inline int64_t word_of(double value) {
    int64_t word;
    return memcpy(&word, &value, sizeof word), word;
}
} // namespace ascsim
}
