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

// Counts are written whole where speed matters: a wide load stalls behind a narrow store to the same bytes.
using FourCounts = uint32_t __attribute__((vector_size(16), aligned(4)));

inline bool raise(Counts& counts, const Counts& other) {
    FourCounts changed{};
    for (const int first : {0, 4}) {
        FourCounts& own = reinterpret_cast<FourCounts&>(counts[first]);
        const FourCounts given = reinterpret_cast<const FourCounts&>(other[first]), higher = given > own ? given : own;
        changed |= higher ^ own, own = higher;
    }
    return changed[0] | changed[1] | changed[2] | changed[3];
}

inline Counts replaced(Counts counts, uint32_t pipe, uint32_t count) {
    for (const uint32_t first : {0, 4}) {
        FourCounts& own = reinterpret_cast<FourCounts&>(counts[first]);
        own = FourCounts{0, 1, 2, 3} + first == pipe ? FourCounts{} + count : own;
    }
    return counts;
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
