#include "bindings/forks.h"

#include <Python.h>

#include "host/threads.h"

namespace ascsim {
namespace {

// If Python itself forks, it has done all this.
thread_local bool is_programs_fork;

void before() {
    if ((is_programs_fork = !PyGILState_Check())) PyGILState_Ensure(), PyOS_BeforeFork();
}

template <void (*resume)()> void after() {
    if (is_programs_fork) resume(), PyGILState_Release(PyGILState_UNLOCKED);
}

} // namespace

void keep_python_across_forks() {
    host::around_fork(before, after<PyOS_AfterFork_Parent>, after<PyOS_AfterFork_Child>);
}

} // namespace ascsim
