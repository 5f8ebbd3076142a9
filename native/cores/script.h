// Instructions that Python has issued once, and that the engine then issues again by itself.
//
// Each goes through `issue` and all its checks every time. Only working out what to issue is saved.
#pragma once
#include <unordered_map>

#include "cores/step.h"

namespace ascsim {

class Script {
public:
    // With a site, all its instructions are blamed on that call stack. Without, each keeps its own.
    explicit Script(uint32_t site) : site(site) {}

    const uint32_t site;
    bool is_repeatable = true;

    // Runs the instruction and records it.
    int64_t issue(Core& core, Op op, uint32_t site, const Operand* operands, int64_t* params);
    void add_spend(double cycles);
    void add_spoil(const Operand& operand, uint64_t length);
    // `owners` are what may differ next time: a buffer under another lease, or another address in GM. An operand
    // belongs to the owner with its `buffer`, which in GM is any number but 0 that Python has marked both with.
    void finish(std::span<const Operand> owners);

    // Returns false, having done nothing, if the script does not hold for this core or these owners.
    bool play(Core& core, uint32_t site, std::span<const Operand> owners);
    size_t size() const { return entries_.size(); }

private:
    enum class Kind : uint8_t {
        INSTRUCTION,
        FETCHES_ID, // for the flags that follow
        TAKES_ID,
        POPS_STACK, // which is one more owner
        SPEND,
        SPOIL
    };
    struct Entry {
        Kind kind;
        Op op;
        uint8_t operands, params;
        uint32_t blame; // an index into the sites
    };
    struct Owned {
        Operand operand;
        int owner = -1;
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
};

// What the library leaves in its scratch space counts as uninitialised.
void mark_unwritten(Core& core, const Operand& operand, uint64_t length);

} // namespace ascsim
