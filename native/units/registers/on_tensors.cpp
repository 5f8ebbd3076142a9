// Lane-by-lane calls on tensors, which dav-3510 makes of register instructions.
#include "ascsim/float16_bits.h"
#include "cores/step.h"
#include "kernels/kernels.h"
#include "units/registers/lane_ops.h"

namespace ascsim {
namespace {

// It travels in the `mode` of LaneArgs.
struct Form {
    uint8_t op;
    DType dtype, source;
    uint8_t mode : 6, tensors : 2;
};

void compute(Form form, const Registers& registers, const LaneArgs& x) {
    const LaneOp op = LaneOp(form.op);
    Modes modes = op == LaneOp::Cast ? cast_modes(registers, RoundMode(form.mode), true) : arithmetic_modes(registers);
    modes.keeps_subnormals = modes.rounds_shift = form.mode;
    const int bits = bits_of(form.dtype), source_bits = bits_of(form.source);
    const int64_t chunk = std::min(8 * MOST_LANE_BYTES / std::max(bits, source_bits), REGISTER_BYTES);
    alignas(64) uint8_t scalars[MOST_LANE_BYTES];
    if (form.tensors < 2) repeat_element(scalars, x.scalar, size_of(form.source), sizeof scalars);
    for (int64_t done = 0; done < x.count; done += chunk) {
        const int count = std::min(chunk, x.count - done);
        const auto source = [&](int i) {
            return i < form.tensors ? static_cast<const uint8_t*>(x.sources[i]) + done * source_bits / 8 : scalars;
        };
        uint8_t* dst = static_cast<uint8_t*>(x.dst) + done * bits / 8;
        if (op != LaneOp::Cast) {
            compute_lanes(op, form.dtype, form.source, dst, source(0), source(1), count, modes);
        } else if (form.dtype == DType::f16 && form.source == DType::s32) {
            float scaled[REGISTER_BYTES];
            for (int i = 0; i < count; ++i)
                scaled[i] = reinterpret_cast<const int32_t*>(source(0))[i] * half_to_float(registers.deq_scale);
            kernels->narrow(DType::f16, scaled, dst, count, modes.saturates_floats);
        } else {
            // A cast may narrow in place.
            uint8_t copy[MOST_LANE_BYTES];
            std::memcpy(copy, source(0), ceil_div(count * source_bits, 8));
            convert_lanes(form.dtype, form.source, dst, copy, count, modes);
        }
    }
}

// A register's worth is loaded before it is stored, so the destination may lie at or before a source.
void check_overlap(Step& step, int operand, int64_t count) {
    const Tensor &dst = step[0], &src = step[operand];
    const int64_t ahead = dst.address - src.address, lanes = 8 * REGISTER_BYTES / std::max(dst.bits(), src.bits());
    const int64_t last = (count - 1) / lanes * lanes;
    const auto clashes = [&](int64_t done) {
        return ahead + done * dst.bits() / 8 > done * src.bits() / 8 && ahead < count * src.bits() / 8;
    };
    if (last && (clashes(lanes) || clashes(last))) step.report("vector.overlap", operand);
}

void run_by_count(Step& step, Form form, int64_t count, uint64_t scalar) {
    const auto bytes = [&](int operand, int64_t lanes) { return lanes * step[operand].bits() / 8; };
    if (count % 2 && std::min(step[0].bits(), bits_of(form.source)) == 4)
        step.report("parameter.odd_count", -1), --count;
    const bool reads_dst = step.info.traits & READS_DST;
    bool defined = !reads_dst || step.read(0, {0, bytes(0, count)});
    for (int i = 1; i <= form.tensors; ++i)
        defined &= step.read(i, {0, bytes(i, count)}), check_overlap(step, i, count);
    step.write(0, {0, bytes(0, count)});
    step.work.lanes = count, step.work.lane_bits = std::max(step[0].bits(), bits_of(form.source));
    step.work.repeats = ceil_div(count * step.work.lane_bits, 8 * REGISTER_BYTES);

    const LaneOp op = LaneOp(form.op);
    const int lanes = std::min(step[0].bits(), bits_of(form.source)) == 4 ? 2 : 1;
    std::vector<bool> known(defined ? 0 : count / lanes, true);
    for (size_t unit = 0; unit < known.size(); ++unit) {
        bool is_settled = false;
        for (int i = !reads_dst; i <= form.tensors; ++i) {
            const Address address = step[i].address + unit * bytes(i, lanes);
            const bool is_known = all_defined(address, bytes(i, lanes));
            known[unit] = known[unit] && is_known;
            // Kernels mask unwritten padding away by And.
            is_settled |= is_known && op == LaneOp::And &&
                          std::all_of(at(address), at(address) + bytes(i, 1), std::logical_not());
        }
        known[unit] = known[unit] || is_settled;
    }
    LaneArgs args{};
    args.dst = at(step[0].address), args.count = count, args.scalar = scalar;
    for (int i = 0; i < form.tensors; ++i) args.sources[i] = at(step[i + 1].address);
    compute(form, step.registers, args);
    set_defined(step[0].address, bytes(0, count), true);
    for (size_t unit = 0; unit < known.size(); ++unit)
        if (!known[unit]) set_defined(step[0].address + unit * bytes(0, lanes), bytes(0, lanes), false);
}

} // namespace

void lanes_on_registers(const LaneArgs& x) { compute(std::bit_cast<Form>(x.mode), current_core->registers, x); }

bool run_lanes_on_registers(Step& step, const lanes_on_registers_params& p) {
    const int tensors = step.info.operands.size() - 1;
    const Form form{uint8_t(p.operation), step[0].dtype, step[tensors > 0].dtype, uint8_t(p.mode), uint8_t(tensors)};
    if (MaskForm(p.maskForm) == MaskForm::SPLIT) return run_by_count(step, form, p.mask0, p.scalar), true;
    if (std::max(bits_of(form.dtype), bits_of(form.source)) < 16) step.fail("unsupported.narrow_lanes", -1);
    elementwise_params masked = reinterpret_cast<const elementwise_params&>(p);
    masked.mode = std::bit_cast<int>(form);
    return run_elementwise(step, masked);
}

} // namespace ascsim
