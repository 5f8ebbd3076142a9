// Copies of this process that work for it for a while, and leave no trace but in the memory that they share with it.
#pragma once
#include <sys/types.h>

#include <atomic>
#include <cstdint>

namespace ascsim::host {

// Zeroed, and shared with the copies that are started later. Gives null if the host refuses.
void* share_memory(uint64_t size);
void unshare_memory(void* start, uint64_t size);

// Gives the copy's number, 0 in the copy, or -1. The copy has the calling thread alone, and ends with that thread.
// The program sees nothing of it: no fork handler runs, no signal comes, and `wait` passes it over. So it may find a
// lock held for ever, and nothing must wait for it without a limit. It sets `has_quit` if it crashes or quits.
pid_t start_copy(std::atomic<bool>& has_quit);
void stop_copy(pid_t copy);

inline std::atomic<bool>* quit_flag = nullptr;
inline bool is_copy() { return quit_flag; }
[[noreturn]] void end_copy();
// For what only the process itself can do.
inline void quit_if_copy() {
    if (is_copy()) *quit_flag = true, end_copy();
}
// What a copy prints goes nowhere.
bool copy_has_printed();

// A debugger would see nothing of a copy.
bool is_being_debugged();
// The most that the process has had in memory, in bytes.
uint64_t resident_size();

} // namespace ascsim::host
