// A steady loop, taken as a run.
//
// Most kernels go round a loop whose calls differ only in their addresses in GM. Such a loop is first watched, until
// its period shows. It is then tried: every call still goes through all the checks, and two periods in a row must have
// no finding, and must each move the core's state on by the same amount. Later periods would then do so too.
//
// From there on a call is only compared with what is expected, and given the answer that it would get. The kernel
// cannot tell, since it sees no value without another kind of call. At the first such call, or the first that differs,
// the core catches up: the instructions' own handlers compute the values, the state moves on by all those periods at
// once, and their accesses to GM enter the history together. If those could have a finding, every call is issued after
// all.
#pragma once
#include "cores/loop_state.h"
#include "cores/step.h"

namespace ascsim {

// For tests: no loop is taken as a run, and no access of a thread waits in a log.
inline const bool takes_every_call = std::getenv("ASCSIM_EVERY_CALL");

class Loop {
public:
    static inline int64_t periods_skipped = 0; // in all launches

    explicit Loop(Core& core) : core_(core) {}
    // For a call of compiled code.
    static int64_t issue(Core& core, Op op, uint32_t site, const Operand* operands, int64_t* params) {
        if (core.loop) return core.loop->take(op, site, operands, params);
        core.calls_in_a_row = OPS[int(op)].is_steady ? core.calls_in_a_row + 1 : 0;
        const int64_t result = ascsim::issue(core, op, site, operands, params);
        if (core.calls_in_a_row == core.launch.calls_before_a_loop) [[unlikely]]
            begin(core);
        return result;
    }
    // Once the core no longer has the loop.
    void catch_up();

    // What the calls do while the loop is tried.
    void note_step(const Step& step, const int64_t* params);
    void note_global(const Step& step, int operand, Spans spans, bool writes);
    void disturb() { calm_periods_ = -1; }

private:
    enum class Phase { WATCHED, TRIED, RUNNING };
    static constexpr int ANSWER_WORDS = 3, LEASE = 2;

    // Its words are two for each operand, its parameters, and the answers of one that gives memory.
    struct Call {
        uint32_t site, first; // of its words
        Op op;
        uint8_t operand_words, params, answers, pipe;
        uint64_t count; // of the scalar unit's work
        int64_t result;

        uint32_t words() const { return operand_words + params + answers; }
    };
    // An instruction of the latest period, and how far each operand moves in the next.
    struct Action {
        Op op;
        uint32_t site;
        int pipe, signature, operand_count;
        Tensor operands[MAX_OPERANDS];
        int64_t steps[MAX_OPERANDS], params[MAX_PARAMS];
        Registers registers;
    };
    // An access to GM in that period. The span's offset is an address.
    struct Use {
        Access access;
        Clock known;
        Allocation* allocation;
        Span span;
        int64_t step;
        std::optional<Polling::Release> release;

        Span in(int64_t period) const { return {span.offset + period * step, span.length, span.count, span.stride}; }
        // Calls `visit(span)` for its bytes in `count` periods.
        template <class Visit> void over(int64_t first, int64_t count, Visit visit) const {
            for (int64_t row = 0; row < span.count; ++row)
                visit(Span{in(first).offset + row * span.stride, span.length, step ? count : 1, step});
        }
    };

    // loops.cpp
    static void begin(Core& core);
    int64_t take(Op op, uint32_t site, const Operand* operands, int64_t* params);
    int64_t learn(Op op, uint32_t site, const Operand* operands, int64_t* params);
    int64_t watch(Op op, uint32_t site, const Operand* operands, int64_t* params);
    bool is_expected(uint32_t site, const Operand* operands, const int64_t* params) const;
    bool repeats_after(size_t period) const;
    bool find_period();
    bool end_trial_period();
    uint64_t count() const { return core_.record ? core_.record->count() : 0; }
    uint64_t word(size_t index, int64_t period) const { return words_[index] + period * steps_[index]; }
    void issue_period(int64_t period, size_t calls);

    // loop_skipping.cpp. Periods count from the last that was tried.
    std::vector<Use> joined_uses() const;
    int64_t periods_apart(const Allocation* allocation) const;
    int64_t safe_periods(int64_t wanted) const;
    void enter(const Use& use, int64_t period, int64_t count);
    void enter_uses(int64_t periods);
    void compute(int64_t periods);

    Core& core_;
    const int64_t calls_not_inlined_ = core_.info.calls_not_inlined;
    Phase phase_ = Phase::WATCHED;
    // While it is watched, all the calls so far. Then one period's, and what the next adds to each word.
    std::vector<Call> calls_;
    std::vector<uint64_t> words_, steps_;
    uint64_t count_step_ = 0;
    const Call* next_ = nullptr;
    int64_t period_ = 0, tried_periods_ = 0, most_periods_ = 0;
    int calm_periods_ = 0;
    LoopState state_{core_};
    std::vector<Action> actions_;
    std::vector<Use> uses_;
};

} // namespace ascsim
