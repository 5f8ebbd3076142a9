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
    void add(const RegisterCall& call);
    void add_block(const BlockCall& call);
    void add_barrier() { counts_.barriers += counts_.warps; }
    // Threads run one after another here. The accesses that one site makes for a warp are taken to be made together.
    void add(const Stream& stream, int thread, Address address, int64_t size) {
        ++counts_.accesses;
        if (stream.flags == (WRITES | ATOMIC)) return add_atomic(stream, address);
        if (!stream.allocation) return add_local(stream, thread, address);
        for (Address line = address / LINE; line * LINE < address + size; ++line) {
            const uint64_t key = (line << 6 | thread / WARP) << 16 | stream.index;
            if (std::exchange(lines_[(line * 0x9E3779B97F4A7C15 + stream.index) >> 52 ^ stream.index % 64], key) != key)
                ++counts_.lines[stream.flags & WRITES ? 1 : 0];
        }
    }
    // Enters the work so far in the core's record.
    void charge(uint32_t site);

private:
    static constexpr Address LINE = 128;
    struct Counts {
        int64_t slots, transfers, lanes, registers, warps, barriers, accesses, conflicts, lines[2], local_atomics;
        int64_t hottest_line;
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
    std::array<uint64_t, 4096> lines_{};
    std::array<Lane, 64> lanes_{};
};

} // namespace ascsim
