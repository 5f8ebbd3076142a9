// The one way for Python to issue an instruction. ascsim/engine/issuing.py describes the call.
#include "bindings/interpreter.h"

namespace ascsim {
namespace {

using namespace nb::literals;

// The keywords that are no parameter have these places.
enum { SITE = -1, WITHIN = -2 };
constexpr int64_t INSERTED = -1;
nb::handle keyword_places; // for each instruction, a dict

nb::object issue_given(int64_t caller, PyObject* const* given, size_t count, nb::handle keywords) {
    Core& core = running_core();
    const size_t op = count ? word_of(given[0]) : OPS.size();
    const OpInfo& info = OPS.at(op);
    const size_t first_param = 1 + info.operands.size();
    std::array<int64_t, MAX_PARAMS> params{};
    if (count < first_param || count > first_param + info.params)
        throw nb::type_error("wrong number of arguments for this instruction");
    Operand operands[MAX_OPERANDS];
    for (size_t i = 1; i < first_param; ++i) operands[i - 1] = nb::cast<const Operand&>(nb::handle(given[i]));
    const auto take = [&](size_t place, PyObject* value) {
        params[place] = word_of(value);
        // See Bits in kernel/tracing.py.
        if (core.script && !PyLong_CheckExact(value) && nb::hasattr(value, "pass_to_script"))
            core.script->pass_number(nb::cast<int>(nb::handle(value).attr("pass_to_script")()), place);
    };
    for (size_t i = first_param; i < count; ++i) take(i - first_param, given[i]);
    int64_t site = 0;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords.ptr()); ++i) {
        PyObject* name = PyTuple_GET_ITEM(keywords.ptr(), i);
        PyObject* found = PyDict_GetItem(PyList_GET_ITEM(keyword_places.ptr(), op), name);
        if (!found) nb::raise_type_error("this instruction has no parameter %s", PyUnicode_AsUTF8(name));
        const long place = PyLong_AsLong(found);
        place >= 0 ? take(place, given[count + i]) : void((place == SITE ? caller : site) = word_of(given[count + i]));
    }
    const int named_op = caller == INSERTED ? int(Op::Hint) : op;
    if (const Script* script = core.script; script && (script->site || script->inner_site))
        caller = script->site ? script->site : script->inner_site;
    if (!site) site = caller > 0 ? sites.intern({named_op, sites[caller].frames}) : python_site(named_op);
    int64_t result;
    {
        nb::gil_scoped_release unlocked;
        result = core.script ? core.script->issue(core, Op(op), site, operands, params.data())
                             : issue(core, Op(op), site, operands, params.data());
    }
    if (info.traits & GIVES_MEMORY) return nb::make_tuple(result, params[0], params[1], params[2]);
    return nb::int_(result);
}

// Bound without nanobind, which would build a tuple and a dict for each call.
PyObject* issue_entry(PyObject* caller, PyTypeObject*, PyObject* const* given, size_t count, PyObject* keywords) {
    try {
        return issue_given(PyLong_AsLong(caller), given, count, keywords).release().ptr();
    } catch (...) {
        // Throwing it again inside a bound function has nanobind translate it.
        return PyObject_CallNoArgs(nb::cpp_function([] { throw; }).ptr());
    }
}

void bind_operand(nb::module_& module) {
    nb::class_<Operand> type(module, "Operand");
    type.def(
        "__init__",
        [](Operand* self, nb::handle address, nb::handle memory, uint8_t dtype, uint32_t buffer, nb::handle lease) {
            *self = {word_of(address), buffer, uint16_t(word_of(lease)), Memory(word_of(memory)), DType(dtype)};
        },
        "address"_a, "memory"_a, "dtype"_a, "buffer"_a = 0, "lease"_a = 0);
    type.def_prop_ro("address", [](const Operand& self) { return int64_t(self.address); });
    type.def_prop_ro("memory", [](const Operand& self) { return int(self.memory); });
    type.def_prop_ro("dtype", [](const Operand& self) { return int(self.dtype); });
    type.def_ro("buffer", &Operand::buffer).def_ro("lease", &Operand::lease);
    type.def("moved", [](Operand self, nb::handle offset) { return self.address += word_of(offset), self; });
    type.def("viewed", [](Operand self, uint8_t dtype) { return self.dtype = DType(dtype), self; });
    type.def("unleased", [](Operand self) { return self.lease = 0, self; });
    type.def("marked", [](Operand self, uint32_t mark) { return self.buffer = mark, self; });
    type.def("__hash__", [](const Operand& self) { return self.address >> 1; });
    type.def(
        "__eq__", [](const Operand& a, const Operand& b) { return !std::memcmp(&a, &b, sizeof a); }, nb::is_operator());
}

} // namespace

void bind_issuing(nb::module_& module) {
    // Once code is warm, Python 3.11 calls a plain builtin from another bytecode, which would give a call two sites.
    static PyMethodDef entry{"issue", PyCFunction(reinterpret_cast<void*>(issue_entry)),
                             METH_METHOD | METH_FASTCALL | METH_KEYWORDS};
    module.def("issue_from",
               [](nb::int_ site) { return nb::steal(PyCMethod_New(&entry, site.ptr(), nullptr, &PyLong_Type)); });
    module.attr("INSERTED") = INSERTED;
    module.def("name_params", [](const nb::list& places) {
        for (nb::handle own : places) own["site"] = int(SITE), own["within"] = int(WITHIN);
        keyword_places = places.inc_ref();
    });
    bind_operand(module);
}

} // namespace ascsim
