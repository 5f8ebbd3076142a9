#include "checker/footprint.h"

#include <algorithm>

namespace ascsim {

// A loop may take turns among this many places in one allocation.
constexpr size_t OPEN_WALKS = 4;
// A walk of so few runs may be chance, as in a gather, and is taken apart so that its repeats can be dropped.
constexpr int64_t SHORT_WALK = 4;

bool Footprint::Walk::extend(const Span& next) {
    const int64_t distance = next.offset - span.offset;
    if (times == 1 && span.count == 1 && next.count == 1 && distance >= 0 && distance <= span.length)
        return span.length = std::max(span.length, distance + next.length), true;
    if (next.length != span.length || next.count != span.count || next.stride != span.stride) return false;
    if (distance == 0 || distance == (times - 1) * step) return true;
    if (times == 1) step = distance;
    return distance == times * step && ++times;
}

template <class Visit> void Footprint::Walk::visit(Visit visit) const {
    for (int64_t time = 0; time < times; ++time)
        for (int64_t run = 0; run < span.count; ++run) visit(span.offset + time * step + run * span.stride);
}

void Footprint::add(Span span, uint32_t site) {
    if (span.length <= 0 || span.count <= 0) return;
    const int64_t reach = (span.count - 1) * span.stride;
    const Address first = span.offset + std::min<int64_t>(reach, 0), last = first + std::abs(reach) + span.length;
    low = std::min(low, first), high = std::max(high, last);
    if (span.count == 1 || std::abs(span.stride) <= span.length) span = {int64_t(first), int64_t(last - first)};

    for (size_t back = 1; back <= std::min(OPEN_WALKS, walks_.size()); ++back)
        if (Walk& walk = walks_[walks_.size() - back]; walk.site == site && walk.extend(span)) return;
    walks_.push_back({site, span});
    // Merged each time that they have doubled, so that their number follows the bytes and not the accesses.
    if (walks_.size() > std::max<size_t>(256, 2 * merged_size_)) merge(walks_), merged_size_ = walks_.size();
}

void Footprint::add(const Walk& walk) {
    const int64_t across = (walk.times - 1) * walk.step, along = (walk.span.count - 1) * walk.span.stride;
    const Address first = walk.span.offset + std::min<int64_t>(across, 0) + std::min<int64_t>(along, 0);
    low = std::min(low, first), high = std::max(high, first + std::abs(across) + std::abs(along) + walk.span.length);
    walks_.push_back(walk);
}

void Footprint::merge(std::vector<Walk>& walks) {
    std::vector<Walk> parts;
    for (const Walk& walk : walks) {
        if (walk.times * walk.span.count > SHORT_WALK) {
            parts.push_back(walk);
        } else {
            walk.visit([&](int64_t start) { parts.push_back({walk.site, {start, walk.span.length}}); });
        }
    }
    std::ranges::sort(parts);
    walks.clear();
    for (const Walk& part : parts) {
        Walk* last = walks.empty() || walks.back().site != part.site ? nullptr : &walks.back();
        const bool adjoins = last && last->times * last->span.count * part.times * part.span.count == 1 &&
                             part.span.offset <= last->span.offset + last->span.length;
        if (adjoins) {
            last->extend(part.span);
        } else if (!last || *last != part) {
            walks.push_back(part);
        }
    }
}

std::vector<Footprint::Run> Footprint::runs() const {
    std::vector<Walk> walks = walks_;
    merge(walks);
    std::vector<Run> all, joined;
    for (const Walk& walk : walks)
        walk.visit([&](Address start) { all.push_back({start, start + walk.span.length, walk.site}); });
    std::ranges::sort(all, {}, [](const Run& run) { return std::pair(run.site, run.start); });
    for (const Run& run : all) {
        if (!joined.empty() && joined.back().site == run.site && run.start <= joined.back().end) {
            joined.back().end = std::max(joined.back().end, run.end);
        } else {
            joined.push_back(run);
        }
    }
    return joined;
}

} // namespace ascsim
