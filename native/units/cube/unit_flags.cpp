#include "units/cube/unit_flags.h"

namespace ascsim {

constexpr int64_t TILE = 1024;

UnitFlags::UnitFlags(Step& step, int64_t mode, int operand, Spans spans) : step_(step), mode_(mode == 1 ? 0 : mode) {
    if (mode == 1) step.report("parameter.unit_flag", -1);
    if (!mode_) return;
    step.work.transfer.flags = FOLLOWS;
    std::vector<Core::UnitFlag>& flags = step.core.unit_flags;
    flags.resize(step.core.chip.memory_sizes[int(Memory::L0C)] / TILE);
    for (const Span& span : spans) {
        for (int64_t run = 0; run < span.count; ++run) {
            const uint64_t start = step[operand].address - step.origin(operand) + span.offset + run * span.stride;
            for (uint64_t tile = start / TILE; tile * TILE < start + span.length && tile < flags.size(); ++tile)
                tiles_.push_back(&flags[tile]);
        }
    }
}

bool UnitFlags::acquire() const {
    const bool needs_full = step_.pipe == PIPE_FIX;
    if (std::ranges::any_of(tiles_, [&](const Core::UnitFlag* tile) { return tile->full != needs_full; })) return false;
    for (const Core::UnitFlag* tile : tiles_) step_.core.acquire(step_.pipe, tile->clock);
    return true;
}

void UnitFlags::release() const {
    if (mode_ != 3) return;
    const Clock clock = step_.core.publish(step_.pipe);
    for (Core::UnitFlag* tile : tiles_) *tile = {step_.pipe == PIPE_M, step_.site, clock};
}

bool run_clear_unit_flags(Step& step, const clear_unit_flags_params& p) {
    if (p.isUnitFlag)
        for (Core::UnitFlag& tile : step.core.unit_flags) tile.full = false;
    return true;
}

} // namespace ascsim
