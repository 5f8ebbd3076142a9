// Turns a crash, or the signal that ends a run's time, into a place in the user's source.
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>

#include "bindings/interpreter.h"

namespace ascsim {
namespace {

// Large, because a kernel's finding is worded in Python while on this stack.
constexpr size_t SIGNAL_STACK = 4 << 20;
int crash_fd = -1;
thread_local uintptr_t known_stack_top = 0;

} // namespace

Site site_of(const ucontext_t& context) {
    const mcontext_t& machine = context.uc_mcontext;
#ifdef __x86_64__
    const uintptr_t pc = machine.gregs[REG_RIP], frame = machine.gregs[REG_RBP], sp = machine.gregs[REG_RSP];
#else
    const uintptr_t pc = machine.pc, frame = machine.regs[29], sp = machine.sp;
#endif
    Site site;
    if (frame >= sp && frame < known_stack_top && frame % 16 == 0)
        site = Sites::walk(-1, (void*)frame, known_stack_top);
    std::shift_right(site.frames.begin(), site.frames.end(), 1);
    site.frames[0] = pc + 1; // as a return address would be
    return site;
}

namespace {

// The heap may be damaged, so this allocates nothing. Paths go in hexadecimal, which needs no quoting.
void write_place(int number, const Site& site) {
    static char line[1 << 17];
    int size = sprintf(line, "\n{\"signal\": %d, \"in_kernel\": %d, \"frames\": [", number, current_core != nullptr);
    for (const uintptr_t address : site.frames) {
        Dl_info info;
        link_map* module;
        if (!dladdr1((void*)address, &info, (void**)&module, RTLD_DL_LINKMAP)) continue;
        size += sprintf(line + size, "%s[\"", line[size - 1] == '[' ? "" : ",");
        for (int i = 0; info.dli_fname[i] && i < 4096; ++i)
            size += sprintf(line + size, "%02x", uint8_t(info.dli_fname[i]));
        size += sprintf(line + size, "\", %zu]", size_t(address - module->l_addr));
    }
    size += sprintf(line + size, "]}\n");
    if (write(crash_fd, line, size) != size) _exit(128 + number);
}

void on_signal(int number, siginfo_t* info, void* context) {
    Core* core = current_core;
    if (const pthread_t thread = running_thread; number == SIGXCPU && thread && thread != pthread_self())
        return void(pthread_kill(thread, number));
    const Site site = site_of(*static_cast<ucontext_t*>(context));
    if (core && (number == SIGSEGV || number == SIGBUS) && !std::exchange(core->launch.stopped, true)) {
        core->device.findings.add("bounds.pointer", sites.intern(site), 0, core->id,
                                  {{"address", int64_t(info->si_addr)}});
        _longjmp(core->exit, 1);
    }
    write_place(number, site);
    if (ftrylockfile(stdout) == 0) fflush_unlocked(stdout);
    number == SIGXCPU ? ::raise(SIGKILL) : (signal(number, SIG_DFL), ::raise(number));
}

// A compiled kernel shares the caller's process, which must outlive its crash and its endless loop.
constexpr int CONTAINED[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU};
struct sigaction outer_actions[NSIG];
std::atomic<bool> is_containing = false;
int crash_signal = 0;
uint32_t crash_site = 0;

void* module_of(const void* address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fbase : nullptr;
}

void on_contained_signal(int number, siginfo_t* info, void* context) {
    Core* core = current_core;
    if (!core && number == SIGXCPU) return;
    if (!core) return sigaction(number, &outer_actions[number], nullptr), void(::raise(number));
    const Site site = site_of(*static_cast<ucontext_t*>(context));
    const LaunchPlan& plan = core->launch.plan;
    const auto run = core->info.is_cube ? plan.run_on_cube : plan.run_on_vector;
    // Only the kernel's own code is safe to leave at any point. The caller tries again.
    if (number == SIGXCPU && module_of((void*)site.frames[0]) != module_of((void*)run)) return;
    core->launch.stopped = true;
    if (number == SIGSEGV || number == SIGBUS) {
        core->device.findings.add("bounds.pointer", sites.intern(site), 0, core->id,
                                  {{"address", int64_t(info->si_addr)}});
    } else if (number != SIGXCPU) {
        crash_signal = number, crash_site = sites.intern(site);
    }
    _longjmp(core->exit, 1);
}

// Returns the signal that ended a kernel since the last call, or 0, and its site.
nb::tuple contain_crashes(bool on) {
    struct sigaction action{};
    action.sa_sigaction = on_contained_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (const int number : CONTAINED)
        on ? sigaction(number, &action, &outer_actions[number]) : sigaction(number, &outer_actions[number], nullptr);
    is_containing = on;
    return nb::make_tuple(std::exchange(crash_signal, 0), crash_site);
}

} // namespace

void interrupt_compiled_kernel() {
    if (const pthread_t thread = running_thread; thread && is_containing) pthread_kill(thread, SIGXCPU);
}

void prepare_thread_for_crashes() {
    if (crash_fd < 0) return;
    const stack_t stack{std::malloc(SIGNAL_STACK), 0, SIGNAL_STACK};
    sigaltstack(&stack, nullptr);
    known_stack_top = stack_top();
}

void report_crashes_to(int fd) {
    crash_fd = fd;
    prepare_thread_for_crashes();
    struct sigaction action{};
    action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU}) sigaction(number, &action, nullptr);
}

void bind_crashes(nb::module_& module) {
    module.def("report_crashes_to", report_crashes_to).def("contain_crashes", contain_crashes);
}

} // namespace ascsim
