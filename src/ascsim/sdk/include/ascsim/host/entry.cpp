// Linked into an operator's host code: how Python calls one of its functions and survives a crash there.
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

#include <stdexcept>

#include "register/tilingdata_base.h"

namespace {

// As in operators/host.py.
struct Outcome {
    int64_t signal;
    char exception[512];
    void* frames[16];
    ascsim::TilingNote note;
};

constexpr int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
struct sigaction outer[NSIG];
thread_local Outcome* outcome;
thread_local sigjmp_buf way_out;

void on_crash(int number) {
    if (!outcome) return sigaction(number, &outer[number], nullptr), void(raise(number));
    outcome->signal = number;
    backtrace(outcome->frames, 16);
    siglongjmp(way_out, 1);
}

} // namespace

// Stands in for each function whose source is for another chip.
extern "C" void ascsim_other_chip() { throw std::runtime_error("it calls code for another chip, which is not built"); }

#pragma GCC visibility push(default)

extern "C" uint32_t ascsim_call(uint32_t (*function)(void*), void* context, Outcome* result) {
    static char spare_stack[1 << 17];
    const stack_t stack{spare_stack, 0, sizeof spare_stack};
    stack_t outer_stack;
    struct sigaction action{};
    action.sa_handler = on_crash, action.sa_flags = SA_ONSTACK;
    // The first call loads the unwinder, which a signal handler must not do.
    backtrace(result->frames, 1);
    sigaltstack(&stack, &outer_stack);
    for (const int number : CRASHES) sigaction(number, &action, &outer[number]);
    outcome = result, ascsim::tiling_note = {}, ascsim::tiling_mirror = {};
    volatile uint32_t status = ~0u;
    if (!sigsetjmp(way_out, 1)) try {
            status = function(context);
        } catch (const std::exception& error) {
            snprintf(result->exception, sizeof result->exception, "an exception: %s", error.what());
        } catch (...) {
            strcpy(result->exception, "an exception");
        }
    outcome = nullptr, result->note = ascsim::tiling_note;
    for (const int number : CRASHES) sigaction(number, &outer[number], nullptr);
    sigaltstack(&outer_stack, nullptr);
    return status;
}

extern "C" const ascsim::TilingClass* ascsim_tiling_class(size_t index) {
    return index < ascsim::tiling_classes().size() ? &ascsim::tiling_classes()[index] : nullptr;
}
