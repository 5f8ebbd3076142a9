// CTRL, the one register in which the chip keeps its modes, and which raw intrinsics read and write as a whole.
#include "cores/step.h"

namespace ascsim {
namespace {

struct Switch {
    int bit;
    Register place;
    bool is_inverted;
};
constexpr Switch SWITCHES[] = {{46, Register::hf32, false},
                               {47, Register::hf32_ties_to_zero, false},
                               {48, Register::saturate_float, true},
                               {56, Register::mask_counter, false},
                               {59, Register::saturate_cast, true},
                               {50, Register::keeps_small_nan, false},
                               {53, Register::saturate_integers, false},
                               {60, Register::saturates_globally, false}};

// The last three came with the vector functions.
std::span<const Switch> switches_of(const Core& core) {
    return std::span(SWITCHES).first(std::size(SWITCHES) - (core.chip.has_vector_functions ? 0 : 3));
}

// A type turns atomics on, and 0 turns them off. The operation is kept while they are off.
constexpr DType ATOMIC_TYPES[] = {DType::f32, DType::f16, DType::s16, DType::s32, DType::s8, DType::bf16};
constexpr uint64_t TYPE_SHIFT = 6, OPERATION_SHIFT = 9, TYPE = 7 << TYPE_SHIFT, OPERATION = 3 << OPERATION_SHIFT;
// The order in which Mmad walks its tiles changes no value.
constexpr uint64_t MMAD_DIRECTION = 1ull << 51;

uint64_t control_word(Core& core) {
    uint64_t word = core.registers.control_rest;
    for (const auto& [bit, place, is_inverted] : switches_of(core))
        word |= uint64_t(bool(core.register_at(place)) != is_inverted) << bit;
    if (!core.registers.atomic_op) return word;
    const uint64_t type = std::ranges::find(ATOMIC_TYPES, DType(core.registers.atomic_type)) - ATOMIC_TYPES + 1;
    return (word & ~OPERATION) | type << TYPE_SHIFT | (core.registers.atomic_op - 1) << OPERATION_SHIFT;
}

} // namespace

bool run_read_control(Step& step, const read_control_params&) { return step.result = control_word(step.core), true; }

// Answers with the bits that it was given and does not know.
bool run_write_control(Step& step, const write_control_params& p) {
    Core& core = step.core;
    const uint64_t old = control_word(core), word = (old & ~p.mask) | (p.value & p.mask);
    // Writing back what was read chooses no mode.
    const uint64_t chosen = p.mask == -1 ? old ^ word : p.mask;
    const uint64_t type = (word & TYPE) >> TYPE_SHIFT, operation = (word & OPERATION) >> OPERATION_SHIFT;
    uint64_t known = MMAD_DIRECTION | (type <= std::size(ATOMIC_TYPES) ? TYPE : 0) | (operation < 3 ? OPERATION : 0);
    for (const Switch& each : switches_of(core)) known |= 1ull << each.bit;
    if ((step.result = word & ~known)) return true;

    for (const auto& [bit, place, is_inverted] : switches_of(core))
        if (chosen >> bit & 1) core.set_register(place, bool(word >> bit & 1) != is_inverted, step.site);
    core.registers.control_rest = word & (OPERATION | MMAD_DIRECTION);
    if (chosen & (TYPE | OPERATION)) core.set_register(Register::atomic_op, type ? operation + 1 : 0, step.site);
    if (chosen & TYPE && type) core.set_register(Register::atomic_type, int(ATOMIC_TYPES[type - 1]), step.site);
    return true;
}

} // namespace ascsim
