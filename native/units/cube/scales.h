// The scales of MmadMx, of which each has 32 elements along k. Those of a matrix lie at a sixteenth of its address.
#pragma once
#include "cores/step.h"

namespace ascsim {

// A tile has two scales for each of 16 rows of A, or columns of B.
constexpr int64_t SCALE_TILE = 32;

// They are kept behind their L0 buffer. A load of them comes with a load of the matrix, which shows the races of both.
inline Address scales_of(Step& step, int operand, int64_t length) {
    const Memory memory = step[operand].memory;
    const int64_t size = step.core.chip.memory_sizes[int(memory)];
    const int64_t offset = (step[operand].address - step.origin(operand)) / 16;
    if (offset + length > size / 16)
        step.fail("cube.scales", operand, {{"high", offset + length}, {"size", size / 16}});
    const Address start = step.origin(operand) + size + offset;
    step.core.touched[int(memory)] = std::max(step.core.touched[int(memory)], start + length);
    return start;
}

} // namespace ascsim
