// How compiled code reaches the engine. Plain C++, so that a host compiler can include it without ascsim's driver.
#pragma once
#include <stdio.h>
#include <stdlib.h>

#include "ascsim/abi.h"

// Calls into the engine stay out of line and uninstrumented: that keeps compiles short and call sites exact.
#ifdef __clang__
#define ASCSIM_API inline __attribute__((noinline, nomerge, no_sanitize("thread")))
// The vendor's compiler overloads by side, so a program may declare a host function like one of its built-ins.
#define ASCSIM_BUILT_IN __attribute__((enable_if(true, ""))) ASCSIM_API
#else
#define ASCSIM_BUILT_IN ASCSIM_API
#define ASCSIM_API inline __attribute__((noinline, no_sanitize("thread")))
#endif
// For their small helpers, which would otherwise stay calls too.
#define ASCSIM_HELPER inline __attribute__((always_inline, no_sanitize("thread")))

namespace ascsim {

void* find_symbol(void* module, const char* name) __asm__("dlsym");

__attribute__((visibility("hidden"))) inline Windows closed_windows, *windows = &closed_windows;

template <class Function> ASCSIM_API Function* find_function(const char* name) {
    return reinterpret_cast<Function*>(find_symbol(nullptr, name));
}

// Python may load a module before anything has needed the engine. Null in a process that cannot have one.
ASCSIM_API Connect find_engine() {
    const auto has_python = find_function<int()>("Py_IsInitialized");
    if (!find_symbol(nullptr, "ascsim_connect") && has_python && has_python()) {
        const int lock = find_function<int()>("PyGILState_Ensure")();
        if (!find_function<void*(const char*)>("PyImport_ImportModule")("ascsim.engine.native"))
            find_function<void()>("PyErr_Print")();
        find_function<void(int)>("PyGILState_Release")(lock);
    }
    return reinterpret_cast<Connect>(find_symbol(nullptr, "ascsim_connect"));
}

ASCSIM_API const Api* connect() {
    const Connect entry = find_engine();
    const Api* table = entry ? entry(ABI_VERSION, TABLE_VERSION) : nullptr;
    if (table) return windows = table->windows, table;
    fputs(entry ? "ascsim: this program was built by another version of ascsim; build it again\n"
                : "ascsim: this code runs only in a program that ascsim links: see `ascsim env`\n",
          stderr);
    exit(2);
}

// Set by GmAlloc: the host may address device memory, and a workspace has no system share.
inline bool is_cpu_debugging = false;

inline const Api* known_api = nullptr;
ASCSIM_HELPER const Api& api() { return *(known_api ? known_api : known_api = connect()); }

} // namespace ascsim
