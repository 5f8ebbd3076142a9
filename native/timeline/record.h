// What a launch leaves for the timing model: each pipe's instructions in order, with what each had to wait for.
//
// Flags and barriers leave no entries. Their effect is in the clocks, and an entry keeps how its pipe's clock grew.
#pragma once
#include <deque>
#include <unordered_map>
#include <vector>

#include "checker/history.h"

namespace ascsim {

struct Pricing {
    // Of one kind of instruction, in cycles.
    struct Cost {
        double repeat[2]; // for 16 and 32 bits
        double latency;   // on top of its pipe's
        double call;      // the scalar code that the vendor's API inlines
    };

    bool is_on = false;
    Rates rates;
    double mhz = 0;
    int64_t l2_size = 0;
    std::vector<Cost> costs; // by instruction
    int64_t max_entries = 0; // of one launch
};

enum EntryFlag : uint8_t {
    STORES = 1,
    BYPASSES_L2 = 2,
    TO_NZ = 4,
    FOLLOWS = 8,   // by unit flags, it runs just behind the Mmad or Fixpipe that it waits for
    ACCESSES = 16, // a stretch of scalar code that reads or writes a tensor
};

// The bursts of a copy to or from GM.
struct Transfer {
    uint64_t offset : 42 = 0, flags : 6 = 0, count : 16 = 0;
    uint32_t length = 0;
    int32_t stride = 0;
};

// No core has both V and M.
constexpr int slot_of(int pipe) { return pipe - (pipe >= PIPE_M); }
constexpr int SLOTS = PIPE_COUNT - 1;
static_assert(PIPE_M == PIPE_V + 1);

// On pipe S, an entry is a wait and the stretch of scalar code up to the next wait.
struct Entry {
    static constexpr uint16_t LARGE = 0xFFFF;

    // With no bursts, `length` is a V entry's cycles of bank conflict or an S entry's gate, and `stride` its
    // instruction's own latency.
    Transfer transfer;
    uint32_t site;
    float cycles;
    float issued; // cycles into its stretch of scalar code
    uint16_t advances[SLOTS];
};
static_assert(sizeof(Entry) == 40);

// A pipe's arrival at a gate between cores. A gate opens once all its posts have arrived. Gate 0 is none.
struct Post {
    uint32_t gate, site;
    float issued;
    Counts needs;
};

// A full queue is let run down by this much at a time, so that it takes few entries.
constexpr uint32_t QUEUE_STEP = 8;

// The `length` entries before `place` come so many more times. Each time, a copy's offset moves as it did the last
// time.
struct Repeat {
    uint32_t place, length;
    int64_t times;
};

struct Lane {
    std::vector<Entry> entries;
    std::vector<Repeat> repeats; // until a replay needs them written out
    std::vector<uint32_t> large_advances;
    std::vector<Post> posts;
    Counts recorded{};
    double busy = 0; // with no other core in the way
    // By entry, the share of a copy that missed L2, in 255ths. The first replay fills it in, unless all is a hit.
    std::vector<uint8_t> misses;
    std::array<uint64_t, 6> used_ub[2] = {}; // read and written, with a bit for each 512 bytes
};

// What one instruction does, as far as its cost goes. Handlers and the access checks fill this in.
struct Work {
    struct Layout {
        Address start;
        int64_t block_stride, repeat_stride;
        int blocks;
        bool writes;
    };

    int64_t read = 0, written = 0; // bytes of on-chip memory
    Transfer transfer;
    int64_t repeats = 0, lanes = 0, tile_steps = 0;
    int lane_bits = 0, layout_count = 0;
    double operations = 0;
    double function_cycles = -1; // of a vector function, which prices itself
    Layout layouts[4];

    // `offset` counts from the start of the device's memory.
    void note_global(uint64_t offset, Span span, unsigned flags);
};

// The instruction that some work belongs to. Its memory and element size are those of its first operand.
struct Issued {
    Op op;
    int pipe;
    uint32_t site;
    Memory memory;
    int bits;
};

struct Recording;

// What is left of a core's record once the core has ended.
struct CoreWork {
    bool is_cube = false;
    Lane lanes[SLOTS];
    double cube_operations = 0, vector_operations = 0, tile_steps = 0, repeats = 0;
};

class CoreRecord : public CoreWork {
public:
    CoreRecord(Recording& recording, bool is_cube, uint32_t site);

    double scalar_cycles = 0; // of the open stretch

    // Compiled code adds the issue slots that it has used to `counter`. See toolchain/scalar_work.py.
    void count_from(const uint64_t* counter) { counter_ = counter, counted_ = *counter; }
    uint64_t count() const { return counter_ ? *counter_ : 0; }
    // For calls that are issued later than they were made.
    void pretend_count(uint64_t count) {
        if (counter_ != &pretended_) true_counter_ = std::exchange(counter_, &pretended_);
        pretended_ = count;
    }
    void stop_pretending() {
        if (counter_ == &pretended_) counter_ = true_counter_;
    }
    // The slots since the last call. The caller says whether they were the scalar unit's.
    uint64_t take_slots(bool are_scalar);
    void add_call(Op op, uint32_t site);
    void add_cycles(double cycles);
    void add_accesses(int64_t count); // scalar loads and stores of tensors
    void add_global_access(Address address, int64_t size = 1);
    // Until this rises, another access to a line costs nothing and changes nothing.
    uint32_t fetched_lines() const { return fetched_lines_; }
    void forget_cached(Address address, bool entire);
    void note_ub(int pipe, bool writes, uint64_t low, uint64_t high);

    void add(const Issued& issued, const Work& work, const Counts& known);
    // S has waited for some of its own pipes, or for a gate.
    void add_wait(const Counts& known, uint32_t site, uint32_t gate = 0);
    // Opens a new gate if `gate` is 0.
    void add_post(int pipe, const Counts& needs, uint32_t& gate, uint32_t site);
    void close();

    // These are for LoopState. Lengths are by slot, and leave out the open stretch of scalar code.
    template <class Fixed, class Total> void visit_state(Fixed fixed, Total total);
    Counts kept_lengths() const;
    // Whether the entries since `middle` are those between `first` and it, but for their offsets.
    bool comes_again(const Counts& first, const Counts& middle) const;
    void repeat(const Counts& since, int64_t times);
    // A running figure for GetSystemCycle: the busiest pipe's time.
    double cycles_so_far();
    size_t size() const;
    int pipe_of(int slot) const { return slot + (slot > PIPE_V || (slot == PIPE_V && is_cube)); }

private:
    struct CachedLine {
        uint32_t line, stamp;
    };

    Entry& append(int pipe, const Counts& known, uint32_t site);
    void begin_stretch(const Counts& known, uint32_t site, uint32_t gate);
    void take_count();
    CachedLine& place_of(uint32_t line);

    Recording& recording_;
    Counts lengths_{}; // of the lanes, by pipe
    const uint64_t *counter_ = nullptr, *true_counter_ = nullptr;
    uint64_t counted_ = 0, pretended_ = 0;
    std::vector<CachedLine> cached_lines_;
    uint32_t fetched_lines_ = DATA_CACHE_LINES;
    std::vector<bool> called_sites_;
};

struct Recording {
    explicit Recording(const Pricing& pricing) : pricing(pricing) {}

    // Of all that a replay reads.
    uint64_t digest() const;
    void write_out_repeats();

    const Pricing& pricing;
    int64_t entries = 0;
    size_t longest[2][SLOTS] = {}; // lane so far, of vector and of cube cores
    std::deque<CoreRecord> cores;  // in the order of their ids
    std::vector<uint32_t> gate_posts{0};
    std::array<std::pair<uint64_t, double>, 1024> known_conflicts{}; // cycles, by a hash of the layouts
    int cube_cores = 0, vector_cores = 0;                            // of each block
    std::unordered_map<Address, int64_t> atomics;                    // of the blocks that run at once, by line of GM
    int64_t room = 0;                                                // how many blocks run at once
    std::shared_ptr<const TaskGraph> graph;                          // if there is one, `cores` are its tasks
    std::array<int, 2> chip_cores{};                                 // cube and vector
    std::vector<std::pair<Address, Address>> footprint;              // as offsets into the device's memory
};

template <class Fixed, class Total> void CoreRecord::visit_state(Fixed fixed, Total total) {
    fixed(std::bit_cast<uint64_t>(scalar_cycles), count() - counted_, lanes[0].entries.back().transfer.flags);
    for (int pipe = 0; pipe < PIPE_COUNT; ++pipe)
        fixed(lengths_[pipe] - lanes[0].recorded[pipe]), total(lengths_[pipe]);
    for (Lane& lane : lanes)
        fixed(lane.large_advances.size()), total(lane.busy), std::ranges::for_each(lane.recorded, total);
    total(counted_), total(recording_.entries), total(vector_operations), total(CoreWork::repeats);
}

} // namespace ascsim
