// When the on-chip buffers of a launch's first block hold data that is still to be read.
#pragma once
#include "cores/step.h"

namespace ascsim {

// Time is the count of a core's instructions that use a tensor, in the order of the program.
class Lifetimes {
public:
    static constexpr uint32_t MAX_STEPS = 1 << 20;
    static constexpr size_t MAX_BUFFERS = 512;

    struct Moment {
        uint32_t time = 0, site = 0;
    };
    struct Interval {
        Moment first;
        uint32_t last;
    };
    struct Life {
        Memory memory = Memory::NONE;
        int64_t start = 0, length = 0, used = 0; // `used` counts from its start to the last byte touched
        uint32_t site = 0, first_site = 0, last_site = 0;
        std::vector<Interval> intervals;
    };
    // When 32 bytes were last written: all at once, or else each of them.
    struct Block {
        Moment written;
        std::vector<Moment> bytes;
    };
    struct OfCore {
        uint32_t steps = 0;
        std::vector<Life> lives;
        std::vector<Block> blocks[MEMORY_COUNT];
    };
    std::array<OfCore, 2> cores; // vector and cube

    void note(const Step& step, int operand, Spans spans, bool writes, bool is_first);
    void end(const Core& core);
    bool is_done(const Launch& launch) const { return ended_ >= (launch.cube_cores > 0) + (launch.vector_cores > 0); }

private:
    int ended_ = 0;
};

} // namespace ascsim
