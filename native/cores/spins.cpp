#include "cores/launch.h"

namespace ascsim {

// A loop with a fixed count is taken for a poll only if it ends just where it is first shown a new value. These are
// primes, which such counts seldom are.
constexpr int64_t IDLE_READS = 37, BUSY_READS = 1009, ROUNDS_TO_LEAVE = 2;
// This many rounds, with nothing else able to run, are taken as for ever.
constexpr int64_t UNCACHED_BUDGET = 1 << 20, CACHED_BUDGET = 1 << 25;
constexpr int64_t LAST_PATIENCE = 2048;
// Enough for any spin to be seen.
constexpr int64_t SUSPECTED_READS = 1 << 18;
constexpr int MAX_WEIGHT = 16, BUSY_TURNS = 16;

static bool has_fresh_news(const Spin& spin) { return spin.round - spin.news_round <= ROUNDS_TO_LEAVE; }

// A wait of any other shape must not keep its writer from running. Nor may it hide in open lines for ever.
void Core::end_turn() {
    const int64_t work = progress + instructions + fetches;
    is_idle = std::exchange(work_at_turn, work) == work;
    if (is_idle) suspected_until = small_reads + SUSPECTED_READS;
    // One that is getting on is seldom held up, since its block would no longer run by itself.
    is_idle || small_reads % (BUSY_TURNS * LONGEST_TURN) == 0 ? void(launch.yield(*this)) : close_windows();
}

void Core::note_small_read(Address address, uint32_t site, bool uncached) {
    if (const int64_t gap = spin ? calls - spin->last_call : 0; spin && gap > spin->gap)
        address == spin->address&& site == spin->site && !has_fresh_news(*spin) ? void(spin->gap = gap) : end_spin();
    if (++small_reads % LONGEST_TURN == 0) end_turn();
    if (!spin && !begin_spin(address, site)) return;
    spin->first_rounds.try_emplace(site, spin->round);
    if (uncached) spin->uncached_round = spin->round;
    if (address != spin->address || site != spin->site) return;
    spin->last_call = calls, ++spin->round;
    // Through the cache, a long loop of real work may well read one word each time round.
    if (const int64_t now = progress + (spin->reaches_memory() ? 0 : instructions);
        std::exchange(spin->progress, now) != now)
        spin->idle_since = spin->round;
    if (spin->round >= spin->next_yield) let_others_run();
}

bool Core::begin_spin(Address address, uint32_t site) {
    Reread& entry = rereads[(address * 0x9E3779B97F4A7C15 + site * 0xC2B2AE3D27D4EB4F) >> 58];
    if (entry.address != address || entry.site != site) {
        // A scan over many words must not push out the one entry that would reach the threshold.
        if (--entry.weight <= 0) entry = {address, site, 2, calls, progress};
        return false;
    }
    const int64_t gap = calls - std::exchange(entry.last_call, calls);
    entry.weight = std::min(entry.weight + 2, MAX_WEIGHT), entry.all.add(gap);
    std::exchange(entry.progress, progress) == progress ? entry.idle.add(gap) : void(entry.idle = {});
    if (entry.idle.reads < IDLE_READS && entry.all.reads < BUSY_READS) return false;
    const Reread::Streak& streak = entry.idle.reads < IDLE_READS ? entry.all : entry.idle;
    spin = Spin{address, site, streak.longest_gap, calls, progress, patience - streak.reads};
    entry = {};
    ++launch.polling.spinning[site], device.history.has_polls = true;
    return true;
}

void Core::let_others_run() {
    Polling& polling = launch.polling;
    const bool uncached = spin->reaches_memory();
    const int64_t budget = uncached ? UNCACHED_BUDGET : CACHED_BUDGET;
    if (spin->round - spin->idle_since >= budget) polling.exhausted_sites.insert(spin->site);
    if (!polling.exhausted_sites.contains(spin->site)) {
        const bool has_news = launch.yield(*this);
        patience = has_news && uncached       ? IDLE_READS
                   : patience < LAST_PATIENCE ? std::max(patience, IDLE_READS) * 4
                                              : budget;
    } else if (const Access store = spin->unwritten; store.site && !std::exchange(spin->sees_unwritten, true)) {
        report("cache.unseen_store", spin->site, {{"other_core", +store.core}}, store.site);
        polling.exhausted_sites.clear(), patience = IDLE_READS, spin->idle_since = spin->round;
    } else {
        const uint64_t version = launch.global_version;
        launch.wait(*this, [&] { return launch.global_version != version; }, "deadlock.polling", spin->site,
                    {{"address", spin->address - device.memory.find(spin->address)->start}, {"uncached", uncached}});
        polling.exhausted_sites.clear(), patience = IDLE_READS, spin->idle_since = spin->round;
    }
    spin->next_yield = spin->round + patience, spin->last_call = calls;
}

// Only the core's own work can change its UB, unless the chip lets other cores write there.
void Core::judge_ub_rereads(uint32_t site) {
    const int64_t work = progress + small_reads + issued[PIPE_V] + issued[PIPE_MTE2] + issued[PIPE_MTE3];
    if (std::exchange(work_at_rereads, work) == work && !chip.has_vector_functions)
        fail("deadlock.local_spin", site, {{"address", last_ub_load - info.base}});
    ub_rereads = 0, clear_windows();
}

void Core::end_spin() {
    Polling& polling = launch.polling;
    if (--polling.spinning[spin->site] == 0) polling.spinning.erase(spin->site);
    // A stopped launch has cut it short.
    if (has_fresh_news(*spin) || launch.stopped) {
        for (const auto& [site, round] : spin->first_rounds)
            if (spin->includes(site)) polling.sites.insert(site);
        if (const Access write = spin->unreachable; write.site)
            report("cache.poll", spin->cached_site, {{"other_core", +write.core}}, write.site);
    }
    patience = has_fresh_news(*spin) ? 0 : std::min(patience, LAST_PATIENCE);
    spin.reset();
}

} // namespace ascsim
