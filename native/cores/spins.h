// A core that reads one word of GM again and again: see polling.h.
#pragma once
#include <map>

#include "checker/history.h"

namespace ascsim {

// Time is counted here in the core's calls of the engine.
struct Reread {
    struct Streak {
        int64_t reads = 1, longest_gap = 0;
        void add(int64_t gap) { ++reads, longest_gap = std::max(longest_gap, gap); }
    };

    Address address;
    uint32_t site;
    int weight; // against other reads that want its place in the table
    int64_t last_call, progress;
    Streak all, idle; // `idle` begins anew whenever the core stores a result
};

// It lasts while its leading read keeps coming back within `gap`. Each return is a round.
struct Spin {
    Address address;
    uint32_t site;
    int64_t gap, last_call, progress, next_yield;
    int64_t round = 0, idle_since = 0;
    int64_t uncached_round = INT32_MIN, news_round = INT32_MIN; // the latest of each
    std::map<uint32_t, int64_t> first_rounds;                   // of each site that has read in it
    // The write that it was shown although its loads never leave the cache, and the site of that load.
    Access unreachable{};
    uint32_t cached_site = 0;
    // A store that it waits for, and that is still in the writer's cache.
    Access unwritten{};
    bool sees_unwritten = false;

    bool includes(uint32_t read_site) const {
        const auto first = first_rounds.find(read_site);
        return read_site == site || (first != first_rounds.end() && first->second < round);
    }
    // A loop may clean the cache only now and then.
    static constexpr int64_t ROUNDS_BETWEEN_CLEANS = 2048;
    bool reaches_memory() const { return round - uncached_round < ROUNDS_BETWEEN_CLEANS; }
};

} // namespace ascsim
