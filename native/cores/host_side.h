// What the host and the devices share: pinned memory, and the work of streams that the host has not waited for.
#pragma once
#include <mutex>
#include <set>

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
    // So that a loop calls Python once, and not for each element.
    bool is_first_report(const Site& site) { return reported_.insert(site.frames).second; }
    // See Watch in abi.h.
    const uint8_t* checked_granules() const { return checked_; }

private:
    HostSide();
    void refresh(Address allocation);

    uint8_t* const checked_;
    std::set<decltype(Site::frames)> reported_;
};

} // namespace ascsim
