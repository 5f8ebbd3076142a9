// How compiled code reaches the engine. Plain C++, so that a host compiler can include it without ascsim's driver.
#pragma once
#include <stdio.h>
#include <stdlib.h>

#include "ascsim/abi.h"

// Calls into the engine stay out of line and uninstrumented: that keeps compiles short and call sites exact.
#ifdef __clang__
#define ASCSIM_API inline __attribute__((noinline, nomerge, no_sanitize("thread")))
#else
#define ASCSIM_API inline __attribute__((noinline, no_sanitize("thread")))
#endif

namespace ascsim {

void* find_symbol(void* module, const char* name) __asm__("dlsym");

__attribute__((visibility("hidden"))) inline Windows closed_windows, *windows = &closed_windows;

ASCSIM_API const Api* connect() {
    const auto entry = reinterpret_cast<Connect>(find_symbol(nullptr, "ascsim_connect"));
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
ASCSIM_API const Api& api() { return *(known_api ? known_api : known_api = connect()); }

template <class... Arguments> ASCSIM_API int64_t call_host(const char* name, Arguments... arguments) {
    const int64_t words[] = {(int64_t)arguments..., 0};
    return api().host_call(name, words, sizeof...(arguments));
}

} // namespace ascsim
