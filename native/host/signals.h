// The host's signals, and the registers and stack of the thread that one has stopped.
#pragma once
#include <signal.h>

#include <cstdint>
#include <span>

namespace ascsim::host {

// Asks a thread to leave what it is doing. One that comes too late does nothing, since the host ignores it by default.
constexpr int INTERRUPT = SIGURG;
constexpr int TIME_IS_UP = SIGXCPU;

class Signal {
public:
    Signal(int number, siginfo_t* info, void* context);

    const int number;
    const uintptr_t address; // of a bad access
    uintptr_t pc, frame, sp;

    bool is_bad_access() const { return number == SIGSEGV || number == SIGBUS; }
    bool is_stack_overflow() const;
    // If an integer division has trapped, has the thread go on after it, with a quotient of all ones and the dividend
    // as the remainder. A `stand_in` that is not negative fills both with that byte.
    bool skip_division(int stand_in) const;
    // Fills `addresses` with return addresses, innermost first. Those in the C library, in Python and in the engine
    // are left out.
    void unwind(std::span<uintptr_t> addresses) const;
    // To whatever handled it before `catch_signals`.
    void pass_on() const;
    [[noreturn]] void end_process() const;

private:
    siginfo_t* info_;
    void* context_;
};

// Crashes and INTERRUPT go to `handler`, until each call has been matched by one of `release_signals`.
void catch_signals(void (*handler)(const Signal&));
void release_signals();
// TIME_IS_UP too, for good.
void catch_time_limit();
void send_signal(pthread_t thread, int number);

// While it lives, the thread that made it can handle a signal with its own stack full.
class SignalStack {
public:
    SignalStack();
    SignalStack(const SignalStack&) = delete;
    ~SignalStack();

private:
    stack_t own_, outer_;
    uintptr_t outer_top_;
};

// The loaded module in which an address lies. `path` is null if there is none.
struct Module {
    const char* path = nullptr;
    uintptr_t base = 0;
    bool operator==(const Module&) const = default;
};
Module module_of(uintptr_t address);

// As SharedFile in host.py. A signal handler may append to it.
struct SharedFile {
    const char* path;
    uint64_t device, inode;
    void append(std::span<const char> data) const;
};

} // namespace ascsim::host
