#pragma once
#include "aclnn/aclnn_base.h"

extern "C" {
aclnnStatus aclnnOffsetGetWorkspaceSize(const aclTensor* self, const aclScalar* step, aclTensor* out, uint64_t* size,
                                        aclOpExecutor** executor);
aclnnStatus aclnnOffset(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream);
}
