// Many periods of a loop at once: their accesses to GM, and their values.
#include "cores/loops.h"

namespace ascsim {
namespace {

struct Extent {
    int64_t low = INT64_MAX, high = INT64_MIN;

    void add(const Span& span) {
        const int64_t reach = (span.count - 1) * span.stride;
        low = std::min(low, span.offset + std::min<int64_t>(reach, 0));
        high = std::max(high, span.offset + std::max<int64_t>(reach, 0) + span.length);
    }
};

} // namespace

// A site's accesses that lie end to end become one, at the time of the last.
std::vector<Loop::Use> Loop::joined_uses() const {
    std::vector<Use> joined;
    for (const Use& use : uses_) {
        const auto before = std::find_if(joined.rbegin(), joined.rend(),
                                         [&](const Use& other) { return other.access.site == use.access.site; });
        if (before != joined.rend() && before->access.flags == use.access.flags &&
            before->allocation == use.allocation && before->step == use.step && before->span.count == use.span.count &&
            before->span.stride == use.span.stride && before->span.offset + before->span.length == use.span.offset) {
            before->span.length += use.span.length, before->access = use.access, before->known = use.known;
        } else {
            joined.push_back(use);
        }
    }
    return joined;
}

// For how many periods no two of them share a byte of an allocation.
int64_t Loop::periods_apart(const Allocation* allocation) const {
    const Use& first = *std::ranges::find(uses_, allocation, &Use::allocation);
    Extent whole, top_rows;
    bool have_one_stride = true;
    for (const Use& use : uses_) {
        if (use.allocation != allocation) continue;
        if (use.step != first.step) return 0;
        whole.add(use.span), top_rows.add({use.span.offset, use.span.length});
        have_one_stride &= use.span.stride == first.span.stride;
    }
    const int64_t step = std::abs(first.step), width = top_rows.high - top_rows.low;
    if (whole.high - whole.low <= step) return INT64_MAX;
    // Tiles side by side, until they reach their own second row.
    return have_one_stride && width <= step ? std::max<int64_t>(std::abs(first.span.stride) / step, 0) : 0;
}

// How many of them can have no finding in GM. Each rule on where a copy may go there must have its part in this.
int64_t Loop::safe_periods(int64_t periods) const {
    if (core_.launch.scratch.awaits_reads()) return 0;
    // Another core may get its turn at some of the small reads.
    if (!uses_.empty())
        periods = std::min<int64_t>(periods,
                                    (Core::LONGEST_TURN - 1 - core_.small_reads % Core::LONGEST_TURN) / uses_.size());
    const std::vector<Use> uses = joined_uses();
    const Allocation* checked = nullptr;
    for (const Use& use : uses) {
        const Allocation& allocation = *use.allocation;
        Extent extent;
        extent.add(use.span);
        const int64_t room = use.step < 0 ? extent.low - allocation.start : allocation.end - extent.high;
        if (use.step) periods = std::min(periods, room / std::abs(use.step));
        if (const Stretch taken = core_.launch.system_workspace; taken.size &&
                                                                 taken.start - allocation.start < allocation.size() &&
                                                                 (use.step < 0) == (int64_t(taken.start) < extent.low))
            return 0;
        if (use.access.flags & WRITES && std::exchange(checked, &allocation) != &allocation)
            periods = std::min(periods, allocation.has_cached_stores ? 0 : periods_apart(&allocation));
    }
    bool has_conflict = false;
    for (const Use& use : uses)
        if (periods > 0 && !use.allocation->log.is_open())
            use.over(1, periods, [&](Span span) {
                has_conflict =
                    has_conflict || core_.device.history.has_conflict(use.access, span, core_.known[use.access.pipe]);
            });
    return has_conflict ? 0 : std::max<int64_t>(periods, 0);
}

// For `count` periods, as if all were made in the last of them.
void Loop::enter(const Use& use, int64_t period, int64_t count) {
    History& history = core_.device.history;
    Allocation& allocation = *use.allocation;
    Access access = use.access;
    access.seq = state_.later(access.seq, access.pipe, period + count - 1);
    const Clock known{state_.later(use.known.own, period + count - 1), use.known.others};
    const auto add = [&](Span span) {
        core_.conflicts.clear();
        allocation.log.is_open() ? allocation.log.add(history, access, 0, {&span, 1}, allocation.size())
                                 : history.add(access, 0, {&span, 1}, &known, &core_.conflicts);
    };
    count == 1 ? add(use.in(period)) : use.over(period, count, add);
}

void Loop::enter_uses(int64_t periods) {
    if (!core_.chip.check) return;
    Launch& launch = core_.launch;
    const std::vector<Use> joined = joined_uses();
    for (const Use& use : joined)
        use.over(1, periods, [&](Span span) {
            use.allocation->footprints[use.access.flags & WRITES ? WRITE : READ].add(span, use.access.site);
        });
    for (const Use& use : launch.core_count() > 1 ? std::span(uses_) : std::span<Use>())
        for (int64_t period = 1; period <= periods && !(use.access.flags & WRITES); ++period)
            core_.note_input(use.in(period).offset, use.span.length * use.span.count);

    // The first keep their own times for as long as a poll could tell them apart.
    int64_t period = 1;
    const auto is_told_apart = [&](const Use& use) {
        return use.release && launch.polling.keeps_more_releases(core_.id, use.access.site);
    };
    for (; period <= periods && std::ranges::any_of(joined, is_told_apart); ++period) {
        for (const Use& use : uses_) {
            enter(use, period, 1);
            if (!use.release) continue;
            const auto& [seq, clock] = *use.release;
            launch.polling.add_release(
                core_.id, use.access.site,
                {state_.later(seq, use.access.pipe, period), {state_.later(clock.own, period), clock.others}});
        }
    }
    // So do the last, which some clock may not know of yet.
    if (const int64_t count = periods - state_.recent_periods() - period + 1; count > 1) {
        for (const Use& use : joined) enter(use, period, count);
        period += count;
    }
    for (; period <= periods; ++period)
        for (const Use& use : uses_) enter(use, period, 1);
}

void Loop::compute(int64_t periods) {
    const Registers registers = core_.registers;
    while (periods--) {
        for (Action& action : actions_) {
            for (int i = 0; i < action.operand_count; ++i) action.operands[i].address += action.steps[i];
            Step step(core_, action.op, action.site, action.pipe, action.operands, action.registers);
            step.signature = action.signature, step.answers = action.params, step.is_judged = true;
            step.info.handler(step, action.params);
        }
    }
    core_.registers = registers;
}

} // namespace ascsim
