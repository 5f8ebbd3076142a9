// The bytes used by those tasks of streams that the host has not waited for. Nothing is dropped before it has.
#pragma once
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <unordered_map>

#include "checker/footprint.h"

namespace ascsim {

// What one task, or one call of the host, does to each allocation, by its start.
struct Uses {
    std::map<Address, FootprintsByKind> allocations;
};

// For each stream, how many of its tasks come before some work.
using StreamClock = std::map<uint64_t, uint64_t>;

class Pending {
public:
    struct Clash {
        Address allocation, low, high;
        uint32_t site, earlier_site;
        bool writes, wrote;
    };

    // Called with each allocation that has gained or lost a kind of use.
    std::function<void(Address allocation)> on_change;

    // The first for each site of `uses`, against each kind of use by each stream.
    std::vector<Clash> clashes(const Uses& uses, const StreamClock& before);
    void add(Uses uses, uint64_t stream, uint64_t task);
    void finish(uint64_t stream, uint64_t tasks);
    void forget(Address allocation);
    // Whether a use by the host could clash anywhere in the allocation; and whether it does on these bytes.
    bool is_in_use(Address allocation, int kind) const;
    bool is_in_use(Address allocation, int kind, Address low, Address high);

private:
    // One kind of use of one allocation by one stream. A stream runs in order, so a byte needs only its latest task.
    struct Lane {
        struct Latest {
            Address end;
            uint64_t task;
            uint32_t site;
        };

        Address allocation;
        uint64_t stream;
        int kind;
        uint64_t last_task = 0;
        Address low = ~0ull, high = 0;
        std::map<Address, Latest> runs;
        // Most tasks are waited for before anything asks about their bytes, and are never broken into runs.
        std::deque<std::pair<uint64_t, Footprint>> whole;
        size_t whole_size = 0;

        void add(uint64_t task, Footprint footprint);
        void break_into_runs();
        void cut(Address address);
        std::optional<Footprint::Run> first_after(uint64_t task, Address low, Address high);
    };
    struct Queue {
        uint64_t finished = 0;
        std::list<Lane> lanes; // in order of their last tasks
    };
    using Lanes = std::vector<std::list<Lane>::iterator>;

    std::span<const Lanes::value_type> lanes_of(Address allocation) const;
    void remove(std::list<Lane>::iterator lane);

    std::unordered_map<uint64_t, Queue> streams_;
    std::unordered_map<Address, Lanes> allocations_;
};

} // namespace ascsim
