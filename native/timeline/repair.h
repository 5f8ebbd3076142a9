// A launch as it would be with one cause of lost time removed. Advice comes from replaying that.
#pragma once
#include <unordered_map>

#include "timeline/record.h"

namespace ascsim {

struct Repair {
    // As Python's timing/advice.py lists them.
    enum Kind { NONE, BANKS, MERGED_COPIES, ALIGNED_COPIES, ONE_MORE_BUFFER, NO_BARRIERS, EVEN_CORES };

    Kind kind = NONE;
    std::vector<uint32_t> sites;
    std::vector<double> shares; // of its work that each of the chip's cores keeps
    // If there are any, only these blocks run, on their share of the memory system. No block may wait for another.
    std::vector<int64_t> blocks;

    bool leaves_out(int64_t block) const { return !blocks.empty() && !std::ranges::count(blocks, block); }
    bool applies(Kind wanted, uint32_t site) const { return kind == wanted && std::ranges::count(sites, site); }
    double share_of(size_t place) const { return place < shares.size() ? shares[place] : 1; }
};

// Whether a wait of `pipe` for `other` goes against the flow of data, and so is for a buffer to be free.
constexpr bool frees_a_buffer(int pipe, int other) {
    return pipe == PIPE_MTE2 || (pipe == PIPE_V && other == PIPE_MTE3) || (pipe == PIPE_MTE1 && other != PIPE_MTE2);
}

// What one lane's entries still have to wait for. Counts are by slot.
class LoosenedNeeds {
public:
    // Raises `needs` for the next entry, whose recorded needs are `given`.
    void raise(const Repair& repair, const CoreRecord& record, int slot, const Entry& entry, const Counts& given,
               Counts& needs);

private:
    std::unordered_map<uint32_t, Counts> last_round_; // by site
};

} // namespace ascsim
