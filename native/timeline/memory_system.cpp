#include "timeline/memory_system.h"

#include <algorithm>

namespace ascsim {
namespace {

constexpr uint64_t LINE = L2_LINE, SECTOR = L2_SECTOR;
// Only the bits below this choose a reader's place, so that where an allocation lies changes no estimate.
constexpr uint64_t ALLOCATION_ALIGNMENT = 2 << 20;
// Bursts whose stride is whole blocks come back to the same place in a line within this many.
constexpr int64_t SAMPLED_BURSTS = LINE / 32;

// A request is the part of a burst inside one line.
struct Requests {
    double count = 0, partial = 0, bytes = 0;
};

Requests requests_of(const Transfer& transfer, bool is_aligned) {
    Requests found;
    const int64_t bursts =
        is_aligned || transfer.stride % LINE == 0 ? 1 : std::min<int64_t>(transfer.count, SAMPLED_BURSTS);
    for (int64_t burst = 0; burst < bursts; ++burst) {
        const uint64_t offset = is_aligned ? 0 : (transfer.offset + burst * transfer.stride) % LINE;
        const uint64_t head = offset ? std::min<uint64_t>(transfer.length, LINE - offset) : 0;
        const uint64_t lines = (transfer.length - head) / LINE, tail = (transfer.length - head) % LINE;
        found.count += lines, found.bytes += lines * LINE;
        for (const uint64_t part : {head, tail}) {
            if (!part) continue;
            const uint64_t size =
                offset % SECTOR && transfer.length > SECTOR ? LINE : std::max(std::bit_ceil(part), SECTOR);
            ++found.count, found.partial += size < LINE, found.bytes += size;
        }
    }
    const double scale = double(transfer.count) / bursts;
    return {found.count * scale, found.partial * scale, found.bytes * scale};
}

} // namespace

MemorySystem::MemorySystem(const Recording& recording, const Rates& rates, double share)
    : rates_(rates), l2_rate_(share * rates.l2_rate * recording.chip_cores[0]),
      hbm_rate_(share * rates.hbm_bytes_per_us / recording.pricing.mhz), readers_(1024) {}

MemorySystem::Outcome MemorySystem::copy(const Copy& copy, double start) {
    const Transfer& transfer = copy.entry.transfer;
    const bool stores = transfer.flags & STORES, is_nz = transfer.flags & TO_NZ;
    const double bytes = double(transfer.length) * transfer.count, overhead = is_nz ? rates_.nz_request_bytes : 0;
    const auto cost_of = [&](const Requests& requests) { return requests.bytes + requests.count * overhead; };
    const Requests whole{bytes / LINE, 0, bytes};
    const Requests requests = copy.is_merged ? whole : requests_of(transfer, copy.is_aligned);
    const bool is_ragged = (transfer.offset | (transfer.count > 1 ? transfer.stride : 0)) % SECTOR;
    const double surplus = is_ragged ? std::max(cost_of(requests) - cost_of(requests_of(transfer, true)), 0.0) : 0;
    const double misaligned = rates_.ragged_share * surplus, cost = cost_of(requests) - (surplus - misaligned);

    const double rate = stores         ? (copy.is_cube ? rates_.fixpipe_rate : rates_.store_rate)
                        : copy.is_cube ? rates_.cube_core_rate
                                       : rates_.vector_core_rate;
    // A store does not wait for the write-back that it causes.
    const double slow = stores ? 0 : copy.missed, per_byte = (1 - slow) / rate + slow / rates_.miss_rate;
    const double least =
        copy.is_merged ? 0 : std::max(rates_.copy_cycles, is_nz ? transfer.count * rates_.nz_row_cycles : 0);
    const double own = std::max({cost * per_byte, least, double(copy.entry.cycles)});
    double latency = stores ? rates_.write_latency : rates_.read_latency + (slow ? rates_.miss_latency : 0);
    if (copy.is_merged) latency *= std::min(bytes / LINE, 1.0);

    // A line serves one request at a time. Cores that read the same bytes together start at the same address.
    const std::span places(&readers_[4 * (transfer.offset % ALLOCATION_ALIGNMENT * 0x9E3779B97F4A7C15 >> 56)], 4);
    const auto known = std::ranges::find(places, uint64_t(transfer.offset), &Reader::offset);
    Reader& reader = known != places.end() ? *known : *std::ranges::min_element(places, {}, &Reader::done);
    const bool is_shared =
        !stores && reader.offset == transfer.offset && reader.core != copy.core && reader.done > start;
    const double contention = 1 + is_shared * rates_.shared_hit_slowdown, turn = cost * contention / l2_rate_;
    l2_free_ = std::max(l2_free_, start) + turn, l2_cycles += turn;
    // What another core is still fetching from HBM is no hit yet.
    double sent = std::max({start + own * contention * copy.scale, l2_free_, is_shared ? reader.sent : 0});
    if (copy.missed) {
        const bool bypasses = transfer.flags & BYPASSES_L2;
        const double missed = copy.missed * (cost + bypasses * requests.partial * rates_.bypass_request_bytes);
        const double weight = stores ? rates_.write_back_cost : 1 + is_shared * rates_.shared_slowdown;
        const double service =
            (missed * weight + (copy.is_merged ? 0 : std::min(missed, rates_.hbm_copy_bytes))) / hbm_rate_;
        hbm_free_ = std::max(hbm_free_, start) + service, hbm_cycles += service;
        sent = std::max(sent, hbm_free_);
    }
    if (!stores) reader = {transfer.offset, copy.core, sent, sent + latency};
    gm_bytes += bytes, hbm_bytes += bytes * copy.missed;

    const double ideal = std::max(cost_of(whole) * per_byte, double(copy.entry.cycles));
    const bool is_small = transfer.length < LINE || bytes * per_byte < rates_.copy_cycles;
    return {sent, sent + latency * copy.scale, is_small ? std::max(1 - (ideal + misaligned * per_byte) / own, 0.0) : 0,
            misaligned * per_byte / own};
}

} // namespace ascsim
