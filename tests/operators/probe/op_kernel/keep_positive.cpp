#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void keep_positive(GM_ADDR x, GM_ADDR calls, GM_ADDR kept, GM_ADDR calls_ref,
                                                    GM_ADDR total, GM_ADDR shapes, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    if (!TILING_KEY_IS(7)) return;
    KERNEL_TASK_TYPE(7, KERNEL_TYPE_AIV_ONLY);
    uint64_t count = 0;
    for (uint32_t i = 0; i < data.extent.count; ++i) {
        const int32_t value = ((int32_t*)x)[i];
        if (value > 0) ((int32_t*)kept)[count++] = value, *(DTYPE_TOTAL*)total += value;
    }
    *(int32_t*)calls_ref += data.after;
    ((uint64_t*)shapes)[0] = 1 | 1u << 31, ((uint64_t*)shapes)[1] = count;
    GlobalTensor<int32_t> any;
    any.SetGlobalBuffer((__gm__ int32_t*)kept);
    DataCacheCleanAndInvalid<int32_t, CacheLine::ENTIRE_DATA_CACHE>(any);
}
