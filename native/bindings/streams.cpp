// Pinned memory, and the bytes that streams are using, as device/streams.py sees them.
#include <nanobind/stl/map.h>

#include <atomic>

#include "bindings/interpreter.h"
#include "cores/host_side.h"

namespace ascsim {
namespace {

void add_rows(Uses& uses, Address allocation, Address address, int64_t width, int64_t rows, int64_t pitch, bool writes,
              uint32_t site) {
    uses.allocations[allocation][writes ? WRITE : READ].add({int64_t(address), width, rows, pitch}, site);
}

nb::list clashes(const Uses& uses, const StreamClock& before) {
    const std::vector<Pending::Clash> found = HostSide::locked()->pending.clashes(uses, before);
    nb::list list;
    for (const auto& [allocation, low, high, site, earlier_site, writes, wrote] : found)
        list.append(nb::make_tuple(allocation, low, high, site, earlier_site, writes, wrote));
    return list;
}

// Python forgets a C++ thread between its calls, and the system reuses the ids of threads that have ended.
uint64_t thread_number() {
    static std::atomic<uint64_t> threads = 0;
    thread_local const uint64_t number = ++threads;
    return number;
}

} // namespace

void bind_streams(nb::module_& module) {
    nb::class_<Uses> uses(module, "Uses");
    uses.def(nb::init()).def("add", add_rows).def("clashes", clashes);
    uses.def("drop", [](Uses& own, Address allocation) { own.allocations.erase(allocation); });
    uses.def("leave_pending", [](Uses& own, uint64_t stream, uint64_t task) {
        HostSide::locked()->pending.add(std::exchange(own, {}), stream, task);
    });
    module.def("finish_tasks",
               [](uint64_t stream, uint64_t tasks) { HostSide::locked()->pending.finish(stream, tasks); });
    module.def("allocate_pinned",
               [](uint64_t size, uint32_t site) { return HostSide::locked()->allocate(size, site); });
    module.def("free_pinned", [](Address start, uint32_t site) { HostSide::locked()->free(start, site); });
    module.def("thread_number", thread_number);
}

} // namespace ascsim
