// The way from the cores to GM: each core's own path, and the two budgets that all share, for L2 and for HBM.
#pragma once
#include "timeline/record.h"

namespace ascsim {

class MemorySystem {
public:
    struct Copy {
        const Entry& entry;
        int64_t core;
        bool is_cube;
        double missed;                              // the share of it that goes to HBM
        bool is_merged = false, is_aligned = false; // by a repair
        double scale = 1;
    };
    struct Outcome {
        double sent;                          // when the pipe can start its next copy
        double done;                          // when the data has arrived
        double small_share, misaligned_share; // of the time, lost to short or to misaligned bursts
    };

    // `share` is the part of the two budgets that the replayed cores get.
    MemorySystem(const Recording& recording, const Rates& rates, double share);
    // Copies must come in the order of their starts.
    Outcome copy(const Copy& copy, double start);

    double gm_bytes = 0, hbm_bytes = 0, hbm_cycles = 0, l2_cycles = 0;

private:
    struct Reader {
        uint64_t offset;
        int64_t core;
        double sent, done;
    };

    const Rates& rates_;
    const double l2_rate_, hbm_rate_;
    std::vector<Reader> readers_;
    double l2_free_ = 0, hbm_free_ = 0;
};

} // namespace ascsim
