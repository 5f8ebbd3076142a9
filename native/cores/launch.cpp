#include "cores/launch.h"
#include "cores/watch.h"
#include "host/memory.h"
#include "host/threads.h"
#include "kernels/kernels.h"
#include "tracing/hooks.h"
#include "units/cube/mmad.h"

#include <thread>

namespace ascsim {

// A pooled thread with its own on-chip memories. Threads, not fibres, so that gdb and Python see ordinary stacks.
struct Launch::Worker {
    Address slot;
    host::Turn turn;
    Task* task = nullptr;
    bool has_thread = false;
    uint64_t poisoned[MEMORY_COUNT] = {}; // how much of each memory; chips differ in their sizes
};

namespace {

constexpr double SECONDS_BETWEEN_NEWS = 0.25;
static_assert(ModeState().sites.size() <= 64);
constexpr uint8_t POISON = 0xFF; // NaN in every floating type

std::vector<Launch::Worker*>& idle_workers = *new std::vector<Launch::Worker*>;
int worker_count = 0;
host::Turn launch_done;
Launch* running_launch = nullptr;

uint64_t launches = 0;

// A kernel's __BLOCK_LOCAL__ variables are its thread's, and no core may find there what another has left.
void reset_block_locals(void (*run)(void*)) {
    thread_local std::tuple<uint64_t, void (*)(void*), host::ThreadVariables> latest;
    auto& [launch, code, variables] = latest;
    if (launch != launches || code != run || !variables.start)
        latest = {launches, run, host::thread_variables_of(reinterpret_cast<const void*>(run))};
    variables.reset();
}

void forget_uses(Allocation& allocation) {
    const Address low = std::min(allocation.reads.low, allocation.writes.low);
    const Address high = std::max(allocation.reads.high, allocation.writes.high);
    if (!allocation.log.is_open() && low < high) std::fill(&arena.page(low), &arena.page(high - 1) + 1, PageHistory{});
    allocation.reads = allocation.writes = {}, allocation.log = {}, allocation.footprints.clear();
    allocation.in_launch = allocation.has_cached_stores = false;
}

// The fork may have caught a core in the middle of changing any of this, so it is made anew over the old, not emptied.
void abandon(Launch& launch) {
    Device& device = launch.device;
    std::construct_at(&device.history);
    auto on_first = std::move(device.findings.on_first);
    std::construct_at(&device.findings)->on_first = std::move(on_first);
    for (Allocation* allocation : launch.allocations)
        std::construct_at(&allocation->footprints), std::construct_at(&allocation->log)->close(device.history),
            forget_uses(*allocation);
    for (int slot = 0; slot < worker_count; ++slot) arena.release(arena.base + SLOT_SIZE * slot, SLOT_USED);
    std::memset(static_cast<void*>(windows), 0, sizeof windows), running_thread = 0;
    open_lines.abandon(), watch_the_host();
}

// A forked process has none of the threads, and so no launch, unless a kernel has forked it.
const bool forgets_workers = host::after_fork([] {
    if (current_core) return;
    if (running_launch) abandon(*std::exchange(running_launch, nullptr));
    std::construct_at(&idle_workers), worker_count = 0, std::construct_at(&launch_done);
    are_processors_taken = false;
});

} // namespace

Core::Core(Launch& launch, uint32_t id, const CoreInfo& info)
    : launch(launch), device(launch.device), id(id), info(info) {}

void Core::report(std::string_view rule, uint32_t site, const Facts& facts, uint32_t other_site) {
    if (chip.check) device.findings.add(rule, site, other_site, id, facts);
}

void Core::fail(std::string_view rule, uint32_t site, const Facts& facts, uint32_t other_site) {
    launch.stop();
    device.findings.add_stop(rule, site, other_site, id, facts);
    throw Stop();
}

Launch::Launch(Device& device, const LaunchPlan& plan)
    : device(device), plan(plan), cube_cores(CUBE_CORES_OF[plan.type]), vector_cores(VECTOR_CORES_OF[plan.type]) {}

Launch::~Launch() {
    for (Allocation* allocation : allocations) forget_uses(*allocation);
    device.history.clear();
    running_launch = nullptr;
}

void Launch::run() {
    running_launch = this, ++launches;
    if (device.pricing.is_on) {
        recording = std::make_unique<Recording>(device.pricing);
        recording->cube_cores = cube_cores, recording->vector_cores = vector_cores;
        recording->room = std::min(room(), plan.blocks), recording->chip_cores = {chip.cube_cores, chip.vector_cores};
    }
    device.history.tasks = plan.tasks;
    device.history.has_ended.assign(core_count(), false);
    device.history.horizon_of = [](int pipe) { return current_core->horizon(pipe); };
    if (recording && plan.tasks) {
        recording->graph = plan.tasks->graph, recording->room = 0;
        for (const TaskGraph::Task& task : recording->graph->tasks)
            recording->cores.emplace_back(*recording, task.is_cube, plan.site);
    }
    if (plan.closure_size && chip.check) watch_a_kernel();
    wake(pick());
    while (!launch_done.take_within(SECONDS_BETWEEN_NEWS)) chip.show_progress(ended_cores_, core_count());
    scouts.rule_out(), watch_the_host();
    running_thread = 0;
    settle_doubts();
    if (!stopped) check_counters();
    for (const auto& [site, useful] : useful_syncs)
        if (!useful && !stopped) device.findings.add("sync.redundant", site, 0, -1, {});
    if (stopped) drop_recording();
    for (const Allocation* allocation : recording ? std::span(allocations) : std::span<Allocation*>())
        recording->footprint.emplace_back(std::min(allocation->reads.low, allocation->writes.low) - device.memory.start,
                                          std::max(allocation->reads.high, allocation->writes.high) -
                                              device.memory.start);
    measure_checker();
}

void Launch::measure_checker() {
    if (checker_bytes) return;
    checker_bytes = device.history.size();
    for (const Allocation* allocation : allocations) checker_bytes += allocation->log.size();
}

int64_t Launch::room() const {
    return std::min(cube_cores ? chip.cube_cores : INT32_MAX,
                    vector_cores ? chip.vector_cores / vector_cores : INT32_MAX);
}

void Launch::drop_recording() {
    for (Task& task : resident_) task.core->record = nullptr;
    recording.reset();
}

// Blocks are dealt to the chip's cores in turn.
ModeState* Launch::modes_of(int64_t block, int index) {
    if (plan.tasks) return nullptr;
    const int64_t place = block % room();
    if (index < cube_cores) return &device.cube_modes[place];
    // A cube core's partners are the pair beside it, even where the kernel uses only one.
    return &device.vector_modes[(place * (cube_cores ? 2 : 1) + index - cube_cores) % chip.vector_cores];
}

Launch::Task* Launch::pick() {
    const auto first = [this](auto wanted) -> Task* {
        const auto found = std::ranges::find_if(resident_, wanted);
        return found == resident_.end() ? nullptr : &*found;
    };
    if (stopped) return scouts.rule_out(), first([](const Task& task) { return task.worker; });
    if (Task* task = first([](const Task& t) { return !t.polled_version && (!t.ready || t.ready()); })) {
        if (task->worker || uint64_t(std::ranges::count_if(resident_, &Task::worker)) < arena.slots) return task;
        device.findings.add("unsupported.address_space", plan.site, 0, -1, {{"value", arena.slots}});
        return stopped = true, pick();
    }

    if (plan.tasks && resident_.empty()) return start_graph_task();
    if (resident_.empty() && next_block_) measure_checker(), next_block_ = scouts.choose_block(next_block_);
    if (!plan.tasks && next_block_ < plan.blocks && std::ssize(unfinished_) < room()) {
        if (!resident_.empty()) scouts.rule_out();
        const int64_t block = next_block_++;
        unfinished_[block] = cores_per_block();
        for (int i = 0; i < cores_per_block(); ++i) {
            const bool is_cube = i < cube_cores;
            const CoreInfo info{
                block,   plan.blocks,   is_cube ? 0 : i - cube_cores, is_cube ? 1 : vector_cores, is_cube, 0,
                nullptr, plan.workspace};
            resident_.emplace_back().core = std::make_unique<Core>(*this, block * cores_per_block() + i, info);
            if (recording)
                resident_.back().core->record = &recording->cores.emplace_back(*recording, is_cube, plan.site);
        }
        return pick();
    }
    if (Task* task = first([this](const Task& t) { return t.polled_version && t.polled_version != global_version; }))
        return task;
    if (Task* task = first([](const Task& t) { return t.can_go_on; })) return task->can_go_on = false, task;
    if (Task* task = first([](const Task& t) { return t.polled_version; })) return task;
    if (resident_.empty()) return nullptr;
    report_deadlock();
    return pick();
}

// A task never waits for another that has started, so each runs to its end before the next begins.
Launch::Task* Launch::start_graph_task() {
    if (next_block_ == plan.blocks) return nullptr;
    const uint32_t id = plan.tasks->sequence[next_block_++];
    plan.tasks->start(id), unfinished_[id] = 1;
    const CoreInfo info{id, plan.blocks, 0, 1, plan.tasks->graph->tasks[id].is_cube, 0, nullptr, plan.workspace};
    Task& task = resident_.emplace_back();
    task.core = std::make_unique<Core>(*this, id, info);
    if (recording) task.core->record = &recording->cores[id];
    return &task;
}

// A race may be the cause, so it comes first.
void Launch::stop() { stopped = true, settle_doubts(); }

void Launch::settle_doubts() {
    for (const Task& task : resident_)
        if (const std::optional<Spin>& spin = task.core->spin)
            for (const auto& [site, round] : spin->first_rounds)
                if (spin->includes(site)) polling.sites.insert(site);
    polling.settle(device.findings);
    scratch.settle(device.findings);
}

void Launch::report_deadlock() {
    stop();
    // A held pipe may be why a flag never reaches the other cores, so it comes first.
    for (Task& task : resident_) {
        try {
            if (!task.rule.empty() && task.core->awaited_flags.empty()) task.core->require_moving(~0u, 0);
        } catch (const Stop&) {
        }
    }
    for (Task& task : resident_) {
        if (task.rule.empty()) continue;
        task.facts.insert(task.facts.end(), {{"started", next_block_}, {"resident", std::ssize(resident_)}});
        device.findings.add_stop(task.rule, task.site, 0, task.core->id, task.facts);
    }
}

void Launch::wake(Task* task) {
    if (!task) return launch_done.give();
    if (!task->worker) {
        if (idle_workers.empty()) {
            idle_workers.push_back(new Worker{arena.base + SLOT_SIZE * worker_count++});
            arena.commit(idle_workers.back()->slot, SLOT_USED);
        }
        task->worker = idle_workers.back();
        if (!std::exchange(task->worker->has_thread, true)) std::thread(work, task->worker).detach();
        idle_workers.pop_back();
        task->worker->task = task;
    }
    task->worker->turn.give();
}

void Launch::forget_threads() {
    for (Worker*& worker : idle_workers) worker = new Worker{worker->slot};
}

void Launch::work(Worker* worker) {
    prepare_thread_for_crashes();
    for (;;) {
        worker->turn.take();
        Task* task = worker->task;
        // A core that has not started yet can take over this thread, whose memories are still in the host's cache.
        do task = task->core->launch.execute(*task, *worker);
        while (task && !task->worker);
        idle_workers.push_back(worker);
        wake(task);
    }
}

__attribute__((noinline)) Launch::Task* Launch::execute(Task& task, Worker& worker) {
    Core& core = *task.core;
    task.worker = &worker;
    core.info.base = worker.slot;
    core.stack_top = uintptr_t(__builtin_frame_address(0));
    for (int memory = int(Memory::UB); memory < MEMORY_COUNT; ++memory)
        if (const uint64_t size = chip.memory_sizes[memory]; size > worker.poisoned[memory])
            std::memset(at(core.base(Memory(memory))), POISON, worker.poisoned[memory] = size);
    running_thread = pthread_self();
    current_core = &core;
    trace_start_of_core(core);
    ModeState* const modes = modes_of(core.info.block, core.id % cores_per_block());
    for (const Register name : modes ? KEPT_REGISTERS : std::span<const Register>())
        if (const int64_t left = (*modes)[name]; left != core.register_at(name))
            core.set_register(name, left, modes->sites[int(name)]), core.inherited |= 1ull << int(name);
    const auto run = core.info.is_cube ? plan.run_on_cube : plan.run_on_vector;
    if (plan.closure_size) reset_block_locals(run);
    try {
        if (!_setjmp(core.exit)) run(plan.closure);
        core.end_loop();
        core.close_windows();
        if (!stopped) core.finish();
    } catch (const Stop&) {
    }
    core.close_windows();
    if (const auto wild = std::exchange(core.wild_access, {}))
        device.findings.add_stop("bounds.pointer", wild->site, 0, core.id, {{"address", wild->address}});
    // A vector function that was cut short has not said what it has written.
    if (core.function) core.touched[int(Memory::UB)] = core.base(Memory::UB) + chip.memory_sizes[int(Memory::UB)];
    if (core.spin) core.end_spin();
    trace_end_of_core(core);
    if (Allocation* workspace = device.memory.find(Address(core.info.workspace))) workspace->mark_as_workspace();
    current_core = nullptr;
    // A core that has faulted is reset.
    if (modes) *modes = stopped ? ModeState() : ModeState{core.registers, core.register_sites};

    for (int memory = int(Memory::UB); memory < MEMORY_COUNT; ++memory) {
        const Address start = core.base(Memory(memory)), end = std::max(start, core.touched[memory]);
        wait_for_mmad(start, end, true);
        std::memset(at(start), POISON, end - start);
        set_defined(start, end - start, false);
        device.history.forget(start, end);
    }
    if (core.record) core.record->close();
    instructions += core.instructions, device.history.has_ended[core.id] = true, ++ended_cores_;
    if (--unfinished_[core.info.block] == 0) unfinished_.erase(core.info.block);
    resident_.remove_if([&](const Task& other) { return &other == &task; });
    return pick();
}

Core* Launch::resident(uint32_t id) {
    const auto found = std::ranges::find_if(resident_, [&](const Task& task) { return task.core->id == id; });
    return found == resident_.end() ? nullptr : found->core.get();
}

Launch::Task& Launch::task_of(const Core& core) {
    const auto found = std::ranges::find_if(resident_, [&](const Task& task) { return task.core.get() == &core; });
    // To the back, so that the others get their turns first.
    resident_.splice(resident_.end(), resident_, found);
    return *found;
}

void Launch::switch_from(Task& task, Task* next) {
    task.core->close_windows();
    if (next != &task) {
        Worker* worker = task.worker;
        wake(next);
        worker->turn.take();
        running_thread = pthread_self();
    }
    task.ready = nullptr, task.rule = {}, task.polled_version = 0;
    if (stopped) throw Stop();
}

void Launch::wait(Core& core, std::function<bool()> ready, std::string_view rule, uint32_t site, Facts facts,
                  bool can_go_on) {
    if (ready()) return;
    Task& task = task_of(core);
    // Work that stands behind a cross-core flag may be what the others are waiting for.
    while (!core.awaited_flags.empty() && !rule.empty()) {
        if (core.release_held(); ready()) return;
        task.ready = [&] { return ready() || core.has_flag_come(); }, task.rule = rule, task.site = site;
        task.facts = facts, task.can_go_on = can_go_on;
        switch_from(task, pick());
        if (can_go_on && !std::exchange(task.can_go_on, false)) return;
    }
    if (ready()) return;
    task.ready = std::move(ready), task.rule = rule, task.site = site, task.facts = std::move(facts);
    task.can_go_on = can_go_on;
    switch_from(task, pick());
    task.can_go_on = false;
}

bool Launch::yield(Core& core) {
    Task& task = task_of(core);
    const uint64_t version = task.polled_version = global_version;
    switch_from(task, pick());
    return global_version != version;
}

} // namespace ascsim
