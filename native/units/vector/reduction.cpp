// Sums, maxima and minima. A sum is a pairwise tree, rounded to the element type at every node.
#include "ascsim/float16_bits.h"
#include "kernels/kernels.h"
#include "units/vector/lanes.h"

namespace ascsim {
namespace {

using AscendC::ReduceOrder;
using AscendC::ReduceType;

struct Result {
    float value = 0;
    int64_t index = -1; // none yet
    bool defined = true;
};

class Reducer {
public:
    Reducer(Step& step, const Strided& src, ReduceType kind)
        : step_(step), src_(src), kind_(kind), dtype_(step[1].dtype), all_defined_(src.read()) {}

    // One result for each `group` lanes of each repeat. A group with no active lane has no index.
    std::vector<Result> reduce(int group) const {
        const Lanes& lanes = src_.lanes;
        const int groups = lanes.per_repeat / group, batch = BATCH / lanes.per_repeat;
        std::vector<Result> results(lanes.repeats * groups);
        for (int64_t first = 0; first < lanes.repeats; first += batch)
            reduce_batch(first, std::min<int64_t>(batch, lanes.repeats - first), group, &results[first * groups]);
        return results;
    }

    void add_pairs(float* values, int64_t count, int64_t wanted) const {
        while (count > wanted) {
            for (int64_t i = 0; i < count / 2; ++i) values[i] = values[2 * i] + values[2 * i + 1];
            if (count % 2) values[count / 2] = values[count - 1];
            round_to_element(values, count = ceil_div(count, 2));
        }
    }

    // Adds a whole repeat's result, as the element type holds it, to the instruction's.
    void fold(Result& total, const Result& part, int64_t repeat) const {
        const float value = stored(part.value);
        if (total.index < 0 || (kind_ != ReduceType::SUM && beats(value, total.value))) {
            total.value = value, total.index = repeat * src_.lanes.per_repeat + part.index;
        } else if (kind_ == ReduceType::SUM) {
            total.value = stored(total.value + value);
        }
        total.defined &= part.defined;
    }

    // The next round of a whole reduction: one result for each repeat that these fill. Extremes fill two lanes each.
    std::vector<Result> next_round(const std::vector<Result>& parts) const {
        const size_t group = src_.lanes.per_repeat / (kind_ == ReduceType::SUM ? 1 : 2);
        std::vector<Result> results;
        for (size_t first = 0; first < parts.size(); first += group) {
            const size_t count = std::min(group, parts.size() - first);
            Result& result = results.emplace_back(Result{parts[first].value, 0});
            float values[128];
            for (size_t i = 0; i < count; ++i) {
                values[i] = parts[first + i].value, result.defined &= parts[first + i].defined;
                if (kind_ != ReduceType::SUM && beats(values[i], result.value))
                    result.value = values[i], result.index = 2 * i;
            }
            if (kind_ == ReduceType::SUM) add_pairs(values, count, 1), result.value = values[0];
        }
        return results;
    }

    int64_t bits(float value) const {
        if (dtype_ == DType::f32 && value == value) return std::bit_cast<uint32_t>(value);
        int64_t element = 0;
        kernels->narrow(dtype_, &value, &element, 1, step_.registers.saturate_float);
        return element;
    }

    void note(const Result& total) const {
        Registers& registers = step_.core.registers;
        (kind_ == ReduceType::SUM ? registers.reduce_sum : registers.reduce_value) = bits(total.value);
        if (kind_ != ReduceType::SUM) registers.reduce_index = total.index;
    }

private:
    static constexpr int BATCH = 2048; // lanes

    // Groups are powers of two, so each level of all their trees is one pass.
    void reduce_batch(int64_t first, int repeats, int group, Result* results) const {
        const int per_repeat = src_.lanes.per_repeat, groups = per_repeat / group;
        const bool is_sum = kind_ == ReduceType::SUM;
        alignas(64) uint8_t raw[BATCH * sizeof(float)];
        alignas(64) float values[2][BATCH];
        alignas(64) int32_t lanes[2][BATCH];
        const uint8_t* elements = src_.is_contiguous() && src_.lanes.leading_count() >= (first + repeats) * per_repeat
                                      ? at(src_.start(first))
                                      : raw;
        for (int repeat = 0; repeat < repeats && elements == raw; ++repeat)
            src_.load(first + repeat, raw + repeat * REPEAT_BYTES);
        kernels->widen(dtype_, elements, values[0], repeats * per_repeat);
        for (int i = 0; i < repeats * per_repeat && !is_sum; ++i) lanes[0][i] = i & (group - 1);
        for (int repeat = 0; repeat < repeats; ++repeat) {
            const LaneBits active = src_.lanes.active(first + repeat);
            const LaneBits unknown = all_defined_ ? 0 : active & ~src_.defined(first + repeat);
            for (LaneBits idle = ~active & first_lanes(per_repeat); idle; idle &= idle - 1) {
                const int lane = repeat * per_repeat + first_lane(idle);
                values[0][lane] = 0, lanes[0][lane] = -1;
            }
            for (int i = 0; i < groups; ++i) {
                const LaneBits own = active >> i * group & first_lanes(group);
                results[repeat * groups + i] = {0, own ? first_lane(own) : -1,
                                                !(unknown >> i * group & first_lanes(group))};
            }
        }
        int side = 0;
        for (int pairs = repeats * per_repeat / 2; pairs >= repeats * groups; pairs /= 2, side = !side) {
            if (is_sum) {
                kernels->add_pairs(values[side], values[!side], pairs), round_to_element(values[!side], pairs);
            } else {
                kernels->pick_of_pairs(kind_ == ReduceType::MAX, values[side], lanes[side], values[!side], lanes[!side],
                                       pairs);
            }
        }
        for (int i = 0; i < repeats * groups; ++i) {
            results[i].value = values[side][i];
            if (!is_sum) results[i].index = lanes[side][i];
        }
    }

    void round_to_element(float* values, int64_t count) const {
        if (dtype_ == DType::f32) return;
        uint16_t rounded[BATCH];
        kernels->narrow(dtype_, values, rounded, count, step_.registers.saturate_float);
        kernels->widen(dtype_, rounded, values, count);
    }

    float stored(float value) const {
        if (dtype_ == DType::f32) return value;
        return half_to_float(step_.registers.saturate_float ? bits(value) : float_to_half(value));
    }

    // The first NaN wins, and otherwise the first of equals.
    bool beats(float value, float best) const {
        return best == best && !(kind_ == ReduceType::MAX ? value <= best : value >= best);
    }

    Step& step_;
    const Strided& src_;
    const ReduceType kind_;
    const DType dtype_;
    const bool all_defined_;
};

void put(Address address, int64_t bits, int size, bool defined) {
    std::memcpy(at(address), &bits, size);
    set_defined(address, size, defined);
}

} // namespace

bool run_reduce(Step& step, const reduce_params& p) {
    const int size = step[1].size();
    const Lanes lanes(8 * size, p);
    if (!lanes.repeats) return true;
    const Strided src(step, 1, lanes, 8 * size, p.srcBlkStride, p.srcRepStride, false);
    const Reducer reducer(step, src, ReduceType(p.kind));
    const ReduceScope scope = ReduceScope(p.scope);
    const int group = scope == ReduceScope::REPEAT ? lanes.per_repeat : scope == ReduceScope::BLOCK ? 32 / size : 2;
    const int groups = lanes.per_repeat / group;
    const bool has_order = scope == ReduceScope::REPEAT && ReduceType(p.kind) != ReduceType::SUM;
    const ReduceOrder order = has_order ? ReduceOrder(p.order) : ReduceOrder::ORDER_ONLY_VALUE;
    const int entry = order == ReduceOrder::ORDER_ONLY_VALUE   ? size
                      : order == ReduceOrder::ORDER_ONLY_INDEX ? 4
                                                               : 2 * size;
    step.require_alignment(0, std::min(entry * groups, 32));

    const std::vector<Result> results = reducer.reduce(group);
    std::vector<Span> spans;
    Result total;
    const auto place = [&](int64_t i) { return (i / groups * p.dstRepStride * groups + i % groups) * entry; };
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        if (scope == ReduceScope::REPEAT) reducer.fold(total, results[repeat], repeat);
        for (int64_t i = repeat * groups; i < (repeat + 1) * groups; ++i) {
            if (results[i].index < 0) continue;
            const bool follows = !spans.empty() && spans.back().offset + spans.back().length == place(i);
            follows ? void(spans.back().length += entry) : spans.push_back({place(i), entry});
        }
    }
    step.write(0, spans);
    src.check_repeats(0, groups * entry, p.dstRepStride * groups * entry);
    for (size_t i = 0; i < results.size(); ++i) {
        const auto [value, index, defined] = results[i];
        if (index < 0) continue;
        const int64_t bits = reducer.bits(value),
                      forms[] = {bits | index << 8 * size, index | bits << 8 * size, bits, index};
        put(step[0].address + place(i), forms[int(order)], entry, defined);
    }
    if (scope == ReduceScope::REPEAT) reducer.note(total);
    return true;
}

// All but the count form of a sum go in rounds through the work buffer, and end under the last round's mask.
bool run_reduce_all(Step& step, const reduce_all_params& p) {
    const int size = step[1].size();
    const Lanes lanes(8 * size, p);
    if (!lanes.repeats) return true;
    const Strided src(step, 1, lanes, 8 * size, 1, p.srcRepStride, p.dense);
    const Reducer reducer(step, src, ReduceType(p.kind));
    const bool is_sum = ReduceType(p.kind) == ReduceType::SUM;
    std::vector<Result> round = reducer.reduce(lanes.per_repeat);
    Result total;
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) reducer.fold(total, round[repeat], repeat);

    const int entry = is_sum ? size : 2 * size;
    const auto keep = [&](int64_t offset, std::span<const Result> results) {
        step.write(2, {offset, std::ssize(results) * entry});
        for (const auto [value, index, defined] : results)
            put(step[2].address + std::exchange(offset, offset + entry), reducer.bits(value) | index << 8 * size, entry,
                defined);
    };
    // One repeat with an index goes straight to the destination, and so does the third round of a sum.
    bool ends_on_vector_pipe = p.calIndex && lanes.repeats == 1;
    if (is_sum && !p.dense) {
        src.check_repeats(2, entry, entry);
        keep(0, round);
        if (lanes.repeats > 1) {
            keep(0, round = reducer.next_round(round));
            ends_on_vector_pipe = round.size() > 1;
            // The second round runs in counter mode, and its count stays in the register.
            leave_mask(step, ends_on_vector_pipe ? first_lanes(round.size()) : lanes.repeats);
            while (round.size() > 1) round = reducer.next_round(round);
            total.value = round[0].value;
        }
    } else if (!is_sum) {
        // The count form reduces its tail apart, and then compares the two results.
        const bool has_tail = p.dense && lanes.repeats > 1 && lanes.last_mask != lanes.mask;
        round.resize(lanes.repeats - has_tail);
        src.check_repeats(2, entry, entry);
        LaneBits mask = lanes.active(0);
        if (round.size() > 1 || !p.calIndex) keep(0, round);
        const int least = round.size() > 1 && !p.calIndex ? 2 : 0;
        for (int64_t done = 0, offset = 0; round.size() > 1 || done < least; ++done) {
            // The way back to the index needs every round.
            if (p.calIndex) offset += round_up(round.size() * entry, 32);
            mask = ~LaneBits(0) / 3 & first_lanes(std::min<int64_t>(2 * round.size(), lanes.per_repeat));
            keep(offset, round = reducer.next_round(round));
        }
        if (has_tail) keep(0, round), mask = first_lanes(2);
        if (p.dense || lanes.repeats > 1) leave_mask(step, mask);
    }

    const int64_t index = total.index / lanes.per_repeat * src.repeat_stride / size + total.index % lanes.per_repeat;
    const int written = size << p.calIndex;
    step.require_alignment(0, ends_on_vector_pipe ? written : size);
    step.write(0, {0, written});
    put(step[0].address, reducer.bits(total.value) | index << 8 * size, written, total.defined);
    reducer.note(total);
    // Otherwise the scalar unit stores the result. It waits for V before that, and is waited for after it.
    if (!ends_on_vector_pipe) {
        step.core.acquire(PIPE_S, step.core.publish(PIPE_V));
        for (const int pipe : {PIPE_V, PIPE_MTE3}) step.core.acquire(pipe, step.core.publish(PIPE_S));
    }
    return true;
}

} // namespace ascsim
