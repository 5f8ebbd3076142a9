// Hand-written semaphores: a core reads a word of GM until another core changes it.
//
// Such a read is no race, and it carries the writer's clock. It is recognised when it is seen to spin or, since the
// writer may have run first, when its source line lies in a loop with no fixed end.
#include "cores/launch.h"

namespace ascsim {

constexpr int64_t FIRST_PATIENCE = 64;
// A finite loop looks like polling for a while. This many repeats with nothing else able to run are taken as for ever.
constexpr int64_t UNCACHED_BUDGET = 1 << 18, CACHED_BUDGET = 1 << 25;

bool Launch::is_polling(const Access& read) {
    if ((read.flags & (MAY_POLL | WRITES)) != MAY_POLL) return false;
    const auto [known, is_new] = polling_sites.try_emplace(read.site);
    if (is_new) known->second = chip.is_in_waiting_loop(read.site, read.pipe != PIPE_S);
    return known->second;
}

void Launch::note_release(Core& core, int pipe, uint32_t site) {
    Clock& clock = releases[uint64_t(core.id) << 32 | site] = core.publish(pipe);
    if (pipe != PIPE_S) clock.own[PIPE_S] = core.issued[PIPE_S]++;
}

void Launch::acquire_release(Core& core, int pipe, const Access& write) {
    Clock clock;
    if (const auto found = releases.find(uint64_t(write.core) << 32 | write.site); found != releases.end())
        clock = found->second;
    clock.own[write.pipe] = std::max(clock.own[write.pipe], write.seq);
    core.acquire(pipe, share(write.core, clock));
}

void Core::note_small_read(Address address, uint32_t site, bool uncached) {
    Poll& poll = polls[(address * 0x9E3779B97F4A7C15 + site * 0xC2B2AE3D27D4EB4F) >> 58];
    if (poll.address != address || poll.site != site || poll.progress != progress) {
        // A scan over many words must not push out the one entry that would reach the threshold.
        if (poll.progress != progress || --poll.repeats <= 0) poll = {address, site, progress, 2};
        return;
    }
    if ((poll.repeats += 2) < 2 * std::max(patience, FIRST_PATIENCE)) return;
    const int64_t repeats = std::exchange(poll.repeats, 2) / 2;
    if (uncached) launch.polling_sites[site] = true;

    const bool is_endless = repeats >= (uncached ? UNCACHED_BUDGET : CACHED_BUDGET);
    if (is_endless && !launch.exhausted_sites.contains(site) && chip.is_in_waiting_loop(site, false))
        launch.exhausted_sites.insert(site);
    if (!launch.exhausted_sites.contains(site)) {
        const bool has_news = launch.yield(*this);
        patience = has_news && uncached ? FIRST_PATIENCE : std::min(repeats * 4, CACHED_BUDGET);
        return;
    }
    const uint64_t version = launch.global_version;
    const Allocation* allocation = global_memory.find(address);
    launch.wait(*this, [&] { return launch.global_version != version; }, "deadlock.polling", site,
                {{"address", address - allocation->start}, {"uncached", uncached}});
    patience = FIRST_PATIENCE;
    launch.exhausted_sites.clear();
}

} // namespace ascsim
