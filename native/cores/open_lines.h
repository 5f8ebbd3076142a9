// Lines of GM that the running core's scalar code may use without the checks.
//
// A line is opened by an access that has passed them all, for those bytes at which the same would hold. Nothing can
// change that until the core makes another kind of call, or lets another core run. The accesses are then entered in
// the history together, each under its own site.
//
// The site that has last loaded from an open line goes on doing so in compiled code, through QuietLoads. The engine
// takes over what it has done before it does anything else with that line, or with the core's counts.
#pragma once
#include "memory/global_memory.h"

namespace ascsim {

struct Core;
struct CacheLine;

struct OpenLine {
    static constexpr Address SIZE = DATA_CACHE_LINE;
    static_assert(SIZE == 64, "a word has a bit for each byte of a line");

    // The loads or the stores of one site. `latest` leaves out the bytes for which the history would keep another's.
    struct Use {
        uint32_t site;
        uint8_t flags;
        uint64_t bytes, latest;
        uintptr_t caller; // see `caller_of`
    };

    Address start;
    uint64_t allowed[2]; // to loads, and to stores
    Allocation* allocation;
    uint32_t use_count, timed_at;
    Use* quiet_use; // that QuietLoads has
    Use uses[10];
    CacheLine* cached; // null without checks
    uint32_t seq, store_site;
    bool is_listed;

    Use& add_use(Core& core, uint32_t site, uint8_t flags);
    // With `are_entered`, the footprint and the history have them already.
    void enter_uses(Core& core, bool are_entered = false);
    void end_quiet_loads();
    void close(Core& core) { enter_uses(core), allowed[0] = allowed[1] = 0; }
};

class OpenLines {
public:
    // Any line may be in this place.
    OpenLine& place_of(Address address) { return lines_[QuietLoads::place_of(address)]; }
    // After a load of this use.
    void allow_quiet_loads(OpenLine& line, OpenLine::Use& use);
    void count_quiet_loads() {
        if (quiet.left != granted_) take_count();
    }
    // The next load from each line then comes to the engine.
    void renew() { ++quiet.stamp; }
    // Nothing is allowed in it yet.
    OpenLine& open(Core& core, Address start, Allocation* allocation, CacheLine* cached);
    void close(Core& core, Address low, Address high);
    void close_all(Core& core);
    // In a fork, which has no launch.
    void abandon();

    Core* core; // whose they are
    QuietLoads quiet;

private:
    static constexpr int BITS = QuietLoads::BITS;
    void take_count();

    uint64_t granted_;
    OpenLine lines_[1 << BITS];
    OpenLine* listed_[1 << BITS];
    int count_;
};
inline OpenLines open_lines;

// Stands for the place in compiled code that has called the header's function or the hook, which has called the engine.
inline uintptr_t caller_of(void* frame) { return QuietLoads::caller_of(*static_cast<void**>(frame)); }

// A span for each run of a line's bytes.
class LineSpans {
public:
    explicit LineSpans(uint64_t bytes);
    Spans spans() const { return {spans_, count_}; }

private:
    union {
        Span spans_[OpenLine::SIZE / 2];
    };
    size_t count_ = 0;
};

} // namespace ascsim
