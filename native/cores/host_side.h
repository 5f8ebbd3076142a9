// What the host and the devices share: pinned memory, and the work of streams that the host has not waited for.
#pragma once
#include <mutex>

#include "checker/findings.h"
#include "checker/pending.h"
#include "memory/global_memory.h"

namespace ascsim {

class HostSide {
public:
    // Any of a program's threads may touch pinned memory at any time, so each use holds a lock.
    struct Locked {
        HostSide* operator->() const { return side; }

        HostSide* side;
        std::unique_lock<std::mutex> lock;
    };
    static Locked locked();

    GlobalMemory pinned{arena.part(DEVICES), arena.part_size};
    Pending pending;

    Address allocate(uint64_t size, uint32_t site);
    void free(Address start, uint32_t site);
    // Whether a load or store by the host finds pinned memory freed, or in use by a stream.
    bool is_wrong(Address address, uint64_t size, bool writes);
    // A long loop must not call Python for each element.
    bool is_worth_reporting(const Site& site) {
        const uint64_t count = ++reported_[site.frames];
        return count <= 256 || count % 4096 == 0;
    }
    // See Watch in abi.h.
    const uint8_t* checked_granules() const { return checked_; }

private:
    HostSide();
    void refresh(Address allocation);

    uint8_t* const checked_;
    std::map<decltype(Site::frames), uint64_t> reported_;
};

} // namespace ascsim
