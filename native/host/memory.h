// The host's address space. With the other files of this folder, these are the engine's only calls of the OS.
#pragma once
#include <cstdint>

namespace ascsim::host {

// Addresses with nothing behind them yet. Gives 0 if the host refuses.
uintptr_t reserve(uint64_t size);
// How much address space this process may have in all.
uint64_t address_limit();
// Makes reserved bytes usable. They read as zeros, and take memory only once they are touched.
void commit(uintptr_t start, uint64_t size);
// Makes usable bytes zeros again, and gives their whole pages back.
void zero(uintptr_t start, uint64_t size);
// For bytes that are zeros already: gives back the host's page tables too.
void discard(uintptr_t start, uint64_t size);
// Takes the faults of a large write at one go, where the host can.
void prepare_to_write(uintptr_t start, uint64_t size);
// For whole lines of the host that will not be read soon. It saves reading them first.
void copy_past_the_cache(uintptr_t dst, uintptr_t src, uint64_t size);
void prefer_huge_pages(uintptr_t start, uint64_t size, bool prefer = true);

// A stretch of a loaded module. `size` is 0 if there is none.
struct Segment {
    uintptr_t start = 0;
    uint64_t size = 0;
    bool holds_statics = false; // which every thread may change
};
Segment read_only_segment(uintptr_t address);
// Any of its stretches, or the calling thread's share of its thread-local variables.
Segment module_segment(uintptr_t address);

// The calling thread's share of a module's thread-local variables.
struct ThreadVariables {
    uint8_t* start = nullptr; // null until the thread has used one
    const uint8_t* initial = nullptr;
    uint64_t initial_size = 0, size = 0;

    void reset() const;
};
ThreadVariables thread_variables_of(const void* code);
bool is_mapped(uintptr_t address);

} // namespace ascsim::host
