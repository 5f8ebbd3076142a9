#include "checker/pending.h"

#include <algorithm>

namespace ascsim {

// A loop's launches repeat their footprints, and this many are compared with the next.
constexpr size_t RECENT_TASKS = 8;
// Past this many entries a lane's footprints become runs, whose number is bound by the bytes.
constexpr size_t MAX_WHOLE_SIZE = 4096;

void Pending::Lane::add(uint64_t task, Footprint footprint) {
    last_task = task, low = std::min(low, footprint.low), high = std::max(high, footprint.high);
    const auto recent = whole.end() - std::min(RECENT_TASKS, whole.size());
    const auto same = std::find_if(recent, whole.end(), [&](const auto& entry) { return entry.second == footprint; });
    if (same != whole.end()) whole_size -= footprint.size(), whole.erase(same);
    if (whole_size > MAX_WHOLE_SIZE && whole.size() >= RECENT_TASKS) break_into_runs();
    whole_size += footprint.size();
    whole.emplace_back(task, std::move(footprint));
}

void Pending::Lane::cut(Address address) {
    const auto next = runs.lower_bound(address);
    if (next == runs.begin()) return;
    if (Latest& run = std::prev(next)->second; run.end > address) runs.insert(next, {address, run}), run.end = address;
}

void Pending::Lane::break_into_runs() {
    for (const auto& [task, footprint] : whole) {
        for (const Footprint::Run& run : footprint.runs()) {
            cut(run.start), cut(run.end);
            const auto next = runs.erase(runs.lower_bound(run.start), runs.lower_bound(run.end));
            runs.insert(next, {run.start, {run.end, task, run.site}});
        }
    }
    whole.clear(), whole_size = 0;
}

std::optional<Footprint::Run> Pending::Lane::first_after(uint64_t task, Address low, Address high) {
    if (!whole.empty()) break_into_runs();
    auto run = runs.upper_bound(low);
    if (run != runs.begin() && std::prev(run)->second.end > low) --run;
    for (; run != runs.end() && run->first < high; ++run)
        if (const auto& [start, latest] = *run; latest.task > task)
            return {{std::max(low, start), std::min(high, latest.end), latest.site}};
    return {};
}

std::span<const Pending::Lanes::value_type> Pending::lanes_of(Address allocation) const {
    const auto found = allocations_.find(allocation);
    return found == allocations_.end() ? std::span<const Lanes::value_type>() : found->second;
}

std::vector<Pending::Clash> Pending::clashes(const Uses& uses, const StreamClock& before) {
    std::vector<Clash> found;
    for (const auto& [allocation, footprints] : uses.allocations) {
        for (const auto& [kind, footprint] : footprints) {
            std::vector<Footprint::Run> runs;
            for (const auto lane : lanes_of(allocation)) {
                if (commute(kind, lane->kind) || lane->high <= footprint.low || footprint.high <= lane->low) continue;
                const auto known = before.find(lane->stream);
                const uint64_t done =
                    std::max(streams_[lane->stream].finished, known == before.end() ? 0 : known->second);
                if (lane->last_task <= done) continue;
                if (runs.empty()) runs = footprint.runs();
                std::optional<uint32_t> clashed_site;
                for (const Footprint::Run& run : runs) {
                    if (run.site == clashed_site) continue;
                    if (const auto earlier = lane->first_after(done, run.start, run.end)) {
                        found.push_back({allocation, earlier->start, earlier->end, run.site, earlier->site,
                                         kind != READ, lane->kind != READ});
                        clashed_site = run.site;
                    }
                }
            }
        }
    }
    return found;
}

void Pending::add(Uses uses, uint64_t stream, uint64_t task) {
    for (auto& [allocation, footprints] : uses.allocations) {
        for (auto& [kind, footprint] : footprints) {
            std::list<Lane>& own = streams_[stream].lanes;
            Lanes& lanes = allocations_[allocation];
            const auto is_same = [stream, kind = kind](auto lane) {
                return lane->stream == stream && lane->kind == kind;
            };
            if (const auto lane = std::ranges::find_if(lanes, is_same); lane != lanes.end()) {
                own.splice(own.end(), own, *lane);
            } else {
                lanes.push_back(own.insert(own.end(), {allocation, stream, kind}));
                on_change(allocation);
            }
            own.back().add(task, std::move(footprint));
        }
    }
}

void Pending::remove(std::list<Lane>::iterator lane) {
    const Address allocation = lane->allocation;
    const uint64_t stream = lane->stream;
    std::erase_if(allocations_[allocation], [&](auto other) { return &*other == &*lane; });
    if (allocations_[allocation].empty()) allocations_.erase(allocation);
    streams_[stream].lanes.erase(lane);
    if (streams_[stream].lanes.empty()) streams_.erase(stream);
    on_change(allocation);
}

void Pending::finish(uint64_t stream, uint64_t tasks) {
    for (auto queue = streams_.find(stream); queue != streams_.end(); queue = streams_.find(stream)) {
        queue->second.finished = tasks;
        if (queue->second.lanes.front().last_task > tasks) return;
        remove(queue->second.lanes.begin());
    }
}

void Pending::forget(Address allocation) {
    while (!lanes_of(allocation).empty()) remove(lanes_of(allocation).back());
}

bool Pending::is_in_use(Address allocation, int kind) const {
    return std::ranges::any_of(lanes_of(allocation), [&](auto lane) { return !commute(kind, lane->kind); });
}

bool Pending::is_in_use(Address allocation, int kind, Address low, Address high) {
    return std::ranges::any_of(lanes_of(allocation), [&](auto lane) {
        return !commute(kind, lane->kind) && low < lane->high && lane->low < high &&
               lane->first_after(streams_[lane->stream].finished, low, high);
    });
}

} // namespace ascsim
