// What the Matmul library needs to let one core work for another: signals, and instructions blamed on the caller.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.h"
#include "cores/forwarding.h"

namespace nb = nanobind;

namespace ascsim {
namespace {

nb::handle on_copy;

Core& running_core() {
    if (!current_core || current_core->launch.stopped) throw Stop();
    return *current_core;
}

// Words as for `issue`, after the site whose frames the instruction takes. Answers with its result and first word.
template <bool answers> nb::object issue_at(uint32_t caller, size_t op, const nb::args& given) {
    Core& core = running_core();
    std::array<int64_t, 2 * MAX_OPERANDS + 32> words{};
    const size_t count = OPS.at(op).operands.size();
    for (size_t i = 0; i < given.size(); ++i) words.at(i) = PyLong_AsUnsignedLongLongMask(given[i].ptr());
    if (PyErr_Occurred()) throw nb::python_error();
    Operand operands[MAX_OPERANDS];
    std::memcpy(operands, words.data(), count * sizeof(Operand));
    const uint32_t site = sites.intern({int(op), sites[caller].frames});
    int64_t result, *params = &words[2 * count];
    {
        nb::gil_scoped_release unlocked;
        result = issue(core, Op(op), site, operands, params);
    }
    return answers ? nb::object(nb::make_tuple(result, params[0])) : nb::int_(result);
}

bool pass_on(Op op, uint32_t site, const Operand* operands, const int64_t* params) {
    nb::gil_scoped_acquire lock;
    std::vector<uint64_t> words(4);
    std::memcpy(words.data(), operands, 2 * sizeof(Operand));
    words.insert(words.end(), params, params + OPS[int(op)].params);
    try {
        return nb::cast<bool>(on_copy(int(op), site, words));
    } catch (nb::python_error& error) {
        if (current_core->launch.stopped) throw Stop();
        error.discard_as_unraisable("ascsim");
        std::abort();
    }
}

} // namespace

void bind_requests(nb::module_& module) {
    module.def("issue_at", issue_at<false>).def("ask_at", issue_at<true>);
    module.def("on_copy_to_l1", [](nb::handle callback) { on_copy = callback.inc_ref(), forward_copy = pass_on; });
    module.def("cores_of_block", [] {
        const Launch& launch = running_core().launch;
        return nb::make_tuple(launch.cube_cores, launch.vector_cores);
    });
    module.def("fail_at", [](uint32_t site, const char* rule, int64_t words) {
        running_core().fail(rule, site, {{"words", words}});
    });
    module.def("memory_size", [](size_t memory) { return running_core().chip.memory_sizes.at(memory); });
    module.def("spend", [](double cycles) {
        if (CoreRecord* record = running_core().record) record->scalar_cycles += cycles;
    });
    module.def("signal", [](const SignalKey& key, int pipe, uint32_t site) {
        Core& core = running_core();
        nb::gil_scoped_release unlocked;
        core.launch.signal(core, key, pipe, site);
    });
    module.def("await_signal", [](const SignalKey& key, int64_t count, uint32_t site) {
        Core& core = running_core();
        nb::gil_scoped_release unlocked;
        core.current_site = site;
        core.launch.await(core, key, count, 1, "deadlock.matmul_answer", site);
    });
    // Orders nothing: `await_signal` does that afterwards.
    module.def("wait_for_any", [](const std::vector<SignalKey>& keys, uint32_t site) {
        Core& core = running_core();
        nb::gil_scoped_release unlocked;
        const auto is_sent = [&](const SignalKey& key) { return core.launch.signals.contains(key); };
        core.launch.wait(core, [&] { return std::ranges::any_of(keys, is_sent); }, "deadlock.matmul_request", site, {});
    });
}

} // namespace ascsim
