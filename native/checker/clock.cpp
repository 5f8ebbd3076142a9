#include "checker/clock.h"

namespace ascsim {

SharedClock merge(const SharedClock& left, const SharedClock& right) {
    if (!left) return right;
    if (!right || left == right) return left;
    std::vector<CoreCounts> merged;
    merged.reserve(left->size() + right->size());
    bool grew = false;
    auto next = left->begin();
    for (const CoreCounts& entry : *right) {
        while (next != left->end() && next->core < entry.core) merged.push_back(*next++);
        if (next != left->end() && next->core == entry.core) {
            grew |= raise(merged.emplace_back(*next++).counts, entry.counts);
        } else {
            merged.push_back(entry), grew = true;
        }
    }
    merged.insert(merged.end(), next, left->end());
    return grew ? std::make_shared<const std::vector<CoreCounts>>(std::move(merged)) : left;
}

} // namespace ascsim
