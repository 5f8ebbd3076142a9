// A log of the bytes that each instruction read and wrote, from which a value's origin can be worked out.
#pragma once
#include <deque>

#include "tracing/lifetimes.h"

namespace ascsim {

// Its addresses count from the start of an on-chip memory, and are the host's in GM.
struct TracedAccess {
    int operand;
    bool writes;
    Memory memory;
    DType dtype;
    Address address, low, high;
    Address buffer_low, buffer_high; // of its buffer or allocation, if it has one
    uint32_t buffer_site;
    std::vector<Span> spans;
    // Those of all runs, one after another. Writes have them only for a dump.
    std::vector<uint8_t> bytes;
    std::vector<uint8_t> defined; // one for each byte, or none if all are

    template <class Visit> void for_each_run(Visit visit) const {
        for (const Span& span : spans)
            for (int64_t run = 0; run < span.count; ++run)
                visit(address + span.offset + run * span.stride, span.length);
    }
    bool meets(Address start, int64_t size) const;
};

struct TracedStep {
    static constexpr int HOST_COPY = -1, HOST_FILL = -2;

    int op;
    int pipe = 0, signature = 0, device = 0;
    uint32_t site = 0, launch = 0, core = 0, mask_site = 0, atomic_site = 0;
    bool is_cube = false;
    bool follows = false; // nothing that was left out came between this and the core's step before
    std::vector<int64_t> params;
    std::vector<Tensor> operands;
    std::shared_ptr<const Registers> registers;
    std::vector<TracedAccess> accesses;

    bool shares_core(const TracedStep& other) const { return op >= 0 && launch == other.launch && core == other.core; }
};

class Tracer {
public:
    size_t limit = 0; // of the log, in bytes. With none, there is no log
    bool is_full = false;
    uint32_t launch = 0;
    std::deque<TracedStep> log;
    size_t size = 0;

    // For dumps: whether a site's steps are wanted, and what takes each once its results are there.
    std::function<bool(uint32_t site)> wants;
    std::function<void(const TracedStep&)> on_step;

    std::optional<Lifetimes> lifetimes;

    void begin_launch(uint32_t number);
    void note(Step& step, int operand, Spans spans, bool writes);
    // `source` is 0 for a fill, and this for values that the host has worked out.
    static constexpr Address FROM_THE_HOST = 1;
    void note_host(Address target, Address source, int64_t size);
    void settle();
    void end(Core& core);

    // The latest steps before `before`, and after `after`, that wrote some of these bytes. On the chip's own memories
    // they are those of the core of `reader`.
    std::vector<int64_t> writers(int64_t reader, int64_t before, int64_t after, Memory memory, Address start,
                                 int64_t size, size_t most) const;

private:
    TracedStep describe(const Step& step);
    void note_for_dump(const Step& step, int operand, Spans spans, bool writes, bool is_first);

    std::shared_ptr<const Registers> registers_;
    std::unordered_map<uint32_t, bool> wanted_;
    std::unordered_map<uint32_t, bool> was_wanted_; // by core, of its latest step
    // A scalar store comes after its call, so a step's results are taken only when the next one begins.
    std::optional<TracedStep> open_;
    const Step* open_step_ = nullptr;
    Address open_base_ = 0;
};

// The host's address of a traced one, on the core whose UB lies at `base`.
inline Address host_address(Address base, Memory memory, Address address) {
    return memory == Memory::GM || memory == Memory::NONE
               ? address
               : base + (int(memory) - int(Memory::UB)) * MEMORY_WINDOW + address;
}

} // namespace ascsim
