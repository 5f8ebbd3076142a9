// Scripts as Python sees them, and the calls of compiled kernels that a script answers without entering Python.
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

// A call from a compiled kernel. Its key is all that Python would be told, but for the tensors' leases.
struct Call {
    std::string key;
    std::vector<Operand> owners;

    template <class T> void add(const T& value) { key.append(reinterpret_cast<const char*>(&value), sizeof value); }

    // Returns false for a call with an argument that no key stands for.
    bool describe(Core& core, const char* name, std::span<const Argument> arguments, void* frame) {
        key.clear(), owners.clear();
        for (const auto& [kind, is_result, word, size, extra] : arguments) {
            if (is_result) return false;
            add(uint8_t(kind)), add(uint32_t(size));
            if (kind == Kind::AS_LOCAL) {
                Operand place = owners.emplace_back(*at<Operand>(word));
                place.lease = 0, add(place), add(uint8_t(extra));
                key.append(at<char>(word) + sizeof place, extra - sizeof place);
            } else if (kind == Kind::AS_RECORD) {
                key.append(at<char>(word), size);
            } else if (kind <= Kind::AS_REAL || kind == Kind::AS_TYPE) {
                add(word);
            } else {
                return false;
            }
        }
        add(sites.capture(-1, frame, core.stack_top)), add(bool(core.info.pipe)), add(bool(core.info.is_cube));
        return key += name, true;
    }
};
// This thread's latest. It has no key if it cannot be known again.
thread_local Call call;

std::vector<Operand> operands_of(nb::handle given) {
    std::vector<Operand> operands;
    for (nb::handle operand : given) operands.push_back(nb::cast<const Operand&>(operand));
    return operands;
}

bool play(Script& script, uint32_t site, nb::handle given) {
    Core& core = running_core();
    const std::vector<Operand> owners = operands_of(given);
    nb::gil_scoped_release unlocked;
    return script.play(core, site, owners);
}

void answer_with(std::shared_ptr<Script> script, uint32_t site) {
    if (known_calls.size() == MAX_KNOWN_CALLS) known_calls.clear();
    if (!call.key.empty()) known_calls[std::exchange(call.key, {})] = {std::move(script), site};
}

} // namespace

bool play_known_call(Core& core, const char* name, std::span<const Argument> arguments, void* frame) {
    if (core.callbacks || !call.describe(core, name, arguments, frame)) return call.key.clear(), false;
    const auto found = known_calls.find(call.key);
    if (found == known_calls.end()) return false;
    // Another core may run meanwhile, and forget it.
    const KnownCall known = found->second;
    return known.script->play(core, known.site, call.owners);
}

void bind_scripts(nb::module_& module) {
    // Python holds each through a pointer of the engine's, so that the engine can let go without Python's lock.
    struct Held {
        std::shared_ptr<Script> script;
    };
    nb::class_<Held> type(module, "Script");
    type.def("__init__", [](Held* held, uint32_t site) { new (held) Held{std::make_shared<Script>(site)}; });
    type.def("start", [](Held& held) { running_core().script = held.script.get(); });
    type.def("finish", [](Held& held, nb::handle owners) {
        held.script->is_repeatable &= std::exchange(current_core->script, nullptr) == held.script.get();
        return held.script->finish(operands_of(owners)), held.script->is_repeatable;
    });
    type.def("play", [](Held& held, uint32_t site, nb::handle owners) { return play(*held.script, site, owners); });
    type.def("answer_this_call", [](Held& held, uint32_t site) { answer_with(held.script, site); });
    type.def_prop_ro("size", [](const Held& held) { return held.script->size(); });
    module.def("is_recording", [] { return running_core().script != nullptr; });
    module.def("depends_on_data", [] { depends_on_data(running_core()); });
    module.def("forget_known_calls", [] { known_calls.clear(); });
}

} // namespace ascsim
