// What host code that dav-2201 shares with dav-3510 holds. The reductions themselves are opbase's: see opbase.py.
#pragma once
#include "ascsim/host/helpers.h"

namespace Ops::Base {

constexpr uint64_t CACHE_BUF_SIZE = 16 << 10;

struct ReduceOpCompileInfo {
    uint64_t vectorCoreNum = 0, ubSize = 0, cacheLineSize = 0, ubBlockSize = 0, vRegSize = 0;
};
struct ReduceTilingKey {
    uint32_t patternID = 0, loopARCount = 0, loopInnerARCount = 0;
};
struct ReduceOpInputParam;

} // namespace Ops::Base
