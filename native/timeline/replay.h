// Replays a record against the clock. The order in which the host happened to run the cores plays no part.
#pragma once
#include "timeline/record.h"

namespace ascsim {

// All times are in cycles, and sums are over all cores.
struct Timeline {
    struct Line {
        int pipe = 0;
        int64_t instructions = 0;
        double busy = 0, waited = 0, conflicts = 0, small = 0, misaligned = 0;
        double refills = 0; // latency paid again because its pipe had run empty
        double exposed = 0; // how long it took its pipe up, or had another wait for it
    };
    struct Event {
        int core, pipe; // a core of the chip: three for each AI Core, the cube first
        uint32_t site;
        double start, duration;
        int64_t instructions, block, bytes;
        double waited;
        uint32_t waited_site;
        double idle = 0;                        // between its instructions, if it stands for several
        std::vector<uint32_t> other_sites = {}; // of those
    };
    struct Core {
        int place;
        double start, end;
        std::array<double, PIPE_COUNT> busy;
        std::array<double, PIPE_COUNT> occupied; // the same without latency, which the next instruction can overlap
    };

    double end = 0, gm_bytes = 0, hbm_bytes = 0, hbm_cycles = 0;
    std::vector<Core> cores;
    std::vector<Line> lines; // by `line_index`
    std::vector<Event> events;
    int64_t group = 1; // how many instructions an event may stand for
};

constexpr size_t line_index(uint32_t site, bool is_cube, bool is_scalar) { return site * 4 + is_cube * 2 + is_scalar; }

// Keeps about `max_events` events.
Timeline replay(const Recording& recording, const Rates& rates, int64_t max_events);

} // namespace ascsim
