// Kernels that are launched from Python: running a Python function on a core, and what that function may call.
#include <nanobind/stl/string.h>

#include "bindings/interpreter.h"
#include "host/threads.h"

namespace ascsim {
namespace {

// A Python call stack, innermost first. In a Site it stands as one made-up return address, which no module can hold.
using Stack = std::vector<std::pair<PyCodeObject*, int>>;
constexpr uintptr_t STACK_MARK = uintptr_t(1) << 63;
constexpr size_t MAX_DEPTH = 64;

struct StackHash {
    size_t operator()(const Stack& stack) const {
        size_t hash = 0;
        for (const auto& [code, offset] : stack) hash = (hash + uintptr_t(code) + offset) * 0x9E3779B97F4A7C15;
        return hash;
    }
};

// The interpreter's lock guards all of these.
auto& stack_numbers = *new std::unordered_map<Stack, uintptr_t, StackHash>;
auto& stacks = *new std::vector<const Stack*>;
auto& python_cores = *new std::map<unsigned long, Core*>; // by thread
const bool forgets_cores = host::after_fork([] { std::construct_at(&python_cores); });
nb::handle outside_kernel_error;

// A graph's instructions come from lines that ran long before. Python numbers those places, and names the current one.
constexpr uintptr_t PLACE_MARK = uintptr_t(1) << 62;
thread_local uintptr_t current_place = 0;

uintptr_t current_stack() {
    if (current_place) return PLACE_MARK | current_place;
    static Stack& stack = *new Stack;
    stack.clear();
    nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    while (frame && stack.size() < MAX_DEPTH) {
        auto* raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
        stack.emplace_back(PyFrame_GetCode(raw), PyFrame_GetLasti(raw));
        Py_DECREF(stack.back().first);
        frame = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
    }
    const auto [known, is_new] = stack_numbers.try_emplace(stack, STACK_MARK | stacks.size());
    if (is_new) {
        host::quit_if_copy(); // its number would mean nothing to the process
        for (const auto& [code, offset] : stack) Py_INCREF(code);
        stacks.push_back(&known->first);
    }
    return known->second;
}

// Looks to Sites::walk like a frame of compiled code: the outermost, unless a compiled kernel has called Python.
struct Frame {
    uintptr_t caller = calling_frame, return_address = current_stack();
    uint32_t site(int op) { return sites.capture(op, this, caller ? current_core->stack_top : 0); }
};

nb::list python_frames(uint32_t site) {
    nb::list frames;
    if (const uintptr_t number = sites[site].frames[0] ^ STACK_MARK; number < stacks.size())
        for (const auto& [code, offset] : *stacks[number])
            frames.append(nb::make_tuple(nb::handle(reinterpret_cast<PyObject*>(code)), offset));
    return frames;
}

// `body` must catch its own exceptions. What is left is an interruption that arrived as it ended.
void run_python(void* body) {
    thread_local bool has_state = false;
    if (!std::exchange(has_state, true)) PyGILState_Ensure(), PyEval_SaveThread();
    nb::gil_scoped_acquire lock;
    const unsigned long thread = PyThread_get_thread_ident();
    python_cores[thread] = current_core;
    calling_frame = 0; // a stopped kernel leaves its own behind
    Py_XDECREF(PyObject_CallNoArgs(static_cast<PyObject*>(body)));
    if (PyErr_Occurred()) PyErr_Clear(), current_core->launch.stopped = true;
    python_cores.erase(thread);
    // Withdrawing an exception that is not there leaves Python 3.11 looking for it for ever, which hangs a tracer.
    if (PyThreadState_Get()->async_exc) PyThreadState_SetAsyncExc(thread, nullptr);
}

uint64_t load(Operand element, nb::handle offset) {
    Core& core = running_core();
    element.address += word_of(offset);
    depends_on_data(core);
    Frame frame;
    nb::gil_scoped_release unlocked;
    return load_element(core, element, &frame);
}

// The same as a step of the script that is being recorded. Gives the bits, and their number in it.
nb::tuple load_for_script(Operand element, nb::handle offset) {
    Core& core = running_core();
    element.address += word_of(offset);
    Frame frame;
    uint64_t bits;
    {
        nb::gil_scoped_release unlocked;
        bits = load_element(core, element, &frame);
    }
    return nb::make_tuple(bits, core.script ? core.script->add_load(element, bits, frame.return_address) : 0);
}

// `kept` marks bits of the element's byte that stay as they are. They may be uninitialised, so they are not checked.
void store(Operand element, nb::handle offset, uint64_t value, uint8_t kept) {
    Core& core = running_core();
    element.address += word_of(offset);
    depends_on_data(core);
    Frame frame;
    nb::gil_scoped_release unlocked;
    kept ? store_bits(core, element, value, kept, &frame) : store_element(core, element, value, &frame);
}

// Runs a compiled kernel's callback. If that is stopped it must return here, not jump over Python's frames.
int64_t call_back(uintptr_t entry, uintptr_t function, const nb::args& given) {
    Core& core = running_core();
    core.script = nullptr; // what compiled code issues is not recorded, so that ends any script
    std::vector<int64_t> words;
    for (nb::handle value : given) words.push_back(word_of(value));
    nb::gil_scoped_release unlocked;
    std::jmp_buf outer_exit;
    std::memcpy(outer_exit, core.exit, sizeof outer_exit);
    const uintptr_t outer_frame = calling_frame;
    const uintptr_t outer_top = std::exchange(core.stack_top, uintptr_t(__builtin_frame_address(0)));
    volatile int64_t result = 0;
    ++core.callbacks;
    if (!_setjmp(core.exit)) result = reinterpret_cast<int64_t (*)(uintptr_t, int64_t*)>(entry)(function, words.data());
    std::memcpy(core.exit, outer_exit, sizeof outer_exit);
    --core.callbacks, core.stack_top = outer_top, calling_frame = outer_frame;
    if (core.launch.stopped) throw Stop();
    return result;
}

// A finding that the library has worded itself. Without a site, it is about the present call.
void report(const char* rule, std::string message, std::string fix, bool is_fatal, uint32_t site) {
    Core& core = running_core();
    depends_on_data(core);
    if (is_fatal || core.chip.check)
        core.device.findings.add(rule, site ? site : python_site(-1), 0, core.id, {},
                                 {{"message", message}, {"fix", fix}}, is_fatal);
    if (is_fatal) core.launch.stopped = true, throw Stop();
}

void spoil(const Operand& operand, uint64_t length) {
    Core& core = running_core();
    if (core.script) core.script->add_spoil(operand, length);
    mark_unwritten(core, operand, length);
}

// From any thread. It may take several calls to end a launch.
void interrupt(nb::handle exception_type) {
    for (const auto& [thread, core] : python_cores) {
        core->launch.stopped = true;
        PyThreadState_SetAsyncExc(thread, exception_type.ptr());
    }
    interrupt_compiled_kernel();
}

} // namespace

Core& running_core() {
    if (!current_core) outside_kernel_error();
    // The kernel may have caught the first Stop.
    if (current_core->launch.stopped) throw Stop();
    return *current_core;
}

uint32_t python_site(int op) { return Frame().site(op); }

void bind_python_kernels(nb::module_& module) {
    module.attr("RUN_PYTHON") = uintptr_t(&run_python);
    module.def("on_call_outside_kernel", [](nb::handle raise_error) { outside_kernel_error = raise_error.inc_ref(); });
    module.def("load", load).def("load_for_script", load_for_script).def("store", store).def("interrupt", interrupt);
    module.def("call_back", call_back).def("report", report).def("spoil", spoil);
    module.def("python_frames", python_frames).def("python_site", [] { return python_site(-1); });
    module.def("set_place", [](uintptr_t place) { current_place = place; });
    module.def("place_of",
               [](uint32_t site) { return sites[site].frames[0] >> 62 == 1 ? sites[site].frames[0] ^ PLACE_MARK : 0; });
    module.def("running_thread", [] { return (unsigned long)running_thread.load(); });
    module.def("stop_launch", [] { current_core->launch.stopped = true; });
    module.def("memory_size", [](size_t memory) { return running_core().chip.memory_sizes.at(memory); });
    module.def("spend", [](double cycles) {
        Core& core = running_core();
        if (core.script) core.script->add_spend(cycles);
        if (core.record) core.record->add_cycles(cycles);
    });
    module.def("cores_of_block", [] {
        const Launch& launch = running_core().launch;
        return nb::make_tuple(launch.cube_cores, launch.vector_cores);
    });
    module.def("core_info", [] {
        const CoreInfo& info = running_core().info;
        return nb::make_tuple(info.block, info.blocks, info.sub_block, info.ratio, bool(info.is_cube), info.base);
    });
}

} // namespace ascsim
