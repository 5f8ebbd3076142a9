// The register instructions that touch no memory.
#include "units/registers/transfers.h"

namespace ascsim {
namespace {

using AscendC::CMPMODE, AscendC::ReduceType;

constexpr Element UNKNOWN{~0ull, ~0ull};

MaskRegister& mask_at(const void* place) { return *static_cast<MaskRegister*>(const_cast<void*>(place)); }

// Every ordering of two elements, and the ones for NaN.
std::partial_ordering order_of(uint64_t a, uint64_t b, DType dtype) {
    if (is_real(dtype)) return real_of(a, dtype) <=> real_of(b, dtype);
    return is_signed(dtype) ? extended(a, dtype) <=> extended(b, dtype) : a <=> b;
}

Modes lane_modes(const Registers& registers, const RegisterCall& call) {
    Modes modes = arithmetic_modes(registers);
    return modes.keeps_subnormals = call.option, modes.rounding = RoundMode(call.option), modes;
}

// With every lane on and every source defined, there is nothing to blend, and so nothing to copy.
bool compute_in_place(const Registers& registers, Transfers& transfers, const RegisterCall& call) {
    const LaneOpInfo& info = info_of(LaneOp(call.mode));
    const DType dtype = call.dst.dtype;
    const MaskRegister& mask = call.mask ? *call.mask : EVERY_LANE;
    VectorRegister& dst = *registers_of(call.dst.place);
    const VectorRegister* const sources[] = {info.reads_dst ? &dst : nullptr,
                                             info.sources ? registers_of(call.a.place) : nullptr,
                                             registers_of(call.b.place)};
    const auto is_known = [](const VectorRegister* source) { return !source || is_defined(*source); };
    if (call.dst.is_pair || !is_full(mask, size_of(dtype)) || !is_known(sources[0]) || !is_known(sources[1]) ||
        !is_known(sources[2]))
        return false;
    uint64_t newest = mask.newest_load;
#pragma GCC unroll 3
    for (const VectorRegister* source : sources)
        if (source) newest = std::max(newest, transfers.use(*source, REGISTER_BYTES));
    alignas(64) uint8_t scalars[REGISTER_BYTES];
    if (!sources[2]) repeat_element(scalars, call.scalar, size_of(dtype), REGISTER_BYTES);
    const uint8_t* const b = sources[2] ? sources[2]->bytes : scalars;
    compute_lanes(LaneOp(call.mode), dtype, dtype, dst.bytes, sources[1] ? sources[1]->bytes : b, b,
                  8 * REGISTER_BYTES >> std::countr_zero(unsigned(bits_of(dtype))), lane_modes(registers, call));
    std::ranges::fill(dst.undefined, 0), dst.newest_load = newest, dst.own_load = 0;
    return true;
}

class Instruction {
public:
    Instruction(Core& core, Transfers& transfers, const RegisterCall& call)
        : registers_(core.registers), transfers_(transfers), call_(call), mask_(call.mask ? *call.mask : EVERY_LANE),
          newest_(mask_.newest_load) {}

    // `mode` is a LaneOp, and `option` says to keep subnormals or is a rounding mode. Without `b`, the scalar is used.
    void lanes() {
        const LaneOp op = LaneOp(call_.mode);
        const LaneOpInfo& info = info_of(op);
        const DType dtype = call_.dst.dtype;
        const int size = size_of(dtype), length = REGISTER_BYTES << call_.dst.is_pair;
        Elements result = info.reads_dst ? masked(call_.dst) : blank(call_.dst);
        const Elements a = info.sources ? masked(call_.a) : blank(call_.dst);
        Elements b = call_.b.place ? masked(call_.b) : blank(call_.dst);
        if (!call_.b.place) repeat_element(b.bytes, call_.scalar, size, length);
        compute_lanes(op, dtype, dtype, result.bytes, a.bytes, b.bytes, 8 * length / bits_of(dtype),
                      lane_modes(registers_, call_));
        for (int word = 0; word < length / 64; ++word) {
            const uint64_t unknown = result.undefined[word] | a.undefined[word] | b.undefined[word];
            result.undefined[word] = info.is_bitwise ? unknown : any_in_lanes(unknown, size);
            // A known byte can settle And and Or, by which kernels mask unwritten padding away.
            for (uint64_t left = op == LaneOp::And || op == LaneOp::Or ? unknown : 0; left; left &= left - 1) {
                const int byte = 64 * word + std::countr_zero(left);
                for (const Elements* source : {&a, &std::as_const(b)})
                    if (!bit_at(source->undefined, byte) && source->bytes[byte] == (op == LaneOp::And ? 0 : 0xFF))
                        result.undefined[word] &= ~(left & -left);
            }
        }
        finish_masked(result);
    }

    // The wider type sets the number of lanes, and `option` is the slot of the narrower one in each. `mode` is the
    // rounding, and `detail` says to saturate.
    void cast() {
        const DType dtype = call_.dst.dtype, source = call_.a.dtype;
        const int per_lane = std::min(bits_of(dtype), bits_of(source)) == 4 ? 2 : 1;
        const Modes modes = cast_modes(registers_, RoundMode(call_.mode), call_.detail);
        change_width(per_lane * bits_of(dtype) / 8, per_lane * bits_of(source) / 8,
                     [&](void* dst, const void* a, const void*, int count) {
                         convert_lanes(dtype, source, dst, a, count * per_lane, modes);
                     });
    }

    void exp_sub() {
        change_width(size_of(call_.dst.dtype), size_of(call_.a.dtype),
                     [&](void* dst, const void* a, const void* b, int count) {
                         compute_lanes(LaneOp::ExpSub, call_.dst.dtype, call_.a.dtype, dst, a, b, count,
                                       arithmetic_modes(registers_));
                     });
    }

    void muls_cast() {
        change_width(2, 4, [&](void* dst, const void* a, const void*, int count) {
            float products[REGISTER_BYTES / 4];
            for (int i = 0; i < count; ++i)
                products[i] = static_cast<const float*>(a)[i] * real_of(call_.scalar, DType::f32);
            convert_lanes(DType::f16, DType::f32, dst, products, count,
                          cast_modes(registers_, RoundMode::CAST_ROUND, false));
        });
    }

    void compare() {
        const Elements a = masked(call_.a), b = call_.b.place ? masked(call_.b) : blank(call_.a);
        MaskRegister result{.newest_load = newest_};
        for (int lane = 0; lane < a.count(); ++lane) {
            const int bit = a.mask_bit(lane);
            set_bit(result.undefined, bit, bit_at(mask_.undefined, bit));
            if (!bit_at(mask_.bits, bit)) continue;
            const auto order = order_of(a[lane].value, call_.b.place ? b[lane].value : call_.scalar, call_.a.dtype);
            set_bit(result.bits, bit,
                    std::array{order < 0, order > 0, order == 0, order <= 0, order >= 0, order != 0}[call_.mode]);
            set_bit(result.undefined, bit, a[lane].undefined | b[lane].undefined);
        }
        mask_at(call_.dst.place) = result;
    }

    void select() {
        Elements result = masked(call_.a);
        const Elements other = whole(call_.b);
        finish_masked(result, &other);
    }

    // Lane 0 of `a` goes to every lane.
    void broadcast() {
        Elements result = blank(call_.dst);
        const Element first = used(call_.a, result.size)[0];
        for (int lane = 0; lane < result.count(); ++lane) result.set(lane, first);
        finish_masked(result);
    }

    // With `mode`, it counts down to the scalar.
    void arange() {
        const DType dtype = call_.dst.dtype;
        Elements result = blank(call_.dst);
        for (int lane = 0; lane < result.count(); ++lane) {
            const int step = call_.mode ? result.count() - 1 - lane : lane;
            result.set(lane, {is_real(dtype) ? element_of(double(real_of(call_.scalar, dtype)) + step, dtype)
                                             : uint64_t(call_.scalar) + step});
        }
        result.store(call_.dst.place, 0);
    }

    void interleave(bool is_inverse) {
        const Elements sources[] = {whole(call_.a), whole(call_.b)};
        Elements results[] = {blank(call_.a), blank(call_.a)};
        for (int count = results[0].count(), i = 0; i < 2 * count; ++i)
            is_inverse ? results[i % 2].set(i / 2, sources[i / count][i % count])
                       : results[i / count].set(i % count, sources[i % 2][i / 2]);
        results[0].store(call_.dst.place, newest_), results[1].store(call_.second, newest_);
    }

    // `mode` chooses the upper half of the narrower register.
    void pack() {
        const Elements a = whole(call_.a);
        Elements result = blank(call_.dst);
        for (int lane = 0; lane < a.count(); ++lane)
            result.set(lane + (a.is_pair ? 0 : call_.mode * a.count()), a[lane]);
        result.store(call_.dst.place, newest_);
    }

    void unpack() {
        const Elements a = used(call_.a, call_.mode || call_.dst.is_pair ? REGISTER_BYTES : REGISTER_BYTES / 2);
        Elements result = blank(call_.dst);
        for (int lane = 0; lane < result.count(); ++lane) {
            const Element given = a[lane + (result.is_pair ? 0 : call_.mode * result.count())];
            result.set(lane, {uint64_t(extended(given.value, call_.a.dtype)),
                              given.undefined && is_signed(call_.a.dtype) ? ~0ull : given.undefined});
        }
        result.store(call_.dst.place, newest_);
    }

    // With `mode`, the next unaligned store takes its length.
    void squeeze() {
        const Elements a = masked(call_.a);
        Elements result = blank(call_.dst);
        int kept = 0;
        for (int lane = 0; lane < a.count(); ++lane)
            if (is_active(a, lane)) result.set(kept++, bit_at(mask_.undefined, a.mask_bit(lane)) ? UNKNOWN : a[lane]);
        if (call_.mode) registers_.squeezed_bytes = kept * a.size;
        result.store(call_.dst.place, newest_);
    }

    void unsqueeze() {
        Elements result = blank(call_.dst);
        Element before;
        for (int lane = 0; lane < result.count(); ++lane) {
            result.set(lane, before);
            before.value += is_active(result, lane),
                before.undefined |= -uint64_t(bit_at(mask_.undefined, result.mask_bit(lane)));
        }
        result.store(call_.dst.place, newest_);
    }

    void shuffle() {
        const Elements a = whole(call_.a), indices = whole(call_.b);
        Elements result = blank(call_.dst);
        for (int lane = 0; lane < a.count(); ++lane)
            result.set(lane, indices[lane].undefined ? UNKNOWN : a[indices[lane].value % a.count()]);
        result.store(call_.dst.place, newest_);
    }

    // `mode` is a ReduceType, and `option` the lanes of each group, or 0 for one group with the index of its extreme.
    void reduce() {
        const Elements a = masked(call_.a);
        Elements result = blank(call_.dst);
        const int group = call_.option ? call_.option : a.count();
        for (int first = 0; first < a.count(); first += group) {
            uint64_t unknown = 0;
            for (int lane = first; lane < first + group; ++lane)
                unknown |= (is_active(a, lane) && a[lane].undefined) || bit_at(mask_.undefined, a.mask_bit(lane));
            if (ReduceType(call_.mode) == ReduceType::SUM) {
                result.set(first / group, {sum_of(a, first, group), -unknown});
                continue;
            }
            const auto [value, index] = extreme_of(a, first, group);
            result.set(first / group, {value, -unknown});
            if (!call_.option) result.set(1, {uint64_t(index), -unknown});
        }
        result.store(call_.dst.place, newest_);
    }

    // `mode` is the half of the values that it counts. With `option`, each bin has all lower values too.
    void histogram() {
        const Elements a = masked(call_.a), before = whole(call_.dst);
        Elements result = blank(call_.dst);
        uint64_t counts[256] = {}, unknown = 0;
        for (int lane = 0; lane < a.count(); ++lane)
            if (is_active(a, lane)) ++counts[a[lane].value], unknown |= a[lane].undefined;
        for (int value = 1; value < 256 && call_.option; ++value) counts[value] += counts[value - 1];
        for (int bin = 0; bin < result.count(); ++bin)
            result.set(bin, {before[bin].value + counts[128 * (call_.mode & 1) + bin],
                             -uint64_t(unknown || before[bin].undefined)});
        result.store(call_.dst.place, newest_);
    }

    void multiply_long() {
        const Elements a = masked(call_.a), b = masked(call_.b);
        Elements low = blank(call_.a), high = blank(call_.a);
        for (int lane = 0; lane < a.count(); ++lane) {
            if (!is_active(a, lane)) continue;
            const uint64_t product =
                uint64_t(extended(a[lane].value, call_.a.dtype)) * extended(b[lane].value, call_.a.dtype);
            const uint64_t unknown = -uint64_t(a[lane].undefined || b[lane].undefined);
            low.set(lane, {product, unknown}), high.set(lane, {product >> 32, unknown});
        }
        low.store(call_.dst.place, newest_), high.store(call_.second, newest_);
    }

    // With `mode` it subtracts, and the carry then says that nothing was borrowed.
    void carry() {
        const Elements a = masked(call_.a), b = masked(call_.b);
        Elements result = blank(call_.a);
        MaskRegister out{.newest_load = newest_};
        for (int lane = 0; lane < a.count(); ++lane) {
            if (!is_active(a, lane)) continue;
            const bool in = call_.carry ? bit_at(call_.carry->bits, 4 * lane) : call_.mode;
            const bool is_unknown =
                a[lane].undefined || b[lane].undefined || (call_.carry && bit_at(call_.carry->undefined, 4 * lane));
            const uint64_t sum = a[lane].value + uint32_t(call_.mode ? ~b[lane].value : b[lane].value) + in;
            result.set(lane, {sum, -uint64_t(is_unknown)});
            set_bit(out.bits, 4 * lane, sum >> 32), set_bit(out.undefined, 4 * lane, is_unknown);
        }
        result.store(call_.dst.place, newest_), mask_at(call_.second) = out;
    }

    // Of the first `scalar` lanes of `option` bytes, each `mode`th.
    void make_mask() {
        MaskRegister& result = mask_at(call_.dst.place) = {};
        const int size = call_.option, reach = std::min<int64_t>(call_.scalar * size, REGISTER_BYTES);
        for (int word = 0; word < 4 && call_.mode == 1; ++word)
            result.bits[word] = low_bits(std::max(reach - 64 * word, 0)) & lane_starts(size);
        for (int bit = 0; bit < reach && call_.mode > 1; bit += size * call_.mode) set_bit(result.bits, bit, true);
    }

    // Each bit stands for a lane of `option` bytes. They are those of `a` from byte `scalar` on, or else those of the
    // older mask register.
    void mask_from_bits() {
        Elements bits = call_.a.place ? used(call_.a, call_.scalar + 32 / call_.option) : Elements(1, false);
        if (!call_.a.place)
            std::memcpy(bits.bytes, &registers_.mask_low, 8), std::memcpy(bits.bytes + 8, &registers_.mask_high, 8);
        MaskRegister result{.newest_load = newest_};
        for (int i = 0; i < REGISTER_BYTES; ++i) {
            const int bit = 8 * call_.scalar + i / call_.option;
            set_bit(result.bits, i, bits.bytes[bit / 8] >> bit % 8 & 1),
                set_bit(result.undefined, i, bit_at(bits.undefined, bit / 8));
        }
        mask_at(call_.dst.place) = result;
    }

    void mask_logic() {
        const MaskRegister &a = mask_at(call_.a.place), &b = mask_at(call_.b.place);
        MaskRegister result{.newest_load = std::max({newest_, a.newest_load, b.newest_load})};
        for (int word = 0; word < 4; ++word) {
            const uint64_t x = a.bits[word], y = b.bits[word], on = mask_.bits[word], ux = a.undefined[word],
                           uy = b.undefined[word];
            const auto set = [&](uint64_t bits, uint64_t unknown) {
                result.bits[word] = bits, result.undefined[word] = unknown | mask_.undefined[word];
            };
            switch (MaskLogic(call_.mode)) {
            case MaskLogic::AND: set(x & y & on, (ux | uy) & (x | ux) & (y | uy) & on); break;
            case MaskLogic::OR: set((x | y) & on, (ux | uy) & (~x | ux) & (~y | uy) & on); break;
            case MaskLogic::XOR: set((x ^ y) & on, (ux | uy) & on); break;
            case MaskLogic::NOT: set(~x & on, ux & on); break;
            case MaskLogic::SELECT: set((x & on) | (y & ~on), (ux & on) | (uy & ~on));
            }
        }
        mask_at(call_.dst.place) = result;
    }

    // `place_of` gives the source of each bit, counting on through `b`, or -1 for a zero.
    template <class Place> void move_mask_bits(Place place_of) {
        const MaskRegister sources[] = {mask_at(call_.a.place), mask_at(call_.second ? call_.b.place : call_.a.place)};
        for (int half = 0; half <= bool(call_.second); ++half) {
            MaskRegister result{.newest_load = std::max(sources[0].newest_load, sources[1].newest_load)};
            for (int i = 0; i < REGISTER_BYTES; ++i) {
                if (const int from = place_of(256 * half + i); from >= 0)
                    set_bit(result.bits, i, bit_at(sources[from / 256].bits, from % 256)),
                        set_bit(result.undefined, i, bit_at(sources[from / 256].undefined, from % 256));
            }
            mask_at(half ? call_.second : call_.dst.place) = result;
        }
    }

private:
    static Elements blank(const RegisterOperand& like) { return {size_of(like.dtype), like.is_pair}; }
    Elements used(const RegisterOperand& operand, int reach, int size = 0) {
        for (int i = 0; i <= operand.is_pair; ++i)
            newest_ = std::max(newest_, transfers_.use(registers_of(operand.place)[i], reach));
        return Elements(operand, size);
    }
    Elements whole(const RegisterOperand& operand) { return used(operand, REGISTER_BYTES); }
    Elements masked(const RegisterOperand& operand) {
        return used(operand, reach_of(mask_, size_of(operand.dtype) >> operand.is_pair));
    }
    bool is_active(const Elements& of, int lane) const { return bit_at(mask_.bits, of.mask_bit(lane)); }

    // Lanes that are masked off come from `other`, from the destination if the call merges, or else are zero.
    void finish_masked(Elements& result, const Elements* other = nullptr) {
        if (is_full(mask_, result.mask_bit(1))) return result.store(call_.dst.place, newest_);
        const Elements rest = other ? *other : call_.merges ? whole(call_.dst) : blank(call_.dst);
        if (!result.is_pair) return blend(result, rest), result.store(call_.dst.place, newest_);
        Elements blended = blank(call_.dst);
        for (int lane = 0; lane < result.count(); ++lane) {
            Element element = (is_active(result, lane) ? result : rest)[lane];
            element.undefined |= -uint64_t(bit_at(mask_.undefined, result.mask_bit(lane)));
            blended.set(lane, element);
        }
        blended.store(call_.dst.place, newest_);
    }

    void blend(Elements& result, const Elements& rest) const {
        for (int word = 0; word < 4; ++word) {
            const uint64_t on = over_lanes(mask_.bits[word], result.size);
            result.undefined[word] = (result.undefined[word] & on) | (rest.undefined[word] & ~on) |
                                     over_lanes(mask_.undefined[word], result.size);
            for (uint64_t off = ~on; off;) {
                const int first = std::countr_zero(off), length = std::countr_one(off >> first);
                std::memcpy(result.bytes + 64 * word + first, rest.bytes + 64 * word + first, length);
                off &= ~low_bits(first + length);
            }
        }
    }

    template <class Compute> void change_width(int size, int source_size, Compute compute) {
        const int reach = reach_of(mask_, source_size >> call_.a.is_pair);
        const Elements a = used(call_.a, reach, source_size),
                       b = call_.b.place ? used(call_.b, reach, source_size) : Elements(source_size, false);
        Elements result(size, call_.dst.is_pair), dense(size, true);
        const int count = std::min(a.count(), result.count()), slot = std::max(call_.option, 0);
        const auto place = [&](const Elements& of, int lane) {
            return lane * (of.count() / count) + slot % (of.count() / count);
        };
        const int from = place(a, 0), from_step = a.count() / count, to = place(result, 0),
                  to_step = result.count() / count;
        alignas(64) uint8_t sources[2][MOST_LANE_BYTES];
        copy_elements(sources[0], 1, a.bytes + from * source_size, from_step, source_size, count);
        if (call_.b.place) copy_elements(sources[1], 1, b.bytes + from * source_size, from_step, source_size, count);
        compute(dense.bytes, sources[0], sources[1], count);
        if (!call_.merges && !from && is_full(mask_, a.mask_bit(from_step)) && a.is_defined() && b.is_defined()) {
            copy_elements(result.bytes + to * size, to_step, dense.bytes, 1, size, count);
            return result.store(call_.dst.place, newest_);
        }
        const Elements old = call_.merges ? whole(call_.dst) : Elements(1, false);
        for (int lane = 0; lane < result.count() && call_.merges; ++lane)
            if (!is_active(result, lane)) result.set(lane, old[lane]);
        for (int lane = 0; lane < count; ++lane) {
            const int source = from + lane * from_step, target = to + lane * to_step;
            if (!is_active(a, source) || (call_.merges && !is_active(result, target))) continue;
            const bool is_unknown = a[source].undefined || (call_.b.place && b[source].undefined) ||
                                    bit_at(mask_.undefined, a.mask_bit(source));
            result.set(target, {dense[lane].value, -uint64_t(is_unknown)});
        }
        result.store(call_.dst.place, newest_);
    }

    // Floats are added in pairs, and each sum is rounded.
    uint64_t sum_of(const Elements& a, int first, int count) const {
        const DType dtype = call_.a.dtype;
        uint64_t total = 0;
        float values[REGISTER_BYTES / 2];
        for (int i = 0; i < count; ++i) {
            const uint64_t element = is_active(a, first + i) ? a[first + i].value : 0;
            is_real(dtype) ? void(values[i] = real_of(element, dtype)) : void(total += extended(element, dtype));
        }
        if (!is_real(dtype)) return total;
        const bool saturates = arithmetic_modes(registers_).saturates_floats;
        for (; count > 1; count /= 2)
            for (int i = 0; i < count / 2; ++i) {
                values[i] = values[2 * i] + values[2 * i + 1];
                if (dtype != DType::f32)
                    values[i] = real_of(element_of(values[i], dtype, RoundMode::CAST_RINT, saturates), dtype);
            }
        return element_of(values[0], dtype);
    }

    std::pair<uint64_t, int> extreme_of(const Elements& a, int first, int count) const {
        const DType dtype = call_.a.dtype;
        const bool is_max = ReduceType(call_.mode) == ReduceType::MAX;
        const uint64_t highest = low_bits(bits_of(dtype) - is_signed(dtype));
        uint64_t best = is_real(dtype) ? element_of(is_max ? -__builtin_inf() : __builtin_inf(), dtype)
                        : is_max       ? ~highest & low_bits(bits_of(dtype))
                                       : highest;
        int index = -1;
        for (int lane = first; lane < first + count; ++lane) {
            if (!is_active(a, lane)) continue;
            const uint64_t element = a[lane].value;
            const auto order = order_of(element, best, dtype);
            if (order == std::partial_ordering::unordered) return {element, lane};
            // Equal floats with other bits are the two zeros, of which plus is the greater.
            if (index < 0 || (is_max ? order > 0 : order < 0) ||
                (order == 0 && (is_max ? element < best : element > best)))
                best = element, index = lane;
        }
        return {best, std::max(index, 0)};
    }

    Registers& registers_;
    Transfers& transfers_;
    const RegisterCall& call_;
    const MaskRegister mask_; // a copy, since it may be the destination too
    uint64_t newest_;
};

[[gnu::noinline]] void compute_lane_by_lane(Core& core, Transfers& transfers, const RegisterCall& call) {
    using enum RegisterOp;
    Instruction instruction(core, transfers, call);
    const int size = call.option;
    switch (call.op) {
    case LANES: return instruction.lanes();
    case CAST: return instruction.cast();
    case EXP_SUB: return instruction.exp_sub();
    case MULS_CAST: return instruction.muls_cast();
    case COMPARE: return instruction.compare();
    case SELECT: return instruction.select();
    case BROADCAST: return instruction.broadcast();
    case ARANGE: return instruction.arange();
    case INTERLEAVE: return instruction.interleave(false);
    case DEINTERLEAVE: return instruction.interleave(true);
    case PACK: return instruction.pack();
    case UNPACK: return instruction.unpack();
    case SQUEEZE: return instruction.squeeze();
    case UNSQUEEZE: return instruction.unsqueeze();
    case SHUFFLE: return instruction.shuffle();
    case REDUCE: return instruction.reduce();
    case HISTOGRAM: return instruction.histogram();
    case MULTIPLY_LONG: return instruction.multiply_long();
    case CARRY: return instruction.carry();
    case CLEAR_APPENDED: return void(core.registers.appended_bytes = 0);
    case MAKE_MASK: return instruction.make_mask();
    case MASK_FROM_BITS: return instruction.mask_from_bits();
    case MASK_LOGIC: return instruction.mask_logic();
    case MASK_INTERLEAVE:
        return instruction.move_mask_bits([=](int i) { return i / size % 2 * 256 + i / size / 2 * size + i % size; });
    case MASK_DEINTERLEAVE:
        return instruction.move_mask_bits([=](int i) { return (i % 256 / size * 2 + i / 256) * size + i % size; });
    case MASK_PACK: return instruction.move_mask_bits([&](int i) { return i / 128 == call.mode ? i % 128 * 2 : -1; });
    case MASK_UNPACK: return instruction.move_mask_bits([&](int i) { return i % 2 ? -1 : i / 2 + 128 * call.mode; });
    default: return;
    }
}

} // namespace

void compute_on_registers(Core& core, Transfers& transfers, const RegisterCall& call) {
    if (call.op != RegisterOp::LANES || !compute_in_place(core.registers, transfers, call))
        compute_lane_by_lane(core, transfers, call);
}

} // namespace ascsim
