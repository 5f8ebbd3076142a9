#include "tracing/lifetimes.h"

namespace ascsim {

static bool is_followed(const Core& core) { return !core.info.block && !core.info.sub_block; }

void Lifetimes::note(const Step& step, int operand, Spans spans, bool writes, bool is_first) {
    OfCore& own = cores[step.core.info.is_cube];
    const Tensor& tensor = step[operand];
    if (!is_followed(step.core) || own.steps >= MAX_STEPS) return;
    const Moment now{own.steps += is_first, step.site};
    if (tensor.memory == Memory::GM || (tensor.lease == SPILLED && !tensor.buffer)) return;
    std::vector<Block>& blocks = own.blocks[int(tensor.memory)];
    blocks.resize(ceil_div(step.core.chip.memory_sizes[int(tensor.memory)], 32));

    Moment since = now;
    int64_t end = 0;
    for (const Span& span : spans) {
        for (int64_t run = 0; run < span.count && span.length > 0; ++run) {
            const int64_t start = tensor.address - step.origin(operand) + span.offset + run * span.stride;
            end = std::max(end, start + span.length);
            for (int64_t low = start, high; low < start + span.length; low = high) {
                high = std::min(start + span.length, low / 32 * 32 + 32);
                Block& block = blocks[low / 32];
                if (writes) block.bytes.resize(high - low < 32 ? 32 : 0, block.written);
                for (Moment& last : block.bytes.empty() ? std::span(&block.written, 1)
                                                        : std::span(block.bytes).subspan(low % 32, high - low)) {
                    if (writes) last = now;
                    if (last.time && last.time < since.time) since = last;
                }
            }
        }
    }
    if (!tensor.buffer || tensor.buffer > MAX_BUFFERS) return;
    own.lives.resize(std::max<size_t>(own.lives.size(), tensor.buffer + 1));
    Life& life = own.lives[tensor.buffer];
    life.used = std::max(life.used, end - step.core.buffers.all[tensor.buffer].start);
    life.first_site = life.first_site ? life.first_site : step.site, life.last_site = step.site;
    for (; !life.intervals.empty() && life.intervals.back().last >= since.time; life.intervals.pop_back())
        if (life.intervals.back().first.time < since.time) since = life.intervals.back().first;
    life.intervals.push_back({since, now.time});
}

void Lifetimes::end(const Core& core) {
    if (!is_followed(core)) return;
    ++ended_;
    std::vector<Life>& lives = cores[core.info.is_cube].lives;
    lives.resize(std::min(core.buffers.all.size(), MAX_BUFFERS + 1));
    for (size_t i = 1; i < lives.size(); ++i)
        // In a mixed kernel both kinds of core declare every buffer.
        if (const Buffer& buffer = core.buffers.all[i]; (buffer.memory != Memory::UB) == bool(core.info.is_cube))
            lives[i].memory = buffer.memory, lives[i].start = buffer.start, lives[i].length = buffer.length,
            lives[i].site = buffer.site;
}

} // namespace ascsim
