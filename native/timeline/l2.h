// What L2 holds. Close to least-recently-used: bytes are gone once a whole L2 of others has come in since their last
// use.
#pragma once
#include <unordered_map>

#include "timeline/record.h"

namespace ascsim {

class L2 {
public:
    explicit L2(int64_t size)
        : capacity_(size / L2_SECTOR), entered_(capacity_ + 1), clean_until_(entered_ + capacity_) {}

    // Gives the share of the copy that has to go to HBM. A store does only if it pushes something out.
    double use(const Transfer& transfer);
    // Leaves it as a run of this launch would, once all has been written back.
    void warm_up(const Recording& recording);
    void forget_what_is_gone();

private:
    static constexpr uint64_t CHUNK_SECTORS = 2048;
    // For each sector: how many had entered when it was last used.
    struct Chunk {
        uint32_t stamps[CHUNK_SECTORS] = {};
        uint64_t used = 0;
    };

    Chunk& chunk_at(uint64_t index);

    const uint32_t capacity_;
    uint64_t entered_;
    uint64_t clean_until_; // until this many have entered, what goes needs no write-back
    std::unordered_map<uint64_t, Chunk> chunks_;
    std::array<std::pair<uint64_t, Chunk*>, 1024> recent_{};
};

} // namespace ascsim
