#include "cores/host_side.h"

#include "host/threads.h"

namespace ascsim {

static std::mutex* mutex = new std::mutex;
// The thread that held it may not be in a forked process.
static const bool renews_mutex = host::after_fork([] { mutex = new std::mutex; });

HostSide::Locked HostSide::locked() {
    static HostSide* const side = new HostSide;
    return {side, std::unique_lock(*mutex)};
}

HostSide::HostSide() : checked_(static_cast<uint8_t*>(std::calloc(arena.part_size / PINNED_GRANULE, 1))) {
    pending.on_change = [this](Address allocation) { refresh(allocation); };
}

void HostSide::refresh(Address start) {
    const Allocation* allocation = pinned.find(start);
    if (!allocation) return;
    const auto is_checked = [&](int kind) { return allocation->freed || pending.is_in_use(start, kind); };
    std::memset(checked_ + (start - pinned.start) / PINNED_GRANULE, is_checked(READ) | is_checked(WRITE) << 1,
                ceil_div(allocation->end - start, PINNED_GRANULE));
    reported_.clear();
}

Address HostSide::allocate(uint64_t size, uint32_t site) {
    constexpr int64_t HOST_PAGE = 4096;
    Allocation* allocation = pinned.allocate(size, site);
    if (!allocation) return 0;
    allocation->is_tight = true, allocation->padding = round_up(size, HOST_PAGE) - size;
    refresh(allocation->start);
    return allocation->start;
}

void HostSide::free(Address start, uint32_t site) {
    pending.forget(start);
    pinned.free(*pinned.find(start), site);
    refresh(start);
}

bool HostSide::is_wrong(Address address, uint64_t size, bool writes) {
    const Allocation* allocation = pinned.find(address);
    return allocation &&
           (allocation->freed || pending.is_in_use(allocation->start, writes ? WRITE : READ, address, address + size));
}

} // namespace ascsim
