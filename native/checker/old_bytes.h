// What GM held before small writes, so that a read that may have come first can be given that.
#pragma once
#include <functional>
#include <unordered_map>

#include "checker/history.h"

namespace ascsim {

class OldBytes {
public:
    // Flags are posted in a line or less. What a larger write replaces is taken to have been zeros.
    static constexpr int64_t LARGEST_WRITE = 64;
    using IsKnown = std::function<bool(const Access& write)>;

    // Before a write. `round` counts the writer's signals to other cores. A page is kept again only where some core
    // could know of the write before, and not of this one.
    void keep(Address low, Address high, const Access& write, uint32_t round, const Clock& known);
    // The page as it was before the writes that a reader does not know of.
    const uint8_t* page(Address start, const IsKnown& is_known) const;

private:
    struct Version {
        Access write;
        uint32_t round;
        std::unique_ptr<uint8_t[]> bytes; // null for zeros
    };
    std::unordered_map<Address, std::vector<Version>> pages_;
};

} // namespace ascsim
