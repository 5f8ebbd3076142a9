// The engine as Python sees it.
#include <dlfcn.h>
#include <link.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "bindings/python.h"
#include "kernels/kernels.h"

namespace nb = nanobind;

namespace ascsim {

const Kernels* kernels = &kernels_portable;

namespace {

using NamedFacts = std::map<std::string, int64_t>;
// A routine sees each byte as 16 bits, so that whatever moves a value moves its definedness with it.
constexpr uint16_t UNDEFINED = 0x100;
// A tensor as (address, buffer, memory, dtype), with the address as an Operand has it.
using Reference = std::tuple<uint64_t, uint32_t, int, int>;

// The fastest comes last.
std::vector<std::pair<std::string, const Kernels*>> usable_kernels() {
    std::vector<std::pair<std::string, const Kernels*>> usable{{"portable", &kernels_portable}};
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) usable.emplace_back("avx2", &kernels_avx2);
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
        usable.emplace_back("avx512", &kernels_avx512);
#endif
    return usable;
}

// Runs `call` with the interpreter's lock. A core's thread keeps its Python state, which is slow to make.
template <class Call> auto in_python(Call call) {
    if (current_core && !PyGILState_GetThisThreadState()) PyGILState_Ensure(), PyEval_SaveThread();
    nb::gil_scoped_acquire lock;
    try {
        return call();
    } catch (nb::python_error& error) {
        if (current_core && current_core->launch.stopped) throw Stop();
        error.discard_as_unraisable("ascsim");
        std::abort();
    }
}

// Rules and the names of facts are kept as views, so they must outlive any finding.
const char* lasting(const std::string& text) {
    static auto& kept = *new std::set<std::string>;
    return kept.insert(text).first->c_str();
}

Facts facts_of(const NamedFacts& named) {
    Facts facts;
    for (const auto& [name, value] : named) facts.emplace_back(lasting(name), value);
    return facts;
}

void connect(nb::handle on_host_call, nb::handle on_routine, nb::handle on_finding, nb::handle loop_around) {
    for (nb::handle callback : {on_host_call, on_routine, on_finding, loop_around}) callback.inc_ref();
    host_call = [=](const char* name, const int64_t* args, int count, const Site& site) {
        return in_python(
            [&] { return nb::cast<int64_t>(on_host_call(name, std::vector(args, args + count), site.frames)); });
    };
    chip.run_routine = [=](Step& step, const int64_t* params) {
        return in_python([&] {
            const std::vector values(params, params + step.info.params);
            return nb::cast<int64_t>(on_routine(nb::cast(&step, nb::rv_policy::reference), int(step.op), values));
        });
    };
    findings.on_first = [=](const Finding& finding, int core, const Facts& facts) {
        in_python([&] {
            on_finding(finding.rule, finding.site, finding.other_site, core, NamedFacts(facts.begin(), facts.end()));
        });
    };
    chip.loop_around = [=](uint32_t site) { return in_python([&] { return Loop(nb::cast<int>(loop_around(site))); }); };
}

void configure(int cube_cores, int vector_cores, std::vector<uint64_t> memory_sizes, std::vector<bool> legal_signatures,
               bool check, bool pedantic, int instruction_set) {
    chip.cube_cores = cube_cores, chip.vector_cores = vector_cores, chip.check = check, chip.pedantic = pedantic;
    chip.memory_sizes = std::move(memory_sizes), chip.legal_signatures = std::move(legal_signatures);
    kernels = usable_kernels().at(instruction_set).second;
}

// What TaskOrder is made from. Empty unless the launch is a graph's.
using Tasks = std::tuple<std::vector<int64_t>, std::vector<uint32_t>, std::vector<uint32_t>>;

nb::dict launch(int type, bool declared, bool auto_sync, int64_t blocks, uintptr_t closure, uintptr_t run_on_vector,
                uintptr_t run_on_cube, uintptr_t workspace, uint32_t site, const Tasks& tasks) {
    using Run = void (*)(void*);
    std::optional<TaskOrder> order;
    if (const auto& [packed, sequence, by_rank] = tasks; !packed.empty()) order.emplace(packed, sequence, by_rank);
    Launch launch({KernelMetaType(type), declared, auto_sync, blocks, (void*)closure, Run(run_on_vector),
                   Run(run_on_cube), at(workspace), site, order ? &*order : nullptr});
    {
        nb::gil_scoped_release unlocked;
        launch.run();
    }
    nb::list uses, counts;
    for (const Allocation* allocation : launch.allocations)
        for (const Allocation::Use* use : {&allocation->reads, &allocation->writes})
            if (use->low < use->high)
                uses.append(
                    nb::make_tuple(allocation->start, use->low, use->high, use == &allocation->writes, use->site));
    for (const Finding& finding : findings.take())
        counts.append(
            nb::make_tuple(finding.rule, finding.site, finding.other_site, finding.count, finding.cores.size()));
    nb::dict result;
    result["stopped"] = launch.stopped, result["cores"] = launch.core_count(),
    result["instructions"] = launch.instructions;
    result["checker_bytes"] = launch.checker_bytes, result["uses"] = uses, result["counts"] = counts;
    result["recording"] = std::move(launch.recording);
    return result;
}

// The site's instruction, and the module and offset of each return address.
nb::tuple describe_site(uint32_t id) {
    nb::list frames;
    for (const uintptr_t address : sites[id].frames) {
        Dl_info info;
        link_map* module;
        if (dladdr1((void*)address, &info, (void**)&module, RTLD_DL_LINKMAP))
            frames.append(nb::make_tuple(nb::bytes(info.dli_fname), address - module->l_addr));
    }
    return nb::make_tuple(sites[id].op, frames);
}

nb::bytes load(Step& step, int operand, int64_t offset, int64_t length, int64_t count, int64_t stride) {
    bool defined;
    {
        // A read of GM may be a poll, which lets other cores run.
        nb::gil_scoped_release unlocked;
        defined = step.read(operand, {offset, length, count, stride});
    }
    std::vector<uint16_t> cells(length * count);
    for (int64_t run = 0; run < count; ++run) {
        const Address start = step[operand].address + offset + run * stride;
        for (int64_t i = 0; i < length; ++i)
            cells[run * length + i] = at(start)[i] | (defined || defined_bits(start + i, 1) ? 0 : UNDEFINED);
    }
    return nb::bytes(cells.data(), 2 * cells.size());
}

void store(Step& step, int operand, int64_t offset, int64_t stride,
           nb::ndarray<const uint16_t, nb::ndim<2>, nb::c_contig> cells) {
    const int64_t count = cells.shape(0), length = cells.shape(1);
    step.write(operand, {offset, length, count, stride});
    const Address staging = step.core.staging();
    for (int64_t run = 0; run < count && length; ++run) {
        const uint16_t* row = cells.data() + run * length;
        std::copy_n(row, length, at(staging));
        set_defined(staging, length, true);
        for (int64_t i = 0; i < length; ++i)
            if (row[i] & UNDEFINED) set_defined(staging + i, 1, false);
        step.deliver(offset + run * stride, staging, length, operand);
    }
}

Reference reference_to(Step& step, int operand) {
    const Tensor& tensor = step[operand];
    return {tensor.address - (tensor.memory == Memory::GM ? 0 : step.origin(operand)), tensor.buffer,
            int(tensor.memory), int(tensor.dtype)};
}

int64_t issue_from(Step& step, int op, const std::vector<Reference>& tensors, std::vector<int64_t> params) {
    nb::gil_scoped_release unlocked;
    std::vector<Operand> operands;
    for (const auto& [address, buffer, memory, dtype] : tensors)
        operands.push_back({address, buffer, step.core.buffers.all.at(buffer).lease, Memory(memory), DType(dtype)});
    return issue(step.core, Op(op), step.site, operands.data(), params.data());
}

void await(Step& step, const SignalKey& key, int64_t count, int64_t waiters, const std::string& rule) {
    const char* name = lasting(rule);
    nb::gil_scoped_release unlocked;
    step.core.launch.await(step.core, key, count, waiters, name, step.site);
}

void bind_step(nb::module_& module) {
    nb::class_<Step> step(module, "Step");
    step.def("load", load).def("store", store).def("tensor", reference_to).def("issue", issue_from).def("wait", await);
    step.def("register", [](Step& s, int index) { return reinterpret_cast<const int64_t*>(&s.registers)[index]; });
    step.def("set_register",
             [](Step& s, int index, int64_t value) { reinterpret_cast<int64_t*>(&s.core.registers)[index] = value; });
    step.def("core", [](Step& s) {
        const CoreInfo& info = s.core.info;
        return std::tuple(info.block * info.ratio + info.sub_block, info.blocks * info.ratio, bool(info.is_cube));
    });
    step.def("report", [](Step& s, const std::string& rule, int operand, const NamedFacts& facts) {
        s.report(rule, operand, facts_of(facts));
    });
    step.def("fail", [](Step& s, const std::string& rule, int operand, const NamedFacts& facts) {
        s.fail(rule, operand, facts_of(facts));
    });
    step.def("signal",
             [](Step& s, const SignalKey& key, int pipe) { s.core.launch.signal(s.core, key, pipe, s.site); });
    step.def("next_round", [](Step& s, const SignalKey& key, bool shared) {
        return (shared ? s.core.launch.rounds : s.core.rounds)[key]++;
    });
    step.def("check_bounds", [](Step& s, int operand, int64_t offset, int64_t size) {
        s.check_global_bounds(operand, s[operand].address + offset, s[operand].address + offset + size, false);
    });
}

void copy(Address dst, Address src, int64_t size) {
    if (!arena.holds(dst) || !arena.holds(src)) {
        std::memmove(at(dst), at(src), size);
        if (arena.holds(dst)) set_defined(dst, size, true);
        return;
    }
    const std::vector<UndefinedBytes> before = global_memory.undefined_bytes(src, size);
    copy_bytes(dst, src, size);
    // The store that first left them uninitialised stays to blame.
    const auto stored = std::ranges::find_if(before, [](const UndefinedBytes& bytes) { return bytes.site; });
    if (stored != before.end()) global_memory.find(dst)->taint(dst, size, stored->site, stored->is_filler);
}

void bind_memory(nb::module_& module) {
    module.def("allocate", [](uint64_t size, uint32_t site) {
        const Allocation* allocation = global_memory.allocate(size, site);
        return allocation ? allocation->start : 0;
    });
    module.def("free", [](Address start, uint32_t site) { global_memory.free(*global_memory.find(start), site); });
    module.def("find_allocation", [](Address address) -> nb::object {
        const Allocation* found = global_memory.find(address);
        if (!found) return nb::none();
        return nb::make_tuple(found->start, found->end, found->site, found->freed, found->free_site);
    });
    module.def("copy", copy);
    module.def("fill", [](Address dst, int value, int64_t size) {
        std::memset(at(dst), value, size);
        if (arena.holds(dst)) set_defined(dst, size, true);
    });
    module.def("undefined_bytes", [](Address address, int64_t size) {
        nb::list found;
        for (const UndefinedBytes& bytes : global_memory.undefined_bytes(address, size))
            found.append(nb::make_tuple(bytes.site, bytes.first, bytes.last, bytes.count, bytes.is_filler));
        return found;
    });
}

} // namespace

NB_MODULE(_engine, module) {
    nb::set_leak_warnings(false);
    arena.reserve();
    module.attr("TABLE_VERSION") = TABLE_VERSION;
    nb::list names;
    for (const auto& [name, usable] : usable_kernels()) names.append(name);
    module.attr("INSTRUCTION_SETS") = names;
    nb::exception<Stop>(module, "Stop", PyExc_BaseException);
    bind_step(module);
    bind_memory(module);
    bind_python_kernels(module);
    bind_requests(module);
    bind_timing(module);
    module.def("configure", configure).def("connect", connect).def("launch", launch).def("site", describe_site);
    module.def("report_crashes_to", report_crashes_to);
    module.def("in_kernel", [] { return current_core != nullptr; });
    module.def("intern_site", [](const decltype(Site::frames)& frames) { return sites.intern({-1, frames}); });
}

} // namespace ascsim
