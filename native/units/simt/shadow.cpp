#include "units/simt/shadow.h"

namespace ascsim {

constexpr size_t MOST_WAITING_READS = 1 << 22;

void Shadow::clear(int threads) {
    joined_.assign(ceil_div(threads, WARP), 0), orders_.assign(threads, {});
    index_.clear(), recent_ = {}, page_count_ = reads_count_ = 0, suspect_ = {};
    time_ = 1;
}

std::span<Shadow::Order> Shadow::lanes_of(int warp) {
    return std::span(orders_).subspan(warp * WARP, std::min<size_t>(WARP, orders_.size() - warp * WARP));
}

void Shadow::join_warp(int warp) {
    joined_[warp] = ++time_;
    const uint32_t latest = std::ranges::max(lanes_of(warp), {}, &Order::acquired).acquired;
    for (Order& lane : lanes_of(warp)) lane.acquired = latest;
}

void Shadow::publish(int thread) {
    if (orders_[thread].published == orders_[thread].fenced) return;
    for (Order& lane : lanes_of(thread / WARP)) lane.published = lane.fenced;
}

Shadow::Page& Shadow::page_at(Address address) {
    auto& [number, page] = recent_[address / PAGE * 0x9E3779B97F4A7C15 >> 57];
    if (number == address / PAGE) return *page;
    uint32_t& place = index_[number = address / PAGE];
    if (!place) {
        if (page_count_ == pages_.size()) pages_.emplace_back();
        pages_[page_count_].shift = 2, pages_[page_count_].cells.assign(PAGE / 4, {});
        place = ++page_count_;
    }
    return *(page = &pages_[place - 1]);
}

Shadow::Reads& Shadow::reads_of(const Allocation* allocation) {
    for (size_t i = 0; i < reads_count_; ++i)
        if (reads_[i].allocation == allocation) return reads_[i];
    if (reads_count_ == reads_.size()) reads_.emplace_back();
    Reads& reads = reads_[reads_count_++];
    reads.allocation = allocation, reads.is_open = true, reads.entries.clear();
    return reads;
}

void Shadow::access(Stream& stream, int thread, Address address, int64_t size) {
    const bool writes = stream.flags & WRITES;
    const Use use{time_, uint16_t(thread), stream.index};
    if (Reads* reads = stream.allocation ? &reads_of(stream.allocation) : nullptr; reads && reads->is_open) {
        if (!writes && size <= UINT16_MAX && reads->entries.size() < MOST_WAITING_READS)
            return reads->entries.push_back({address - stream.allocation->start, uint64_t(size), use});
        reads->is_open = false;
        for (const Reads::Entry& entry : reads->entries)
            add(entry.use, false, stream.allocation->start + entry.offset, entry.size, nullptr);
    }
    add(use, writes, address, size, &stream);
}

bool Shadow::races(Use earlier, Use later, const Stream& stream) {
    if (!earlier.time || earlier.thread == later.thread) return false;
    if (streams_[earlier.stream].flags & stream.flags & ATOMIC) return false;
    if (earlier.thread / WARP == later.thread / WARP && earlier.time < joined_[later.thread / WARP]) return false;
    return earlier.time >= orders_[earlier.thread].published || earlier.time >= orders_[later.thread].acquired;
}

void Shadow::add(Use use, bool writes, Address address, int64_t size, Stream* checked) {
    for (const Address end = address + size; address < end;) {
        Page& page = page_at(address);
        while ((address | end) & low_bits(page.shift)) {
            page.cells.resize(2 * page.cells.size()), --page.shift;
            for (size_t i = page.cells.size(); i--;) page.cells[i] = page.cells[i / 2];
        }
        Cell& cell = page.cells[address % PAGE >> page.shift];
        const int length = 1 << page.shift;
        if (checked && races(cell.write, use, *checked)) {
            if (!writes || (checked->flags | streams_[cell.write.stream].flags) & ATOMIC) {
                report(*checked, cell.write, use, address, length);
            } else if (!suspect_.stream) {
                suspect_ = {checked, cell.write, use, address, int(std::min<Address>(8, end - address))};
                std::memcpy(&suspect_.old, at(address), suspect_.size);
            }
        }
        if (writes) {
            for (const Use read : {cell.read, cell.other_read})
                if (races(read, use, *checked)) report(*checked, read, use, address, length);
            cell.write = use;
        } else {
            const auto distance = [&](Use other) {
                return !other.time ? 0 : (other.thread != use.thread) + (other.thread / WARP != use.thread / WARP);
            };
            if (distance(cell.read) > distance(cell.other_read)) cell.other_read = cell.read;
            cell.read = use;
        }
        address += length;
    }
}

void Shadow::report(const Stream& stream, Use earlier, Use later, Address address, int64_t size) {
    const Stream& other = streams_[earlier.stream];
    streams_.report(earlier.thread / WARP == later.thread / WARP ? "simt.race_in_warp" : "simt.race", stream, address,
                    size, {{"thread", later.thread}, {"other_thread", earlier.thread}, {"wrote", other.flags & WRITES}},
                    other.site);
}

void Shadow::judge_suspect() {
    const Suspect suspect = std::exchange(suspect_, {});
    if (std::memcmp(&suspect.old, at(suspect.address), suspect.size))
        report(*suspect.stream, suspect.earlier, suspect.later, suspect.address, suspect.size);
}

} // namespace ascsim
