#include "checker/old_bytes.h"

namespace ascsim {

// Only a site's first wait needs old bytes, and that comes early or else finds the latest.
constexpr size_t MAX_VERSIONS = 4;
constexpr uint8_t ZEROS[PAGE] = {};

void OldBytes::keep(Address low, Address high, const Access& write, uint32_t round, const Clock& known) {
    for (Address start = low / PAGE * PAGE; start < high; start += PAGE) {
        std::vector<Version>& versions = pages_[start];
        if (!versions.empty()) {
            const Version& last = versions.back();
            if (last.write.core == write.core ? last.round == round
                                              : !last.write.happened_before(write.core, known, nullptr))
                continue;
            if (versions.size() == MAX_VERSIONS) versions.pop_back();
        }
        Version& version = versions.emplace_back(Version{write, round});
        if (!std::memcmp(at(start), ZEROS, PAGE)) continue;
        version.bytes = std::make_unique<uint8_t[]>(PAGE);
        std::memcpy(version.bytes.get(), at(start), PAGE);
    }
}

const uint8_t* OldBytes::page(Address start, const IsKnown& is_known) const {
    const auto found = pages_.find(start);
    if (found == pages_.end()) return ZEROS;
    const std::vector<Version>& versions = found->second;
    const Version& version =
        *std::find_if(versions.begin(), versions.end() - 1, [&](const Version& each) { return !is_known(each.write); });
    return version.bytes ? version.bytes.get() : ZEROS;
}

} // namespace ascsim
