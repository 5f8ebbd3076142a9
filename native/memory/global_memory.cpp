#include "memory/global_memory.h"

#include <algorithm>
#include <utility>

#include "host/copies.h"
#include "host/memory.h"

namespace ascsim {

constexpr uint64_t MIB = 1 << 20, GAP_BEFORE = 2 * MIB;
constexpr size_t REMEMBERED_FREES = 2048;

Allocation::Taint& Allocation::taint_of_block(size_t index) {
    if (!taints) taints.reset(static_cast<Taint*>(std::calloc(ceil_div(end - start, 32), sizeof(Taint))));
    if (!taints) throw std::bad_alloc();
    return taints[index];
}

void Allocation::taint(Address address, int64_t size, uint32_t store_site, bool is_filler) {
    const Address last = std::min<Address>(address + size, end);
    for (address = std::max(address, start); address < last;) {
        const int count = std::min<Address>(32 - address % 32, last - address);
        const uint32_t bytes = (~defined_bits(address, count) & low_bits(count)) << address % 32;
        Taint& taint = taint_of_block((address - start) / 32);
        if (bytes) taint = {store_site, is_filler, taint.bytes | bytes};
        address += count;
    }
}

void Allocation::mark_as_workspace() {
    if (!std::exchange(is_workspace, true)) host::quit_if_copy();
}

Allocation* GlobalMemory::allocate(uint64_t size, uint32_t site) {
    const uint64_t zone = GAP_BEFORE + round_up(size + std::clamp(4 * size, 2 * MIB, 1024 * MIB), 2 * MIB);
    // Freed addresses are reused as late as possible, so that a stale pointer is recognised.
    cursor_ = std::max(cursor_, start);
    for (bool wrapped = false;;) {
        if (cursor_ + zone > end) {
            if (std::exchange(wrapped, true)) return nullptr;
            cursor_ = start;
        }
        const auto next = zones_.lower_bound(cursor_);
        if (next == zones_.end() || next->first >= cursor_ + zone) break;
        if (next->second.freed) {
            std::ranges::fill(recent_, nullptr);
            zones_.erase(next);
        } else {
            cursor_ = next->second.zone_end;
        }
    }
    const Address first = cursor_ + GAP_BEFORE, zone_end = cursor_ + zone;
    if (zone_end > committed_) arena.commit(cursor_, zone), committed_ = zone_end;
    if (size >= 4 * MIB) host::prefer_huge_pages(first, round_up(size, 2 * MIB));
    Allocation& allocation = zones_[cursor_];
    allocation.start = first, allocation.end = first + size, allocation.site = site;
    allocation.zone_start = cursor_, allocation.zone_end = cursor_ = zone_end;
    if (host::is_copy()) made_by_a_scout.push_back(&allocation);
    return &allocation;
}

void GlobalMemory::free(Allocation& allocation, uint32_t site) {
    allocation.freed = true, allocation.free_site = site;
    allocation.taints.reset();
    arena.release(allocation.zone_start, allocation.zone_end - allocation.zone_start);
    if (allocation.end - allocation.start >= 4 * MIB)
        host::prefer_huge_pages(allocation.start, round_up(allocation.end - allocation.start, 2 * MIB), false);
    freed_.push_back(allocation.zone_start);
    if (freed_.size() == 2 * REMEMBERED_FREES) forget_oldest_frees();
}

// Their addresses stay unused for as long, so a stale pointer is still an error, only with no word of its free.
void GlobalMemory::forget_oldest_frees() {
    const std::span oldest(freed_.data(), REMEMBERED_FREES);
    for (const Address zone : oldest)
        if (const auto found = zones_.find(zone); found != zones_.end() && found->second.freed) zones_.erase(found);
    std::ranges::sort(oldest);
    for (Address done = 0; const Address zone : oldest) {
        const auto next = zones_.upper_bound(zone);
        const Address low = next == zones_.begin() ? start : std::prev(next)->second.zone_end;
        if (zone < done || zone < low) continue;
        done = next == zones_.end() ? committed_ : next->first;
        arena.discard(low, done - low);
    }
    freed_.erase(freed_.begin(), freed_.begin() + REMEMBERED_FREES);
    std::ranges::fill(recent_, nullptr);
}

Allocation* GlobalMemory::find(Address address) {
    for (Allocation* allocation : recent_)
        if (allocation && address >= allocation->zone_start && address < allocation->zone_end) return allocation;
    for (GlobalMemory* peer : peers)
        if (address >= peer->start && address < peer->end) return peer->find(address);
    auto next = zones_.upper_bound(address);
    if (next == zones_.begin() || address >= (--next)->second.zone_end) return nullptr;
    return recent_[next_recent_++ % std::size(recent_)] = &next->second;
}

Address GlobalMemory::mirror_constant(Address address) {
    const host::Segment segment = host::read_only_segment(address);
    if (!segment.size) return 0;
    Address& copy = mirrors_[segment.start];
    if (!copy) {
        host::quit_if_copy();
        const Allocation* allocation = allocate(segment.size, 0);
        if (!allocation) return 0;
        std::memcpy(at(copy = allocation->start), at(segment.start), segment.size);
        set_defined(copy, segment.size, true);
    }
    return copy + (address - segment.start);
}

std::vector<UndefinedBytes> GlobalMemory::undefined_bytes(Address address, int64_t size) {
    std::vector<UndefinedBytes> found;
    const Allocation* allocation = find(address);
    if (!allocation || all_defined(address, size)) return found;
    const Address last = std::min<Address>(address + size, allocation->end);
    while (address < last) {
        const int count = std::min<Address>(32 - address % 32, last - address);
        const int64_t block = (address - allocation->start) / 32;
        const uint32_t defined = defined_bits(allocation->start + block * 32, 32);
        const uint32_t undefined = ~defined & low_bits(count) << address % 32;
        const Allocation::Taint taint = allocation->taints ? allocation->taints[block] : Allocation::Taint{};
        for (const auto& [site, bytes] :
             {std::pair{taint.site, undefined & taint.bytes}, {0, undefined & ~taint.bytes}}) {
            if (!bytes) continue;
            auto entry = std::ranges::find(found, site, &UndefinedBytes::site);
            if (entry == found.end())
                entry = found.insert(entry, {site, block * 32 + __builtin_ctz(bytes), 0, 0, true});
            entry->last = block * 32 + 32 - __builtin_clz(bytes);
            entry->count += __builtin_popcount(bytes);
            entry->is_filler &= taint.is_filler;
        }
        address += count;
    }
    return found;
}

} // namespace ascsim
