#include "timeline/replay.h"

#include <algorithm>
#include <optional>
#include <queue>

#include "timeline/dispatcher.h"
#include "timeline/memory_system.h"

namespace ascsim {
namespace {

struct LaneRun {
    // For S, when each stretch began. For other pipes, when each instruction and all before it had finished.
    std::vector<double> times;
    size_t large = 0, posts = 0;
    Counts needs{}; // of the next entry, by slot
    Counts given{}; // the same as recorded, while a repair loosens them
    std::unique_ptr<LoosenedNeeds> loosened;
    bool is_decoded = false, is_queued = false;
    int blocker = 0; // the slot that the next entry was last seen to wait for
    double free = 0, done = 0;
    double waited = 0;
    uint32_t waited_site = 0;
    int waited_slot = 0, waited_core = -1;
};

struct CoreRun {
    LaneRun lanes[SLOTS];
    bool is_running = false, has_begun = false;
    unsigned busy_slots = 0; // those with entries or posts left
};

struct Gate {
    uint32_t missing;
    double time = 0;
    int place = -1; // of the last to arrive
    uint32_t site = 0;
    std::vector<int64_t> waiters = {};
};

class Replay {
public:
    Replay(Recording& recording, const Rates& rates, L2* l2, const Repair* repair, int64_t group)
        : recording_(recording), rates_(rates), l2_(l2), repair_(repair),
          memory_(recording, rates,
                  repair && !repair->blocks.empty() ? double(repair->blocks.size()) / recording.room : 1),
          per_block_(recording.cube_cores + recording.vector_cores), runs_(recording.cores.size()),
          unfinished_(recording.room), block_ends_(recording.room) {
        result_.group = group, result_.cores.resize(runs_.size());
        for (const uint32_t posts : recording.gate_posts) gates_.push_back({posts});
    }

    Timeline run() {
        for (int seat = 0; seat < recording_.room; ++seat) due_.push({0, -1, seat});
        if (recording_.graph) {
            const auto [cube, vector] = recording_.chip_cores;
            dispatcher_.emplace(*recording_.graph, cube, vector, rates_.dispatch_us * recording_.pricing.mhz);
            due_.push({(rates_.prologue_us + rates_.cold_us) * recording_.pricing.mhz, DISPATCH, -1});
        }
        while (!due_.empty()) {
            const auto [time, core, slot] = due_.top();
            due_.pop();
            core == DISPATCH ? dispatch(slot, time) : core < 0 ? start_block(slot, time) : copy(core, slot, time);
            while (!ready_.empty()) {
                const int64_t next = ready_.back();
                ready_.pop_back();
                advance(next);
            }
        }
        result_.gm_bytes = memory_.gm_bytes, result_.hbm_bytes = memory_.hbm_bytes,
        result_.hbm_cycles = memory_.hbm_cycles, result_.l2_cycles = memory_.l2_cycles;
        return std::move(result_);
    }

private:
    // What has to happen in the order of time: a copy, by core and slot, or the start of a block, by -1 and its seat.
    struct Due {
        double time;
        int32_t core, slot;

        // No time is negative, so its bits sort as it does. One comparison leaves the heap fewer branches to guess.
        __int128 order() const {
            return __int128(std::bit_cast<int64_t>(time)) << 64 | (core + 2ll) << 32 | (slot + 1);
        }
        bool operator>(const Due& other) const { return order() > other.order(); }
    };
    // Or the scheduler's hearing that a task has ended, by this and the task.
    static constexpr int DISPATCH = -2;

    void dispatch(int ended, double now) {
        if (ended >= 0) dispatcher_->finish(ended, result_.cores[ended].place);
        dispatcher_->dispatch(now, [this](uint32_t task, int place, double time) {
            result_.cores[task] = {place, time, time, 0, {}, {}};
            runs_[task].is_running = true, runs_[task].lanes[0].free = time;
            ready_.push_back(task);
        });
    }

    // A kernel with only vector cores fills both of each AI Core's.
    int place_of(int seat, int index) const {
        return recording_.cube_cores ? 3 * seat + index : seat / 2 * 3 + 1 + seat % 2;
    }
    int seat_of(int place) const { return recording_.cube_cores ? place / 3 : place / 3 * 2 + place % 3 - 1; }

    // Blocks are set up one after another.
    void start_block(int seat, double time) {
        time = std::max(time, set_up_), set_up_ = time + rates_.dispatch_us * recording_.pricing.mhz;
        for (int index = 0; index < per_block_ && next_core_ < std::ssize(runs_); ++index) {
            const int64_t core = next_core_++;
            if (repair_ && repair_->leaves_out(core / per_block_)) continue;
            result_.cores[core] = {place_of(seat, index), time, time, 0, {}, {}};
            // Only a core's first block finds its caches cold.
            const double cold = core < recording_.room * per_block_ ? rates_.cold_us : 0;
            runs_[core].is_running = true;
            runs_[core].lanes[0].free = time + (rates_.prologue_us + cold) * recording_.pricing.mhz;
            for (int slot = 0; slot < SLOTS; ++slot)
                runs_[core].lanes[slot].times.reserve(recording_.cores[core].lanes[slot].entries.size());
            ++unfinished_[seat], ready_.push_back(core);
        }
    }

    void advance(int64_t core) {
        CoreRun& run = runs_[core];
        const CoreRecord& record = recording_.cores[core];
        if (!run.is_running) return;
        if (!std::exchange(run.has_begun, true)) run.busy_slots = low_bits(SLOTS);
        for (bool moved = true; std::exchange(moved, false);) {
            for (unsigned slots = run.busy_slots; slots; slots &= slots - 1) {
                const int slot = std::countr_zero(slots);
                const LaneRun& lane = run.lanes[slot];
                const Lane& given = record.lanes[slot];
                const auto may_start = [&] {
                    return !lane.is_queued && run.lanes[lane.blocker].times.size() >= lane.needs[lane.blocker];
                };
                while ((may_start() && start_next(core, slot)) || (!given.posts.empty() && post_next(core, slot)))
                    moved = true;
                if (lane.times.size() == given.entries.size() && lane.posts == given.posts.size())
                    run.busy_slots &= ~(1 << slot);
            }
        }
        if (run.busy_slots) return;

        Timeline::Core& times = result_.cores[core];
        for (const LaneRun& lane : run.lanes) times.end = std::max(times.end, lane.done);
        run = {}, result_.end = std::max(result_.end, times.end);
        if (dispatcher_) return due_.push({times.end + rates_.cross_core_cycles, DISPATCH, int(core)});
        const int seat = seat_of(times.place);
        block_ends_[seat] = std::max(block_ends_[seat], times.end);
        if (--unfinished_[seat] == 0) due_.push({block_ends_[seat], -1, seat});
    }

    bool post_next(int64_t core, int slot) {
        const CoreRecord& record = recording_.cores[core];
        CoreRun& run = runs_[core];
        if (run.lanes[slot].posts == record.lanes[slot].posts.size()) return false;
        const Post& post = record.lanes[slot].posts[run.lanes[slot].posts];
        double time = 0;
        for (int other = 0; other < SLOTS; ++other) {
            const uint32_t needed = post.needs[record.pipe_of(other)];
            if (run.lanes[other].times.size() < needed) return false;
            if (needed)
                time = std::max(time, run.lanes[other].times[needed - 1] + (other ? 0 : post.issued * share_of(core)));
        }
        Gate& gate = gates_[post.gate];
        if ((time += rates_.cross_core_cycles) > gate.time)
            gate.time = time, gate.place = result_.cores[core].place, gate.site = post.site;
        if (--gate.missing == 0)
            ready_.insert(ready_.end(), gate.waiters.begin(), gate.waiters.end()), gate.waiters = {};
        return ++run.lanes[slot].posts;
    }

    double share_of(int64_t core) const { return repair_ ? repair_->share_of(result_.cores[core].place) : 1; }
    bool loosens() const {
        return repair_ && (repair_->kind == Repair::ONE_MORE_BUFFER || repair_->kind == Repair::NO_BARRIERS);
    }

    void decode(const CoreRecord& record, int slot, const Entry& entry, LaneRun& lane) {
        Counts& given = loosens() ? lane.given : lane.needs;
        for (int other = 0; other < SLOTS; ++other)
            given[other] += entry.advances[other] == Entry::LARGE ? record.lanes[slot].large_advances[lane.large++]
                                                                  : entry.advances[other];
        if (!loosens()) return;
        if (!lane.loosened) lane.loosened = std::make_unique<LoosenedNeeds>();
        lane.loosened->raise(*repair_, record, slot, entry, given, lane.needs);
    }

    bool start_next(int64_t core, int slot) {
        const CoreRecord& record = recording_.cores[core];
        CoreRun& run = runs_[core];
        LaneRun& lane = run.lanes[slot];
        if (lane.times.size() == record.lanes[slot].entries.size()) return false;
        const Entry& entry = record.lanes[slot].entries[lane.times.size()];
        // The host cannot foresee the reads of a few hundred lanes.
        __builtin_prefetch(&entry + 4), __builtin_prefetch(lane.times.data() + lane.times.size() + 8);
        if (!std::exchange(lane.is_decoded, true)) decode(record, slot, entry, lane);
        for (int other = 0; other < SLOTS; ++other)
            if (run.lanes[other].times.size() < lane.needs[other]) return lane.blocker = other, false;
        Gate* gate = slot == 0 && entry.transfer.length ? &gates_[entry.transfer.length] : nullptr;
        if (gate && gate->missing) {
            if (gate->waiters.empty() || gate->waiters.back() != core) gate->waiters.push_back(core);
            return false;
        }

        const double share = share_of(core);
        const double ready =
            std::max(lane.free, slot ? run.lanes[0].times[lane.needs[0] - 1] + entry.issued * share : 0);
        double start = std::max(ready, gate ? gate->time : 0);
        lane.waited_site = gate ? gate->site : 0, lane.waited_core = gate ? gate->place : -1, lane.waited_slot = 0;
        result_.cores[core].gated += start - ready;
        for (int other = 1; other < SLOTS; ++other) {
            if (repair_ ? !lane.needs[other] || !(entry.advances[other] || entry.transfer.flags & ACCESSES)
                        : !entry.advances[other])
                continue;
            const Entry& awaited = record.lanes[other].entries[lane.needs[other] - 1];
            const bool follows = entry.transfer.flags & awaited.transfer.flags & FOLLOWS && other != slot;
            const double time =
                run.lanes[other].times[lane.needs[other] - 1] - (follows ? std::min(awaited.cycles, entry.cycles) : 0);
            if (time > start)
                start = time, lane.waited_site = awaited.site, lane.waited_slot = other, lane.waited_core = -1;
        }
        lane.waited = std::max(start - std::max(ready, lane.done), 0.0);
        if (entry.transfer.count) return lane.is_queued = true, due_.push({start, int(core), slot}), false;

        // An instruction holds its pipe for its cycles, and the next may start while its result is still on the way.
        const int pipe = record.pipe_of(slot);
        double cycles = entry.cycles, latency = 0;
        if (pipe == PIPE_M) {
            cycles += start > lane.free ? rates_.mmad_idle_cycles : rates_.mmad_cycles;
        } else if (slot) {
            if (pipe == PIPE_V && repair_ && repair_->applies(Repair::BANKS, entry.site))
                cycles -= entry.transfer.length;
            const double whole =
                cycles + (pipe == PIPE_V ? rates_.vector_latency + entry.transfer.stride : rates_.load_latency);
            cycles = std::max(cycles, rates_.issue_cycles), latency = whole - cycles;
        }
        Timeline::Line& line =
            complete(core, slot, entry, start, start + cycles * share, start + (cycles + latency) * share);
        if (pipe == PIPE_V) line.conflicts += entry.transfer.length;
        return true;
    }

    double missed_by(Lane& lane, size_t index) {
        const Transfer& transfer = lane.entries[index].transfer;
        if (transfer.flags & BYPASSES_L2) return 1;
        if (l2_) lane.misses.resize(lane.entries.size()), lane.misses[index] = l2_->use(transfer) * UINT8_MAX + 0.5;
        return lane.misses.empty() ? 0 : lane.misses[index] / double(UINT8_MAX);
    }

    void copy(int64_t core, int slot, double start) {
        CoreRecord& record = recording_.cores[core];
        LaneRun& lane = runs_[core].lanes[slot];
        const Entry& entry = record.lanes[slot].entries[lane.times.size()];
        MemorySystem::Copy copy{entry, core, record.is_cube, missed_by(record.lanes[slot], lane.times.size())};
        if (repair_) {
            copy.is_merged = repair_->applies(Repair::MERGED_COPIES, entry.site);
            copy.is_aligned = repair_->applies(Repair::ALIGNED_COPIES, entry.site), copy.scale = share_of(core);
        }
        const MemorySystem::Outcome outcome = memory_.copy(copy, start);
        const double busy = std::max(outcome.done - std::max(start, lane.done), 0.0);
        Timeline::Line& line = complete(core, slot, entry, start, outcome.sent, outcome.done);
        line.small += busy * outcome.small_share, line.misaligned += busy * outcome.misaligned_share;
        ready_.push_back(core);
    }

    // A pipe is busy while it has an instruction in flight, so the part that overlaps the one before is not counted.
    Timeline::Line& complete(int64_t core, int slot, const Entry& entry, double start, double free, double done) {
        const CoreRecord& record = recording_.cores[core];
        LaneRun& lane = runs_[core].lanes[slot];
        const int pipe = record.pipe_of(slot);
        const double from = std::max(start, lane.done);
        lane.free = free, lane.done = std::max(lane.done, done), lane.is_decoded = lane.is_queued = false;
        lane.times.push_back(slot ? lane.done : start);
        result_.cores[core].busy[pipe] += lane.done - from, result_.cores[core].occupied[pipe] += free - start;

        Timeline::Line& line = line_at(entry.site, record.is_cube, slot == 0);
        // What a wait for a buffer costs is its length, and the latency that is then paid anew.
        if (lane.waited > 0 && lane.waited_slot && frees_a_buffer(pipe, record.pipe_of(lane.waited_slot)))
            line.blocked += lane.waited + done - free;
        line.pipe = pipe, ++line.instructions, line.busy += lane.done - from, line.waited += lane.waited;
        if (result_.group) {
            const int64_t bytes = int64_t(entry.transfer.length) * entry.transfer.count;
            draw({result_.cores[core].place, pipe, entry.site, from, lane.done - from, 1, core / per_block_, bytes,
                  lane.waited, lane.waited > 0 ? lane.waited_site : 0, lane.waited > 0 ? lane.waited_core : -1});
        }
        return line;
    }

    Timeline::Line& line_at(uint32_t site, bool is_cube, bool is_scalar) {
        const size_t index = line_index(site, is_cube, is_scalar);
        if (index >= result_.lines.size()) result_.lines.resize(index + 1);
        return result_.lines[index];
    }

    void draw(const Timeline::Event& event) {
        const size_t lane = event.core * PIPE_COUNT + event.pipe;
        if (lane >= open_events_.size()) open_events_.resize(lane + 1, -1);
        int64_t& open = open_events_[lane];
        if (open < 0 || result_.events[open].instructions == result_.group) {
            open = result_.events.size();
            return result_.events.push_back(event);
        }
        Timeline::Event& group = result_.events[open];
        group.idle += event.start - (group.start + group.duration);
        if (event.site != group.site && std::ranges::find(group.other_sites, event.site) == group.other_sites.end())
            group.other_sites.push_back(event.site);
        group.duration = event.start + event.duration - group.start, ++group.instructions, group.bytes += event.bytes;
    }

    Recording& recording_;
    const Rates& rates_;
    L2* const l2_;
    const Repair* const repair_;
    MemorySystem memory_;
    const int per_block_;
    std::vector<CoreRun> runs_;
    std::vector<Gate> gates_;
    std::vector<int> unfinished_; // by seat, which is a place for one block
    std::vector<double> block_ends_;
    std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
    std::vector<int64_t> ready_, open_events_;
    int64_t next_core_ = 0;
    double set_up_ = 0;
    std::optional<Dispatcher> dispatcher_;
    Timeline result_;
};

} // namespace

Timeline replay(Recording& recording, const Rates& rates, L2* l2, int64_t max_events) {
    recording.write_out_repeats();
    std::unique_ptr<L2> warm;
    int64_t used = 0;
    for (const auto& [low, high] : recording.footprint) used += high - low;
    if (!l2 && used > recording.pricing.l2_size) {
        l2 = (warm = std::make_unique<L2>(recording.pricing.l2_size)).get();
        l2->warm_up(recording);
    }
    if (l2) l2->forget_what_is_gone();
    return Replay(recording, rates, l2, nullptr, max_events > 0 ? ceil_div(recording.entries, max_events) : 0).run();
}

double replay_repaired(Recording& recording, const Rates& rates, const Repair& repair) {
    return Replay(recording, rates, nullptr, &repair, 0).run().end;
}

} // namespace ascsim
