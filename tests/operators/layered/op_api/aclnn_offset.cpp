// Takes any type, and broadcasts to the output's shape.
#include "aclnn_offset.h"

#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/common/op_error_check.h"
#include "aclnn_kernels/contiguous.h"
#include "opdev/make_op_executor.h"
#include "opdev/shape_utils.h"

namespace l0op {
OP_TYPE_REGISTER(Offset);
static const aclTensor* Offset(const aclTensor* x, float step, aclOpExecutor* executor) {
    const aclTensor* y = executor->AllocTensor(x->GetViewShape(), x->GetDataType());
    return ADD_TO_LAUNCHER_LIST_AICORE(Offset, OP_INPUT(nullptr, x), OP_OUTPUT(y), OP_ATTR(step)) ? nullptr : y;
}
} // namespace l0op

aclnnStatus aclnnOffsetGetWorkspaceSize(const aclTensor* self, const aclScalar* step, aclTensor* out, uint64_t* size,
                                        aclOpExecutor** executor) {
    OP_CHECK_NULL(self, return ACLNN_ERR_PARAM_NULLPTR);
    auto own = CREATE_EXECUTOR();
    const op::ShapeVector dims = op::ToShapeVector(out->GetViewShape());
    const aclTensor* x = l0op::Cast(l0op::Contiguous(self, own.get()), op::DataType::DT_FLOAT, own.get());
    x = l0op::BroadcastTo(x, own->AllocIntArray(dims.data(), dims.size()), own.get());
    CHECK_RET(x != nullptr, ACLNN_ERR_INNER_NULLPTR);
    if (step->ToFloat() < 0) x = l0op::TransData(x, op::Format::FORMAT_FRACTAL_NZ, 0, own.get());
    const aclTensor* y = l0op::Cast(l0op::Offset(x, step->ToFloat(), own.get()), out->GetDataType(), own.get());
    CHECK_RET(l0op::ViewCopy(y, out, own.get()) != nullptr, ACLNN_ERR_INNER_NULLPTR);
    *size = own->GetWorkspaceSize();
    own.ReleaseTo(executor);
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnOffset(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) {
    return CommonOpExecutorRun(workspace, size, executor, stream);
}
