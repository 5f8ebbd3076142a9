// Linked into an operator's host code: how Python calls one of its functions.
#include <stdexcept>

#include "register/tilingdata_base.h"

namespace {

struct Outcome {
    ASCSIM_MEMBERS_Outcome;
};

} // namespace

// Each of the user's functions begins here. Endless recursion then runs out of stack in this module, which is safe to
// leave, and not in malloc or Python with their locks held.
#define HOOK extern "C" __attribute__((no_instrument_function))
HOOK void __cyg_profile_func_enter(void*, void*) {
    volatile char room[64 << 10];
    for (int left = sizeof room; left; left -= 4096) room[left - 1] = 0;
}
HOOK void __cyg_profile_func_exit(void*, void*) {}

#pragma GCC visibility push(default)

extern "C" uint32_t ascsim_call(uint32_t (*function)(void*), void* context, Outcome* result) {
    ascsim::tiling_note = {}, ascsim::tiling_mirror = {};
    uint32_t status = ~0u;
    try {
        status = function(context);
    } catch (const std::exception& error) {
        snprintf(result->exception, sizeof result->exception, "an exception: %s", error.what());
    } catch (...) {
        strcpy(result->exception, "an exception");
    }
    result->note = ascsim::tiling_note;
    return status;
}

extern "C" const ascsim::TilingClass* ascsim_tiling_class(size_t index) {
    return index < ascsim::tiling_classes().size() ? &ascsim::tiling_classes()[index] : nullptr;
}
