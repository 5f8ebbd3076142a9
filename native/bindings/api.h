// What the entries of the C tables share.
#pragma once
#include "cores/launch.h"
#include "host/threads.h"

namespace ascsim {

// The rest is for the engine and Python, which are not safe to leave in the middle of a call.
inline const size_t KERNELS_STACK = host::thread_stack_size() / 8 * 7;

// Leaves the kernel without running its destructors, as a stopped core would.
template <class Call> auto guarded_in_a_loop(Core& core, Call call) {
    try {
        if (void* frame = __builtin_frame_address(0); core.stack_top - uintptr_t(frame) > KERNELS_STACK) [[unlikely]]
            core.fail("bounds.pointer", sites.capture(-1, frame, core.stack_top), {{"address", int64_t(frame)}});
        return call();
    } catch (const Stop&) {
    }
    _longjmp(core.exit, 1);
}

template <class Call> auto guarded(Core& core, Call call) {
    return guarded_in_a_loop(core, [&] { return core.end_loop(), call(); });
}

// Ends the program if the caller is no kernel.
[[gnu::cold]] void refuse_call_on_host(void* frame);

inline Core& running_core(void* frame) {
    if (!current_core) refuse_call_on_host(frame);
    return *current_core;
}

// Outside a vector function. `frame` is that of the entry which the hook has called.
void raw_access_from(void* frame, const void* pointer, size_t size, int is_write, int shares_memory);

Api& api_table();

} // namespace ascsim
