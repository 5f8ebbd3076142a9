// Keeps Ctrl-C from the main thread's handler for a while. A second one ends the process.
#pragma once
#include <signal.h>
#include <unistd.h>

namespace ascsim::host {

class HeldInterrupt {
public:
    HeldInterrupt() {
        thread_local const bool is_main = gettid() == getpid();
        if (!is_main || is_holding_ || sigaction(SIGINT, nullptr, &outer_)) return;
        if (outer_.sa_handler == SIG_DFL || outer_.sa_handler == SIG_IGN) return;
        struct sigaction own = {};
        own.sa_handler = [](int) { has_come_ = 1; };
        own.sa_flags = SA_RESETHAND;
        is_holding_ = holds_ = !sigaction(SIGINT, &own, nullptr);
    }
    HeldInterrupt(const HeldInterrupt&) = delete;
    ~HeldInterrupt() {
        if (!holds_) return;
        sigaction(SIGINT, &outer_, nullptr);
        is_holding_ = false;
        if (has_come_) has_come_ = 0, ::raise(SIGINT);
    }

    bool holds() const { return holds_; }
    // For one that came just before.
    void add() { has_come_ = 1; }

private:
    static inline volatile sig_atomic_t has_come_ = 0;
    static inline bool is_holding_ = false;
    bool holds_ = false;
    struct sigaction outer_;
};

} // namespace ascsim::host
