#include "checker/findings.h"

#include <utility>

#include "host/copies.h"

namespace ascsim {

Site Sites::walk(int op, void* frame, uintptr_t stack_top) {
    Site site{op};
    visit_frames(frame, stack_top, [&](size_t depth, uintptr_t address) { site.frames[depth] = address; });
    return site;
}

uint32_t Sites::capture_anew(uint64_t hash, int op, void* frame, uintptr_t stack_top) {
    auto& [newer, older] = recent_[hash >> RECENT_SHIFT];
    older = std::exchange(newer, {hash, intern(walk(op, frame, stack_top))});
    return newer.id;
}

uint32_t Sites::intern(const Site& site) {
    const auto slot_of = [this](const Site& wanted) -> uint32_t& {
        uint64_t hash = wanted.op;
        for (uintptr_t address : wanted.frames) hash = hash * 31 + address;
        for (size_t i = hash * 0x9E3779B97F4A7C15 >> 32;; ++i)
            if (uint32_t& slot = table_[i & (table_.size() - 1)]; !slot || sites_[slot] == wanted) return slot;
    };
    uint32_t& slot = slot_of(site);
    if (slot) return slot;
    // In this order, since a fork may come between the two.
    sites_.push_back(site);
    slot = sites_.size() - 1;
    if (sites_.size() * 2 > table_.size()) {
        table_.assign(table_.size() * 4, 0);
        for (uint32_t id = 1; id < sites_.size(); ++id) slot_of(sites_[id]) = id;
    }
    return sites_.size() - 1;
}

void Findings::add(std::string_view rule, uint32_t site, uint32_t other_site, int core, const Facts& facts,
                   const Texts& texts, bool stops) {
    auto found = seen_.find(std::tuple(site, other_site, stops, rule));
    if (found == seen_.end()) {
        host::quit_if_copy();
        const Finding first{std::string(rule), site, other_site, texts, stops};
        found = seen_.emplace(std::tuple(site, other_site, stops, first.rule), first).first;
        on_first(first, core, facts);
    }
    ++found->second.count, ++count_;
    found->second.cores.insert(core);
}

std::vector<Finding> Findings::take() {
    std::vector<Finding> taken;
    for (auto& [key, finding] : seen_) taken.push_back(std::move(finding));
    seen_.clear();
    return taken;
}

} // namespace ascsim
