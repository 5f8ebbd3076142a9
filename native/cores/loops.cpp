// Finding a loop's period, and following its calls.
#include "cores/loops.h"

#include <numeric>

#include "tracing/hooks.h"

namespace ascsim {
namespace {

constexpr size_t MOST_WATCHED_CALLS = 6144;
// The pipes' queues take a few periods to fill.
constexpr int64_t MOST_TRIED_PERIODS = 8;
// Then the core catches up, so that a loop with no end still gets its findings.
constexpr int64_t MOST_CALLS_OF_A_RUN = 1 << 22;
// A run with fewer has saved less than it cost to find.
constexpr int64_t LEAST_USEFUL_PERIODS = 2;
constexpr uint64_t LEASE_BITS = 0xFFFFull << 8 * (offsetof(Operand, lease) - 8);

bool is_allowed() {
    // A debugger must find memory as the kernel has left it.
    static const bool allowed = !takes_every_call && !host::is_being_debugged();
    return allowed && !tracer;
}

} // namespace

void Core::leave_loop() { std::exchange(loop, nullptr)->catch_up(); }

// The cube's loops are bound by their arithmetic.
void Loop::begin(Core& core) {
    if (is_allowed() && !core.info.is_cube && !core.callbacks && !core.function && !core.held_pipes &&
        !core.buffers.relays_copies)
        core.loop = std::make_shared<Loop>(core);
}

inline bool Loop::is_expected(uint32_t site, const Operand* operands, const int64_t* params) const {
    const Call& call = *next_;
    // A site has one instruction, and so these numbers of words.
    if (call.site != site) return false;
    uint64_t differs =
        (call.count + period_ * count_step_ - count()) | (core_.info.calls_not_inlined ^ calls_not_inlined_);
    const auto* const given = reinterpret_cast<const uint64_t*>(operands);
    for (int i = 0; i < call.operand_words; ++i) differs |= given[i] ^ word(call.first + i, period_);
    const uint64_t* const expected = &words_[call.first + call.operand_words];
    // Wide loads would have to wait for the stores that the caller has just made.
    for (int i = 0; i < call.params; ++i) differs |= static_cast<const volatile int64_t*>(params)[i] ^ expected[i];
    return !differs;
}

int64_t Loop::take(Op op, uint32_t site, const Operand* operands, int64_t* params) {
    if (phase_ != Phase::RUNNING || !is_expected(site, operands, params) || period_ == most_periods_) [[unlikely]]
        return learn(op, site, operands, params);
    const Call& call = *next_;
    if (call.answers) {
        const size_t first = call.first + call.operand_words + call.params;
        params[0] = words_[first], params[1] = words_[first + 1],
        params[LEASE] = uint16_t(word(first + LEASE, period_));
    }
    if (++next_ == calls_.data() + calls_.size()) next_ = calls_.data(), ++period_;
    return call.result;
}

// It may end the loop, and so itself.
[[gnu::noinline]] int64_t Loop::learn(Op op, uint32_t site, const Operand* operands, int64_t* params) {
    Core& core = core_;
    if (phase_ == Phase::WATCHED && OPS[int(op)].is_steady && core.info.calls_not_inlined == calls_not_inlined_)
        return watch(op, site, operands, params);
    if (phase_ != Phase::TRIED || !is_expected(site, operands, params))
        return core.end_loop(), ascsim::issue(core, op, site, operands, params);
    const int64_t result = ascsim::issue(core, op, site, operands, params);
    const Call& call = *next_;
    bool goes_on = result == call.result && !core.held_pipes;
    for (int i = 0; i < call.answers; ++i)
        goes_on &= uint64_t(params[i]) == word(call.first + call.operand_words + call.params + i, period_);
    if (!goes_on || (++next_ == calls_.data() + calls_.size() && !end_trial_period())) core.end_loop();
    return result;
}

int64_t Loop::watch(Op op, uint32_t site, const Operand* operands, int64_t* params) {
    const OpInfo& info = OPS[int(op)];
    const Call call{site,
                    uint32_t(words_.size()),
                    op,
                    uint8_t(2 * info.operands.size()),
                    uint8_t(info.params),
                    uint8_t(info.traits & GIVES_MEMORY ? ANSWER_WORDS : 0),
                    PIPE_S,
                    count()};
    const auto* const given = reinterpret_cast<const uint64_t*>(operands);
    words_.insert(words_.end(), given, given + call.operand_words),
        words_.insert(words_.end(), params, params + call.params);
    calls_.push_back(call);
    const int64_t result = calls_.back().result = ascsim::issue(core_, op, site, operands, params);
    words_.insert(words_.end(), params, params + call.answers);
    const bool is_near = std::ranges::all_of(std::span(operands, info.operands.size()), [](const Operand& operand) {
        return operand.memory == Memory::GM || operand.memory == Memory::UB;
    });
    const size_t enough = std::min<size_t>(core_.launch.calls_before_a_loop * 3 / 2, MOST_WATCHED_CALLS);
    if (!is_near || core_.held_pipes || (calls_.size() >= enough && !find_period())) core_.end_loop();
    return result;
}

// Only addresses in GM and leases may move, and each by the same amount every time.
bool Loop::repeats_after(size_t period) const {
    for (size_t i = period; i < calls_.size(); ++i) {
        const Call &call = calls_[i], &before = calls_[i - period],
                   *earliest = i >= 2 * period ? &before - period : nullptr;
        if (call.site != before.site || call.result != before.result ||
            call.count - before.count != calls_[period].count - calls_[0].count)
            return false;
        for (uint32_t k = 0; k < call.words(); ++k) {
            const uint64_t now = words_[call.first + k], then = words_[before.first + k];
            const auto is_global = [&] {
                return reinterpret_cast<const Operand&>(words_[call.first + k]).memory == Memory::GM;
            };
            const uint64_t moving = k >= call.operand_words ? (call.answers && k + 1 == call.words() ? ~0ull : 0)
                                    : k % 2                 ? LEASE_BITS
                                    : is_global()           ? ~0ull
                                                            : 0;
            if ((now ^ then) & ~moving || (earliest && now - then != then - words_[earliest->first + k])) return false;
        }
    }
    return true;
}

bool Loop::find_period() {
    size_t period = 1;
    while (3 * period <= calls_.size() && !repeats_after(period)) ++period;
    if (3 * period > calls_.size()) return false;

    const std::span<const Call> last = std::span(calls_).last(period);
    // The scalar unit waits for a full queue once in so many of its instructions, and that must come round too.
    int64_t times = 1;
    for (int pipe = PIPE_S + 1; pipe < PIPE_COUNT && core_.record; ++pipe)
        times =
            std::max<int64_t>(times, QUEUE_STEP / std::gcd(QUEUE_STEP, std::ranges::count(last, pipe, &Call::pipe)));
    std::vector<Call> calls;
    std::vector<uint64_t> words;
    const uint64_t count_step = calls_[period].count - calls_[0].count;
    for (int64_t time = 1; time <= times; ++time) {
        for (const Call& call : last) {
            Call& next = calls.emplace_back(call);
            next.first = words.size(), next.count += time * count_step;
            for (uint32_t k = 0; k < call.words(); ++k) {
                const uint64_t step = words_[call.first + k] - words_[(&call - period)->first + k];
                words.push_back(words_[call.first + k] + time * step), steps_.push_back(times * step);
            }
        }
    }
    calls_ = std::move(calls), words_ = std::move(words), count_step_ = times * count_step;
    phase_ = Phase::TRIED, next_ = calls_.data(), calm_periods_ = 0, state_.look();
    return true;
}

// Returns whether to go on.
bool Loop::end_trial_period() {
    next_ = calls_.data(), tried_periods_ = ++period_;
    state_.look();
    if (++calm_periods_ >= 2 && state_.is_steady()) {
        most_periods_ = period_ + MOST_CALLS_OF_A_RUN / calls_.size();
        return phase_ = Phase::RUNNING, true;
    }
    actions_.clear(), uses_.clear();
    return period_ < MOST_TRIED_PERIODS;
}

void Loop::note_step(const Step& step, const int64_t* params) {
    if (phase_ == Phase::WATCHED) return void(calls_.back().pipe = step.pipe);
    const int count = step.info.operands.size();
    if (!count) return;
    Action& action = actions_.emplace_back(Action{step.op, step.site, step.pipe, step.signature, count});
    for (int i = 0; i < count; ++i) action.operands[i] = step[i], action.steps[i] = steps_[next_->first + 2 * i];
    std::copy_n(params, step.info.params, action.params), action.registers = step.registers;
}

void Loop::note_global(const Step& step, int operand, Spans spans, bool writes) {
    if (phase_ == Phase::WATCHED) return;
    Use use{step.access_of(operand, writes), core_.known[step.pipe], step[operand].allocation, spans[0],
            int64_t(steps_[next_->first + 2 * operand])};
    use.span.offset += step[operand].address;
    const int64_t size = use.span.length * use.span.count;
    const bool is_small = core_.launch.could_be_flags(size);
    // What a poll could read or write is followed one access at a time.
    const bool could_signal = writes ? size <= OldBytes::LARGEST_WRITE : is_small && !use.step;
    if (spans.size() > 1 || could_signal || use.access.flags & ATOMIC) return disturb();
    if (writes && is_small && size <= PAGE && core_.chip.check) use.release = core_.launch.polling.latest_release();
    uses_.push_back(std::move(use));
}

// Its first `calls` calls. Their scalar work is what it was when the kernel made them.
void Loop::issue_period(int64_t period, size_t calls) {
    for (const Call& call : std::span(calls_).first(calls)) {
        uint64_t operands[2 * MAX_OPERANDS];
        int64_t params[MAX_PARAMS];
        for (int i = 0; i < call.operand_words; ++i) operands[i] = word(call.first + i, period);
        std::copy_n(&words_[call.first + call.operand_words], call.params, params);
        if (core_.record) core_.record->pretend_count(call.count + period * count_step_);
        ascsim::issue(core_, call.op, call.site, reinterpret_cast<const Operand*>(operands), params);
    }
}

void Loop::catch_up() {
    // The last whole period is issued, and so leaves all that only the latest call of a site decides.
    const int64_t skipped = phase_ == Phase::RUNNING ? safe_periods(period_ - tried_periods_ - 1) : 0;
    if (skipped < LEAST_USEFUL_PERIODS) core_.launch.calls_before_a_loop *= 2;
    if (phase_ != Phase::RUNNING) return;
    if (skipped) state_.move_on(skipped), enter_uses(skipped), compute(skipped), periods_skipped += skipped;
    const int64_t not_inlined = std::exchange(core_.info.calls_not_inlined, calls_not_inlined_);
    for (int64_t period = tried_periods_ + skipped; period <= period_; ++period)
        issue_period(period, period < period_ ? calls_.size() : next_ - calls_.data());
    core_.info.calls_not_inlined = not_inlined;
    if (core_.record) core_.record->stop_pretending();
}

} // namespace ascsim
