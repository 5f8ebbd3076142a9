// What the Fixpipe of every architecture does with a strip of 16 columns.
#pragma once
#include "cores/step.h"

namespace ascsim {

// Converts its rows to the destination's type, into `target`.
void convert_strip(Step& step, const fixpipe_params& p, Address target, Address source, const uint64_t* words,
                   bool defined);

// Where some columns of a strip go: `length` bytes of each row, from byte `skip` of the strip's row.
struct Strip {
    int64_t skip;
    Span span;
};

std::vector<Strip> pieces_of_strip(const fixpipe_params& p, int64_t strip, int size);

} // namespace ascsim
