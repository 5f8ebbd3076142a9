#include "cores/launch.h"

namespace ascsim {
namespace {

void add_to_footprint(Core& core, Allocation& allocation, const OpenLine::Use& use, Address start, Spans spans) {
    for (const Span& span : core.launch.plan.closure_size ? spans : Spans())
        allocation.footprints[use.flags & WRITES ? WRITE : READ].add({int64_t(start) + span.offset, span.length},
                                                                     use.site);
}

void add_to_history(Core& core, const OpenLine& line, const OpenLine::Use& use, Spans spans) {
    const Access access{line.seq, use.site, core.id, PIPE_S, use.flags};
    Allocation& allocation = *line.allocation;
    allocation.log.is_open() ? allocation.log.add(core.device.history, access, line.start, spans, allocation.size())
                             : core.device.history.add(access, line.start, spans, nullptr, nullptr);
}

bool is_used_whole(const OpenLine& line) { return line.cached && line.use_count == 1 && line.uses[0].latest == ~0ull; }

bool goes_on(const OpenLine& line, const OpenLine& next) {
    return is_used_whole(next) && next.start == line.start + OpenLine::SIZE && next.seq == line.seq &&
           next.uses[0].site == line.uses[0].site && next.uses[0].flags == line.uses[0].flags;
}

} // namespace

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
void OpenLine::enter_uses(Core& core, bool are_entered) {
    end_quiet_loads();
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
            if (are_entered) continue;
            add_to_footprint(core, *allocation, use, start, LineSpans(use.bytes).spans());
            add_to_history(core, *this, use, LineSpans(use.latest).spans());
        }
    }
}

void OpenLine::end_quiet_loads() {
    if (!quiet_use) return;
    const uint64_t loaded = std::exchange(open_lines.quiet.lines[QuietLoads::place_of(start)], {}).loaded;
    quiet_use->bytes |= loaded, quiet_use->latest |= loaded, quiet_use = nullptr;
}

// Beside another site, it may only load again what it was the last to load.
void OpenLines::allow_quiet_loads(OpenLine& line, OpenLine::Use& use) {
    line.quiet_use = &use;
    quiet.lines[QuietLoads::place_of(line.start)] = {line.start + use.caller, quiet.stamp,
                                                     line.use_count == 1 ? line.allowed[0] : use.latest};
    quiet.left = granted_ = Core::LONGEST_TURN - 1 - core->small_reads % Core::LONGEST_TURN;
}

void OpenLines::take_count() {
    const uint64_t loads = std::exchange(granted_, quiet.left) - quiet.left;
    core->small_reads += loads, core->inputs += std::exchange(quiet.inputs, 0);
    if (core->record) core->untimed_accesses += loads;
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

// Lines in a row that one site has used from end to end are entered together.
void OpenLines::close_all(Core& core) {
    const std::span lines(listed_, std::exchange(count_, 0));
    std::ranges::for_each(lines, &OpenLine::end_quiet_loads), std::ranges::sort(lines, {}, &OpenLine::start);
    for (size_t first = 0, end; first < lines.size(); first = end) {
        const OpenLine& line = *lines[first];
        for (end = first + 1; end < lines.size() && is_used_whole(line) && goes_on(*lines[end - 1], *lines[end]);)
            ++end;
        const Span whole{0, int64_t((end - first) * OpenLine::SIZE)};
        if (end > first + 1)
            add_to_footprint(core, *line.allocation, line.uses[0], line.start, {&whole, 1}),
                add_to_history(core, line, line.uses[0], {&whole, 1});
        for (OpenLine* each : lines.subspan(first, end - first))
            each->enter_uses(core, end > first + 1), each->close(core), each->is_listed = false;
    }
}

void OpenLines::abandon() {
    for (OpenLine* line : std::span(listed_, std::exchange(count_, 0))) *line = {};
    renew(), granted_ = quiet.left = quiet.inputs = 0;
}

} // namespace ascsim
