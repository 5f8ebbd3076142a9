// z = min(x + y, limit). The cores take tiles in turn.
#include "kernel_operator.h"
using namespace AscendC;

constexpr uint32_t TILE = 4096;

extern "C" __global__ __aicore__ void clipped_sum(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t length, float limit) {
    GlobalTensor<float> xs, ys, zs;
    xs.SetGlobalBuffer((__gm__ float*)x), ys.SetGlobalBuffer((__gm__ float*)y), zs.SetGlobalBuffer((__gm__ float*)z);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inputs;
    TQue<TPosition::VECOUT, 1> outputs;
    pipe.InitBuffer(inputs, 2, 2 * TILE * sizeof(float));
    pipe.InitBuffer(outputs, 2, TILE * sizeof(float));

    for (uint32_t start = GetBlockIdx() * TILE; start < length; start += GetBlockNum() * TILE) {
        const uint32_t count = length - start < TILE ? length - start : TILE;
        const DataCopyExtParams bytes{1, count * uint32_t(sizeof(float)), 0, 0, 0};
        LocalTensor<float> pair = inputs.AllocTensor<float>();
        DataCopyPad(pair, xs[start], bytes, DataCopyPadExtParams<float>{});
        DataCopyPad(pair[TILE], ys[start], bytes, DataCopyPadExtParams<float>{});
        inputs.EnQue(pair);

        pair = inputs.DeQue<float>();
        LocalTensor<float> sum = outputs.AllocTensor<float>();
        Add(sum, pair, pair[TILE], count);
        Mins(sum, sum, limit, count);
        inputs.FreeTensor(pair);
        outputs.EnQue(sum);

        sum = outputs.DeQue<float>();
        DataCopyPad(zs[start], sum, bytes);
        outputs.FreeTensor(sum);
    }
}
