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
    int32_t user_tag = -1;
    Counts last_write{}, last_read{};

    bool is_placed = false; // at an address that the program chose
    bool is_queued = false;
    AscendC::TBufState state = AscendC::TBufState::FREE;
    uint16_t lease = 0;
    uint16_t filled_lease = 0; // the latest under which it was written
    uint32_t queue = 0;
    uint32_t alloc_site = 0, enqueue_site = 0, free_site = 0;
    uint32_t displaced_site = 0; // where another live TPipe has handed out the same bytes
    // The flag that FreeTensor has set and that is still to be waited for; -1 if none.
    int free_id = -1;
    int kept_ready_id = -1, kept_free_id = -1; // in an in-place queue

    bool is_leased(uint16_t given) const { return !is_queued || (given == lease && state != AscendC::TBufState::FREE); }
    bool was_filled_after(uint16_t given) const { return int16_t(filled_lease - given) > 0; }
};

// A buffer in its queue, with the flag that EnQue has set.
struct Enqueued {
    uint32_t buffer;
    int source, target, id;
};

struct Queue {
    uint32_t pool = 0;
    Memory memory = Memory::NONE;
    int source = 0, target = 0, depth = 0;
    bool is_plain = false, is_live = false, is_loop = false;
    size_t cursor = 0;
    std::vector<uint32_t> buffers;
    std::vector<Enqueued> enqueued;
};

// A TPipe, which spans every memory, or a pool carved out of one. Calls name the current TPipe as pool 0.
struct Pool {
    int64_t start = 0, length = 0;
    int max_buffers = 64, buffers = 0;
    int64_t used[MEMORY_COUNT] = {};
    bool is_live = true;
    uint32_t pipe = 0;       // the TPipe that it is, or that it comes from
    uint32_t pipe_site = 0;  // only a TPipe has one
    uint32_t moved_site = 0; // the Reset that has put its start back to address 0
};

struct Buffers {
    std::vector<Buffer> all{1};
    std::vector<Queue> queues{1};
    std::vector<uint32_t> live_queues; // those made or used since their pool's last Reset
    std::deque<Pool> pools{1};
    // Declarations in a loop come back to the same record: (memory, start, length, site).
    std::map<std::array<int64_t, 4>, uint32_t> declared;
    // As in the vendor's TPipe, ids go on past those that the hardware has.
    uint64_t taken_ids[PIPE_COUNT][PIPE_COUNT] = {};
    bool has_run_out_of_ids = false;
    int64_t taken_from_top_of_l1 = 0;
    bool relays_copies = false;       // another core fills L1 for this one
    std::vector<uint32_t> live_pipes; // the last is the current one, which GetTPipePtr gives
};

} // namespace ascsim
