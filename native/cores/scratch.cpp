#include "cores/launch.h"

namespace ascsim {

void SharedScratch::note_write(const Core& core, uint32_t site) {
    const uint64_t key = core_and_site(core.id, site);
    if (std::exchange(last_write_, key) != key) inputs_.try_emplace(key, core.inputs);
}

bool SharedScratch::have_other_inputs(const Access& write, const Access& other) const {
    const auto own = inputs_.find(core_and_site(write.core, write.site));
    const auto others = inputs_.find(core_and_site(other.core, other.site));
    return own != inputs_.end() && others != inputs_.end() && own->second != others->second;
}

void SharedScratch::note_equal(const SuspectWrite& write, uint32_t core) {
    std::vector<Shared>& list = write.is_whole_tile ? shared_ : flags_and_tails_;
    auto found = std::ranges::find_if(list, [&](const Shared& shared) {
        return shared.race.site == write.site && shared.race.other_site == write.other_site;
    });
    if (found == list.end()) found = list.insert(found, Shared{write});
    // Between two stretches there may be bytes that no two cores share.
    WriteRace& race = found->race;
    if (write.low <= race.high && race.low <= write.high)
        race.low = std::min(race.low, write.low), race.high = std::max(race.high, write.high);
    found->cores.insert(core);
}

void SharedScratch::settle(Findings& findings) {
    for (std::vector<Shared>* list : {&shared_, &flags_and_tails_})
        for (auto& [race, cores, read_site] : std::exchange(*list, {})) {
            for (const uint32_t site : {race.site, race.other_site})
                if (!read_site && racing_reads_.contains(site)) read_site = racing_reads_[site];
            if (!read_site || unequal_sites_.contains(race.site)) continue;
            for (const uint32_t core : cores)
                findings.add("race.shared_scratch", race.site, read_site, core, race.facts);
        }
}

} // namespace ascsim
