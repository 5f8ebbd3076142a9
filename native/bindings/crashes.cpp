// Turns a crash, or the signal that ends a run's time, into a place in the user's source.
//
// Compiled code that Python has called is left by a jump, and the process goes on. A compiled program ends.
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <optional>

#include "bindings/forks.h"
#include "bindings/interpreter.h"
#include "host/signals.h"
#include "host/threads.h"

namespace ascsim {
namespace {

struct Crash {
    int signal = 0;
    bool is_overflow = false;
    Site site;

    nb::object to_python() const {
        if (!signal) return nb::none();
        return nb::make_tuple(signal, is_overflow, sites.intern(site));
    }
};

struct GuardedCall {
    std::jmp_buf exit;
    Crash crash;
};

std::optional<host::SharedFile> programs_log;
std::atomic<bool> guards_kernel = false;
Crash kernels_crash;
thread_local GuardedCall* guarded_call = nullptr;
const bool forgets_kernel = host::after_fork([] {
    if (!current_core && guards_kernel.exchange(false)) host::release_signals();
});

// The heap may be damaged, so this allocates nothing. Paths go in hexadecimal, which needs no quoting.
void write_place(const Crash& crash) {
    static char line[1 << 17];
    int size = sprintf(line, "\n{\"signal\": %d, \"pid\": %d, \"in_kernel\": %d, \"is_overflow\": %d, \"frames\": [",
                       crash.signal, getpid(), current_core || (crash.signal == host::TIME_IS_UP && running_thread),
                       crash.is_overflow);
    for (const uintptr_t address : crash.site.frames) {
        const host::Module module = host::module_of(address);
        if (!module.path) continue;
        size += sprintf(line + size, "%s[\"", line[size - 1] == '[' ? "" : ",");
        for (int i = 0; module.path[i] && i < 4096; ++i) size += sprintf(line + size, "%02x", uint8_t(module.path[i]));
        size += sprintf(line + size, "\", %zu]", size_t(address - module.base));
    }
    size += sprintf(line + size, "]}\n");
    programs_log->append({line, size_t(size)});
}

// Only the kernel's own code is safe to leave at any point. Elsewhere the caller tries again.
void leave_kernel(Core& core, const host::Signal& signal) {
    const auto run = core.info.is_cube ? core.launch.plan.run_on_cube : core.launch.plan.run_on_vector;
    if (host::module_of(signal.pc) == host::module_of(uintptr_t(run)))
        core.launch.stopped = true, _longjmp(core.exit, 1);
}

void on_signal(const host::Signal& signal) {
    Core* core = programs_log || guards_kernel ? current_core : nullptr;
    if (signal.number == host::INTERRUPT) return core && guards_kernel ? leave_kernel(*core, signal) : signal.pass_on();
    if (const pthread_t thread = running_thread;
        signal.number == host::TIME_IS_UP && thread && thread != pthread_self())
        return host::send_signal(thread, signal.number);
    if (current_core && std::exchange(current_core->is_dividing_by_zero, false) &&
        signal.skip_division(current_core->quotient_stand_in))
        return;
    // A jump out of Python would keep its lock, and hang every other thread.
    if (core && PyGILState_Check()) core = nullptr;
    if (!core && !guarded_call && !programs_log) return signal.pass_on();

    Crash crash{signal.number, signal.is_stack_overflow()};
    signal.unwind(crash.site.frames);
    if (core && signal.is_bad_access() && !std::exchange(core->launch.stopped, true)) {
        core->wild_access = Core::WildAccess{sites.intern(crash.site), int64_t(signal.address)};
        _longjmp(core->exit, 1);
    }
    if (guarded_call && signal.number != host::TIME_IS_UP) guarded_call->crash = crash, _longjmp(guarded_call->exit, 1);
    if (!programs_log) kernels_crash = crash, core->launch.stopped = true, _longjmp(core->exit, 1);
    write_place(crash);
    signal.end_process();
}

// Gives the process over to a compiled program. Its crash writes a record to the run's log.
void host_program(nb::bytes path, uint64_t device, uint64_t inode) {
    programs_log = {strdup(path.c_str()), device, inode};
    prepare_thread_for_crashes();
    host::catch_signals(on_signal), host::catch_time_limit();
    keep_python_across_forks();
}

void guard_kernel() { guards_kernel = true, host::catch_signals(on_signal); }

// Returns its crash, if that was no finding.
nb::object release_kernel() {
    guards_kernel = false, host::release_signals();
    return std::exchange(kernels_crash, {}).to_python();
}

// Returns what a function of three pointers returns, and its crash.
nb::tuple call_guarded(uintptr_t function, uintptr_t first, uintptr_t second, uintptr_t third) {
    const host::SignalStack stack;
    GuardedCall call;
    GuardedCall* const outer = std::exchange(guarded_call, &call);
    volatile uint32_t result = 0;
    host::catch_signals(on_signal);
    {
        nb::gil_scoped_release unlocked;
        if (!_setjmp(call.exit))
            result = reinterpret_cast<uint32_t (*)(uintptr_t, uintptr_t, uintptr_t)>(function)(first, second, third);
        guarded_call = outer;
    }
    host::release_signals();
    return nb::make_tuple(uint32_t(result), call.crash.to_python());
}

} // namespace

void interrupt_compiled_kernel() {
    if (const pthread_t thread = running_thread; thread && guards_kernel) host::send_signal(thread, host::INTERRUPT);
}

// The thread lives as long as the process.
void prepare_thread_for_crashes() { new host::SignalStack; }

void bind_crashes(nb::module_& module) {
    module.def("host_program", host_program).def("call_guarded", call_guarded);
    module.def("guard_kernel", guard_kernel).def("release_kernel", release_kernel);
}

} // namespace ascsim
