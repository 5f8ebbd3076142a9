// What a core knows of its on-chip buffers, queues and pools. Index 0 of each list means none.
#pragma once
#include <deque>
#include <map>
#include <vector>

#include "checker/clock.h"

namespace ascsim {

struct Buffer {
    Memory memory = Memory::NONE;
    int64_t start = 0, length = 0;
    uint32_t site = 0;
    int32_t user_tag = 0;
    Counts last_write{}, last_read{};

    bool is_placed = false; // at an address that the program chose
    bool is_queued = false;
    AscendC::TBufState state = AscendC::TBufState::FREE;
    uint16_t lease = 0;
    uint32_t alloc_site = 0, enqueue_site = 0, free_site = 0;
    // The flags that EnQue and FreeTensor have set and that are still to be waited for; -1 if none.
    int ready_id = -1, ready_source = 0, ready_target = 0, free_id = -1, kept_free_id = -1;

    bool is_leased(uint16_t given) const { return !is_queued || (given == lease && state != AscendC::TBufState::FREE); }
};

struct Queue {
    uint32_t pool = 0;
    Memory memory = Memory::NONE;
    int source = 0, target = 0, depth = 0;
    bool is_plain = false, is_live = false;
    size_t cursor = 0;
    std::vector<uint32_t> buffers;
    std::vector<uint32_t> enqueued;
};

// Pool 0 is the TPipe, which spans every memory.
struct Pool {
    int64_t start = 0, length = 0;
    int max_buffers = 64, buffers = 0;
    int64_t used[MEMORY_COUNT] = {};
    bool is_live = true;
};

struct Buffers {
    std::vector<Buffer> all{1};
    std::vector<Queue> queues{1};
    std::vector<uint32_t> live_queues; // those made or used since their pool's last Reset
    std::deque<Pool> pools{1};
    // Declarations in a loop come back to the same record: (memory, start, length, site).
    std::map<std::array<int64_t, 4>, uint32_t> declared;
    uint8_t taken_ids[PIPE_COUNT][PIPE_COUNT] = {};
    int64_t taken_from_top_of_l1 = 0;
    bool relays_copies = false;  // another core fills L1 for this one
    uint32_t pipe_site = 0;      // of the live TPipe
    uint32_t idle_pipe_site = 0; // of one without buffers, which that one hides
};

} // namespace ascsim
