// Cores that store to the same bytes and read them back, in a run whose values happen to be equal.
//
// If the cores had read the same places of GM before they stored, they do the same work, and that is harmless. If not,
// other data would give other values.
#pragma once
#include <unordered_set>

#include "cores/core.h"

namespace ascsim {

class SharedScratch {
public:
    void note_write(const Core& core, uint32_t site);
    bool have_other_inputs(const Access& write, const Access& other) const;
    // Two writes have stored equal values. That matters once a kernel reads them.
    void note_equal(const SuspectWrite& write, uint32_t core);
    // The two writes are reported as a race, and need nothing more.
    void note_unequal(const WriteRace& race) { unequal_sites_.insert({race.site, race.other_site}); }
    bool awaits_reads() const { return !shared_.empty(); }
    void note_read(Address low, Address high, uint32_t site) {
        for (Shared& shared : shared_)
            if (!shared.read_site && low < shared.race.high && shared.race.low < high) shared.read_site = site;
    }
    // For a read that nothing orders against another core's write, which may be seen only after it.
    void note_racing_read(uint32_t site, uint32_t write_site) { racing_reads_.try_emplace(write_site, site); }
    void settle(Findings& findings);

private:
    struct Shared {
        WriteRace race;
        std::set<uint32_t> cores;
        uint32_t read_site = 0;
    };
    // Flags and tails that step back are often stored twice and read later, so only a racing read counts for those.
    std::vector<Shared> shared_, flags_and_tails_;
    std::unordered_map<uint64_t, uint64_t> inputs_;       // by core and site, at its first write
    std::unordered_map<uint32_t, uint32_t> racing_reads_; // by the write's site
    std::unordered_set<uint32_t> unequal_sites_;
    uint64_t last_write_ = 0;
};

} // namespace ascsim
