#include "kernel_operator.h"
#include "probe_tiling.h"

using namespace AscendC;

template <typename T, uint32_t factor, bool isUnlisted>
__global__ __aicore__ void probe(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ProbeTiling);
    GET_TILING_DATA(data, tiling);
    static_assert(std::is_same_v<T, DTYPE_Y> && (ORIG_DTYPE_X == DT_FLOAT) == std::is_same_v<T, float>);
    static_assert(HIGH_PERFORMANCE == 1);
    ascendc_assert(workspace == GetUserWorkspace(workspace) && *(int64_t*)(get_para_base() + 40) == data.span.end);
    const uint32_t count = data.span.end / data.divisor; // divides
    const DataCopyExtParams copy{1, count * 4, 0, 0, 0};
    GlobalTensor<T> xGm, yGm, spare;
    xGm.SetGlobalBuffer((__gm__ T*)x), yGm.SetGlobalBuffer((__gm__ T*)y), spare.SetGlobalBuffer((__gm__ T*)workspace);
    LocalTensor<T> local(TPosition::VECCALC, 0, 1024);
    DataCopyPad(local, xGm, copy, {});
    PipeBarrier<PIPE_ALL>();
    Muls(local, local, T(factor), count);
    Adds(local, local, T(0), count); // needs a barrier
    PipeBarrier<PIPE_ALL>();
    DataCopy(spare, local, 64); // workspace
    PipeBarrier<PIPE_ALL>();
    DataCopy(local, spare, 64);
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(yGm, local, copy);
}
