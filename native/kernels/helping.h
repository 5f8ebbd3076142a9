// What the threads that help with large instructions have done.
#pragma once
#include <atomic>

namespace ascsim {

// In all, since this was last zeroed.
inline std::atomic<double> seconds_helped = 0;

} // namespace ascsim
