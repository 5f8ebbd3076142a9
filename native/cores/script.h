// Instructions that Python has issued once, and that the engine then issues again by itself.
//
// Each goes through `issue` and all its checks every time. Only working out what to issue is saved.
#pragma once
#include <unordered_map>

#include "cores/numbers.h"
#include "cores/step.h"

namespace ascsim {

class Script {
public:
    // With a site, all its instructions are blamed on that call stack. Without, each keeps its own.
    explicit Script(uint32_t site) : site(site) {}

    const uint32_t site;
    uint32_t inner_site = 0; // the same, for the length of a library call inside it
    bool is_repeatable = true;

    // Runs the instruction and records it.
    int64_t issue(Core& core, Op op, uint32_t site, const Operand* operands, int64_t* params);
    void add_spend(double cycles);
    void add_spoil(const Operand& operand, uint64_t length);
    // Numbers are known by their places. The first are those that `play` is given anew.
    int add_number(Number number) { return numbers_.push_back(number), numbers_.size() - 1; }
    int add_arithmetic(Arithmetic how, DType dtype, int a, int b);
    // Of a load that has just been made from the Python call stack with this number.
    int add_load(const Operand& element, uint64_t bits, uintptr_t stack);
    // The next instruction's parameter is this number's bits.
    void pass_number(int number, int param) { passed_ = {number, param}; }
    // A tensor in GM with this mark lies as many bytes further on as the number has grown.
    uint32_t mark_of(int number) const { return marks_ | number; }
    // For a pass of a Python kernel's loop. Its tensors follow their buffers' leases, and it has no finding.
    void begin_pass(const Core& core);
    // `owners` are what may differ next time: a buffer under another lease, or another address in GM. An operand
    // belongs to the owner with its `buffer`, which in GM is any number but 0 that Python has marked both with.
    void finish(const Core& core, std::span<const Operand> owners);

    // Returns false, having done nothing, if the script does not hold for this core or these owners.
    bool play(Core& core, uint32_t site, std::span<const Operand> owners, std::span<const double> given = {});
    size_t size() const { return entries_.size(); }

private:
    enum class Kind : uint8_t {
        INSTRUCTION,
        FETCHES_ID, // for the flags that follow
        TAKES_ID,
        POPS_STACK, // which is one more owner
        SPEND,
        SPOIL,
        ARITHMETIC,
        LOAD
    };
    struct Entry {
        Kind kind;
        Op op;
        uint8_t operands, params;
        uint32_t blame; // an index into the sites
        int number = -1, param = 0;
    };
    struct Owned {
        Operand operand;
        int owner = -1, number = -1;
    };
    struct Stack {
        Memory memory;
        uint32_t buffer;
        std::pair<int64_t, int64_t> room;
    };

    const std::vector<uint32_t>& sites_under(uint32_t caller);

    std::vector<Entry> entries_;
    std::vector<Owned> operands_;
    std::vector<int64_t> params_;
    std::vector<Operand> owners_;
    std::optional<Stack> stack_;
    std::vector<uint32_t> sites_;
    std::unordered_map<uint32_t, std::vector<uint32_t>> other_sites_; // by caller
    int64_t fetched_id_ = -1;
    std::vector<Number> numbers_;
    std::pair<int, int> passed_{-1, 0};
    static constexpr uint32_t MOST_NUMBERS = 1 << 14;
    static inline uint32_t scripts_made = 0;
    // Tensors outlive a recording, and their marks must mean nothing to the next.
    const uint32_t marks_ = 1 << 30 | (++scripts_made & 0xFFFF) * MOST_NUMBERS;
    std::optional<int64_t> findings_before_; // of a pass
    std::vector<uint16_t> leases_;           // by buffer, as it began
};

// A hash of all that decides what the calls of queues answer.
uint64_t state_of_queues(const Core& core);

// What the library leaves in its scratch space counts as uninitialised.
void mark_unwritten(Core& core, const Operand& operand, uint64_t length);

} // namespace ascsim
