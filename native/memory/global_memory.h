// Device allocations. Wide unused gaps part them, so that an overrun lands in none of the others.
#pragma once
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#include "checker/footprint.h"

namespace ascsim {

struct Allocation {
    // What one launch did to the allocation.
    struct Use {
        Address low = ~0ull, high = 0;
        uint32_t site = 0;
        DType dtype = DType::u8;
    };
    // The host's latest copy into it, with which a launch that overwrites its input can be run again.
    struct Upload {
        Address target = 0, source = 0; // no source for a fill
        int64_t size = 0, value = 0, launches_since = 0;
    };
    // Which store left uninitialised bytes in a 32-byte block.
    struct Taint {
        uint32_t site : 31, is_filler : 1, bytes;
    };

    Address start, end, zone_start, zone_end;
    uint32_t site, free_site = 0;
    bool freed = false, in_launch = false, has_cached_stores = false;
    bool is_workspace = false, was_read_last = false;
    Use reads, writes;
    Upload upload;
    FootprintsByKind footprints;
    ReadLog log;
    std::unique_ptr<Taint[], decltype(&std::free)> taints{nullptr, std::free};

    // The runtime rounds an allocation up to 32 bytes and, unless it is tight, adds 32 more. An allocator on top of it
    // may leave more.
    bool is_tight = false;
    uint32_t padding = 0;
    void mark_as_workspace();
    uint64_t size() const { return end - start; }
    Address slack_end() const { return std::max<Address>(round_up(end, 32) + 32 * !is_tight, end + padding); }
    Taint& taint_of_block(size_t index);
    // Filler is the rest of the one block that a short result has to be copied in.
    void taint(Address address, int64_t size, uint32_t store_site, bool is_filler = false);
};

// A stretch of uninitialised bytes. `site` is the store that put them there, or 0 if nothing was ever stored.
struct UndefinedBytes {
    uint32_t site;
    int64_t first, last, count;
    bool is_filler;
};

class GlobalMemory {
public:
    GlobalMemory(Address start, uint64_t size) : start(start), end(start + size) {}
    GlobalMemory(const GlobalMemory&) = delete;

    const Address start, end;         // its part of the arena
    std::vector<GlobalMemory*> peers; // which its device may address too
    std::vector<Allocation*> made_by_a_scout;

    Allocation* allocate(uint64_t size, uint32_t site);
    void free(Allocation& allocation, uint32_t site);
    // The allocation in whose zone the address lies, here or with a peer.
    Allocation* find(Address address);
    // A kernel's own constant tables lie in its module. Gives the address of a copy in GM, or 0.
    Address mirror_constant(Address address);
    std::vector<UndefinedBytes> undefined_bytes(Address address, int64_t size);

private:
    void forget_oldest_frees();

    std::map<Address, Allocation> zones_;
    std::vector<Address> freed_; // zones, oldest first
    std::map<Address, Address> mirrors_;
    Allocation* recent_[4] = {};
    unsigned next_recent_ = 0;
    Address cursor_ = 0, committed_ = 0;
};

} // namespace ascsim
