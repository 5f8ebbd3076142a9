// From a call to a running instruction: operands, pipe, parameter limits and types, all by the table.
#include "cores/loops.h"

namespace ascsim {
namespace {

int find_pipe(Core& core, const OpInfo& info, uint32_t site, const Tensor* operands) {
    if (info.routes.empty()) return info.pipe;
    const Memory dst = operands[0].memory, src = operands[info.operands.size() > 1].memory;
    const auto facts = [&] { return Facts{{"dst", int(dst)}, {"src", int(src)}}; };
    for (const OpInfo::Route& route : info.routes) {
        if (route.dst != dst || route.src != src) continue;
        if (route.pipe < 0) core.fail("unsupported.route", site, facts());
        return route.pipe;
    }
    core.fail("operand.route", site, facts());
}

bool is_relayed(const OpInfo& info, const Tensor* operands) {
    return std::ranges::any_of(info.routes, [&](const OpInfo::Route& route) {
        return route.is_relayed && route.dst == operands[0].memory && route.src == operands[1].memory;
    });
}

int find_signature(Core& core, const OpInfo& info, uint32_t site, const Tensor* operands, const int64_t* params) {
    const int64_t variant = info.variant < 0 ? 0 : params[info.variant];
    int index = info.first_signature;
    for (const OpInfo::Signature& signature : info.signatures) {
        bool matches = signature.variant == variant && core.chip.legal_signatures[index];
        for (int i = 0; i < signature.types; ++i) matches &= signature.dtype[i] == operands[i].dtype;
        if (matches &&
            signature.not_in & (1 << int(operands[0].memory) | 1 << int(operands[info.operands.size() > 1].memory))) {
            core.fail("operand.route_type", site,
                      {{"dst", int(operands[0].memory)},
                       {"src", int(operands[1].memory)},
                       {"type0", int(operands[0].dtype)}});
        }
        if (matches) return index;
        ++index;
    }
    if (info.signatures.empty()) return -1;
    Facts facts{{"variant", variant}};
    for (int i = 0; i < info.signatures[0].types; ++i)
        facts.emplace_back(std::array{"type0", "type1", "type2"}[i], int(operands[i].dtype));
    core.fail("operand.type", site, facts);
}

Chip::Decoded decode(Core& core, Op op, uint32_t site, const Tensor* operands, const int64_t* params) {
    const OpInfo& info = OPS[int(op)];
    const uint64_t variant = info.variant < 0 ? 0 : params[info.variant];
    // Routes and signatures look no further than the third operand.
    uint64_t form = (int(op) + 1) << 16 | uint16_t(variant);
    for (const Tensor& operand : std::span(operands, std::min<size_t>(info.operands.size(), 3)))
        form = form << 12 | int(operand.memory) << 8 | int(operand.dtype);
    form <<= 12 * (3 - std::min<size_t>(info.operands.size(), 3));
    Chip::Decoded& known = core.chip.decoded[form * 0x9E3779B97F4A7C15 >> 56];
    if (known.form != form || variant > UINT16_MAX) {
        const int pipe = find_pipe(core, info, site, operands);
        known = {form, pipe, find_signature(core, info, site, operands, params)};
    }
    return known;
}

void check_inherited_mask(Core& core, uint32_t site, MaskForm form) {
    if (form == MaskForm::COUNT) return;
    core.rely_on(Register::mask_counter, "leak.inherited_mask_mode", site);
    if (form == MaskForm::REGISTER && !core.inherits(Register::mask_counter))
        core.rely_on(core.inherits(Register::mask_low) ? Register::mask_low : Register::mask_high,
                     "leak.inherited_mask", site);
}

// A copy that is only too long or too widely strided is done as it was meant.
void refuse_parameter(Core& core, uint32_t site, int pipe, int param, int64_t value, int64_t high) {
    const Facts facts{{"param", param}, {"value", value}};
    const bool is_a_size = (pipe == PIPE_MTE2 || pipe == PIPE_MTE3) && high > UINT8_MAX;
    if (!is_a_size || value < high || value / 8 > high) core.fail("parameter.range", site, facts);
    core.report("parameter.range", site, facts);
}

// The chip checks an instruction's addresses even if no lane is active.
void check_idle_operands(Core& core, uint32_t site, std::span<const Tensor> operands) {
    for (const Tensor& tensor : operands)
        if (const Address offset = tensor.address - core.base(Memory::UB);
            offset >= core.chip.memory_sizes[int(Memory::UB)])
            return core.report("bounds.idle", site, {{"address", offset}, {"operand", &tensor - operands.data()}});
}

bool execute(Step& step, int64_t* params) {
    step.answers = params;
    if (!step.info.handler) {
        step.result = step.core.chip.run_routine(step, params);
    } else if (!step.info.handler(step, params)) {
        return false;
    }
    step.finish();
    return true;
}

} // namespace

int64_t issue(Core& core, Op op, uint32_t site, const Operand* given, int64_t* params) {
    const OpInfo& info = OPS[int(op)];
    if (info.traits & INTERNAL) {
        if (core.checked_accesses) core.close_windows();
        Step step(core, op, site, PIPE_S, nullptr, core.registers);
        return info.handler(step, params), 0;
    }
    core.close_windows();
    if (!core.suspects.empty()) core.judge_suspects();
    core.current_site = site;
    if (core.record && core.launch.recording->entries > core.device.pricing.max_entries) core.launch.drop_recording();
    // Most calls are those of queues and flags, which have nothing for the table to check.
    if (info.is_bare && !core.held_pipes) {
        if (core.record) core.record->add_call(op, site);
        Step step(core, op, site, PIPE_S, nullptr, core.registers);
        return execute(step, params), step.result;
    }
    const int count = info.operands.size();
    Tensor operands[MAX_OPERANDS];
    bool uses_ub = false, uses_cube_memory = false;
    for (int i = 0; i < count; ++i) {
        Operand operand = given[i];
        operand.buffer &= ~UNSYNCED;
        // The instruction implies the memory, and kernels ship that use the whole of L0C through an empty tensor.
        if (operand.memory == Memory::NONE && info.operands[i].memories == 1 << int(Memory::L0C)) {
            if (core.info.is_cube) core.report("operand.unset", site, {{"operand", i}});
            operand.memory = Memory::L0C;
        }
        const Memory memory = (operands[i] = resolve(core, operand)).memory;
        uses_ub |= memory == Memory::UB, uses_cube_memory |= memory > Memory::UB && memory != Memory::NONE;
    }
    if (core.buffers.relays_copies && is_relayed(info, operands)) {
        Step step(core, op, site, PIPE_S, operands, core.registers);
        return core.chip.run_routine(step, params);
    }
    const bool is_foreign = info.pipe > PIPE_S ? !core.has_pipe(info.pipe)
                                               : uses_ub != uses_cube_memory && uses_ub == bool(core.info.is_cube);
    // In a mixed kernel both kinds of core run every line, and each skips the other's instructions.
    if (is_foreign && core.launch.cube_cores && core.launch.vector_cores) return 0;
    for (int i = 0; i < count; ++i)
        if (!(info.operands[i].memories >> int(operands[i].memory) & 1))
            core.fail("operand.memory", site, {{"operand", i}, {"memory", int(operands[i].memory)}});
    if (is_foreign) return core.report("operand.core", site), 0;

    const Chip::Decoded decoded = decode(core, op, site, operands, params);
    const int pipe = decoded.pipe, signature = decoded.signature;
    for (const auto& [param, low, high] : info.limits)
        if (params[param] < low || params[param] > high) refuse_parameter(core, site, pipe, param, params[param], high);
    if (info.has_mask) {
        const int lane_bits =
            info.traits & LANES16 ? 16 : std::max(operands[0].bits(), operands[info.signatures[0].types > 1].bits());
        if (core.inherited) check_inherited_mask(core, site, MaskForm(params[0]));
        apply_mask(core, site, params, lane_bits);
        if (!params[1] && !params[2] && params[3]) check_idle_operands(core, site, {operands, size_t(count)});
    }
    if (core.inherited && (pipe == PIPE_MTE3 || pipe == PIPE_FIX) && count && operands[0].memory == Memory::GM)
        core.rely_on(Register::atomic_op, "leak.inherited_atomic", site);
    core.instructions += pipe != PIPE_S;
    if (core.record) core.record->add_call(op, site);
    if (info.traits & ANSWERS) core.require_moving(1 << pipe, site);

    const uint8_t access_flags = (count && given[0].buffer & UNSYNCED) || core.info.calls_not_inlined ? UNSEEN : 0;
    if (!(core.held_pipes >> pipe & 1)) {
        Step step(core, op, site, pipe, operands, core.registers);
        step.signature = signature, step.access_flags = access_flags;
        if (execute(step, params)) {
            if (core.loop) core.loop->note_step(step, params);
            if (core.held_pipes) core.release_held();
            return step.result;
        }
    }
    core.hold(pipe, site,
              [=, &core, tensors = std::vector(operands, operands + count),
               values = std::vector(params, params + info.params), registers = core.registers]() mutable {
                  Step step(core, op, site, pipe, tensors.data(), registers);
                  step.signature = signature, step.access_flags = access_flags;
                  return execute(step, values.data());
              });
    if (count) core.held[pipe].back().buffer = operands[0].buffer;
    return 0;
}

bool run_hint(Step&, const hint_params&) { return true; }

// The quotient or remainder means nothing, but the chip goes on. An x86 host is about to trap: see crashes.cpp.
bool run_divide_by_zero(Step& step, const divide_by_zero_params&) {
    step.report("scalar.divide_by_zero", -1);
    step.core.quotient_stand_in = step.core.chip.stand_in_at(step.site);
    return step.core.is_dividing_by_zero = true;
}

bool run_set_register(Step& step, const set_register_params& p) {
    step.core.set_register(Register(p.index), p.value, step.site);
    return true;
}

bool run_get_register(Step& step, const get_register_params& p) {
    step.result = step.core.register_at(Register(p.index));
    return true;
}

bool run_set_atomic(Step& step, const set_atomic_params& p) {
    using enum DType;
    const DType dtype = DType(p.dtype);
    if (dtype != s8 && dtype != s16 && dtype != s32 && dtype != f16 && dtype != bf16 && dtype != f32)
        step.fail("atomic.type", -1, {{"type0", p.dtype}});
    step.core.set_register(Register::atomic_op, p.operation, step.site);
    step.core.set_register(Register::atomic_type, p.dtype, step.site);
    return true;
}

// The true prediction needs the whole launch, so this is the core's busiest pipe so far, in the counter's ticks.
bool run_system_cycle(Step& step, const system_cycle_params&) {
    Core& core = step.core;
    const double ticks = core.record ? core.record->cycles_so_far() * SYSTEM_COUNTER_MHZ / core.device.pricing.mhz : 0;
    // It always rises, so that a loop that waits on it ends.
    step.result = core.last_tick = std::max<int64_t>(ticks, core.last_tick + 1);
    return true;
}

} // namespace ascsim
