// Flags and barriers between the pipes of one core.
#include "cores/step.h"

namespace ascsim {

// A program that keeps issuing behind a wait would stall the scalar unit long before this on the chip.
constexpr size_t MAX_HELD = 1 << 16;
// Of one flag, with no wait between. A kernel that reaches this has had an error at its second.
constexpr size_t MAX_KEPT_SETS = 64;

Flag& Core::flag_of(int source, int target, int id) {
    auto& pair = flags[source][target];
    if (!pair) pair = std::make_unique<std::array<Flag, EVENT_IDS>>();
    return (*pair)[unsigned(id) % EVENT_IDS];
}

// Calls `visit(flag, source, target, id)`.
template <class Visit> void Core::visit_flags(Visit visit) const {
    for (int source = 0; source < PIPE_COUNT; ++source)
        for (int target = 0; target < PIPE_COUNT; ++target)
            for (int id = 0; id < EVENT_IDS && flags[source][target]; ++id)
                visit((*flags[source][target])[id], source, target, id);
}

Clock Core::publish(int pipe) {
    return {replaced(known[pipe].own, pipe, pipe == PIPE_S ? issued[pipe]++ : issued[pipe]), known[pipe].others};
}

// S issues the set itself, so its earlier accesses are published along with the pipe's.
SharedClock Core::publish_to_cores(int pipe, uint32_t& gate) {
    Clock clock = publish(pipe);
    ++signals_sent;
    if (record) record->add_post(pipe, clock.own, gate, current_site);
    if (pipe != PIPE_S) clock.own[PIPE_S] = issued[PIPE_S]++;
    raise(exported, clock.own);
    return share(id, clock);
}

Horizon Core::horizon(int pipe) const {
    Horizon horizon{exported[pipe]};
    const auto add = [&](const Clock& clock) { horizon.cuts.push_back(clock.own[pipe]); };
    std::ranges::for_each(known, add);
    visit_flags([&](const Flag& flag, int, int, int) {
        if (flag.raised) add(flag.clock), std::ranges::for_each(flag.later_clocks, add);
    });
    for (const UnitFlag& flag : unit_flags) add(flag.clock);
    for (const Mutex& mutex : mutexes) add(mutex.clock);
    launch.polling.add_to_horizon(id, pipe, horizon);
    // How far apart two instructions of a pipe are decides the severity of their race.
    for (uint32_t back = 0; back <= QUEUE_DEPTH + 1 && pipe != PIPE_S; ++back)
        horizon.cuts.push_back(issued[pipe] - back);
    std::ranges::sort(horizon.cuts);
    return horizon;
}

bool Core::acquire(int pipe, const Clock& clock) {
    if (pipe != PIPE_S) return known[pipe].join(clock);
    // What S has waited for comes before everything that it issues later.
    const SharedClock before = known[PIPE_S].others;
    const bool changed = known[PIPE_S].join(clock);
    if (record) record->add_wait(known[PIPE_S].own, current_site);
    for (Clock& other : std::span(known).subspan(1)) {
        if (other.others == before) other.others = known[PIPE_S].others;
        other.join(known[PIPE_S]);
    }
    return changed;
}

void Core::acquire(int pipe, const SharedClock& clock, uint32_t gate) {
    if (record && gate) record->add_wait(known[PIPE_S].own, current_site, gate);
    const Counts* own = counts_of(clock, id);
    acquire(pipe, Clock{own ? *own : Counts{}, clock});
}

void Core::hold(int pipe, uint32_t site, std::function<bool()> work) {
    held[pipe].push_back({std::move(work), site});
    held_pipes |= 1 << pipe;
    if (pipe == PIPE_S || held[pipe].size() > MAX_HELD) require_moving(1 << pipe, site);
}

void Core::release_held() {
    for (bool moved = true; moved;) {
        moved = false;
        for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) {
            while (!held[pipe].empty() && held[pipe].front().run()) held[pipe].pop_front(), moved = true;
            if (held[pipe].empty()) held_pipes &= ~(1 << pipe);
        }
    }
}

// Only S could issue the missing set, so S must not wait for a held pipe.
void Core::require_moving(unsigned pipes, uint32_t site) {
    if (!(held_pipes & pipes)) return;
    if (!awaited_flags.empty()) {
        const AwaitedFlag first = awaited_flags.begin()->second;
        launch.wait(
            *this, [&] { return !(held_pipes & pipes) || awaited_flags.empty(); }, "deadlock.cross_core", first.site,
            first.facts);
        return require_moving(pipes, site);
    }
    struct Stuck {
        bool lacks_set;
        uint32_t site;
        Facts facts;
    };
    std::vector<Stuck> stuck;
    for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) {
        if (held[pipe].empty()) continue;
        Stuck& wait = stuck.emplace_back(Stuck{true, held[pipe].front().site, {{"pipe", pipe}}});
        visit_flags([&](const Flag& flag, int source, int target, int id) {
            if (target == pipe && flag.holds_pipe)
                wait = {
                    flag.balance < 0, wait.site, {{"pipe", pipe}, {"source", source}, {"target", pipe}, {"id", id}}};
        });
    }
    // The cause comes first. The other waits have a set, which stands behind it.
    std::ranges::stable_partition(stuck, &Stuck::lacks_set);
    for (const Stuck& wait : stuck)
        device.findings.add_stop(wait.facts.size() > 1 ? "deadlock.pipe" : "deadlock.unit_flag", wait.site,
                                 held[PIPE_S].empty() ? site : 0, id, wait.facts);
    launch.stopped = true;
    throw Stop();
}

static void note_use(Core& core, uint32_t site, bool useful) {
    if (!core.chip.pedantic || !core.chip.check) return;
    const Op op = Op(sites[site].op);
    if (op == Op::WaitFlag || op == Op::PipeBarrier) core.launch.useful_syncs[site] |= useful;
}

void Core::set_flag(int source, int target, int id, uint32_t site) {
    if (source == target || !has_pipe(source) || !has_pipe(target)) return;
    Flag& flag = flag_of(source, target, id);
    flag.is_shared = (id >= EVENT_IDS && buffers.has_run_out_of_ids) || (flag.is_shared && flag.balance > 0);
    has_shared_flags |= flag.is_shared;
    const auto is_by_hand = [](uint32_t site) { return Op(sites[site].op) == Op::SetFlag; };
    if (flag.balance++ > 0 && !flag.is_shared)
        report(is_by_hand(site) == is_by_hand(flag.set_site) ? "flag.set_twice" : "flag.id_in_use", site,
               {{"source", source}, {"target", target}, {"id", id}}, flag.set_site);
    flag.set_site = site;
    submit(source, site, [this, &flag, source] {
        // Each wait takes one set, so a second set must not lend its order to the first wait.
        if (flag.raised++ == 0) {
            flag.clock = publish(source);
        } else if (flag.later_clocks.size() < MAX_KEPT_SETS) {
            flag.later_clocks.push_back(publish(source));
        } else {
            flag.later_clocks.back() = publish(source);
        }
        return true;
    });
}

void Core::wait_flag(int source, int target, int id, uint32_t site) {
    if (source == target) return barrier(source, site);
    if (!has_pipe(source) || !has_pipe(target)) return;
    Flag& flag = flag_of(source, target, id);
    --flag.balance;
    submit(target, site, [this, &flag, target, site] {
        flag.holds_pipe = !flag.raised;
        if (flag.holds_pipe) return false;
        --flag.raised;
        note_use(*this, site, acquire(target, flag.clock));
        if (!flag.later_clocks.empty())
            flag.clock = std::move(flag.later_clocks.front()), flag.later_clocks.erase(flag.later_clocks.begin());
        return true;
    });
}

// The manual's own example of a hang: a flag that is set twice, and then PIPE_ALL.
void Core::report_shared_flags(uint32_t barrier_site) {
    visit_flags([&](const Flag& flag, int source, int target, int id) {
        if (flag.is_shared && flag.balance > 1)
            report("flag.shared_at_barrier", barrier_site, {{"source", source}, {"target", target}, {"id", id}},
                   flag.set_site);
    });
}

void Core::barrier(int pipe, uint32_t site) {
    if (pipe == PIPE_ALL) {
        require_moving(~0u, site);
        if (has_shared_flags) report_shared_flags(site);
        bool useful = false;
        for (int other = PIPE_S + 1; other < PIPE_COUNT; ++other) useful |= known[PIPE_S].join(publish(other));
        acquire(PIPE_S, publish(PIPE_S));
        note_use(*this, site, useful);
    } else if (has_pipe(pipe)) {
        submit(pipe, site, [this, pipe, site] {
            note_use(*this, site, std::exchange(known[pipe].own[pipe], issued[pipe]) != issued[pipe]);
            return true;
        });
    }
}

void Core::finish() {
    judge_suspects();
    require_moving(~0u, 0);
    flush_cache(0, true, true);
    visit_flags([&](const Flag& flag, int source, int target, int id) {
        if (flag.balance > 0)
            report(Op(sites[flag.set_site].op) == Op::EnQue ? "flag.left_in_queue" : "flag.left_set", flag.set_site,
                   {{"source", source}, {"target", target}, {"id", id}});
    });
    if (const auto full = std::ranges::find(unit_flags, true, &UnitFlag::full); full != unit_flags.end())
        report("flag.unit_left_set", full->site);
    if (registers.atomic_op && !inherits(Register::atomic_op))
        report("leak.atomic", register_sites[int(Register::atomic_op)]);
    report_what_is_left_on();
    if (!chip.pedantic) return;
    if (registers.mask_counter && !info.is_cube && !inherits(Register::mask_counter))
        report("leak.mask", register_sites[int(Register::mask_counter)]);
    for (const Buffer& buffer : buffers.all)
        if (buffer.is_queued && buffer.state != AscendC::TBufState::FREE) report("leak.tensor", buffer.alloc_site);
}

int checked_event_id(Step& step, int64_t id) {
    if (uint64_t(id) < (step.core.buffers.has_run_out_of_ids ? 64 : EVENT_IDS)) return id;
    return step.report("flag.id", -1, {{"id", id}}), id & (EVENT_IDS - 1);
}

template <class Params> static int event_id(Step& step, const Params& p) {
    if (uint64_t(p.source) >= PIPE_COUNT || uint64_t(p.target) >= PIPE_COUNT) step.fail("parameter.pipe", -1);
    return checked_event_id(step, p.eventID);
}

bool run_set_flag(Step& step, const set_flag_params& p) {
    step.core.set_flag(p.source, p.target, event_id(step, p), step.site);
    return true;
}

bool run_wait_flag(Step& step, const wait_flag_params& p) {
    step.core.wait_flag(p.source, p.target, event_id(step, p), step.site);
    return true;
}

bool run_barrier(Step& step, const barrier_params& p) {
    p.pipe <= PIPE_S || p.pipe > PIPE_ALL ? step.report("parameter.pipe", -1) : step.core.barrier(p.pipe, step.site);
    return true;
}

} // namespace ascsim
