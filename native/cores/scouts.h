// Blocks on the host's other processors.
//
// A long launch starts copies of the process, its scouts. They take blocks from the last one down, each block alone,
// while the process goes on from the first. Where the two meet, it takes over what the scouts have done, if running
// those blocks itself would have given just that: see block_results.h. If not, it runs them. A scout changes nothing in
// the process, so it simply quits at whatever it cannot hand over: a new finding, a print, a wait for another block.
//
// They are processes, since the library's Python would keep threads from running side by side.
#pragma once
#include <chrono>
#include <vector>

#include "cores/device.h"
#include "host/copies.h"

namespace ascsim {

class Launch;

// What a scout counts from.
struct Outset {
    size_t sites = 0;
    std::vector<ModeState> cube_modes, vector_modes;
};

class Scouts {
public:
    explicit Scouts(Launch& launch) : launch_(launch) {}

    // Whenever no core is resident. Gives the block to start, which is `next` unless this is a scout or the rest of the
    // launch has been taken over.
    int64_t choose_block(int64_t next);
    // For the rest of this launch. In a scout it does not return.
    void rule_out();

    static inline int64_t blocks_taken_over = 0; // in all launches

private:
    struct Board;
    using Seconds = std::chrono::duration<double>;

    int worthwhile_count(int64_t next) const;
    void start(int count, int64_t next);
    int64_t claim_as_scout();
    void post_result(int64_t block);
    bool is_rest_done(int64_t next);
    bool take_over(int64_t next);

    Launch& launch_;
    bool is_ruled_out_ = false, has_waited_ = false;
    std::chrono::steady_clock::time_point block_began_ = std::chrono::steady_clock::now();
    Seconds last_block_{}, slowest_block_{};
    Board* board_ = nullptr;
    std::vector<pid_t> copies_;
    Outset outset_;
};

} // namespace ascsim
