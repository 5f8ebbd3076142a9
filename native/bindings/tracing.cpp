// The tracer and the search for NaN, as ascsim/tracing uses them.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings/interpreter.h"
#include "checker/pending.h"
#include "host/memory.h"
#include "tracing/probe.h"

namespace ascsim {
namespace {

// `tracer` points at it for as long as the engine has something to tell it.
Tracer* kept = nullptr;

void start(size_t limit, nb::handle wants, nb::handle on_step, bool lifetimes) {
    tracer = kept = kept ? kept : new Tracer;
    tracer->limit = limit, tracer->wants = nullptr, tracer->lifetimes.reset();
    if (lifetimes) tracer->lifetimes.emplace();
    if (wants.is_none()) return;
    // Python keeps them alive until it calls this again.
    tracer->wants = [=](uint32_t site) { return in_python([&] { return nb::cast<bool>(wants(site)); }); };
    tracer->on_step = [=](const TracedStep& step) {
        in_python([&] { on_step(nb::cast(&step, nb::rv_policy::reference)); });
    };
}

nb::list lifetimes() {
    nb::list found;
    for (const Lifetimes::OfCore& core : kept->lifetimes->cores) {
        for (const Lifetimes::Life& life : core.lives) {
            nb::list intervals;
            for (const auto& [first, last] : life.intervals)
                intervals.append(nb::make_tuple(first.time, last, first.site));
            if (life.memory != Memory::NONE)
                found.append(nb::make_tuple(int(life.memory), life.start, life.length, life.used, life.site,
                                            life.first_site, life.last_site, core.steps, intervals));
        }
    }
    return found;
}

nb::bytes bytes_of(const std::vector<uint8_t>& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

// The bytes of each element as the access read them, or None if any was uninitialised.
nb::list values_at(const TracedAccess& access, const std::vector<Address>& addresses, int64_t size) {
    std::map<Address, std::pair<size_t, int64_t>> runs;
    size_t position = 0;
    access.for_each_run([&](Address start, int64_t length) { runs[start] = {position, length}, position += length; });
    nb::list values;
    for (const Address address : addresses) {
        auto run = runs.upper_bound(address);
        while (run != runs.begin() && (--run, address + size > run->first + run->second.second)) continue;
        const size_t first = run->second.first + address - run->first;
        const bool is_known =
            address >= run->first && first + size <= access.bytes.size() &&
            (access.defined.empty() || !std::count(&access.defined[first], &access.defined[first] + size, 0));
        is_known ? values.append(nb::bytes(&access.bytes[first], size)) : values.append(nb::none());
    }
    return values;
}

// For each of the sorted addresses, the latest step before `before` that wrote it, or -1.
std::vector<int64_t> last_writers(int64_t before, int memory, const std::vector<Address>& addresses) {
    std::vector<int64_t> found(addresses.size(), -1);
    const int64_t extent = addresses.back() - addresses[0] + 1;
    for (int64_t left = found.size(), latest = before; left;) {
        const auto writers = tracer->writers(before, latest, -1, Memory(memory), addresses[0], extent, 1);
        if (writers.empty()) break;
        for (const TracedAccess& access : tracer->log[latest = writers[0]].accesses)
            if (access.writes && access.memory == Memory(memory))
                access.for_each_run([&](Address start, int64_t length) {
                    for (auto next = std::ranges::lower_bound(addresses, start);
                         next != addresses.end() && *next < start + length; ++next)
                        if (int64_t& writer = found[next - addresses.begin()]; writer < 0) writer = latest, --left;
                });
    }
    return found;
}

// The steps of the same core that came before, the latest first.
std::vector<int64_t> earlier_steps(int64_t index, size_t most) {
    const TracedStep& step = tracer->log.at(index);
    std::vector<int64_t> found;
    while (index-- && found.size() < most) {
        const TracedStep& other = tracer->log[index];
        if (other.op >= 0 && other.launch != step.launch) break;
        if (other.shares_core(step)) found.push_back(index);
    }
    return found;
}

// How often the core had run this instruction before, by site.
nb::dict earlier_sites(int64_t index) {
    std::map<uint32_t, int64_t> counts;
    for (const int64_t other : earlier_steps(index, SIZE_MAX))
        if (tracer->log[other].op == tracer->log[index].op) ++counts[tracer->log[other].site];
    nb::dict found;
    for (const auto& [site, count] : counts) found[nb::int_(site)] = count;
    return found;
}

// The step of the latest launch whose write to these bytes lies nearest to the address, or -1.
int64_t nearest_writer(Address address, Address low, Address high) {
    std::pair<uint64_t, int64_t> best{~0ull, -1};
    for (int64_t index = tracer->log.size(); index-- && tracer->log[index].launch == tracer->launch;)
        for (const TracedAccess& access : tracer->log[index].accesses)
            if (tracer->log[index].op >= 0 && access.writes && access.low < high && low < access.high &&
                access.memory == Memory::GM) {
                // One that stops short is the likelier cause than one that begins after it.
                const uint64_t distance = address < access.low ? access.low - address + (high - low)
                                                               : address - std::min(address, access.high - 1);
                best = std::min(best, {distance, index});
            }
    return best.second;
}

template <class Bits> Address first_nan_of(Address low, Address high, Bits infinity) {
    constexpr int64_t STRETCH = 4096;
    const auto magnitude = [](Address address) { return Bits(*at<Bits>(address) & std::numeric_limits<Bits>::max()); };
    for (high -= (high - low) % sizeof(Bits); low < high; low += STRETCH) {
        const Address end = std::min(low + STRETCH, high);
        Bits largest = 0;
        for (size_t i = 0; i < (end - low) / sizeof(Bits); ++i)
            largest = std::max(largest, magnitude(low + i * sizeof(Bits)));
        for (Address address = low; largest > infinity && address < end; address += sizeof(Bits))
            if (magnitude(address) > infinity && all_defined(address, sizeof(Bits))) return address;
    }
    return 0;
}

// Among what a launch wrote to one allocation. Uninitialised bytes look like NaN, and have findings of their own.
Address first_nan(const Uses& uses, Address allocation, Address low, Address high, int dtype) {
    std::vector<Footprint::Run> runs;
    if (const auto used = uses.allocations.find(allocation); used != uses.allocations.end())
        for (const auto& [kind, footprint] : used->second)
            if (kind != READ) std::ranges::copy(footprint.runs(), std::back_inserter(runs));
    if (runs.empty()) runs.push_back({low, high});
    std::ranges::sort(runs, {}, &Footprint::Run::start);
    for (const auto& [start, end, site] : runs)
        if (const Address found = DType(dtype) == DType::f32   ? first_nan_of<int32_t>(start, end, 0x7F800000)
                                  : DType(dtype) == DType::f16 ? first_nan_of<int16_t>(start, end, 0x7C00)
                                                               : first_nan_of<int16_t>(start, end, 0x7F80))
            return found;
    return 0;
}

// Puts back what the host had copied in before the latest launch, as far as the host still has it.
bool restore_upload(Address start) {
    const auto [target, source, size, value, launches_since] = Device::holding(start)->memory.find(start)->upload;
    if (!size || launches_since != 1 || (source && !(host::is_mapped(source) && host::is_mapped(source + size - 1))))
        return false;
    source ? std::memcpy(at(target), at(source), size) : std::memset(at(target), value, size);
    return true;
}

void bind_log(nb::module_& module) {
    using Access = TracedAccess;
    nb::class_<Access> access(module, "TracedAccess");
    access.def_ro("operand", &Access::operand).def_ro("writes", &Access::writes).def_ro("address", &Access::address);
    access.def_ro("low", &Access::low).def_ro("high", &Access::high).def_ro("buffer_site", &Access::buffer_site);
    access.def_ro("buffer_low", &Access::buffer_low).def_ro("buffer_high", &Access::buffer_high);
    access.def_prop_ro("memory", [](const Access& self) { return int(self.memory); });
    access.def_prop_ro("dtype", [](const Access& self) { return int(self.dtype); });
    access.def_prop_ro("bytes", [](const Access& self) { return bytes_of(self.bytes); });
    access.def_prop_ro("defined", [](const Access& self) { return bytes_of(self.defined); });
    access.def_prop_ro("spans", [](const Access& self) {
        nb::list spans;
        for (const Span& span : self.spans)
            spans.append(nb::make_tuple(span.offset, span.length, span.count, span.stride));
        return spans;
    });
    access.def("meets", &Access::meets).def("values_at", values_at);

    using Step = TracedStep;
    nb::class_<Step> step(module, "TracedStep");
    step.def_ro("op", &Step::op).def_ro("pipe", &Step::pipe).def_ro("site", &Step::site).def_ro("core", &Step::core);
    step.def_ro("launch", &Step::launch).def_ro("follows", &Step::follows).def_ro("params", &Step::params);
    step.def_ro("mask_site", &Step::mask_site).def_ro("atomic_site", &Step::atomic_site);
    step.def_ro("accesses", &Step::accesses);
    step.def_prop_ro("atomic_op", [](const Step& self) { return self.registers->atomic_op; });
    module.attr("HOST_COPY") = Step::HOST_COPY, module.attr("HOST_FILL") = Step::HOST_FILL;
}

} // namespace

void bind_tracing(nb::module_& parent) {
    nb::module_ module = parent.def_submodule("tracing");
    bind_log(module);
    module.def("start", start, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg() = false);
    module.def("lifetimes", lifetimes);
    module.attr("MAX_STEPS") = Lifetimes::MAX_STEPS;
    module.def("stop", [] { tracer = nullptr, delete std::exchange(kept, nullptr); });
    module.def("begin_launch", [](uint32_t number) { tracer->begin_launch(number); });
    module.def("is_full", [] { return tracer->is_full; }).def("length", [] { return tracer->log.size(); });
    module.def("step", [](size_t index) { return &tracer->log.at(index); }, nb::rv_policy::reference);
    module.def("last_writers", last_writers).def("nearest_writer", nearest_writer);
    module.def("writers", [](int64_t before, int64_t after, int memory, Address low, Address high, size_t most) {
        return tracer->writers(before, before, after, Memory(memory), low, high - low, most);
    });
    module.def("earlier_steps", earlier_steps).def("earlier_sites", earlier_sites);
    module.def("sources_of", [](size_t index, int memory, Address address, int64_t size, bool only_itself) {
        const TracedStep& step = tracer->log.at(index);
        nb::gil_scoped_release unlocked;
        return sources_of(step, {Memory(memory), address, size}, only_itself);
    });
    module.def("is_defined", all_defined).def("first_nan", first_nan).def("restore_upload", restore_upload);
    module.def("may_have_made_nan", [] { return std::exchange(may_have_made_nan, false); });
}

} // namespace ascsim
