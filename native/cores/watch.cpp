#include "cores/watch.h"

#include <algorithm>

#include "cores/host_side.h"
#include "cores/launch.h"
#include "host/memory.h"
#include "host/threads.h"

namespace ascsim {

static Watch of_the_host() {
    static const uint8_t* const checked = HostSide::locked()->checked_granules();
    return {{arena.base, arena.size}, {}, {arena.part(DEVICES), arena.part_size}, checked};
}

Watch& watch() {
    static Watch current = of_the_host();
    return current;
}

void watch_a_kernel() { watch().pinned.size = 0, watch().watched = {0, ~0ull}, watch().loads = &open_lines.quiet; }
void watch_the_host() { watch() = of_the_host(); }

// The host's statics lie among the kernel's. An argument that points at one tells it apart.
static bool is_passed(Stretch arguments, Stretch bytes) {
    return std::ranges::any_of(std::span(at<const Address>(arguments.start), arguments.size / sizeof(Address)),
                               [&](Address word) { return bytes.holds(word); });
}

bool is_kernels_own(const Core& core, Address address, bool writes) {
    constexpr uint64_t REACH_OF_AN_ARGUMENT = 64;
    // Addresses wrap around, so all but the stack is one stretch.
    if (const Stretch stack{host::stack_top() - host::thread_stack_size(), host::thread_stack_size()};
        stack.holds(address))
        return watch().watched = {stack.start + stack.size, -stack.size}, true;
    // The library hands a callback its arguments on the heap.
    if (core.callbacks) return core.launch.scouts.rule_out(), true;

    const Stretch arguments{Address(core.launch.plan.closure), core.launch.plan.closure_size};
    Stretch own = arguments.holds(address) ? arguments : Stretch{Address(&core.info), sizeof core.info};
    bool is_static = false;
    if (!own.holds(address)) {
        thread_local std::vector<host::Segment> of_modules;
        auto found = std::ranges::find_if(of_modules, [&](auto& known) { return address - known.start < known.size; });
        if (found == of_modules.end()) {
            const host::Segment segment = host::module_segment(address);
            if (!segment.size) return false;
            found = of_modules.insert(found, segment);
        }
        own = {found->start, found->size}, is_static = found->holds_statics;
        if (is_static && writes) core.launch.scouts.rule_out();
        if (is_passed(arguments, own))
            return !is_passed(arguments, {address + 1 - REACH_OF_AN_ARGUMENT, REACH_OF_AN_ARGUMENT});
    }
    auto& quiet = watch().quiet;
    // The last place is for loads alone, so that the first store to a static is seen.
    if (is_static && !writes) return std::end(quiet)[-1] = own, true;
    std::shift_right(std::begin(quiet), std::end(quiet) - 1, 1);
    quiet[0] = own;
    return true;
}

} // namespace ascsim
