// The C table that users' compiled code calls. No exception passes through their frames.
#include <utility>

#include "bindings/api.h"
#include "bindings/python.h"
#include "cores/host_side.h"
#include "cores/loops.h"
#include "cores/watch.h"
#include "host/memory.h"
#include "host/threads.h"

namespace ascsim {
namespace {

int64_t call_host(const char* name, const Argument* args, int count, void* frame) {
    Core* core = current_core;
    if (!core) return host_call(name, args, count, Sites::walk(-1, frame, host::stack_top()));
    const uintptr_t outer = std::exchange(calling_frame, uintptr_t(frame));
    const int64_t result = guarded(*core, [&]() -> int64_t {
        core->close_windows();
        if (play_known_call(*core, name, {args, size_t(count)}, frame)) return 0;
        if (!std::string_view(name).starts_with("library.")) host::quit_if_copy();
        return host_call(name, args, count, Sites::walk(-1, frame, core->stack_top));
    });
    return calling_frame = outer, result;
}

#define FRAME __builtin_frame_address(0)

int64_t api_issue(Op op, const Operand* operands, int64_t* params) {
    void* frame = FRAME;
    Core& core = running_core(frame);
    return guarded_in_a_loop(
        core, [&] { return Loop::issue(core, op, sites.capture(int(op), frame, core.stack_top), operands, params); });
}

__attribute__((noinline)) uint64_t load_with_checks(Operand element, void* frame, uintptr_t caller) {
    Core& core = running_core(frame);
    return guarded(core, [&] { return load_element(core, element, frame, caller); });
}

uint64_t api_load(Operand element) { return load_with_checks(element, FRAME, 0); }

// The callers' frames are there, since users' code keeps its frame pointers.
template <class T> uint64_t api_load_global(Operand element) {
    const uintptr_t caller = caller_of(FRAME);
    return load_again(element.address, sizeof(T), caller) ? *at<T>(element.address)
                                                          : load_with_checks(element, FRAME, caller);
}

void api_store(Operand element, uint64_t value) {
    void* frame = FRAME;
    Core& core = running_core(frame);
    guarded(core, [&] { store_element(core, element, value, frame); });
}

void* api_reference(Operand element) {
    void* frame = FRAME;
    Core& core = running_core(frame);
    return guarded(core, [&] { return reference_element(core, element, frame); });
}

void api_raw_access(const void* pointer, size_t size, int is_write, int shares_memory) {
    raw_access_from(FRAME, pointer, size, is_write, shares_memory);
}

int64_t api_host_call(const char* name, const Argument* args, int count) { return call_host(name, args, count, FRAME); }

CoreInfo* api_core() { return current_core ? &current_core->info : nullptr; }

void api_count_from(const uint64_t* counter) {
    if (current_core->record) current_core->record->count_from(counter);
}

} // namespace

void refuse_call_on_host(void* frame) { call_host("bridge.refusals:device_call_on_host", nullptr, 0, frame); }

void raw_access_from(void* frame, const void* pointer, size_t size, int is_write, int shares_memory) {
    const Address address = Address(pointer);
    if (Core* core = current_core) {
        if (!is_write && size <= 8 && load_again(address, size, caller_of(frame))) return;
        if (!arena.holds(address) && is_kernels_own(*core, address, is_write)) return;
        if (!arena.holds(address) && shares_memory) return core->launch.scouts.rule_out();
        // A pointer to nothing at all crashes, and is reported then.
        if (!arena.holds(address) && !host::is_mapped(address)) return guarded(*core, [] {});
        return guarded(*core,
                       [&] { raw_access(*core, address, size, is_write, frame, is_write ? 0 : caller_of(frame)); });
    }
    const Argument args[] = {
        {Kind::AS_UINT, 0, int64_t(address), 8}, {Kind::AS_UINT, 0, int64_t(size), 8}, {Kind::AS_INT, 0, is_write, 4}};
    if (arena.is_on_a_device(address)) {
        if (!shares_memory) call_host("acl.memory:device_memory_on_host", args, 3, frame);
    } else if (arena.holds(address) && HostSide::locked()->is_wrong(address, size, is_write)) {
        if (HostSide::locked()->is_worth_reporting(Sites::walk(-1, frame, host::stack_top())))
            call_host("acl.memory:pinned_memory_misused", args, 3, frame);
    }
}

Api& api_table() {
    static Api api{
        &watch(),
        api_issue,
        api_load,
        api_store,
        api_reference,
        api_raw_access,
        api_host_call,
        api_core,
        &windows,
        &open_lines.quiet,
        api_count_from,
        {api_load_global<uint8_t>, api_load_global<uint16_t>, api_load_global<uint32_t>, api_load_global<uint64_t>}};
    return api;
}

extern "C" __attribute__((visibility("default"))) const Api* ascsim_connect(uint64_t abi_version,
                                                                            uint64_t table_version) {
    return abi_version == ABI_VERSION && table_version == TABLE_VERSION ? &api_table() : nullptr;
}

} // namespace ascsim
