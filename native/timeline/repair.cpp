#include "timeline/repair.h"

#include <algorithm>

namespace ascsim {
namespace {

bool share_data(const CoreRecord& record, int slot, int other) {
    if (slot == other) return true;
    if (record.is_cube) {
        const auto stage = [&](int of) {
            const int pipe = record.pipe_of(of);
            return pipe == PIPE_MTE2 ? 0 : pipe == PIPE_M ? 2 : pipe == PIPE_FIX ? 3 : 1;
        };
        return std::abs(stage(slot) - stage(other)) <= 1;
    }
    const auto& [reads, writes] = record.lanes[slot].used_ub;
    const auto& [other_reads, other_writes] = record.lanes[other].used_ub;
    for (size_t i = 0; i < reads.size(); ++i)
        if ((writes[i] & (other_reads[i] | other_writes[i])) | (reads[i] & other_writes[i])) return true;
    return false;
}

bool reads_back(const Transfer& load, const Transfer& store) {
    const auto end = [](const Transfer& of) { return of.offset + int64_t(of.count - 1) * of.stride + of.length; };
    return load.count && store.count && store.flags & STORES && load.offset < end(store) && store.offset < end(load);
}

} // namespace

void LoosenedNeeds::raise(const Repair& repair, const CoreRecord& record, int slot, const Entry& entry,
                          const Counts& given, Counts& needs) {
    const bool waits = std::any_of(entry.advances + 1, entry.advances + SLOTS, std::identity());
    // With one more buffer, it waits for what it waited for one round earlier.
    const Counts earlier = repair.kind == Repair::ONE_MORE_BUFFER && waits
                               ? std::exchange(last_round_.try_emplace(entry.site, given).first->second, given)
                               : given;
    needs[0] = given[0];
    for (int other = 1; other < SLOTS; ++other) {
        const bool accesses = entry.transfer.flags & ACCESSES;
        if (!given[other] || (!entry.advances[other] && !accesses)) continue;
        uint32_t needed = given[other];
        if (accesses || reads_back(entry.transfer, record.lanes[other].entries[needed - 1].transfer)) {
            // The wait is for the data itself.
        } else if (repair.kind == Repair::ONE_MORE_BUFFER) {
            if (frees_a_buffer(record.pipe_of(slot), record.pipe_of(other))) needed = earlier[other];
        } else if (slot ? !share_data(record, slot, other) : repair.applies(Repair::NO_BARRIERS, entry.site)) {
            needed = 0;
        }
        needs[other] = std::max(needs[other], needed);
    }
}

} // namespace ascsim
