// Unit flags pass tiles of L0C between Mmad and Fixpipe, in place of the M_FIX and FIX_M events.
#pragma once
#include "cores/step.h"

namespace ascsim {

// Mode 0 is off. Mode 2 waits for the tiles, and mode 3 then also hands them over.
class UnitFlags {
public:
    UnitFlags(Step& step, int64_t mode, int operand, Spans spans);
    // Returns false while the other pipe still holds a tile.
    bool acquire() const;
    void release() const;

private:
    Step& step_;
    const int64_t mode_;
    std::vector<Core::UnitFlag*> tiles_;
};

} // namespace ascsim
