// Calling into Python from the engine.
#pragma once
#include <nanobind/nanobind.h>

#include "bindings/python.h"

namespace nb = nanobind;

namespace ascsim {

using NamedFacts = std::map<std::string, int64_t>;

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

} // namespace ascsim
