// The way from the cores to GM: each core's own path, the L2 that they share, and one HBM budget.
#pragma once
#include <cstdlib>
#include <memory>

#include "timeline/record.h"

namespace ascsim {

class MemorySystem {
public:
    struct Outcome {
        double sent;                          // when the pipe can start its next copy
        double done;                          // when the data has arrived
        double small_share, misaligned_share; // of the time, lost to short or to misaligned bursts
    };

    MemorySystem(const Recording& recording, const Rates& rates);
    // Copies must come in the order of their starts.
    Outcome copy(const Entry& entry, int64_t core, bool is_cube, double start);

    double gm_bytes = 0, hbm_bytes = 0, hbm_cycles = 0;

private:
    struct Region {
        uint64_t low, high;
        // For each 128 bytes: how much had entered L2 when they were last used, in the same unit.
        std::unique_ptr<uint32_t[], decltype(&std::free)> stamps;
    };
    struct Reader {
        uint64_t offset;
        int64_t core;
        double done;
    };

    void warm_up(const Recording& recording);
    Region* region_of(const Transfer& transfer);
    bool misses(Region* region, uint64_t offset, uint64_t size);
    int64_t missing_lines(Region* region, uint64_t offset, uint64_t lines);

    const Rates& rates_;
    const double mhz_;
    const uint32_t capacity_;
    uint32_t entered_;
    std::vector<Region> regions_;
    std::vector<Reader> readers_;
    double hbm_free_ = 0;
};

} // namespace ascsim
