// The mutexes of dav-3510, which order the pipes of one core.
#include "cores/step.h"

namespace ascsim {
namespace {

constexpr int MUTEX_IDS = 28;

Mutex& mutex_of(Step& step, int64_t id) {
    step.core.mutexes.resize(MUTEX_IDS);
    return step.core.mutexes[id];
}

} // namespace

bool run_lock_mutex(Step& step, const lock_mutex_params& p) {
    Core& core = step.core;
    if (uint64_t(p.pipe) >= PIPE_COUNT) step.fail("parameter.pipe", -1);
    if (!core.has_pipe(p.pipe)) return true;
    Mutex& mutex = mutex_of(step, p.id);
    if (mutex.holder >= 0) step.fail("mutex.locked_twice", -1, {{"id", p.id}}, mutex.site);
    mutex.holder = p.pipe, mutex.site = step.site;
    core.submit(p.pipe, step.site, [&core, &mutex, pipe = p.pipe, turn = mutex.locks++] {
        if (mutex.unlocks < turn) return false;
        // Two sections on one pipe order nothing.
        Clock clock = mutex.clock;
        if (mutex.last_pipe == pipe) clock.own[pipe] = 0;
        return core.acquire(pipe, clock), true;
    });
    return true;
}

bool run_unlock_mutex(Step& step, const unlock_mutex_params& p) {
    Core& core = step.core;
    if (uint64_t(p.pipe) >= PIPE_COUNT) step.fail("parameter.pipe", -1);
    if (!core.has_pipe(p.pipe)) return true;
    Mutex& mutex = mutex_of(step, p.id);
    if (mutex.holder != p.pipe) step.fail("mutex.not_locked", -1, {{"id", p.id}}, mutex.holder >= 0 ? mutex.site : 0);
    mutex.holder = -1;
    core.submit(p.pipe, step.site, [&core, &mutex, pipe = p.pipe] {
        return mutex.clock = core.publish(pipe), mutex.last_pipe = pipe, ++mutex.unlocks, true;
    });
    return true;
}

bool run_take_mutex_id(Step& step, const take_mutex_id_params&) {
    while (step.result < MUTEX_IDS && std::exchange(mutex_of(step, step.result).is_taken, true)) ++step.result;
    if (step.result == MUTEX_IDS) step.fail("mutex.no_id_left", -1, {{"limit", MUTEX_IDS}});
    return true;
}

bool run_return_mutex_id(Step& step, const return_mutex_id_params& p) {
    return mutex_of(step, p.id).is_taken = false, true;
}

void Core::report_what_is_left_on() {
    for (const Mutex& mutex : mutexes)
        if (mutex.holder >= 0) report("mutex.left_locked", mutex.site, {{"id", &mutex - mutexes.data()}});
    for (const Register sizes : {Register::store_loop_sizes, Register::load_loop_sizes})
        if (register_at(sizes) != Registers().load_loop_sizes)
            report("vector.loops_left_on", register_sites[int(sizes)]);
}

} // namespace ascsim
