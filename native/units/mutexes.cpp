// The mutexes of dav-3510, which order the pipes of one core, and its CTRL register.
#include "cores/step.h"

namespace ascsim {
namespace {

constexpr int MUTEX_IDS = 28;

Mutex& mutex_of(Step& step, int64_t id) {
    step.core.mutexes.resize(MUTEX_IDS);
    return step.core.mutexes[id];
}

// A bit of CTRL, which is set when its register is not, if it is `is_inverted`.
struct ControlBit {
    int bit;
    Register name;
    bool is_inverted;
};
constexpr ControlBit CONTROL_BITS[] = {{48, Register::saturate_float, true},
                                       {50, Register::keeps_small_nan, false},
                                       {53, Register::saturate_integers, false},
                                       {59, Register::saturate_cast, true},
                                       {60, Register::saturates_globally, false}};
// By the codes in bits 6 to 8. Bits 9 and 10 have the operation.
constexpr DType ATOMIC_TYPES[] = {DType::f32, DType::f32, DType::f16,  DType::s16,
                                  DType::s32, DType::s8,  DType::bf16, DType::f32};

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

bool run_control_bits(Step& step, const control_bits_params& p) {
    Core& core = step.core;
    const Registers& registers = core.registers;
    uint64_t word = 0;
    if (registers.atomic_op)
        word = (std::find(ATOMIC_TYPES + 1, ATOMIC_TYPES + 7, DType(registers.atomic_type)) - ATOMIC_TYPES) << 6 |
               (registers.atomic_op - 1) << 9;
    for (const auto& [bit, name, is_inverted] : CONTROL_BITS)
        word |= uint64_t(bool(core.register_at(name)) != is_inverted) << bit;
    const uint64_t field = low_bits(std::max<int64_t>(p.high - p.low + 1, 0)) << p.low;
    step.result = (word & field) >> p.low;
    if (!p.stores) return true;
    word = (word & ~field) | (p.value << p.low & field);
    if (word >> 45 & 1 || (p.low <= 10 && p.high >= 9 && word >> 9 & 3 && !(word >> 6 & 7)))
        step.fail("unsupported.control_bits", -1);
    for (const auto& [bit, name, is_inverted] : CONTROL_BITS)
        if (field >> bit & 1) core.set_register(name, bool(word >> bit & 1) != is_inverted, step.site);
    if (field >> 6 & 31) {
        core.set_register(Register::atomic_op, word >> 6 & 7 ? (word >> 9 & 3) + 1 : 0, step.site);
        core.set_register(Register::atomic_type, int(ATOMIC_TYPES[word >> 6 & 7]), step.site);
    }
    return true;
}

} // namespace ascsim
