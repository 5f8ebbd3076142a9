// The cores take the tiles in turn. Tiling key 1 starts each sum from the bias, and key 0 from zero.
#include "kernel_operator.h"
#include "kernel_operator_list_tensor_intf.h"

using namespace AscendC;

template <class T, bool hasBias>
__aicore__ inline void Sum(GM_ADDR x, GM_ADDR bias, GM_ADDR y, const WeightedSumTiling& tiling) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inQueue;
    TQue<TPosition::VECOUT, 1> outQueue;
    pipe.InitBuffer(inQueue, 2, tiling.tile * sizeof(T));
    pipe.InitBuffer(outQueue, 2, tiling.tile * sizeof(T));
    ListTensorDesc terms(x);

    for (uint64_t start = GetBlockIdx() * tiling.tile; start < tiling.total; start += GetBlockNum() * tiling.tile) {
        const uint32_t count = tiling.total - start < tiling.tile ? tiling.total - start : tiling.tile;
        const DataCopyExtParams copy{1, uint32_t(count * sizeof(T)), 0, 0, 0};
        GlobalTensor<T> global;
        LocalTensor<T> sum = outQueue.AllocTensor<T>();
        Duplicate(sum, T(0), count);
        for (uint32_t i = 0; i < tiling.terms + hasBias; ++i) {
            const bool isTerm = i < tiling.terms;
            global.SetGlobalBuffer((isTerm ? terms.GetDataPtr<T>(i) : (__gm__ T*)bias) + start);
            LocalTensor<T> term = inQueue.AllocTensor<T>();
            DataCopyPad(term, global, copy, DataCopyPadExtParams<T>{});
            inQueue.EnQue(term);
            term = inQueue.DeQue<T>();
            Axpy(sum, term, T(isTerm ? tiling.weights[i] : 1.0f), count);
            inQueue.FreeTensor(term);
        }
        outQueue.EnQue(sum);
        sum = outQueue.DeQue<T>();
        global.SetGlobalBuffer((__gm__ T*)y + start);
        DataCopyPad(global, sum, copy);
        outQueue.FreeTensor(sum);
    }
}

extern "C" __global__ __aicore__ void weighted_sum(GM_ADDR x, GM_ADDR weights, GM_ADDR bias, GM_ADDR y,
                                                   GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(0)) {
        Sum<DTYPE_X, false>(x, bias, y, data);
    } else if (TILING_KEY_IS(1)) {
        Sum<DTYPE_X, true>(x, bias, y, data);
    }
}
