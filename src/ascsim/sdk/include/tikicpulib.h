// The vendor's CPU debugging calls. The kernel runs on the simulated device, whose memory the host may then address.
#pragma once
#include <unistd.h>

#include "kernel_operator.h"

enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE };

namespace ascsim {

inline int64_t debug_kernel_type = -1;

template <class Call> void run_for_debugging(int64_t blocks, Call call) {
    call_host("acl.debugging:prepare");
    configure(blocks), configuration.type = debug_kernel_type;
    call();
    call_host("acl.debugging:finish");
}

} // namespace ascsim

namespace AscendC {

using ::KernelMode;

ASCSIM_API void* GmAlloc(size_t size) {
    ascsim::is_cpu_debugging = true;
    return reinterpret_cast<void*>(ascsim::call_host("acl.debugging:allocate", size));
}
ASCSIM_API void GmFree(void* address) { ascsim::call_host("acl.memory:aclrtFree", address); }
inline void SetKernelMode(KernelMode mode) {
    ascsim::debug_kernel_type = mode == KernelMode::AIV_MODE   ? KERNEL_TYPE_AIV_ONLY
                                : mode == KernelMode::AIC_MODE ? KERNEL_TYPE_AIC_ONLY
                                                               : KERNEL_TYPE_MIX_AIC_1_2;
}

} // namespace AscendC

#define ICPU_RUN_KF(kernel, blocks, ...) ::ascsim::run_for_debugging(blocks, [&] { kernel(__VA_ARGS__); })
#define ICPU_SET_TILING_KEY(key) ::ascsim::tiling_key = (key);
