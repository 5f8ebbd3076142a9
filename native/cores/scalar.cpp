// The scalar unit's loads and stores, and its data cache.
//
// Values go straight to memory. The cache is modelled only to judge what the real, incoherent one could do.
#include "cores/step.h"

namespace ascsim {
namespace {

constexpr Address LINE = 64;
// Sixteen times the real cache: a clean line that old has certainly been evicted.
constexpr size_t REMEMBERED_LINES = 8192;

uint64_t changed_bytes(const CacheLine& line, Address address) {
    uint64_t changed = 0;
    if (std::memcmp(line.fetched, at(address), LINE))
        for (Address i = 0; i < LINE; ++i) changed |= uint64_t(line.fetched[i] != at(address)[i]) << i;
    return changed & ~line.dirty;
}

Access last_write(Address line, uint64_t bytes) {
    Access last{};
    history.writes_to_line(line, [&](const Access& write, uint64_t written) {
        if (!last.site && (written & bytes)) last = write;
    });
    return last;
}

CacheLine& fetch(Core& core, Address address, uint32_t site) {
    if (const auto found = core.cache.find(address); found != core.cache.end()) return found->second;
    if (core.cache.size() >= core.cache_limit) {
        std::erase_if(core.cache, [](const auto& entry) { return !entry.second.dirty; });
        core.cache_limit = core.cache.size() * 2 + REMEMBERED_LINES;
    }
    CacheLine& line = core.cache[address];
    std::memcpy(line.fetched, at(address), LINE);
    line.fetch_site = site;
    history.writes_to_line(address, [&](const Access& write, uint64_t bytes) {
        if (write.core == core.id || (!(write.flags & DIRTY) && write.happened_before(core.id, core.known[PIPE_S])))
            return;
        line.foreign_bytes |= bytes;
        if (!(line.foreign.flags & CACHED)) line.foreign = write;
    });
    return line;
}

void use_cache(Step& step, int64_t size, bool writes) {
    for (Address address = step[0].address, end = address + size; address < end;) {
        const Address start = address / LINE * LINE, stop = std::min(end, start + LINE);
        const uint64_t bytes = low_bits(stop - address) << (address - start);
        CacheLine& line = fetch(step.core, start, step.site);
        if (writes) {
            line.dirty |= bytes, line.store_site = step.site;
        } else if (const uint64_t stale = changed_bytes(line, start) & bytes) {
            const Access write = last_write(start, stale);
            step.report(
                "cache.stale_load", 0,
                {{"address", address - step.origin(0)}, {"other_core", +write.core}, {"fetch", line.fetch_site}},
                write.site);
            std::memcpy(line.fetched + (address - start), at(address), stop - address);
        }
        address = stop;
    }
}

void write_back(Core& core, Address address, const CacheLine& line, bool at_exit) {
    if (!line.dirty) return;
    const uint64_t changed = changed_bytes(line, address);
    const Access other = changed && !(line.foreign.flags & CACHED) ? last_write(address, changed) : line.foreign;
    // Cores that all store the same bytes lose nothing by overwriting each other's lines.
    if (changed || (line.foreign_bytes && line.foreign_bytes != line.dirty)) {
        const Allocation* allocation = global_memory.find(address);
        core.report(other.flags & CACHED ? "cache.shared_line" : "cache.line_overwritten", line.store_site,
                    {{"address", address - allocation->start}, {"other_core", +other.core}}, other.site);
    }
    // After the final write-back the stores stay marked as dirty: no barrier inside the kernel can have covered it.
    if (!at_exit) {
        std::vector<Span> spans;
        for (Address i = 0; i < LINE; ++i)
            if (line.dirty >> i & 1) spans.push_back({int64_t(i), 1});
        history.add({core.issued[PIPE_S], line.store_site, core.id, PIPE_S, WRITES | CACHED}, address, spans, nullptr,
                    nullptr);
    }
    core.launch.note_release(core, PIPE_S, line.store_site);
    ++core.launch.global_version;
}

enum class Route { TENSOR, RAW, BYPASS };

// Returns the element's address, or 0 where this kind of core does not have the memory.
Address access(Step& step, int64_t size, bool writes, Route route) {
    Core& core = step.core;
    Tensor& tensor = step[0];
    if (!core.suspects.empty()) core.judge_suspects();
    if (tensor.memory == Memory::UB && core.info.is_cube) {
        if (!core.launch.vector_cores) step.report("operand.core", -1);
        return 0;
    }
    if (tensor.memory != Memory::UB && tensor.memory != Memory::GM) {
        if (tensor.memory != Memory::NONE && !core.info.is_cube && core.launch.cube_cores) return 0;
        step.fail("operand.memory", 0);
    }
    const bool is_global = tensor.memory == Memory::GM, is_cached = is_global && route != Route::BYPASS;
    core.current_site = step.site;
    if (core.record && is_global)
        route == Route::BYPASS ? void(core.record->scalar_cycles += pricing.rates.read_latency)
                               : core.record->add_global_access(tensor.address);
    if (route != Route::TENSOR) step.access_flags |= UNSEEN;
    if (is_cached && writes) step.access_flags |= CACHED | DIRTY;
    if (is_global && !writes && global_memory.find(tensor.address)) {
        const bool uncached = !is_cached || (core.cleans_cache && !core.cache.contains(tensor.address / LINE * LINE));
        if (uncached) step.access_flags |= MAY_POLL;
        core.note_small_read(tensor.address, step.site, uncached);
    }

    if (writes) {
        step.write(0, {0, size});
        set_defined(tensor.address, size, true);
    } else if (!step.read(0, {0, size}) && size <= 8) {
        // Anything larger is a copy of a whole struct, whose padding may well be unset.
        step.report("uninitialized.scalar", 0, {{"address", tensor.address - step.origin(0)}});
    }
    if (route != Route::RAW && !is_global) step.require_alignment(0, size);
    if (core.record) core.record->scalar_cycles += pricing.rates.access_cycles * ceil_div(size, 8);
    if (is_cached && chip.check) use_cache(step, size, writes);
    return tensor.address;
}

// Most accesses to UB can have no finding, and are told apart without finding their call site.
Address quick_address(Core& core, const Operand& element, bool writes) {
    if (element.memory != Memory::UB || core.info.is_cube || element.buffer - 1 >= core.buffers.all.size() - 1)
        return 0;
    const Buffer& buffer = core.buffers.all[element.buffer];
    const uint64_t size = bits_of(element.dtype) / 8;
    const Address address = core.info.base + element.address;
    if (element.address - buffer.start >= uint64_t(buffer.length) || address >= core.touched[int(Memory::UB)] ||
        !size || (address & (size - 1)))
        return 0;
    const Counts& known = core.known[PIPE_S].own;
    if (chip.check) {
        if (!buffer.is_leased(element.lease) || core.scratch_site || !core.suspects.empty() ||
            !core.unread_races.empty())
            return 0;
        if (writes ? !core.launch.plan.auto_sync : !all_defined(address, size)) return 0;
    }
    if (known[PIPE_V] != core.issued[PIPE_V] || known[PIPE_MTE2] != core.issued[PIPE_MTE2] ||
        known[PIPE_MTE3] != core.issued[PIPE_MTE3]) {
        for (const int pipe : {PIPE_V, PIPE_MTE2, PIPE_MTE3})
            if (std::max(buffer.last_write[pipe], writes ? buffer.last_read[pipe] : 0) > known[pipe]) return 0;
        if (!history.is_settled(address, writes, known)) return 0;
    }
    if (writes) set_defined_bits(address, size, ~0ull);
    if (core.record) core.record->scalar_cycles += pricing.rates.access_cycles;
    return address;
}

Address element_address(Core& core, Op op, const Operand& element, int64_t size, bool writes, Route route,
                        void* frame) {
    Tensor tensor = resolve(core, element);
    Step step(core, op, sites.capture(int(op), frame, core.stack_top), PIPE_S, &tensor, core.registers);
    const Address address = access(step, size, writes, route);
    // The store itself comes after this call, so its suspects wait for the next entry into the engine.
    if (!writes) step.finish();
    return address;
}

int64_t size_of(const Operand& element) { return ceil_div(bits_of(element.dtype), 8); }

uint64_t get(Address address, int64_t size) {
    switch (size) {
    case 1: return *at<uint8_t>(address);
    case 2: return *at<uint16_t>(address);
    case 4: return *at<uint32_t>(address);
    default: return *at<uint64_t>(address);
    }
}

void put(Address address, int64_t size, uint64_t value) {
    switch (size) {
    case 1: *at<uint8_t>(address) = value; break;
    case 2: *at<uint16_t>(address) = value; break;
    case 4: *at<uint32_t>(address) = value; break;
    default: *at<uint64_t>(address) = value;
    }
}

} // namespace

uint64_t load_element(Core& core, const Operand& element, void* frame) {
    Address address = quick_address(core, element, false);
    if (!address) address = element_address(core, Op::GetValue, element, size_of(element), false, Route::TENSOR, frame);
    return address ? get(address, size_of(element)) : 0;
}

void store_element(Core& core, const Operand& element, uint64_t value, void* frame) {
    Address address = quick_address(core, element, true);
    if (!address) address = element_address(core, Op::SetValue, element, size_of(element), true, Route::TENSOR, frame);
    if (address) put(address, size_of(element), value);
}

// Whether the reference is read or written shows only in the raw access that follows.
void* reference_element(Core& core, const Operand& element, void* frame) {
    const Address address = resolve(core, element).address;
    if (element.memory == Memory::UB && core.info.is_cube) return at(core.staging());
    if (!arena.holds(address))
        return at(element_address(core, Op::GetValue, element, size_of(element), false, Route::TENSOR, frame));
    std::shift_right(core.references.begin(), core.references.end(), 1);
    core.references[0] = element;
    return at(address);
}

void raw_access(Core& core, Address address, int64_t size, bool writes, void* frame) {
    for (const Operand& element : core.references) {
        if (resolve(core, element).address != address || size != size_of(element)) continue;
        if (!quick_address(core, element, writes))
            element_address(core, writes ? Op::SetValue : Op::GetValue, element, size, writes, Route::TENSOR, frame);
        return;
    }
    Operand operand{address, 0, 0, Memory::GM, DType::u8};
    if (!arena.is_global(address)) {
        const uint64_t offset = address - core.info.base, window = offset / MEMORY_WINDOW;
        const bool is_memory = window < MEMORY_COUNT - 1;
        operand.memory = Memory(int(Memory::UB) + (is_memory ? window : 0));
        operand.address = is_memory ? offset % MEMORY_WINDOW : offset;
    }
    element_address(core, writes ? Op::Store : Op::Load, operand, size, writes, Route::RAW, frame);
}

void Core::flush_cache(Address address, bool entire, bool at_exit) {
    if (at_exit && !cache.empty()) launch.exit_times[id] = issued[PIPE_S];
    if (entire) {
        // In address order, so that two runs report alike.
        std::map<Address, const CacheLine*> dirty;
        for (const auto& [start, line] : cache)
            if (line.dirty) dirty[start] = &line;
        for (const auto& [start, line] : dirty) write_back(*this, start, *line, at_exit);
        if (!cache.empty()) cache = {};
    } else if (const auto line = cache.extract(address / LINE * LINE)) {
        write_back(*this, line.key(), line.mapped(), at_exit);
    }
}

bool run_clean_cache(Step& step, const clean_cache_params& p) {
    step.core.cleans_cache = true;
    step.core.flush_cache(p.address, p.entire, false);
    return true;
}

bool run_bypass_cache(Step& step, const bypass_cache_params& p) {
    const Address address = access(step, step[0].size(), p.store, Route::BYPASS);
    p.store ? put(address, step[0].size(), p.value) : void(step.result = get(address, step[0].size()));
    return true;
}

} // namespace ascsim
