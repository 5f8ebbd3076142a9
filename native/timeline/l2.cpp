#include "timeline/l2.h"

#include <algorithm>

namespace ascsim {

L2::Chunk& L2::chunk_at(uint64_t index) {
    auto& [known, chunk] = recent_[index % recent_.size()];
    if (!chunk || known != index) known = index, chunk = &chunks_[index];
    return *chunk;
}

double L2::use(const Transfer& transfer) {
    const uint32_t capacity = capacity_;
    uint64_t entered = entered_, sectors = 0;
    for (int64_t burst = 0; burst < transfer.count; ++burst) {
        // A sector counts as the burst's that holds its middle, so that a ragged end shared with the one before is no
        // hit.
        const uint64_t start = transfer.offset + burst * transfer.stride;
        const uint64_t last = (start + transfer.length + L2_SECTOR / 2) / L2_SECTOR;
        uint64_t sector = std::min((start + L2_SECTOR / 2) / L2_SECTOR,
                                   (start + transfer.length / 2) / L2_SECTOR + (transfer.length > L2_SECTOR));
        const uint64_t end = std::max(last, sector + 1);
        sectors += end - sector;
        while (sector < end) {
            Chunk& chunk = chunk_at(sector / CHUNK_SECTORS);
            const uint64_t count = std::min(end - sector, CHUNK_SECTORS - sector % CHUNK_SECTORS);
            const uint32_t now = entered;
            uint32_t gone = 0;
            for (uint32_t& stamp : std::span(chunk.stamps + sector % CHUNK_SECTORS, count))
                gone += now - stamp > capacity, stamp = now;
            chunk.used = entered += gone, sector += count;
        }
    }
    const double missed = double(entered - std::exchange(entered_, entered)) / sectors;
    return transfer.flags & STORES && entered <= clean_until_ ? 0 : missed;
}

// The order of the copies need only be about right: the cores of each wave are taken to keep step.
void L2::warm_up(const Recording& recording) {
    const size_t wave = std::max<int64_t>(recording.room * (recording.cube_cores + recording.vector_cores), 1);
    const size_t steps = std::clamp<size_t>(recording.entries / recording.cores.size(), 1, 128);
    for (size_t first = 0; first < recording.cores.size(); first += wave)
        for (size_t step = 0; step < steps; ++step)
            for (size_t core = first; core < std::min(first + wave, recording.cores.size()); ++core)
                for (const int pipe : {PIPE_MTE2, PIPE_MTE3, PIPE_FIX}) {
                    const std::vector<Entry>& entries = recording.cores[core].lanes[slot_of(pipe)].entries;
                    for (size_t i = entries.size() * step / steps; i < entries.size() * (step + 1) / steps; ++i)
                        if (const Transfer& transfer = entries[i].transfer;
                            transfer.count && !(transfer.flags & BYPASSES_L2))
                            use(transfer);
                }
    clean_until_ = entered_ + capacity_;
}

void L2::forget_what_is_gone() {
    if (chunks_.size() * CHUNK_SECTORS <= 4ull * capacity_) return;
    std::erase_if(chunks_, [this](const auto& entry) { return entered_ - entry.second.used > capacity_; });
    recent_ = {};
}

} // namespace ascsim
