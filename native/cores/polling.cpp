// Hand-written semaphores: a core reads a word of GM until another core changes it.
//
// Such a read is no race, and it carries the writer's clock. It is recognised when it is seen to spin or, since the
// writer may have run first, when its source line lies in a loop with no fixed end.
#include "cores/launch.h"

namespace ascsim {

constexpr int64_t FIRST_PATIENCE = 64;
// A finite loop looks like polling for a while. This many repeats with nothing else able to run are taken as for ever.
constexpr int64_t UNCACHED_BUDGET = 1 << 18, CACHED_BUDGET = 1 << 25;

Loop Launch::loop_around(uint32_t site) {
    const auto [known, is_new] = loops.try_emplace(site);
    if (is_new) known->second = chip.loop_around(site);
    return known->second;
}

bool Launch::is_polling(const Access& read) {
    return (read.flags & (MAY_POLL | WRITES)) == MAY_POLL && loop_around(read.site) == Loop::POLLS;
}

void Launch::note_release(Core& core, int pipe, uint32_t site) {
    Clock& clock = releases[core_and_site(core.id, site)] = core.publish(pipe);
    if (pipe == PIPE_S) return;
    clock.own[PIPE_S] = core.issued[PIPE_S]++;
    // The flag can overtake the pipe's earlier copies, unless a barrier lies between.
    if (const uint32_t finished = core.known[pipe].own[pipe]; finished + 1 < clock.own[pipe])
        clock.own[pipe] = finished;
}

void Launch::acquire_release(Core& core, int pipe, const Access& write) {
    const uint64_t key = core_and_site(write.core, write.site);
    const auto found = releases.find(key);
    Clock clock = found != releases.end() ? found->second : Clock{};
    if (found == releases.end() || write.pipe == PIPE_S)
        clock.own[write.pipe] = std::max(clock.own[write.pipe], write.seq);
    polled_writes[key] = std::max(polled_writes[key], write.seq);
    core.acquire(pipe, share(write.core, clock));
}

// A clock cannot say that one copy has landed while an earlier one may not have.
bool Launch::was_polled(const Access& write) const {
    const auto found = polled_writes.find(core_and_site(write.core, write.site));
    return write.flags & WRITES && write.pipe != PIPE_S && found != polled_writes.end() && write.seq <= found->second;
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
    if (uncached) launch.loops[site] = Loop::POLLS;

    const bool is_endless = repeats >= (uncached ? UNCACHED_BUDGET : CACHED_BUDGET);
    if (is_endless && !launch.exhausted_sites.contains(site) && chip.loop_around(site) != Loop::NONE)
        launch.exhausted_sites.insert(site);
    if (!launch.exhausted_sites.contains(site)) {
        const bool has_news = launch.yield(*this);
        patience = has_news && uncached ? FIRST_PATIENCE : std::min(repeats * 4, CACHED_BUDGET);
        return;
    }
    const uint64_t version = launch.global_version;
    const Allocation* allocation = device.memory.find(address);
    launch.wait(*this, [&] { return launch.global_version != version; }, "deadlock.polling", site,
                {{"address", address - allocation->start}, {"uncached", uncached}});
    patience = FIRST_PATIENCE;
    launch.exhausted_sites.clear();
}

} // namespace ascsim
