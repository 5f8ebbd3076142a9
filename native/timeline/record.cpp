#include "timeline/record.h"

#include <algorithm>
#include <utility>

namespace ascsim {
namespace {

constexpr size_t LONG_RECORD = 256;

// In one cycle a group serves one read and one write, and a bank serves one access.
double bank_cycles(const Work& work, int64_t repeat, const Rates& rates) {
    uint8_t uses[2][BANK_GROUPS] = {};
    uint64_t banks[4] = {};
    int most = 1;
    const auto bank_of = [&](const Work::Layout& layout, int block) {
        const Address address = layout.start + repeat * layout.repeat_stride + block * layout.block_stride;
        return (address / BANK_ROW % BANK_GROUPS + address / BANK_STRETCH * BANK_GROUPS) % 64;
    };
    const Work::Layout *first = work.layouts, *last = first + work.layout_count;
    const Work::Layout* dst = std::find_if(first, last, [](const Work::Layout& layout) { return layout.writes; });
    for (const Work::Layout* layout = first; layout != last; ++layout) {
        const auto is_same_read = [&](const Work::Layout& other) {
            return !other.writes && other.start == layout->start && other.block_stride == layout->block_stride;
        };
        if (!layout->writes && std::any_of(first, layout, is_same_read)) continue;
        // When each block shares a bank with its own result, the write slips one repeat and nothing collides.
        bool slips = layout != dst && dst != last;
        for (int block = 0; block < (layout->block_stride ? layout->blocks : 1); ++block) {
            const int bank = bank_of(*layout, block);
            most = std::max<int>(most, ++uses[layout->writes][bank % BANK_GROUPS]);
            banks[layout - first] |= 1ull << bank;
            slips = slips && bank == int(bank_of(*dst, block));
        }
        if (slips) banks[layout - first] = 0;
    }
    for (const Work::Layout* layout = first; layout != last && dst != last; ++layout)
        if (layout != dst && (banks[layout - first] & banks[dst - first]))
            return std::max<double>(most, 1 + rates.read_write_conflict);
    return most;
}

// Loops come back to the same few layouts.
double first_bank_cycles(const Work& work, Recording& recording) {
    std::array<uint64_t, std::size(Work().layouts)> key{};
    uint64_t hash = 0;
    for (int i = 0; i < work.layout_count; ++i) {
        const Work::Layout& layout = work.layouts[i];
        key[i] = uint32_t(layout.start) | layout.block_stride << 32 | uint64_t(2 * layout.blocks + layout.writes) << 59;
        hash = (hash + key[i]) * 0x9E3779B97F4A7C15;
    }
    auto& [known_key, cycles] = recording.known_banks[hash >> 58];
    if (!cycles ||
        ((known_key[0] ^ key[0]) | (known_key[1] ^ key[1]) | (known_key[2] ^ key[2]) | (known_key[3] ^ key[3])))
        known_key = key, cycles = bank_cycles(work, 0, recording.pricing.rates);
    return cycles;
}

// Gives the cycles, and how many of them are due to bank conflicts.
std::pair<double, double> vector_cycles(const Issued& issued, const Work& work, Recording& recording) {
    const Pricing& pricing = recording.pricing;
    const int bits = work.lane_bits ? work.lane_bits : issued.bits;
    const double own = pricing.repeat_cycles[int(issued.op)][bits > 16];
    const int64_t repeats = work.repeats ? work.repeats : ceil_div(std::max(work.read, work.written), 256);
    // Any pattern of groups comes round again within as many repeats as there are groups.
    const bool is_steady = std::all_of(work.layouts, work.layouts + work.layout_count,
                                       [](const Work::Layout& layout) { return layout.repeat_stride == 256; });
    const int64_t samples = std::min<int64_t>(repeats, is_steady ? 1 : BANK_GROUPS);
    double extra = 0;
    for (int64_t repeat = 0; repeat < samples && work.layout_count; ++repeat)
        extra +=
            std::max((repeat ? bank_cycles(work, repeat, pricing.rates) : first_bank_cycles(work, recording)) - own,
                     0.0) *
            repeats / samples;
    return {pricing.rates.vector_start_cycles + repeats * own + extra, extra};
}

double local_cycles(const Issued& issued, const Work& work, const Rates& rates) {
    const Memory target = issued.memory;
    if (issued.pipe == PIPE_M) return work.tile_steps;
    if (issued.pipe == PIPE_FIX && target != Memory::FB) return work.read / 4 / rates.fixpipe_elements;
    if (work.transfer.count) return 0;
    const bool is_table = target == Memory::BT || target == Memory::FB;
    return rates.load_start_cycles + work.written / (is_table                ? rates.table_rate
                                                     : target == Memory::L0B ? rates.l0b_rate
                                                                             : rates.l0a_rate);
}

} // namespace

// An instruction with several sets of bursts is kept as more bursts of the first one's shape.
void Work::note_global(uint64_t offset, Span span, unsigned flags) {
    if (span.length <= 0 || span.count <= 0) return;
    const int64_t bytes = span.length * span.count;
    if (span.stride == span.length && bytes < INT32_MAX) span = {0, bytes};
    if (!transfer.count) transfer = {offset, transfer.flags | flags, 0, uint32_t(span.length), int32_t(span.stride)};
    if (transfer.count == 1) transfer.stride = offset - transfer.offset;
    int64_t count = transfer.count + ceil_div(bytes, transfer.length);
    for (; count > UINT16_MAX; count = ceil_div(count, 2)) transfer.length *= 2, transfer.stride *= 2;
    transfer.count = count;
}

CoreRecord::CoreRecord(Recording& recording, bool is_cube, uint32_t site) : is_cube(is_cube), recording_(recording) {
    append(PIPE_S, {}, site);
}

Entry& CoreRecord::append(int pipe, const Counts& known, uint32_t site) {
    Lane& lane = lanes[slot_of(pipe)];
    // Cores mostly do alike, and growing a long record by doubling takes longer than filling it.
    size_t& longest = recording_.longest[is_cube][slot_of(pipe)];
    if (lengths_[pipe] == LONG_RECORD) lane.entries.reserve(longest + longest / 64);
    Entry& entry = lane.entries.emplace_back();
    entry.site = site, entry.issued = scalar_cycles;
    __builtin_prefetch(&entry + 8, 1);
#pragma GCC unroll 8
    for (int slot = 0; slot < SLOTS; ++slot) {
        const int other = pipe_of(slot);
        // An instruction that waits for its own pipe's work cannot wait for itself.
        const uint32_t needed = slot ? std::min(known[other], lengths_[other]) : lengths_[other];
        const uint32_t advance = needed - std::exchange(lane.recorded[other], needed);
        entry.advances[slot] = std::min<uint32_t>(advance, Entry::LARGE);
        if (advance >= Entry::LARGE) [[unlikely]]
            lane.large_advances.push_back(advance);
    }
    ++recording_.entries;
    longest = std::max<size_t>(longest, ++lengths_[pipe]);
    return entry;
}

void CoreRecord::add(const Issued& issued, const Work& work, const Counts& known) {
    const Rates& rates = recording_.pricing.rates;
    Entry& entry = append(issued.pipe, known, issued.site);
    entry.transfer = work.transfer;
    if (issued.pipe == PIPE_V) {
        const auto [cycles, conflict] = vector_cycles(issued, work, recording_);
        entry.cycles = cycles, entry.transfer.length = conflict + 0.5;
        vector_operations += work.lanes, repeats += work.repeats;
    } else {
        entry.cycles = local_cycles(issued, work, rates);
        cube_operations += work.operations, tile_steps += work.tile_steps;
    }
    const double rate = is_cube ? rates.cube_core_rate : rates.vector_core_rate;
    lanes[slot_of(issued.pipe)].busy +=
        std::max<double>(entry.cycles, work.transfer.count * (work.transfer.length / rate));
}

void CoreRecord::add_wait(const Counts& known, uint32_t site, uint32_t gate) {
    Lane& lane = lanes[0];
    if (!gate && std::equal(known.begin() + 1, known.end(), lane.recorded.begin() + 1)) return;
    lane.busy += lane.entries.back().cycles = std::exchange(scalar_cycles, 0);
    append(PIPE_S, known, site).transfer.length = gate;
}

void CoreRecord::add_post(int pipe, const Counts& needs, uint32_t& gate) {
    if (!gate) gate = recording_.gate_posts.size(), recording_.gate_posts.push_back(0);
    ++recording_.gate_posts[gate], ++recording_.entries;
    Post& post = lanes[slot_of(pipe)].posts.emplace_back(Post{gate, float(scalar_cycles), needs});
    post.needs[PIPE_S] = lanes[0].entries.size();
}

void CoreRecord::add_global_access(Address address) {
    cached_lines_.resize(DATA_CACHE_LINES);
    const uint32_t line = address / DATA_CACHE_LINE;
    if (std::exchange(cached_lines_[line % DATA_CACHE_LINES], line) != line)
        scalar_cycles += recording_.pricing.rates.read_latency;
}

void CoreRecord::close() {
    lanes[0].entries.back().cycles = scalar_cycles;
    for (Lane& lane : lanes)
        if (lane.entries.capacity() > lane.entries.size() + lane.entries.size() / 16) lane.entries.shrink_to_fit();
    cached_lines_ = std::vector<uint32_t>();
}

double CoreRecord::cycles_so_far() const {
    return std::max(std::ranges::max_element(lanes, {}, &Lane::busy)->busy, lanes[0].busy + scalar_cycles);
}

size_t CoreRecord::size() const {
    size_t bytes = 0;
    for (const Lane& lane : lanes)
        bytes += lane.entries.capacity() * sizeof(Entry) + lane.posts.capacity() * sizeof(Post);
    return bytes;
}

} // namespace ascsim
