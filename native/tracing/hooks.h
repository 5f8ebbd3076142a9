// Where the engine meets the tracer. A run that asks for no tracing pays only for the tests of `tracer`.
#pragma once
#include "checker/history.h"

namespace ascsim {

class Step;
class Tracer;
struct Core;

// While this is set, every use of a tensor must pass through Step::touch, so a fast path around that has to stand
// aside.
inline Tracer* tracer = nullptr;
// Once the bytes are known to be in bounds, and before they change.
[[gnu::cold]] void trace_access(Step& step, int operand, Spans spans, bool writes);
// On the core's own thread, while its memories still hold what it left.
void trace_start_of_core(Core& core);
void trace_end_of_core(Core& core);

// The host's arithmetic raises a flag when it makes NaN from numbers, which spares most launches the search for one.
// This is set when the flag was raised, or could have been lost.
inline bool may_have_made_nan = false;

} // namespace ascsim
