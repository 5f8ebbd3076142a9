// An Mmad's values may still be on their way when it returns.
#pragma once
#include "memory/arena.h"

namespace ascsim {

// Called before any access to a cube core's memories.
void wait_for_mmad(Address low, Address high, bool writes);

} // namespace ascsim
