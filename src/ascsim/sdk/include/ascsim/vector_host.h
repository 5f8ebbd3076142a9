// What the vector library's generated size helpers stand on.
#pragma once
#include <array>

#include "ascsim/vector_types.h"
#include "graph/tensor.h"
#include "tiling/platform/platform_ascendc.h"

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

inline bool IsBasicBlockInSoftMax(const SoftMaxTiling& tiling, uint32_t typeSize = 2) {
    return typeSize && tiling.tailM == 0 && tiling.srcK % 64 == 0 && tiling.srcK >= 256 / typeSize &&
           tiling.srcK < 2048;
}

} // namespace AscendC
