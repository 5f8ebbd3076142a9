// Vector clocks over pipes. Entry p counts the instructions of pipe p that are known to have finished.
#pragma once
#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "tables.h"

namespace ascsim {

using Counts = std::array<uint32_t, 8>;
static_assert(PIPE_COUNT <= 8);

inline bool raise(Counts& counts, const Counts& other) {
    bool changed = false;
    for (size_t i = 0; i < counts.size(); ++i)
        changed |= other[i] > counts[i], counts[i] = std::max(counts[i], other[i]);
    return changed;
}

// What is known of other cores changes seldom, so it is immutable and shared. Sorted by core.
struct CoreCounts {
    uint32_t core;
    Counts counts;
};
using SharedClock = std::shared_ptr<const std::vector<CoreCounts>>;

inline const Counts* counts_of(const SharedClock& clock, uint32_t core) {
    if (!clock) return nullptr;
    const auto found = std::ranges::lower_bound(*clock, core, {}, &CoreCounts::core);
    return found != clock->end() && found->core == core ? &found->counts : nullptr;
}

SharedClock merge(const SharedClock& left, const SharedClock& right);

struct Clock {
    Counts own{};
    SharedClock others;

    bool join(const Clock& other) {
        const bool changed = raise(own, other.own);
        if (others == other.others) return changed;
        const SharedClock before = std::exchange(others, merge(others, other.others));
        return changed || others != before;
    }
};

// The clock of `core`, in the form that another core can acquire.
inline SharedClock share(uint32_t core, const Clock& clock) {
    return merge(clock.others, std::make_shared<const std::vector<CoreCounts>>(1, CoreCounts{core, clock.own}));
}

} // namespace ascsim
