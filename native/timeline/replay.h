// Replays a record against the clock. The order in which the host happened to run the cores plays no part.
#pragma once
#include "timeline/l2.h"
#include "timeline/repair.h"

namespace ascsim {

// All times are in cycles, and sums are over all cores.
struct Timeline {
    struct Line {
        int pipe = 0;
        int64_t instructions = 0;
        double busy = 0, waited = 0, conflicts = 0, small = 0, misaligned = 0;
        double blocked = 0; // the part of `waited` that was for a buffer to be free
    };
    struct Event {
        int core, pipe; // a core of the chip: three for each AI Core, the cube first
        uint32_t site;
        double start, duration;
        int64_t instructions, block, bytes;
        double waited;
        uint32_t waited_site;
        int waited_core;                        // the one that released a wait between cores, or -1
        double idle = 0;                        // between its instructions, if it stands for several
        std::vector<uint32_t> other_sites = {}; // of those
    };
    struct Core {
        int place;
        double start, end, gated; // `gated` is the time that it waited for other cores
        std::array<double, PIPE_COUNT> busy;
        std::array<double, PIPE_COUNT> occupied; // the same without latency, which the next instruction can overlap
    };

    double end = 0, gm_bytes = 0, hbm_bytes = 0, hbm_cycles = 0, l2_cycles = 0;
    std::vector<Core> cores;
    std::vector<Line> lines; // by `line_index`
    std::vector<Event> events;
    int64_t group = 1; // how many instructions an event may stand for
};

constexpr size_t line_index(uint32_t site, bool is_cube, bool is_scalar) { return site * 4 + is_cube * 2 + is_scalar; }

// Keeps about `max_events` events. With no `l2`, that starts as a run of this same launch leaves it.
Timeline replay(Recording& recording, const Rates& rates, L2* l2, int64_t max_events);
// Gives the end. Copies hit and miss as they did in the last `replay`.
double replay_repaired(Recording& recording, const Rates& rates, const Repair& repair);

} // namespace ascsim
