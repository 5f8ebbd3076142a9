#include "timeline/record.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace ascsim {
namespace {

constexpr size_t LONG_RECORD = 256;
constexpr int CACHE_PLACE_BITS = 11;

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

double conflict_cycles(const Work& work, int64_t repeats, double own, const Rates& rates) {
    // Any pattern of groups comes round again within as many repeats as there are groups.
    const bool is_steady = std::all_of(work.layouts, work.layouts + work.layout_count,
                                       [](const Work::Layout& layout) { return layout.repeat_stride == 256; });
    const int64_t samples = std::min<int64_t>(repeats, is_steady ? 1 : BANK_GROUPS);
    double extra = 0;
    for (int64_t repeat = 0; repeat < samples && work.layout_count; ++repeat)
        extra += std::max(bank_cycles(work, repeat, rates) - own, 0.0) * repeats / samples;
    return extra;
}

// Loops come back to the same layouts.
double known_conflict_cycles(const Work& work, int64_t repeats, double own, Recording& recording) {
    uint64_t hash = 1;
    const auto mix = [&](uint64_t word) { hash = (hash ^ word) * 0x9E3779B97F4A7C15, hash ^= hash >> 32; };
    mix(std::bit_cast<uint64_t>(own)), mix(repeats);
    for (const Work::Layout& layout : std::span(work.layouts, work.layout_count))
        mix(uint32_t(layout.start) | layout.block_stride << 32),
            mix(layout.repeat_stride << 8 | (2 * layout.blocks + layout.writes));
    auto* const pair = &recording.known_conflicts[hash >> 55 << 1];
    if (pair[1].first == hash) return pair[1].second;
    if (pair[0].first != hash)
        pair[1] = std::exchange(pair[0], {hash, conflict_cycles(work, repeats, own, recording.pricing.rates)});
    return pair[0].second;
}

// Gives the cycles, and how many of them are due to bank conflicts.
std::pair<double, double> vector_cycles(const Issued& issued, const Work& work, Recording& recording) {
    const Pricing& pricing = recording.pricing;
    if (work.function_cycles >= 0) return {work.function_cycles, 0};
    const int bits = work.lane_bits ? work.lane_bits : issued.bits;
    const double own = pricing.costs[int(issued.op)].repeat[bits > 16];
    const int64_t repeats = work.repeats ? work.repeats : ceil_div(std::max(work.read, work.written), 256);
    const double extra = known_conflict_cycles(work, repeats, own, recording);
    return {repeats * own + extra + pricing.rates.function_cycles, extra};
}

double local_cycles(const Issued& issued, const Work& work, const Rates& rates) {
    const Memory target = issued.memory;
    if (issued.pipe == PIPE_M) return work.tile_steps;
    if (issued.pipe == PIPE_FIX && target != Memory::FB) return work.read / 4 / rates.fixpipe_elements;
    if (work.transfer.count) return 0;
    const bool is_table = target == Memory::BT || target == Memory::FB;
    return work.written / (is_table ? rates.table_rate : target == Memory::L0B ? rates.l0b_rate : rates.l0a_rate);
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

CoreRecord::CoreRecord(Recording& recording, bool is_cube, uint32_t site) : CoreWork{is_cube}, recording_(recording) {
    append(PIPE_S, {}, site);
}

Entry& CoreRecord::append(int pipe, const Counts& known, uint32_t site) {
    Lane& lane = lanes[slot_of(pipe)];
    // Cores mostly do alike, and growing a long record by doubling takes longer than filling it.
    size_t& longest = recording_.longest[is_cube][slot_of(pipe)];
    if (!lengths_[pipe]) lane.entries.reserve(std::min(longest, LONG_RECORD));
    if (lengths_[pipe] == LONG_RECORD) lane.entries.reserve(longest + longest / 64);
    Entry& entry = lane.entries.emplace_back();
    entry.site = site, entry.issued = scalar_cycles;
    __builtin_prefetch(&entry + 8, 1);
#pragma GCC unroll 8
    for (int slot = 0; slot < SLOTS; ++slot) {
        const int other = pipe_of(slot);
        // An instruction that waits for its own pipe's work cannot wait for itself.
        const uint32_t needed = slot ? std::min(known[other], lengths_[other]) : lengths_[other];
        const uint32_t advance = std::max(needed, lane.recorded[other]) - lane.recorded[other];
        lane.recorded[other] += advance;
        entry.advances[slot] = std::min<uint32_t>(advance, Entry::LARGE);
        if (advance >= Entry::LARGE) [[unlikely]]
            lane.large_advances.push_back(advance);
    }
    ++recording_.entries;
    ++lengths_[pipe], longest = std::max(longest, lane.entries.size());
    return entry;
}

void CoreRecord::take_count() {
    if (counter_)
        scalar_cycles += (*counter_ - std::exchange(counted_, *counter_)) * recording_.pricing.rates.slot_cycles;
}

uint64_t CoreRecord::take_slots(bool are_scalar) {
    const uint64_t slots = counter_ ? *counter_ - counted_ : 0;
    are_scalar ? take_count() : void(counted_ += slots);
    return slots;
}

// Code that runs for the first time has to be fetched. A graph's tasks share their programs.
void CoreRecord::add_call(Op op, uint32_t site) {
    const Pricing& pricing = recording_.pricing;
    scalar_cycles += pricing.costs[int(op)].call;
    if (recording_.graph || (site < called_sites_.size() && called_sites_[site])) return;
    if (site >= called_sites_.size()) called_sites_.resize(2 * site + 512);
    called_sites_[site] = true, scalar_cycles += pricing.rates.fetch_cycles;
}

void CoreRecord::add_cycles(double cycles) { scalar_cycles += cycles; }

void CoreRecord::add_accesses(int64_t count) {
    const Rates& rates = recording_.pricing.rates;
    scalar_cycles += count * (counter_ ? rates.access_cycles : rates.python_access_cycles);
    if (count) lanes[0].entries.back().transfer.flags |= ACCESSES;
}

// The chip's addresses are not ours, so no line is tied to a set: it stays until a whole cache of others has come in.
CoreRecord::CachedLine& CoreRecord::place_of(uint32_t line) {
    if (cached_lines_.empty()) cached_lines_.resize(1 << CACHE_PLACE_BITS);
    const uint64_t hash = line * 0x9E3779B97F4A7C15;
    CachedLine* pair = &cached_lines_[(hash ^ hash >> 29) * 0x9E3779B97F4A7C15 >> (64 - CACHE_PLACE_BITS) & ~1];
    return pair[pair[0].line != line && (pair[1].line == line || pair[1].stamp < pair[0].stamp)];
}

void CoreRecord::add_global_access(Address address, int64_t size) {
    for (Address line = address / DATA_CACHE_LINE; line * DATA_CACHE_LINE < address + size; ++line) {
        CachedLine& place = place_of(line);
        if (place.line != uint32_t(line) || fetched_lines_ - place.stamp >= DATA_CACHE_LINES)
            ++fetched_lines_, scalar_cycles += recording_.pricing.rates.line_cycles;
        place = {uint32_t(line), fetched_lines_};
    }
}

void CoreRecord::forget_cached(Address address, bool entire) {
    if (entire) return void(fetched_lines_ += DATA_CACHE_LINES);
    if (CachedLine& place = place_of(address / DATA_CACHE_LINE); place.line == uint32_t(address / DATA_CACHE_LINE))
        place = {};
}

void CoreRecord::note_ub(int pipe, bool writes, uint64_t low, uint64_t high) {
    auto& words = lanes[slot_of(pipe)].used_ub[writes];
    const uint64_t first = low / 512, last = (high - 1) / 512;
    for (uint64_t word = first / 64; word <= last / 64 && word < words.size(); ++word)
        words[word] |= (word == first / 64 ? ~0ull << first % 64 : ~0ull) &
                       (word == last / 64 ? ~0ull >> (63 - last % 64) : ~0ull);
}

void CoreRecord::add(const Issued& issued, const Work& work, const Counts& known) {
    const Pricing& pricing = recording_.pricing;
    const Rates& rates = pricing.rates;
    counter_ ? take_count() : void(scalar_cycles += rates.python_call_cycles);
    if (const uint32_t depth = rates.queue_depth; lengths_[issued.pipe] - lanes[0].recorded[issued.pipe] >= depth) {
        Counts room{};
        room[issued.pipe] = lengths_[issued.pipe] - depth + QUEUE_STEP;
        begin_stretch(room, issued.site, 0);
    }
    Entry& entry = append(issued.pipe, known, issued.site);
    entry.transfer = work.transfer;
    double& busy = lanes[slot_of(issued.pipe)].busy;
    if (issued.pipe == PIPE_V) {
        const auto [cycles, conflict] = vector_cycles(issued, work, recording_);
        entry.cycles = cycles, entry.transfer.length = conflict + 0.5;
        entry.transfer.stride = pricing.costs[int(issued.op)].latency;
        vector_operations += work.lanes, repeats += work.repeats;
        if (entry.advances[slot_of(PIPE_V)]) busy += rates.vector_latency + entry.transfer.stride;
    } else {
        entry.cycles = local_cycles(issued, work, rates);
        cube_operations += work.operations, tile_steps += work.tile_steps;
    }
    const double rate = is_cube ? rates.cube_core_rate : rates.vector_core_rate;
    busy += std::max<double>(entry.cycles, work.transfer.count * (work.transfer.length / rate));
}

void CoreRecord::begin_stretch(const Counts& known, uint32_t site, uint32_t gate) {
    lanes[0].busy += lanes[0].entries.back().cycles = std::exchange(scalar_cycles, 0);
    append(PIPE_S, known, site).transfer.length = gate;
}

void CoreRecord::add_wait(const Counts& known, uint32_t site, uint32_t gate) {
    bool is_news = gate;
    for (int pipe = PIPE_S + 1; pipe < PIPE_COUNT; ++pipe)
        is_news |= std::min(known[pipe], lengths_[pipe]) > lanes[0].recorded[pipe];
    if (!is_news) return;
    take_count();
    begin_stretch(known, site, gate);
    scalar_cycles += recording_.pricing.rates.wait_cycles;
}

void CoreRecord::add_post(int pipe, const Counts& needs, uint32_t& gate, uint32_t site) {
    if (!gate) gate = recording_.gate_posts.size(), recording_.gate_posts.push_back(0);
    ++recording_.gate_posts[gate], ++recording_.entries;
    take_count();
    Post& post = lanes[slot_of(pipe)].posts.emplace_back(Post{gate, site, float(scalar_cycles), needs});
    post.needs[PIPE_S] = lengths_[PIPE_S];
}

void CoreRecord::close() {
    take_count();
    lanes[0].entries.back().cycles = scalar_cycles;
    for (Lane& lane : lanes)
        if (lane.entries.capacity() > lane.entries.size() + lane.entries.size() / 16 + 4) lane.entries.shrink_to_fit();
    cached_lines_ = std::vector<CachedLine>(), called_sites_ = std::vector<bool>();
}

Counts CoreRecord::kept_lengths() const {
    Counts lengths{};
    for (int slot = 0; slot < SLOTS; ++slot) lengths[slot] = lanes[slot].entries.size() - !slot;
    return lengths;
}

bool CoreRecord::comes_again(const Counts& first, const Counts& middle) const {
    const Counts last = kept_lengths();
    for (int slot = 0; slot < SLOTS; ++slot) {
        const uint32_t length = last[slot] - middle[slot];
        if (middle[slot] - first[slot] != length) return false;
        for (uint32_t i = first[slot]; i < middle[slot]; ++i) {
            Entry earlier = lanes[slot].entries[i];
            const Entry& later = lanes[slot].entries[i + length];
            earlier.transfer.offset = later.transfer.offset;
            if (std::memcmp(&earlier, &later, sizeof later)) return false;
        }
    }
    return true;
}

void CoreRecord::repeat(const Counts& since, int64_t times) {
    const Counts now = kept_lengths();
    for (int slot = 0; slot < SLOTS; ++slot)
        if (now[slot] != since[slot]) lanes[slot].repeats.push_back({now[slot], now[slot] - since[slot], times});
}

double CoreRecord::cycles_so_far() {
    take_count();
    return std::max(std::ranges::max_element(lanes, {}, &Lane::busy)->busy, lanes[0].busy + scalar_cycles);
}

size_t CoreRecord::size() const {
    size_t bytes = 0;
    for (const Lane& lane : lanes) bytes += lane.entries.size() * sizeof(Entry) + lane.posts.size() * sizeof(Post);
    return bytes;
}

void Recording::write_out_repeats() {
    for (CoreRecord& core : cores) {
        for (Lane& lane : core.lanes) {
            if (lane.repeats.empty()) continue;
            const std::vector<Entry> kept = std::exchange(lane.entries, {});
            size_t size = kept.size(), done = 0;
            for (const Repeat& repeat : lane.repeats) size += repeat.length * repeat.times;
            lane.entries.reserve(size);
            for (const auto [place, length, times] : std::exchange(lane.repeats, {})) {
                lane.entries.insert(lane.entries.end(), kept.begin() + std::exchange(done, place),
                                    kept.begin() + place);
                for (int64_t time = 1; time <= times; ++time)
                    for (uint32_t i = place - length; i < place; ++i)
                        lane.entries.emplace_back(kept[i]).transfer.offset +=
                            time * (int64_t(kept[i].transfer.offset) - int64_t(kept[i - length].transfer.offset));
            }
            lane.entries.insert(lane.entries.end(), kept.begin() + done, kept.end());
        }
    }
}

uint64_t Recording::digest() const {
    uint64_t digest = 0;
    const auto add = [&](const auto& items) {
        const std::span bytes = std::as_bytes(std::span(items));
        const size_t hash =
            bytes.empty() ? 1 : std::hash<std::string_view>()({(const char*)bytes.data(), bytes.size()});
        digest = (digest ^ hash) * 0x9E3779B97F4A7C15, digest ^= digest >> 32;
    };
    add(std::array<int64_t, 3>{cube_cores, vector_cores, room}), add(gate_posts), add(footprint);
    for (const CoreRecord& core : cores) {
        add(std::array{core.cube_operations, core.vector_operations, core.tile_steps, core.repeats});
        for (const Lane& lane : core.lanes) {
            add(lane.entries);
            if (!lane.entries.empty()) add(lane.large_advances), add(lane.used_ub), add(lane.repeats);
            add(lane.posts);
        }
    }
    return digest;
}

} // namespace ascsim
