// The calls that name a buffer by its handle, which is the number of its record.
#include "cores/step.h"

namespace ascsim {

bool run_find_buffer(Step& step, const find_buffer_params& p) {
    const std::vector<Buffer>& all = step.core.buffers.all;
    if (p.buffer <= 0 || p.buffer >= std::ssize(all)) step.fail("queue.no_buffer", -1);
    const Buffer& buffer = all[step.result = p.buffer];
    std::ranges::copy(std::array<int64_t, 4>{buffer.start, buffer.length, buffer.lease, int(buffer.state)},
                      step.answers);
    return true;
}

bool run_size_unset(Step& step, const size_unset_params&) { return step.report("parameter.size_unset", -1), true; }

} // namespace ascsim
