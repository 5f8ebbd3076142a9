// Which of compiled code's own loads and stores reach the engine, and which of the host's memory a kernel may use.
#pragma once
#include "cores/core.h"

namespace ascsim {

// It follows the one core that is running, as `windows` does.
Watch& watch();

// While a kernel runs, every address is watched until it is found to be the kernel's own.
void watch_a_kernel();
void watch_the_host();

// For an address outside the arena. The chip gives a kernel its stack, its arguments, and its module's constants and
// statics.
bool is_kernels_own(const Core& core, Address address, bool writes);

} // namespace ascsim
