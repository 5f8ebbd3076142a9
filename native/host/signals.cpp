#include "host/signals.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "host/threads.h"

namespace ascsim::host {
namespace {

constexpr int CAUGHT[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, INTERRUPT};
// Large, because a kernel's finding is worded in Python while on this stack.
constexpr size_t SIGNAL_STACK = 4 << 20;
// How far below the stack pointer a function may write.
constexpr uintptr_t RED_ZONE = 64 << 10;

void (*handler)(const Signal&);
int catchers = 0;
struct sigaction outer_actions[NSIG];
Module foreign_modules[3];
// Asking for it allocates, so a handler cannot.
thread_local uintptr_t known_stack_top = 0;
thread_local jmp_buf* unwinding = nullptr;

void on_signal(int number, siginfo_t* info, void* context) {
    const Signal signal(number, info, context);
    if (unwinding && signal.is_bad_access()) _longjmp(*unwinding, 1);
    if (!unwinding) handler(signal);
}

void install(int number) {
    struct sigaction action{};
    action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
    sigaction(number, &action, &outer_actions[number]);
}

// By the modules' unwind tables, which see through code without frame pointers. Gives 0 if the stack is too damaged.
int trace(std::span<void*> found) {
    jmp_buf way_out;
    volatile int count = 0;
    unwinding = &way_out;
    if (!_setjmp(way_out)) count = backtrace(found.data(), found.size());
    unwinding = nullptr;
    return count;
}

} // namespace

Signal::Signal(int number, siginfo_t* info, void* context)
    : number(number), address(uintptr_t(info->si_addr)), info_(info), context_(context) {
    const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
    pc = machine.gregs[REG_RIP], frame = machine.gregs[REG_RBP], sp = machine.gregs[REG_RSP];
#elif defined(__aarch64__)
    pc = machine.pc, frame = machine.regs[29], sp = machine.sp;
#else
#error ascsim runs on x86-64 and aarch64
#endif
}

bool Signal::is_stack_overflow() const {
    return number == SIGSEGV && info_->si_code > 0 && address + RED_ZONE >= sp && address < known_stack_top;
}

bool Signal::skip_division([[maybe_unused]] int stand_in) const {
#if defined(__x86_64__)
    if (number != SIGFPE || info_->si_code != FPE_INTDIV) return false;
    // DIV or IDIV: prefixes, F6 or F7, a ModRM byte, and perhaps an index byte and a displacement.
    const uint8_t* code = reinterpret_cast<const uint8_t*>(pc);
    while (*code != 0xF6 && *code != 0xF7) ++code;
    const bool is_wide = uintptr_t(code) > pc && (code[-1] & 0xF8) == 0x48, is_bytes = *code++ == 0xF6;
    const int mode = *code >> 6, has_index = mode != 3 && (*code & 7) == 4, base = code[has_index] & 7;
    code += 1 + has_index + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
    greg_t* registers = static_cast<ucontext_t*>(context_)->uc_mcontext.gregs;
    // Compilers count on a 32-bit result having zeros above it.
    const greg_t ones = is_wide ? -1 : UINT32_MAX, dividend = registers[REG_RAX];
    registers[REG_RAX] = is_bytes ? (dividend & ~0xFFFF) | (dividend & 0xFF) << 8 | 0xFF : ones;
    if (!is_bytes) registers[REG_RDX] = dividend & ones;
    if (const greg_t other = 0x0101010101010101 * stand_in & ones; stand_in >= 0 && !is_bytes)
        registers[REG_RAX] = registers[REG_RDX] = other;
    registers[REG_RIP] = greg_t(code);
    return true;
#else
    return false; // Arm does not trap
#endif
}

void Signal::unwind(std::span<uintptr_t> addresses) const {
    size_t size = 0;
    const auto add = [&](uintptr_t address) {
        if (size < addresses.size() && !std::ranges::count(foreign_modules, module_of(address)))
            addresses[size++] = address;
    };
    add(pc + 1); // as a return address would be
    void* found[64];
    void** const end = found + trace(found);
    if (void** next = std::find(found, end, (void*)pc); end - next > 1) {
        while (++next != end) add(uintptr_t(*next));
        return;
    }
    for (uintptr_t link = frame, low = sp;
         link >= low && link < known_stack_top - 16 && known_stack_top && link % 16 == 0;
         low = link + 16, link = reinterpret_cast<uintptr_t*>(link)[0])
        add(reinterpret_cast<uintptr_t*>(link)[1]);
}

void Signal::pass_on() const {
    const struct sigaction& outer = outer_actions[number];
    if (outer.sa_handler != SIG_DFL && outer.sa_handler != SIG_IGN)
        return outer.sa_flags & SA_SIGINFO ? outer.sa_sigaction(number, info_, context_) : outer.sa_handler(number);
    if (number != INTERRUPT) end_process();
}

void Signal::end_process() const {
    if (ftrylockfile(stdout) == 0) fflush_unlocked(stdout);
    // The time limit's own signal would dump core.
    signal(number, SIG_DFL), raise(number == TIME_IS_UP ? SIGKILL : number);
    _exit(128 + number);
}

void catch_signals(void (*given)(const Signal&)) {
    if (!std::exchange(handler, given)) {
        // The first call loads the unwinder, which a handler must not do.
        void* unused;
        backtrace(&unused, 1);
        const void* foreign[] = {dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), dlsym(RTLD_DEFAULT, "Py_Initialize"),
                                 (void*)install};
        std::ranges::transform(foreign, foreign_modules,
                               [](const void* inside) { return module_of(uintptr_t(inside)); });
    }
    if (catchers++ == 0) std::ranges::for_each(CAUGHT, install);
}

void release_signals() {
    if (--catchers == 0)
        for (const int number : CAUGHT) sigaction(number, &outer_actions[number], nullptr);
}

void catch_time_limit() { install(TIME_IS_UP); }

void send_signal(pthread_t thread, int number) { pthread_kill(thread, number); }

SignalStack::SignalStack()
    : own_{std::malloc(SIGNAL_STACK), 0, SIGNAL_STACK}, outer_top_(std::exchange(known_stack_top, stack_top())) {
    sigaltstack(&own_, &outer_);
}

SignalStack::~SignalStack() {
    sigaltstack(&outer_, nullptr);
    std::free(own_.ss_sp);
    known_stack_top = outer_top_;
}

Module module_of(uintptr_t address) {
    Dl_info info;
    link_map* module;
    if (!dladdr1((void*)address, &info, (void**)&module, RTLD_DL_LINKMAP)) return {};
    return {info.dli_fname, module->l_addr};
}

void SharedFile::append(std::span<const char> data) const {
    struct stat found;
    if (stat(path, &found) != 0 || found.st_dev != device || found.st_ino != inode) return;
    const int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    [[maybe_unused]] const ssize_t written = write(descriptor, data.data(), data.size());
    close(descriptor);
}

} // namespace ascsim::host
