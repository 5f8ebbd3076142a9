// Calling into Python from the engine.
#pragma once
#include <nanobind/nanobind.h>

#include "bindings/python.h"
#include "cores/script.h"
#include "tracing/hooks.h"

namespace nb = nanobind;

namespace ascsim {

using NamedFacts = std::map<std::string, int64_t>;

// Raises in Python if there is none, or if its launch has been stopped.
Core& running_core();
// The site of the present Python call stack.
uint32_t python_site(int op);

// What Python does next may depend on more than the arguments of its call.
inline void depends_on_data(Core& core) {
    if (core.script) core.script->is_repeatable = false;
}

// An integer's low 64 bits, or the address of a bytes object's contents.
inline uint64_t word_of(nb::handle value) {
    if (PyBytes_Check(value.ptr())) return uintptr_t(PyBytes_AS_STRING(value.ptr()));
    const uint64_t word = PyLong_AsUnsignedLongLongMask(value.ptr());
    if (word == ~0ull && PyErr_Occurred()) throw nb::python_error();
    return word;
}

// Runs `call` with the interpreter's lock. A core's thread keeps its Python state, which is slow to make.
template <class Call> auto in_python(Call call) {
    if (current_core && !PyGILState_GetThisThreadState()) PyGILState_Ensure(), PyEval_SaveThread();
    nb::gil_scoped_acquire lock;
    // NumPy clears the flag.
    if (current_core) may_have_made_nan = true;
    try {
        return call();
    } catch (nb::python_error& error) {
        // Stop and interruptions are no Exception. Any other would be a finding that was never worded.
        if (current_core && current_core->launch.stopped && !error.matches(PyExc_Exception)) throw Stop();
        error.discard_as_unraisable("ascsim");
        std::abort();
    }
}

} // namespace ascsim
