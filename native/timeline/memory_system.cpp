#include "timeline/memory_system.h"

#include "host/memory.h"

namespace ascsim {

constexpr uint64_t LINE = L2_LINE, SECTOR = L2_SECTOR;

MemorySystem::MemorySystem(const Recording& recording, const Rates& rates)
    : rates_(rates), mhz_(recording.pricing.mhz), capacity_(recording.pricing.l2_size / SECTOR),
      entered_(capacity_ + 1), readers_(1024) {
    int64_t used = 0;
    for (const auto& [low, high] : recording.footprint) used += high - low;
    if (used <= recording.pricing.l2_size) return;
    for (const auto& [low, high] : recording.footprint) {
        const uint64_t first = low / LINE * LINE, last = round_up(high, LINE);
        const size_t size = (last - first) / SECTOR * sizeof(uint32_t);
        void* stamps = std::calloc(size, 1);
        // Faulting them in by small pages takes as long as the replay.
        if (stamps && size >= 2 << 20) host::prefer_huge_pages(Address(stamps), size);
        regions_.push_back({first, last, {static_cast<uint32_t*>(stamps), std::free}});
    }
    warm_up(recording);
}

// The profiler warms up by running the kernel, so L2 starts as this same launch leaves it. For that, the order of the
// copies need only be about right: the cores of each wave are taken to keep step.
void MemorySystem::warm_up(const Recording& recording) {
    const size_t wave = std::max<int64_t>(recording.room * (recording.cube_cores + recording.vector_cores), 1);
    const size_t steps = std::clamp<size_t>(recording.entries / recording.cores.size(), 1, 128);
    const auto use = [&](const Transfer& transfer) {
        Region* region = transfer.count && !(transfer.flags & BYPASSES_L2) ? region_of(transfer) : nullptr;
        for (int64_t burst = 0; region && burst < transfer.count; ++burst) {
            uint64_t offset = transfer.offset + burst * transfer.stride, size;
            const uint64_t end = offset + transfer.length, lines = offset % LINE ? 0 : transfer.length / LINE;
            missing_lines(region, offset, lines);
            for (offset += lines * LINE; offset < end; offset += size)
                misses(region, offset, size = std::min(end - offset, LINE - offset % LINE));
        }
    };
    for (size_t first = 0; first < recording.cores.size(); first += wave)
        for (size_t step = 0; step < steps; ++step)
            for (size_t core = first; core < std::min(first + wave, recording.cores.size()); ++core)
                for (const int pipe : {PIPE_MTE2, PIPE_MTE3, PIPE_FIX}) {
                    const std::vector<Entry>& entries = recording.cores[core].lanes[slot_of(pipe)].entries;
                    for (size_t i = entries.size() * step / steps; i < entries.size() * (step + 1) / steps; ++i)
                        use(entries[i].transfer);
                }
}

MemorySystem::Region* MemorySystem::region_of(const Transfer& transfer) {
    const auto holds = [&](const Region& region) { return transfer.offset - region.low < region.high - region.low; };
    const auto found = std::ranges::find_if(regions_, holds);
    return found == regions_.end() ? nullptr : &*found;
}

// Close to least-recently-used: bytes are gone once a whole L2 of others has come in since their last use.
bool MemorySystem::misses(Region* region, uint64_t offset, uint64_t size) {
    if (!region || !region->stamps || offset < region->low || offset + size > region->high) return false;
    uint32_t* stamps = region->stamps.get();
    const uint64_t start = offset - region->low;
    // Its middle stands for the request, so that a ragged end shared with the one before does not count as a hit.
    uint32_t& middle = stamps[(start + size / 2) / SECTOR];
    const bool is_gone = entered_ - middle > capacity_;
    const uint64_t first = (start + SECTOR / 2) / SECTOR, last = (start + size + SECTOR / 2) / SECTOR;
    if (is_gone) entered_ += std::max<uint64_t>(last - first, 1);
    std::fill(stamps + first, stamps + last, middle = entered_);
    return is_gone;
}

// The same for whole lines, which most of a large copy is.
int64_t MemorySystem::missing_lines(Region* region, uint64_t offset, uint64_t lines) {
    constexpr uint32_t SECTORS = LINE / SECTOR;
    if (!lines || !region || !region->stamps || offset < region->low || offset >= region->high) return 0;
    uint32_t* stamps = region->stamps.get() + (offset - region->low) / SECTOR;
    uint32_t entered = entered_;
    for (lines = std::min(lines, (region->high - offset) / LINE); lines--; stamps += SECTORS) {
        if (entered - stamps[SECTORS / 2] > capacity_) entered += SECTORS;
        std::fill_n(stamps, SECTORS, entered);
    }
    return (entered - std::exchange(entered_, entered)) / SECTORS;
}

MemorySystem::Outcome MemorySystem::copy(const Entry& entry, int64_t core, bool is_cube, double start) {
    const Transfer& transfer = entry.transfer;
    const bool bypasses = transfer.flags & BYPASSES_L2, stores = transfer.flags & STORES;
    Region* region = region_of(transfer);

    // A line serves one request at a time. Cores that read the same bytes together start at the same address.
    Reader& reader = readers_[transfer.offset * 0x9E3779B97F4A7C15 >> 54];
    const bool is_shared = !stores && reader.offset == transfer.offset && reader.core != core && reader.done > start;
    const double overhead = transfer.flags & TO_NZ ? rates_.nz_request_bytes : 0;
    const double contention = 1 + (is_shared ? rates_.shared_slowdown : 0);

    double cost = 0, missed = 0, misaligned = 0;
    // Bursts that all lie alike in their lines, and that L2 treats alike, need working out only once.
    const bool are_alike = transfer.stride % LINE == 0 && (bypasses || !region);
    const int64_t bursts = are_alike ? 1 : transfer.count;
    for (int64_t burst = 0; burst < bursts; ++burst) {
        uint64_t offset = transfer.offset + burst * transfer.stride;
        const bool is_ragged = offset % SECTOR;
        const double before = cost;
        const uint64_t end = offset + transfer.length, lines = offset % LINE ? 0 : transfer.length / LINE;
        cost += lines * (LINE + overhead);
        missed += (bypasses ? lines : missing_lines(region, offset, lines)) * (LINE + overhead);
        for (offset += lines * LINE; offset < end;) {
            const uint64_t size = std::min(end - offset, LINE - offset % LINE);
            const uint64_t request =
                is_ragged && transfer.length > SECTOR ? LINE : std::max(std::bit_ceil(size), SECTOR);
            const double price = request + overhead + (bypasses && request < LINE ? rates_.bypass_request_bytes : 0);
            cost += price;
            if (bypasses || misses(region, offset, size)) missed += price;
            offset += size;
        }
        if (is_ragged) misaligned += std::max(cost - before - ceil_div(transfer.length, LINE) * (LINE + overhead), 0.0);
    }
    const double scale = double(transfer.count) / bursts, bytes = double(transfer.length) * transfer.count;
    cost *= scale, missed *= scale, misaligned *= scale;

    const double rate = (is_cube ? rates_.cube_core_rate : rates_.vector_core_rate) / contention;
    const double least =
        std::max(rates_.copy_cycles, transfer.flags & TO_NZ ? transfer.count * rates_.nz_row_cycles : 0);
    const double own = std::max({cost / rate, least, double(entry.cycles)});
    double sent = start + own, latency = stores || is_cube ? rates_.write_latency : rates_.read_latency;
    if (missed) {
        // A store that misses pushes out an older one, whose write-back takes the same time.
        const double budget = missed * contention + std::min(missed, rates_.hbm_copy_bytes);
        const double service = budget * mhz_ / rates_.hbm_bytes_per_us;
        hbm_free_ = std::max(hbm_free_, start) + service, hbm_cycles += service;
        sent = std::max(sent, hbm_free_);
        if (!stores) latency += rates_.miss_latency;
    }
    gm_bytes += bytes, hbm_bytes += bytes * missed / cost;
    reader = {transfer.offset, core, sent + latency};

    const double ideal = std::max(bytes * (LINE + overhead) / LINE / rate, double(entry.cycles));
    return {sent, sent + latency, std::max(1 - (ideal + misaligned / rate) / own, 0.0), misaligned / rate / own};
}

} // namespace ascsim
