// Synchronisation between cores: cross-core flags, SyncAll, and the signals that the GM-based primitives are built on.
#include "cores/step.h"

namespace ascsim {
namespace {

// Python's routines use keys that begin with an address.
enum KeyKind { SYNC_ALL = -3, ALL_OF_A_KIND, VECTOR_CORES_OF_A_BLOCK };

// The counters of mode 4 come after the others.
constexpr int PAIR_FLAGS = 2 * CROSS_CORE_IDS;

void increment(Core& setter, uint32_t core, int flag, const SharedClock& clock, uint32_t gate, uint32_t site) {
    CrossCoreCounter& counter = setter.launch.counters[{core, flag}];
    // This increment needs the room that an earlier wait made, and must be ordered after it.
    if (const int64_t needed = counter.sets - COUNTER_LIMIT; needed >= 0) {
        const Counts* known = counts_of(clock, core);
        if (counter.waits <= needed || !known || (*known)[PIPE_S] < counter.wait_times[needed % (COUNTER_LIMIT + 1)])
            setter.report("capacity.counter", site, {{"id", flag % PAIR_FLAGS}});
    }
    if (counter.answers && setter.chip.check)
        setter.report("flag.taken_by_matmul", site, {{"id", flag}}, counter.answer_site);
    ++counter.sets, counter.set_site = site, counter.gates.push_back(gate);
    if (counter.clocks.size() > COUNTER_LIMIT) {
        counter.clocks.back() = merge(counter.clocks.back(), clock);
    } else {
        counter.clocks.push_back(clock);
    }
}

void arrive(Core& core, int mode, int flag, int pipe, uint32_t site) {
    Launch& launch = core.launch;
    const uint32_t first_of_block = core.info.block * launch.cores_per_block();
    const uint32_t first_vector = first_of_block + launch.cube_cores;
    if (core.info.is_cube && mode != 0) {
        uint32_t gate = 0;
        const SharedClock clock = core.publish_to_cores(pipe, gate);
        for (int i = 0; i < launch.vector_cores && mode == 2; ++i)
            increment(core, first_vector + i, flag, clock, gate, site);
        return;
    }
    const SignalKey key = mode == 0 ? SignalKey{ALL_OF_A_KIND, core.info.is_cube, flag}
                                    : SignalKey{VECTOR_CORES_OF_A_BLOCK, core.info.block, flag * 4 + mode};
    const int64_t members = core.info.ratio * (mode == 0 ? launch.plan.blocks : 1);
    Rendezvous& rendezvous = launch.rendezvous[key];
    std::deque<SharedClock>& own = rendezvous.arrivals[core.id];
    if (own.size() == rendezvous.gates.size()) rendezvous.gates.push_back(0);
    SharedClock clock = core.publish_to_cores(pipe, rendezvous.gates[own.size()]);
    own.push_back(clock), rendezvous.site = site;
    if (mode == 0) launch.barrier_site = site;
    if (std::ssize(rendezvous.arrivals) < members) return;
    const uint32_t gate = rendezvous.gates.front();
    rendezvous.gates.pop_front();

    for (auto& [member, clocks] : rendezvous.arrivals) clock = merge(clock, clocks.front()), clocks.pop_front();
    if (mode != 2) {
        for (auto& [member, clocks] : rendezvous.arrivals) increment(core, member, flag, clock, gate, site);
    } else if (launch.cube_cores) {
        increment(core, first_of_block, flag, clock, gate, site);
    }
    std::erase_if(rendezvous.arrivals, [](const auto& entry) { return entry.second.empty(); });
}

int flag_id(Step& step, int64_t id) {
    const LaunchPlan& plan = step.core.launch.plan;
    if (id >= CROSS_CORE_IDS) step.report("flag.cross_core_id", -1, {{"id", id}});
    if (step.op == Op::CrossCoreSetFlag && plan.declared && plan.type <= KERNEL_TYPE_AIC_ONLY)
        step.report("flag.kernel_type", -1, {{"type", plan.type}});
    return id & (CROSS_CORE_IDS - 1);
}

// SyncAll is made of cross-core flags, so its waits would take the sets that are pending once all have arrived.
void check_barrier_flags(Step& step, bool is_of_one_kind) {
    Launch& launch = step.core.launch;
    for (const auto& [key, counter] : launch.counters) {
        const auto [core, flag] = key;
        const bool is_cube = int(core % launch.cores_per_block()) < launch.cube_cores;
        const bool is_taken = is_of_one_kind ? flag == 14 && is_cube == bool(step.core.info.is_cube)
                              : is_cube      ? flag == 11 || flag == 12
                                             : flag == 13;
        if (is_taken && counter.sets > counter.waits)
            step.report("flag.taken_by_barrier", -1, {{"id", flag}}, counter.set_site);
    }
}

} // namespace

bool run_cross_core_set(Step& step, const cross_core_set_params& p) {
    if (p.pipe <= PIPE_S || p.pipe >= PIPE_ALL) step.fail("parameter.pipe", -1);
    Core& core = step.core;
    const int flag = flag_id(step, p.flagId), mode = p.modeId, pipe = p.pipe;
    if (core.has_pipe(pipe))
        core.submit(pipe, step.site,
                    [=, &core, site = step.site] { return arrive(core, mode, flag, pipe, site), true; });
    return true;
}

static bool wait_for_flag(Step& step, int flag, int64_t pipe) {
    Core& core = step.core;
    if (uint64_t(pipe) >= PIPE_COUNT) step.fail("parameter.pipe", -1);
    if (!core.has_pipe(pipe)) return true;
    CrossCoreCounter& counter = core.launch.counters[{core.id, flag}];
    const bool is_among_all = core.launch.rendezvous.contains({ALL_OF_A_KIND, core.info.is_cube, flag});
    const auto has_come = [&counter] { return counter.sets > counter.waits; };
    const Facts facts{{"id", flag % PAIR_FLAGS}, {"sets", counter.sets}, {"among_all", is_among_all}};
    const auto take = [&core, &counter] {
        std::pair taken{counter.clocks.front(), counter.gates.front()};
        counter.gates.pop_front();
        counter.wait_times[counter.waits++ % (COUNTER_LIMIT + 1)] = core.issued[PIPE_S];
        // After an overflow the last clock stands for several sets.
        if (counter.clocks.size() > 1 || counter.sets == counter.waits) counter.clocks.pop_front();
        return taken;
    };
    // The core goes on past a wait of one pipe only if nothing else can move, as held work is slower to simulate.
    const bool is_behind_another = core.awaited_flags.contains(pipe);
    if (!is_behind_another) core.launch.wait(core, has_come, "deadlock.cross_core", step.site, facts, pipe != PIPE_S);
    if (pipe == PIPE_S) {
        const auto [clock, gate] = take();
        core.acquire(PIPE_S, clock, gate);
    } else if (has_come() && !is_behind_another) {
        core.submit(pipe, step.site,
                    [&core, pipe, taken = take()] { return core.acquire(pipe, taken.first, taken.second), true; });
    } else {
        core.submit(pipe, step.site, [=, &core, site = step.site] {
            if (!has_come())
                return core.awaited_flags.try_emplace(pipe, Core::AwaitedFlag{has_come, site, facts}), false;
            const auto [clock, gate] = take();
            return core.awaited_flags.erase(pipe), core.acquire(pipe, clock, gate), true;
        });
    }
    return true;
}

bool run_cross_core_wait(Step& step, const cross_core_wait_params& p) {
    return wait_for_flag(step, flag_id(step, p.flagId), p.pipe);
}

// Matmul answers by signals here, and by cross-core flags on the chip. A wait cannot tell those from the program's.
bool run_count_answers(Step& step, const count_answers_params& p) {
    Core& core = step.core;
    Launch& launch = core.launch;
    for (int i = 0; i < launch.vector_cores && core.chip.check; ++i) {
        if (!p.onBoth && i != core.info.sub_block) continue;
        const uint32_t id = core.info.block * launch.cores_per_block() + launch.cube_cores + i;
        CrossCoreCounter& counter = launch.counters[{id, p.flagId}];
        if (p.change <= 0 && counter.sets > (p.isAtStart ? 0 : counter.waits))
            core.report("flag.taken_by_matmul", counter.set_site, {{"id", p.flagId}}, step.site);
        counter.answers += p.change, counter.answer_site = step.site;
    }
    return true;
}

// A cube core names the flags of its second vector core by 16 more.
static int pair_flag(Step& step, int64_t id) {
    const Core& core = step.core;
    if (!core.launch.cube_cores || id / CROSS_CORE_IDS >= (core.info.is_cube ? core.launch.vector_cores : 1))
        step.fail("cube.pair_flag", -1, {{"id", id}});
    return id;
}

bool run_pair_set(Step& step, const pair_set_params& p) {
    if (uint64_t(p.pipe) >= PIPE_COUNT) step.fail("parameter.pipe", -1);
    Core& core = step.core;
    if (!core.has_pipe(p.pipe)) return true;
    const int id = pair_flag(step, p.flagId);
    const uint32_t target =
        core.info.block * core.launch.cores_per_block() + (core.info.is_cube ? 1 + id / CROSS_CORE_IDS : 0);
    const int flag = PAIR_FLAGS + id % CROSS_CORE_IDS + core.info.sub_block * CROSS_CORE_IDS;
    core.submit(p.pipe, step.site, [=, &core, pipe = p.pipe, site = step.site] {
        uint32_t gate = 0;
        const SharedClock clock = core.publish_to_cores(pipe, gate);
        return increment(core, target, flag, clock, gate, site), true;
    });
    return true;
}

bool run_pair_wait(Step& step, const pair_wait_params& p) {
    if (uint64_t(p.pipe) < PIPE_COUNT && !step.core.has_pipe(p.pipe)) return true;
    return wait_for_flag(step, PAIR_FLAGS + pair_flag(step, p.flagId), p.pipe);
}

bool run_sync_all(Step& step, const sync_all_params& p) {
    Core& core = step.core;
    Launch& launch = core.launch;
    core.barrier(PIPE_ALL, step.site);
    // With isAIVOnly it joins the cores of the caller's kind. The mixed form waits for both kinds, even if the kernel
    // has only one.
    const int64_t per_block = p.isAIVOnly ? core.info.ratio : 1 + std::max(launch.vector_cores, 1);
    const int64_t group = p.isAIVOnly ? 1 + core.info.is_cube : 0;
    const SignalKey key{SYNC_ALL, group, core.rounds[{SYNC_ALL, group}]++};
    launch.signal(core, key, PIPE_S, step.site);
    if (launch.signals[key].count == per_block * launch.plan.blocks) check_barrier_flags(step, p.isAIVOnly);
    launch.await(core, key, per_block * launch.plan.blocks, per_block * launch.plan.blocks, "deadlock.barrier",
                 step.site);
    return true;
}

void Launch::signal(Core& core, const SignalKey& key, int pipe, uint32_t site) {
    core.submit(pipe, site, [=, this, &core] {
        Signal& signal = signals[key];
        signal.clock = merge(signal.clock, core.publish_to_cores(pipe, signal.gate)), ++signal.count;
        return true;
    });
}

void Launch::await(Core& core, const SignalKey& key, int64_t count, int64_t waiters, std::string_view rule,
                   uint32_t site) {
    const auto arrived = [&] {
        const auto found = signals.find(key);
        return found != signals.end() && found->second.count >= count;
    };
    if (rule == "deadlock.barrier") barrier_site = site;
    wait(core, arrived, rule, site, {{"needed", count}});
    Signal& signal = signals[key];
    core.acquire(PIPE_S, signal.clock, signal.gate);
    if (++signal.waited == waiters) signals.erase(key);
}

bool Launch::is_quiet() const {
    return signals.empty() && rounds.empty() && !barrier_site &&
           std::ranges::all_of(rendezvous, [](const auto& entry) { return entry.second.arrivals.empty(); }) &&
           std::ranges::all_of(counters, [](const auto& entry) { return entry.second.sets == entry.second.waits; });
}

void Launch::check_counters() {
    if (!chip.check) return;
    for (const auto& [key, counter] : counters)
        if (counter.sets > counter.waits)
            device.findings.add("flag.counter_left", counter.set_site, 0, key.first, {{"id", key.second % PAIR_FLAGS}});
    for (const auto& [key, open] : rendezvous)
        if (!open.arrivals.empty())
            device.findings.add("flag.partial_set", open.site, 0, open.arrivals.begin()->first, {});
}

} // namespace ascsim
