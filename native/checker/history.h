// The accesses that could still take part in a race, exact to the byte.
//
// Each 512-byte page has a list of writes and a list of reads, newest first. A new access removes what it makes
// irrelevant, so a pipe has at most one record in a list for each byte, however many instructions it runs. Nothing is
// dropped or merged where a race could be lost by that.
// Pages that have always been accessed together share their lists, so a large tile costs little more than a small one.
#pragma once
#include <functional>
#include <span>
#include <vector>

#include "checker/clock.h"
#include "checker/task_order.h"
#include "memory/arena.h"

namespace ascsim {

// `count` runs of `length` bytes, `stride` apart.
struct Span {
    int64_t offset, length, count = 1, stride = 0;
    auto operator<=>(const Span&) const = default;
};
using Spans = std::span<const Span>;

struct PageBytes {
    uint64_t words[PAGE / 64] = {};

    static PageBytes of_blocks(uint16_t blocks);
    void add(int first, int last);
    // The 32-byte blocks that have any of these bytes.
    uint16_t blocks() const;
    bool has(int byte) const { return words[byte / 64] >> byte % 64 & 1; }
};

enum AccessFlag : uint8_t {
    WRITES = 1,
    ATOMIC = 2,
    UNSEEN = 4,       // a scalar access that the compiler's automatic synchronisation does not cover
    CACHED = 8,       // a scalar store through the data cache
    DIRTY = 16,       // and not yet written back
    UNCACHED = 32,    // a small read that goes all the way to GM
    SELF_ORDERED = 64 // the hardware orders it before the next on its pipe, as it does a large Mmad
};

struct Access {
    uint32_t seq, site;
    uint32_t core : 20, pipe : 4, flags : 8;

    bool same_lane(const Access& other) const { return core == other.core && pipe == other.pipe; }
    bool happened_before(uint32_t other_core, const Clock& clock, TaskOrder* tasks) const {
        if (core == other_core) return seq <= clock.own[pipe];
        if (tasks) return tasks->has_finished(core);
        const Counts* counts = counts_of(clock.others, core);
        return counts && seq <= (*counts)[pipe];
    }
};

struct Conflict {
    Access earlier;
    Address page;
    PageBytes bytes;
};

// What tells the instructions of one pipe apart. Those between which no clock can ever come are as good as one.
struct Horizon {
    uint32_t floor;             // a clock may have any count up to this
    std::vector<uint32_t> cuts; // the other counts that clocks have, sorted

    bool parts(uint32_t earlier, uint32_t later) const {
        const auto cut = std::ranges::lower_bound(cuts, earlier);
        return earlier <= floor || (cut != cuts.end() && *cut < later);
    }
};

class History {
public:
    TaskOrder* tasks = nullptr;                  // of the launch that is running, if that is a graph's
    std::vector<bool> has_ended;                 // by core
    bool has_polls = false;                      // if not, every conflict of a read is a race
    std::function<Horizon(int pipe)> horizon_of; // for the core that is running

    // Adds an access. With a clock, also lists the earlier accesses that it may conflict with.
    void add(const Access& access, Address base, Spans spans, const Clock* clock, std::vector<Conflict>* conflicts);
    // Whether `add` could find any, for a span whose offset is an address.
    bool has_conflict(const Access& access, Span span, const Clock& clock) const;
    // Calls `visit(access)` once for each record of these bytes' pages.
    void visit_accesses(Address start, Address end, const std::function<void(Access&)>& visit);
    // Whether everything that a scalar access to this page of UB could conflict with has finished.
    bool is_settled(Address address, bool writes, const Counts& known) const;
    // The bytes of a 64-byte line at which a core's scalar access would have a conflict.
    uint64_t contested(Address line, bool writes, uint32_t core, const Clock& known) const;
    // Calls `visit(access, bytes)` for each write to a 64-byte line.
    template <class Visit> void writes_to_line(Address line, Visit visit) const {
        for (uint32_t i = arena.page(line).writes; i; i = records_[i].next)
            if (const uint64_t bytes = bytes_of(records_[i]).words[line % PAGE / 64]) visit(records_[i].access, bytes);
    }
    void forget(Address start, Address end);
    // Drops every record. The caller has forgotten every page.
    void clear() {
        records_.resize(1), exact_.resize(1), free_exact_.clear(), free_ = 0, tasks = nullptr, has_polls = false;
    }
    size_t size() const { return records_.size() * sizeof(Record) + exact_.size() * sizeof(PageBytes); }

private:
    // Most accesses take whole 32-byte blocks, and need no bit for each byte.
    struct Record {
        Access access;
        uint32_t next;
        uint32_t exact : 31; // an index into `exact_`, or 0 for all the bytes of `blocks`
        // Reads and atomics of cores that have ended go to the end of a long list, where their like need not look.
        uint32_t is_parked : 1;
        uint16_t blocks;
        uint16_t pages = 0; // in the first record of a page: how many share its lists
    };
    struct Given {
        uint16_t blocks;
        const PageBytes* exact;

        PageBytes bytes() const { return exact ? *exact : PageBytes::of_blocks(blocks); }
    };

    struct Pages {
        Address first;
        int count;
        int64_t step = PAGE;

        void give(PageHistory lists) const {
            PageHistory* const pages = &arena.page(first);
            if (step == PAGE) return void(std::fill_n(pages, count, lists));
            for (int i = 0; i < count; ++i) pages[i * (step / PAGE)] = lists;
        }
    };
    class Adding;

    PageBytes bytes_of(const Record& record) const {
        return record.exact ? exact_[record.exact] : PageBytes::of_blocks(record.blocks);
    }
    Given given_of(const Record& record) const {
        return {record.blocks, record.exact ? &exact_[record.exact] : nullptr};
    }
    PageBytes common(const Record& record, Given given) const;
    void set_exact(Record& record, PageBytes bytes);
    void grow(Record& record, Given given);
    void shrink(Record& record, Given given);
    uint16_t& sharers(PageHistory lists) { return records_[lists.writes ? lists.writes : lists.reads].pages; }
    void add_to_pages(const Access&, Pages, Given, const Clock*, std::vector<Conflict>*);
    void add_to_lists(const Access&, PageHistory&, Address page, Given, const Clock*, std::vector<Conflict>*);
    void merge_alike(uint32_t list, const Access& access);
    uint32_t copy_of(uint32_t list);
    uint32_t insert(const Access& access, Given given, uint32_t next);
    void unlink(uint32_t& link);

    std::vector<Record> records_{1};
    std::vector<PageBytes> exact_{1};
    std::vector<uint32_t> free_exact_;
    uint32_t free_ = 0;
};

// Most allocations are only read, and then their reads need no page records. They wait here until the first write.
class ReadLog {
public:
    bool is_open() const { return open_; }
    void add(History& history, const Access& access, Address base, Spans spans, uint64_t allocation_size);
    void close(History& history);
    size_t size() const { return reads_.capacity() * sizeof(Read); }

private:
    // A loop's reads: each lies `step` bytes and `seq_step` instructions after the one before.
    struct Read {
        Span span;
        Access access;
        uint32_t times = 1, seq_step = 0;
        int64_t step = 0;
    };
    void add_one(History& history, const Access& access, Span span, uint64_t allocation_size);
    bool extends(Read& last, const Access& access, Span span);

    std::vector<Read> reads_;
    size_t distinct_ = 0;
    bool open_ = true;
};

} // namespace ascsim
