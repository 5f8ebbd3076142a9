// Destinations that overlap sources, in instructions whose operands have different shapes.
#include "cores/step.h"

namespace ascsim {

Facts Step::overlap_facts(int source, int target, int64_t repeat) const {
    return {{"repeat", repeat},
            {"dst_address", operands[target].address - origin(target)},
            {"src_address", operands[source].address - origin(source)}};
}

void Step::check_apart() {
    for (const auto& [target, written] : apart_) {
        for (int64_t run = 0; target == 0 && run < written.count; ++run) {
            const Address start = operands[0].address + written.offset + run * written.stride;
            for (const auto& [source, used] : apart_) {
                const int64_t low = start - operands[source].address;
                if (source && !clip({&used, 1}, low, low + written.length).empty())
                    return report("overlap.apart", source, overlap_facts(source, 0, 0));
            }
        }
    }
}

void Step::check_repeats(int source, Pieces reads, int target, Pieces writes) {
    if (!core.chip.check || reads.empty() || writes.empty()) return;
    const auto extent = [&](int operand, Pieces pieces) {
        std::pair<Address, Address> found{~0ull, 0};
        for (const Piece& piece : pieces) {
            const Address start = operands[operand].address + piece.offset;
            found = {std::min(found.first, start), std::max(found.second, start + piece.length)};
        }
        return found;
    };
    const auto read = extent(source, reads), written = extent(target, writes);
    const Address low = std::max(read.first, written.first), high = std::min(read.second, written.second);
    if (low >= high) return;
    std::vector<int32_t> first_writer(high - low, INT32_MAX);
    const auto shared = [&](int operand, const Piece& piece) {
        const Address start = operands[operand].address + piece.offset;
        const Address first = std::clamp(start, low, high), last = std::clamp(start + piece.length, low, high);
        return std::span(first_writer).subspan(first - low, last - first);
    };
    for (const Piece& piece : writes)
        for (int32_t& repeat : shared(target, piece)) repeat = std::min<int64_t>(repeat, piece.repeat);
    for (const Piece& piece : reads)
        if (std::ranges::any_of(shared(source, piece), [&](int32_t repeat) { return repeat < piece.repeat; }))
            return report("overlap.repeats", source, overlap_facts(source, target, piece.repeat));
}

} // namespace ascsim
