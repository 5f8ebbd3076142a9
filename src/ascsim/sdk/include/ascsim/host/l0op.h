// The toolkit's own l0op steps that are simulated. A repository may declare them too.
#pragma once
#include "ascsim/host/opdev.h"

// Each is its name, the step of acl/l0.py with its arguments, and its parameters before the executor.
#define ASCSIM_L0_STEPS(STEP)                                                                                          \
    STEP(Contiguous, (x), const aclTensor* x)                                                                          \
    STEP(ViewCopy, (x, y), const aclTensor* x, const aclTensor* y)                                                     \
    STEP(Cast, (x, type), const aclTensor* x, op::DataType type)                                                       \
    STEP(Reshape, (x, shape), const aclTensor* x, const aclIntArray* shape)                                            \
    STEP(Reshape, (x, executor->AllocIntArray(shape.dims_, shape.rank_)), const aclTensor* x, const op::Shape& shape)  \
    STEP(UnsqueezeNd, (x, axes), const aclTensor* x, const aclIntArray* axes)                                          \
    STEP(UnsqueezeNd, (x, axis), const aclTensor* x, int64_t axis)                                                     \
    STEP(SqueezeNd, (x, axes), const aclTensor* x, const aclIntArray* axes)                                            \
    STEP(SqueezeNd, (x, axis), const aclTensor* x, int64_t axis)                                                       \
    STEP(Transpose, (x, order), const aclTensor* x, const aclIntArray* order)                                          \
    STEP(BroadcastTo, (x, shape), const aclTensor* x, const aclIntArray* shape)                                        \
    STEP(Slice, (x, starts, sizes), const aclTensor* x, const aclIntArray* starts, const aclIntArray* sizes)           \
    STEP(Fill, (value, shape), const aclTensor*, const aclTensor* value, const aclIntArray* shape)                     \
    STEP(ZerosLike, (x), const aclTensor* x)                                                                           \
    STEP(OnesLike, (x), const aclTensor* x)                                                                            \
    STEP(TensorMove, (x), const aclTensor* x)

namespace l0op {

#define ASCSIM_DECLARE(name, arguments, ...) const aclTensor* name(__VA_ARGS__, aclOpExecutor* executor);
ASCSIM_L0_STEPS(ASCSIM_DECLARE)
#undef ASCSIM_DECLARE
const aclTensor* ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor = nullptr);
const aclTensor* TransData(const aclTensor* x, op::Format format, int64_t groups, aclOpExecutor* executor);

} // namespace l0op
