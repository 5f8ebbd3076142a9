#include "cores/launch.h"

namespace ascsim {

LineSpans::LineSpans(uint64_t bytes) {
    while (bytes) {
        const int first = std::countr_zero(bytes), length = std::countr_one(bytes >> first);
        spans_[count_++] = {first, length}, bytes &= ~low_bits(first + length);
    }
}

OpenLine::Use& OpenLine::add_use(Core& core, uint32_t site, uint8_t flags) {
    if (use_count == std::size(uses)) enter_uses(core);
    if (flags & WRITES) core.launch.scratch.note_write(core, site);
    return uses[use_count++] = {site, flags};
}

// Stores go first: a load that is still among the latest came after them.
void OpenLine::enter_uses(Core& core) {
    const std::span entered(uses, std::exchange(use_count, 0));
    for (const bool writes : {true, false}) {
        for (const Use& use : entered) {
            if (bool(use.flags & WRITES) != writes) continue;
            Allocation::Use& reach = writes ? allocation->writes : allocation->reads;
            reach.low = std::min(reach.low, start + std::countr_zero(use.bytes));
            reach.high = std::max(reach.high, start + std::bit_width(use.bytes));
            if (!cached) continue;
            (writes ? cached->dirty : cached->loaded) |= use.bytes;
            if (writes) cached->store_site = store_site, cached->store_time = seq;
            if (const LineSpans all(use.bytes); core.launch.plan.closure_size)
                for (const Span& span : all.spans())
                    allocation->footprints[writes ? WRITE : READ].add({int64_t(start) + span.offset, span.length},
                                                                      use.site);
            const Access access{seq, use.site, core.id, PIPE_S, use.flags};
            const LineSpans latest(use.latest);
            allocation->log.is_open()
                ? allocation->log.add(core.device.history, access, start, latest.spans(), allocation->size())
                : core.device.history.add(access, start, latest.spans(), nullptr, nullptr);
        }
    }
}

OpenLine& OpenLines::open(Core& core, Address start, Allocation* allocation, CacheLine* cached) {
    OpenLine& line = place_of(start);
    line.close(*(this->core = &core));
    if (!std::exchange(line.is_listed, true)) listed_[count_++] = &line;
    line.start = start, line.allocation = allocation, line.cached = cached, line.seq = core.issued[PIPE_S];
    line.timed_at = core.record ? core.record->fetched_lines() : 0;
    return line;
}

void OpenLines::close(Core& core, Address low, Address high) {
    if (high - low > OpenLine::SIZE) return close_all(core);
    for (const Address address : {low, high - 1})
        if (OpenLine& line = place_of(address); count_ && address - line.start < OpenLine::SIZE) line.close(core);
}

void OpenLines::close_all(Core& core) {
    for (OpenLine* line : std::span(listed_, std::exchange(count_, 0))) line->close(core), line->is_listed = false;
}

void OpenLines::abandon() {
    for (OpenLine* line : std::span(listed_, std::exchange(count_, 0))) *line = {};
}

} // namespace ascsim
