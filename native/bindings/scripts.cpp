// Scripts as Python sees them, and the calls of compiled kernels that a script answers without entering Python.
#include <nanobind/stl/vector.h>

#include "bindings/interpreter.h"
#include "cores/script.h"

namespace ascsim {
namespace {

struct KnownCall {
    std::shared_ptr<Script> script;
    uint32_t site;
};
constexpr size_t MAX_KNOWN_CALLS = 1 << 16;
auto& known_calls = *new std::unordered_map<std::string, KnownCall>;

// A call from a compiled kernel. Its key is all that Python would be told, but for the tensors' leases and the
// floats.
struct Call {
    std::string key;
    std::vector<double> floats;
    std::vector<Operand> owners;

    template <class T> void add(const T& value) { key.append(reinterpret_cast<const char*>(&value), sizeof value); }

    // Returns false for a call with an argument that no key stands for.
    bool describe(Core& core, const char* name, std::span<const Argument> arguments, void* frame) {
        key.clear(), owners.clear(), floats.clear();
        for (const auto& [kind, is_result, word, size, extra] : arguments) {
            if (is_result) return false;
            add(uint8_t(kind)), add(uint32_t(size));
            if (kind == Kind::AS_LOCAL) {
                Operand place = owners.emplace_back(*at<Operand>(word));
                place.lease = 0, add(place), add(uint8_t(extra));
                key.append(at<char>(word) + sizeof place, extra - sizeof place);
            } else if (kind == Kind::AS_RECORD) {
                key.append(at<char>(word), size);
            } else if (kind == Kind::AS_REAL) {
                floats.push_back(std::bit_cast<double>(word));
            } else if (kind < Kind::AS_REAL || kind == Kind::AS_TYPE) {
                add(word);
            } else {
                return false;
            }
        }
        add(sites.capture(-1, frame, core.stack_top)), add(bool(core.info.pipe)), add(bool(core.info.is_cube));
        return key += name, true;
    }
    // For a script that holds for these floats alone.
    std::string exact_key() const {
        return key + '\0' + std::string(reinterpret_cast<const char*>(floats.data()), sizeof(double) * floats.size());
    }
};
// This thread's latest. It has no key if it cannot be known again.
thread_local Call call;

std::vector<Operand> operands_of(nb::handle given) {
    std::vector<Operand> operands;
    for (nb::handle operand : given) operands.push_back(nb::cast<const Operand&>(operand));
    return operands;
}

// Python holds each through a pointer of the engine's, so that the engine can let go without Python's lock.
struct Held {
    std::shared_ptr<Script> script;
};

bool play(Held& held, uint32_t site, nb::handle given, const std::vector<double>& floats) {
    Core& core = running_core();
    const std::vector<Operand> owners = operands_of(given);
    nb::gil_scoped_release unlocked;
    return held.script->play(core, site, owners, floats);
}

// Plays passes of a loop for as long as there is a script for the queues' state. Returns how many.
int64_t play_passes(const nb::dict& by_state, int64_t index, int64_t step, int64_t count) {
    Core& core = running_core();
    std::map<uint64_t, Script*> scripts;
    for (const auto [state, held] : by_state) scripts[nb::cast<uint64_t>(state)] = nb::cast<Held&>(held).script.get();
    nb::gil_scoped_release unlocked;
    for (int64_t done = 0;; ++done, index += step) {
        if (core.launch.stopped) throw Stop();
        const auto found = scripts.find(state_of_queues(core));
        if (done == count || found == scripts.end() || !found->second->play(core, 0, {}, std::array{double(index)}))
            return done;
    }
}

void answer_with(Held& held, uint32_t site, size_t floats) {
    if (known_calls.size() == MAX_KNOWN_CALLS) known_calls.clear();
    if (!call.key.empty() && (!floats || floats == call.floats.size()))
        known_calls[floats == call.floats.size() ? call.key : call.exact_key()] = {held.script, site};
    call.key.clear();
}

int add_number(Held& held, uint8_t dtype, nb::handle value) {
    Number number{DType(dtype)};
    number.is_real() ? void(number.real = nb::cast<double>(value)) : void(number.whole = word_of(value));
    return held.script->add_number(number);
}

} // namespace

bool play_known_call(Core& core, const char* name, std::span<const Argument> arguments, void* frame) {
    if (core.callbacks || !call.describe(core, name, arguments, frame)) return call.key.clear(), false;
    auto found = known_calls.find(call.key);
    const bool takes_floats = found != known_calls.end();
    if (!takes_floats && !call.floats.empty()) found = known_calls.find(call.exact_key());
    if (found == known_calls.end()) return false;
    // Another core may run meanwhile, and forget it.
    const KnownCall known = found->second;
    return known.script->play(core, known.site, call.owners, takes_floats ? call.floats : std::span<const double>());
}

void bind_scripts(nb::module_& module) {
    nb::class_<Held> type(module, "Script");
    type.def("__init__", [](Held* held, uint32_t site) { new (held) Held{std::make_shared<Script>(site)}; });
    type.def("start", [](Held& held) { running_core().script = held.script.get(); });
    type.def("finish", [](Held& held, nb::handle owners) {
        held.script->is_repeatable &= std::exchange(current_core->script, nullptr) == held.script.get();
        return held.script->finish(*current_core, operands_of(owners)), held.script->is_repeatable;
    });
    type.def("begin_pass", [](Held& held) { held.script->begin_pass(running_core()); });
    type.def("play", play, nb::arg(), nb::arg(), nb::arg() = std::vector<double>());
    type.def("answer_this_call", answer_with).def("add_number", add_number);
    type.def("add_arithmetic", [](Held& held, uint8_t how, uint8_t dtype, int a, int b) {
        return held.script->add_arithmetic(Arithmetic(how), DType(dtype), a, b);
    });
    type.def_prop_rw(
        "inner_site", [](Held& held) { return held.script->inner_site; },
        [](Held& held, uint32_t site) { held.script->inner_site = site; });
    type.def("mark_of", [](Held& held, int number) { return held.script->mark_of(number); });
    module.def("play_passes", play_passes).def("state_of_queues", [] { return state_of_queues(running_core()); });
    type.def_prop_ro("size", [](const Held& held) { return held.script->size(); });
    module.def("is_recording", [] { return running_core().script != nullptr; });
    module.def("depends_on_data", [] { depends_on_data(running_core()); });
    module.def("forget_known_calls", [] { known_calls.clear(); });
}

} // namespace ascsim
