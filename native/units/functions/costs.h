// What a vector function does, as far as its time goes. docs/ascend950.md describes the model.
#pragma once
#include "ascsim/dav3510/abi.h"
#include "units/functions/streams.h"

namespace ascsim {

class Costs {
public:
    void begin(Core& core);
    void begin_again() {
        if (core_->record) core_->record->take_slots(false);
    }
    // Before the core's record hears of anything, as it would take the slots so far for the scalar unit's.
    void take_slots() {
        if (core_->record) counts_.thread_slots += core_->record->take_slots(false);
    }
    void add(const RegisterCall& call);
    void add_block(const BlockCall& call);
    void add_barrier() { counts_.barriers += counts_.warps; }
    // Threads run one after another here. The accesses that one site makes for a warp are taken to be made together.
    // In GM, one call may stand for `threads` of one warp, whose bytes have no gap.
    void add(const Stream& stream, int thread, Address address, int64_t size, int threads = 1) {
        counts_.accesses += threads;
        if (stream.flags == (WRITES | ATOMIC)) return add_atomic(stream, address);
        if (!stream.allocation) return add_local(stream, thread, address);
        if (std::exchange(warp_, thread / WARP) != thread / WARP) lines_.clear();
        for (Address line = address / LINE; line * LINE < address + size; ++line)
            counts_.lines[stream.flags & WRITES ? 1 : 0] += !std::exchange(lines_[line << 16 | stream.index], 1);
    }
    // Enters the work so far in the core's record.
    void charge(uint32_t site);

private:
    static constexpr Address LINE = 128;
    struct Counts {
        int64_t slots, transfers, lanes, registers, warps, barriers, accesses, conflicts, lines[2], local_atomics;
        int64_t hottest_line, thread_slots;
        int64_t divisions[3]; // of integers: up to 32 bits, 64 bits, and 64 bits in a pair of registers
        bool sets_up;
    };
    // The first access that each site has made for the latest thread.
    struct Lane {
        int thread, conflicts;
        Address address;
    };

    void add_atomic(const Stream& stream, Address address);
    void add_local(const Stream& stream, int thread, Address address);

    Core* core_ = nullptr;
    Counts counts_{};
    int warp_ = 0;
    KeyIndex lines_; // that each site has touched for that warp
    std::array<Lane, 64> lanes_{};
};

} // namespace ascsim
