// Names that the tiling headers give to plain host code. Ascend C has its own.
#pragma once
#include <stdint.h>

#ifndef ASCSIM_KERNEL_SOURCE
namespace matmul_tiling {
using half = double;
}
// A source that includes the kernel's headers too gets theirs.
namespace ascsim::host_constants {
constexpr uint32_t BLOCK_CUBE = 16, ONE_BLK_SIZE = 32;
constexpr int32_t CUBE_MAX_SIZE = 256;
} // namespace ascsim::host_constants
namespace AscendC {
using namespace ascsim::host_constants;
}
#endif
