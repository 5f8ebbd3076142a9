// On dav-3510 a core can write to the memories of the other kind of core in its block.
#pragma once
#include "cores/step.h"

namespace ascsim {

// Declares a write to operand 0 in the memory of the block's cube core, or of its vector core `index`, and points the
// operand there. Returns false if that core has ended, so that nothing can read the bytes.
bool write_to_partner(Step& step, int64_t index, Spans spans);

} // namespace ascsim
