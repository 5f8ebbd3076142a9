// A vector core has no way into L1. Where it has registered a Matmul, the cube core makes such copies for it.
#pragma once
#include "cores/core.h"

namespace ascsim {

// Returns whether the copy was passed on.
inline bool (*forward_copy)(Op op, uint32_t site, const Operand* operands, const int64_t* params) = nullptr;

} // namespace ascsim
