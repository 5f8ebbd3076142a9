#include "checker/history.h"

#include <tuple>

namespace ascsim {

// Past this many records of one line and pipe in a page, the oldest two merge under the older time. That can hide a
// race between them and a later access, but never invents one.
constexpr int MAX_RECORDS_OF_A_SITE = 8;
// Enough for every pipe of every core of the chip. Only a launch in many waves reaches it.
constexpr int MAX_RECORDS = 256;

void PageBytes::add(int first, int last) {
    for (int word = first / 64; word * 64 < last; ++word)
        words[word] |= low_bits(last - word * 64) & ~low_bits(std::max(first - word * 64, 0));
}

bool PageBytes::any() const {
    uint64_t all = 0;
    for (uint64_t word : words) all |= word;
    return all;
}

void History::add(const Access& access, Address base, Spans spans, const Clock* clock, std::vector<Conflict>* found) {
    static const PageBytes whole = [] {
        PageBytes bytes;
        return bytes.add(0, PAGE), bytes;
    }();
    Address page = 0;
    PageBytes bytes;
    for (Span span : spans) {
        if (span.stride == span.length) span = {span.offset, span.length * span.count};
        if (span.stride == 0) span.count = std::min<int64_t>(span.count, 1);
        for (int64_t run = 0; run < span.count; ++run) {
            Address address = base + span.offset + run * span.stride;
            for (const Address end = address + span.length; address < end;) {
                const Address next_page = address / PAGE * PAGE, stop = std::min(end, next_page + PAGE);
                if (stop - address == PAGE) {
                    add_to_page(access, next_page, whole, clock, found);
                } else {
                    if (page && page != next_page) add_to_page(access, page, bytes, clock, found), bytes = {};
                    page = next_page;
                    bytes.add(address - page, stop - page);
                }
                address = stop;
            }
        }
    }
    if (page) add_to_page(access, page, bytes, clock, found);
}

void History::unlink(uint32_t& link) {
    const uint32_t index = std::exchange(link, records_[link].next);
    records_[index].next = std::exchange(free_, index);
}

void History::add_to_page(const Access& access, Address page, const PageBytes& bytes, const Clock* clock,
                          std::vector<Conflict>* conflicts) {
    PageHistory& lists = arena.page(page);
    const bool writes = access.flags & WRITES;
    Record* twin = nullptr;
    for (const bool in_writes : {true, false}) {
        const bool own_list = in_writes == writes;
        int length = 0, of_site = 0;
        Record* newer_of_site = nullptr;
        for (uint32_t* link = in_writes ? &lists.writes : &lists.reads; *link;) {
            Record& record = records_[*link];
            const Access& earlier = record.access;
            const bool same_lane = earlier.same_lane(access);
            const bool same_site =
                own_list && same_lane && earlier.site == access.site && earlier.flags == access.flags;
            bool drop = own_list && ++length > MAX_RECORDS;
            if (same_site && earlier.seq == access.seq) {
                if (!drop) twin = &record;
            } else if (in_writes || writes || same_lane) {
                PageBytes common, rest;
                for (int i = 0; i < PAGE / 64; ++i) {
                    common.words[i] = record.bytes.words[i] & bytes.words[i];
                    rest.words[i] = record.bytes.words[i] & ~bytes.words[i];
                }
                if (common.any()) {
                    // One instruction never races with itself, and the scalar unit runs in order.
                    const bool in_order = same_lane && (earlier.seq == access.seq || access.pipe == PIPE_S);
                    const bool conflicts_in_kind = clock && (in_writes || writes);
                    const bool ordered = in_order || (conflicts_in_kind && !(earlier.flags & DIRTY) &&
                                                      earlier.happened_before(access.core, *clock));
                    if (conflicts_in_kind && !ordered) conflicts->push_back({earlier, page, common});
                    // Other cores' atomics pass an atomic, so it cannot stand in for the plain access before it.
                    const bool replaces = ordered ? !(access.flags & ATOMIC & ~earlier.flags) : same_lane;
                    if (writes ? replaces : own_list) record.bytes = rest, drop |= !rest.any();
                }
            }
            if (!drop && same_site && &record != twin) {
                if (++of_site > MAX_RECORDS_OF_A_SITE) {
                    for (int i = 0; i < PAGE / 64; ++i) newer_of_site->bytes.words[i] |= record.bytes.words[i];
                    newer_of_site->access.seq = earlier.seq;
                    drop = true;
                } else {
                    newer_of_site = &record;
                }
            }
            drop ? unlink(*link) : void(link = &record.next);
        }
    }
    if (twin) {
        for (int i = 0; i < PAGE / 64; ++i) twin->bytes.words[i] |= bytes.words[i];
        return;
    }
    uint32_t& head = writes ? lists.writes : lists.reads;
    if (!free_) free_ = records_.size(), records_.emplace_back();
    const uint32_t index = std::exchange(free_, records_[free_].next);
    records_[index] = {bytes, access, std::exchange(head, index)};
}

bool History::is_settled(Address address, bool writes, const Counts& known) const {
    const PageHistory& lists = arena.page(address);
    for (const uint32_t head : {lists.writes, writes ? lists.reads : 0})
        for (uint32_t i = head; i; i = records_[i].next)
            if (const Access& access = records_[i].access; access.seq > known[access.pipe]) return false;
    return true;
}

void History::forget(Address start, Address end) {
    for (Address page = start / PAGE * PAGE; page < end; page += PAGE)
        for (uint32_t* head : {&arena.page(page).writes, &arena.page(page).reads})
            while (*head) unlink(*head);
}

void ReadLog::add(const Access& access, Address base, Span span, uint64_t allocation_size) {
    span.offset += base;
    if (!reads_.empty() && span.count == 1) {
        // A scalar loop extends one entry.
        auto& [last, by] = reads_.back();
        if (last.count == 1 && by.same_lane(access) && by.seq == access.seq && by.site == access.site &&
            span.offset >= last.offset && span.offset <= last.offset + last.length) {
            last.length = std::max(last.length, span.offset + span.length - last.offset);
            return;
        }
    }
    reads_.push_back({span, access});
    // Repeats are dropped each time that the log has doubled, so its size follows the distinct reads.
    if (reads_.size() < std::max<size_t>({1 << 12, allocation_size >> 12, 2 * distinct_})) return;
    const auto place = [](const Read& read) { return std::tuple(read.span, +read.access.core, +read.access.pipe); };
    std::ranges::reverse(reads_);
    std::ranges::stable_sort(reads_, {}, place);
    reads_.erase(std::ranges::unique(reads_, {}, place).begin(), reads_.end());
    std::ranges::stable_sort(reads_, {}, [](const Read& read) { return read.access.seq; });
    distinct_ = reads_.size();
    if (distinct_ > std::max<size_t>(1 << 11, allocation_size / 256)) close();
}

void ReadLog::close() {
    for (const Read& read : reads_) history.add(read.access, 0, {&read.span, 1}, nullptr, nullptr);
    reads_ = std::vector<Read>(), open_ = false;
}

} // namespace ascsim
