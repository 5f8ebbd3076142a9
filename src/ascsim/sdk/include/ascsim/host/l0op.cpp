// Linked into an operator's op_api code. These are weak, since that code may define one itself.
#include "ascsim/host/l0op.h"

namespace l0op {

#define LISTED(...) __VA_ARGS__
#define DEFINE(name, arguments, ...)                                                                                   \
    __attribute__((weak)) const aclTensor* name(__VA_ARGS__, aclOpExecutor* executor) {                                \
        return ascsim::l0(#name, executor, LISTED arguments);                                                          \
    }
ASCSIM_L0_STEPS(DEFINE)

__attribute__((weak)) const aclTensor* ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor) {
    if (x && executor) x = ascsim::l0("CreateView", executor, x);
    if (x) x->SetViewFormat(format), x->SetStorageFormat(format), x->SetOriginalFormat(format);
    return x;
}

__attribute__((weak)) const aclTensor* TransData(const aclTensor* x, op::Format format, int64_t, aclOpExecutor*) {
    if (!x || op::GetPrimaryFormat(x->GetStorageFormat()) == format) return x;
    return ASCSIM_ACLNN(refuse, "l0op::TransData to another format"), nullptr;
}

} // namespace l0op
