// The instructions of isa/dav3510/library.py and dropped.py.
#include <numeric>

#include "cores/step.h"
#include "units/registers/elements.h"
#include "units/registers/lane_ops.h"

namespace ascsim {
namespace {

constexpr Register MASK_REGISTERS[] = {Register::mask_low, Register::mask_high, Register::mask_counter};

// Unsigned, and in the order of the values. Floats go by their bits, as in a radix sort, but the two zeros are equal.
uint64_t key_of(uint64_t element, DType dtype) {
    const uint64_t sign = 1ull << (bits_of(dtype) - 1);
    if (!is_real(dtype)) return is_signed(dtype) ? element ^ sign : element;
    return element > sign ? ~element & (sign - 1) : element | sign;
}

} // namespace

bool run_dropped(Step& step, const dropped_params&) { step.fail("chip.dropped", -1); }

bool run_shelve_mask(Step& step, const shelve_mask_params& p) {
    struct Kept {
        int64_t value;
        uint32_t site;
        bool is_inherited;
    };
    thread_local std::array<Kept, std::size(MASK_REGISTERS)> shelf;
    Core& core = step.core;
    for (size_t i = 0; i < shelf.size(); ++i) {
        const Register name = MASK_REGISTERS[i];
        if (!p.restores) shelf[i] = {core.register_at(name), core.register_sites[int(name)], core.inherits(name)};
        core.set_register(name, shelf[i].value, shelf[i].site);
        core.inherited |= uint64_t(shelf[i].is_inherited) << int(name);
    }
    return true;
}

bool run_sort_elements(Step& step, const sort_elements_params& p) {
    if (p.count <= 0) return true;
    const int size = step[0].size(), index_size = step[1].size();
    const Span values{0, p.count * size}, indices{0, p.count * index_size};
    const bool defined = step.read(2, values);
    if (p.indices == 2) step.read_to_move(3, indices);
    step.write(0, values);
    if (p.indices) step.write(1, indices);

    std::vector<uint64_t> keys(p.count), order(p.count);
    for (int64_t i = 0; i < p.count; ++i)
        keys[i] = key_of(read_element(at(step[2].address + i * size), size), step[0].dtype) ^ -uint64_t(p.descends);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint64_t place) { return keys[place]; });
    const Address copy = step.core.staging(), index_copy = copy + values.length;
    copy_bytes(copy, step[2].address, values.length);
    if (p.indices == 2) copy_bytes(index_copy, step[3].address, indices.length);
    for (int64_t i = 0; i < p.count; ++i) {
        const Address index = step[1].address + i * index_size;
        copy_bytes(step[0].address + i * size, copy + order[i] * size, size);
        if (p.indices == 2) copy_bytes(index, index_copy + order[i] * index_size, index_size);
        if (p.indices == 1) write_element(at(index), index_size, order[i]), set_defined(index, index_size, true);
    }
    if (!defined) set_defined(step[0].address, values.length, false);
    if (!defined && p.indices) set_defined(step[1].address, indices.length, false);
    // About what a radix sort takes: a few passes over the registers for each byte of a key.
    step.work.repeats = ceil_div(p.count, 64) * 12 * size;
    return true;
}

} // namespace ascsim
