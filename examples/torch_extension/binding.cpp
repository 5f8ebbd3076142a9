// Makes the kernel a torch operator: torch.ops.example.clipped_sum.
#include <ATen/ops/empty_like.h>
#include <torch/library.h>
#include <torch_npu/csrc/core/npu/NPUGuard.h>
#include <torch_npu/csrc/core/npu/NPUStream.h>

#include "aclrtlaunch_clipped_sum.h"

static at::Tensor on_npu(const at::Tensor& x, const at::Tensor& y, double limit) {
    TORCH_CHECK(x.scalar_type() == at::kFloat && y.scalar_type() == at::kFloat, "x and y must be float32");
    TORCH_CHECK(x.sizes() == y.sizes() && x.device() == y.device(), "x and y must have one shape and one device");
    const c10_npu::NPUGuard guard(x.device());
    // The kernel knows nothing of strides.
    const at::Tensor first = x.contiguous(), second = y.contiguous(), z = at::empty_like(first);
    const aclrtStream stream = c10_npu::getCurrentNPUStream().stream();
    ACLRT_LAUNCH_KERNEL(clipped_sum)(8, stream, first.data_ptr(), second.data_ptr(), z.data_ptr(), z.numel(), limit);
    return z;
}

TORCH_LIBRARY(example, library) { library.def("clipped_sum(Tensor x, Tensor y, float limit) -> Tensor"); }
TORCH_LIBRARY_IMPL(example, PrivateUse1, library) { library.impl("clipped_sum", on_npu); }
