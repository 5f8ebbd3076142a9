#include "checker/history.h"

#include <optional>
#include <tuple>

namespace ascsim {

// Each time that a page has this many more records of one line and pipe, those that no clock tells apart are merged.
constexpr int RECORDS_BEFORE_A_MERGE = 32;
constexpr int RECORDS_BEFORE_PARKING = 32;
// Cores that race are told of this many others each, or a launch of many blocks would take the square of their number.
constexpr int CROWD = 256;

void PageBytes::add(int first, int last) {
    for (int word = first / 64; word * 64 < last; ++word)
        words[word] |= low_bits(last - word * 64) & ~low_bits(std::max(first - word * 64, 0));
}

PageBytes PageBytes::of_blocks(uint16_t blocks) {
    PageBytes bytes;
    for (uint64_t& word : bytes.words) word = ((blocks & 1) | uint64_t(blocks & 2) << 31) * 0xFFFFFFFF, blocks >>= 2;
    return bytes;
}

uint16_t PageBytes::blocks() const {
    unsigned found = 0;
    for (int i = 0; i < PAGE / 64; ++i) found |= (bool(uint32_t(words[i])) | bool(words[i] >> 32) << 1) << 2 * i;
    return found;
}

// One access on its way into the history. Pages that have the same lists, and get the same bytes, go in together.
class History::Adding {
public:
    Adding(History& history, const Access& access, const Clock* clock, std::vector<Conflict>* found)
        : history_(history), access_(access), clock_(clock), found_(found) {}

    void add(Address address, Address end) {
        while (address < end) {
            const Address page = address / PAGE * PAGE;
            Address stop = std::min(end, page + PAGE);
            if (stop - address == PAGE) {
                const PageHistory* lists = &arena.page(address);
                const int most = std::min<Address>((end - address) / PAGE, MAX_SHARERS);
                int count = 1;
                while (count < most && lists[count] == lists[0]) ++count;
                queue({address, count}, WHOLE), stop = address + count * PAGE;
            } else {
                if (page != page_) end_page();
                page_ = page;
                if ((address | stop) % 32) {
                    (ragged_ ? *ragged_ : ragged_.emplace()).add(address - page, stop - page);
                } else {
                    blocks_ |= ((1u << (stop - address) / 32) - 1) << (address - page) / 32;
                }
            }
            address = stop;
        }
    }

    void finish() { end_page(), enter_queued(); }

private:
    static constexpr uint16_t WHOLE = 0xFFFF;
    static constexpr int MAX_SHARERS = UINT16_MAX;

    void end_page() {
        if (ragged_) {
            const PageBytes whole = PageBytes::of_blocks(blocks_);
            for (int i = 0; i < PAGE / 64; ++i) ragged_->words[i] |= whole.words[i];
            enter_queued(), history_.add_to_pages(access_, {page_, 1}, {ragged_->blocks(), &*ragged_}, clock_, found_);
        } else if (blocks_) {
            queue({page_, 1}, blocks_);
        }
        blocks_ = 0, ragged_.reset();
    }

    // What is queued has not been entered yet, so the lists that `more` share are still the same.
    void queue(Pages more, uint16_t blocks) {
        const int64_t step = queued_.count == 1 ? more.first - queued_.first : queued_.step;
        if (queued_.count && blocks == queued_blocks_ && step > 0 && (more.count == 1 || step == PAGE) &&
            more.first == queued_.first + queued_.count * step && queued_.count + more.count <= MAX_SHARERS &&
            arena.page(more.first) == arena.page(queued_.first)) {
            queued_.step = step, queued_.count += more.count;
            return;
        }
        const Address last = queued_.first + (queued_.count - 1) * queued_.step;
        const bool meets = queued_.count && more.first <= last && queued_.first < more.first + more.count * PAGE;
        enter_queued();
        if (!meets) return void((queued_ = more, queued_blocks_ = blocks));
        for (int page = 0; page < more.count; ++page) queue({more.first + page * PAGE, 1}, blocks);
    }

    void enter_queued() {
        const Pages pages = std::exchange(queued_, {});
        if (!pages.count) return;
        history_.add_to_pages(access_, pages, {queued_blocks_}, clock_, found_);
        if (queued_blocks_ != WHOLE || !(access_.flags & WRITES)) return;
        // Pages at which nothing but this write is left can share their lists again.
        PageHistory lists = arena.page(pages.first);
        const Record& record = history_.records_[lists.writes];
        if (lists.reads || record.next || record.exact || lists == overwritten_) return;
        if (!overwritten_.writes || history_.sharers(overwritten_) + pages.count > MAX_SHARERS)
            return void(overwritten_ = lists);
        history_.unlink(lists.writes), history_.sharers(overwritten_) += pages.count, pages.give(overwritten_);
    }

    History& history_;
    const Access& access_;
    const Clock* const clock_;
    std::vector<Conflict>* const found_;
    Address page_ = 0;
    uint16_t blocks_ = 0, queued_blocks_ = 0;
    std::optional<PageBytes> ragged_;
    Pages queued_{};
    PageHistory overwritten_{};
};

void History::add(const Access& access, Address base, Spans spans, const Clock* clock, std::vector<Conflict>* found) {
    if (spans.size() == 1 && spans[0].count == 1) {
        const Address address = base + spans[0].offset, size = spans[0].length, offset = address % PAGE;
        if (size && (address | size) % 32 == 0 && offset + size <= PAGE)
            return add_to_pages(access, {address - offset, 1}, {uint16_t(((1u << size / 32) - 1) << offset / 32)},
                                clock, found);
    }
    Adding adding(*this, access, clock, found);
    for (Span span : spans) {
        if (span.stride == span.length) span = {span.offset, span.length * span.count};
        if (span.stride == 0) span.count = std::min<int64_t>(span.count, 1);
        for (Address address = base + span.offset; span.count-- > 0; address += span.stride)
            adding.add(address, address + span.length);
    }
    adding.finish();
}

PageBytes History::common(const Record& record, Given given) const {
    PageBytes bytes = bytes_of(record);
    const PageBytes other = given.bytes();
    for (int i = 0; i < PAGE / 64; ++i) bytes.words[i] &= other.words[i];
    return bytes;
}

void History::set_exact(Record& record, PageBytes bytes) {
    if (!record.exact && free_exact_.empty()) free_exact_.push_back(exact_.size()), exact_.emplace_back();
    if (!record.exact) record.exact = free_exact_.back(), free_exact_.pop_back();
    exact_[record.exact] = bytes, record.blocks = bytes.blocks();
}

void History::grow(Record& record, Given given) {
    if (!record.exact && !given.exact) return void(record.blocks |= given.blocks);
    PageBytes bytes = bytes_of(record);
    const PageBytes more = given.bytes();
    for (int i = 0; i < PAGE / 64; ++i) bytes.words[i] |= more.words[i];
    set_exact(record, bytes);
}

inline void History::shrink(Record& record, Given given) {
    if (!record.exact && !given.exact) return void(record.blocks &= ~given.blocks);
    PageBytes bytes = bytes_of(record);
    const PageBytes less = given.bytes();
    for (int i = 0; i < PAGE / 64; ++i) bytes.words[i] &= ~less.words[i];
    set_exact(record, bytes);
}

inline void History::unlink(uint32_t& link) {
    const uint32_t index = std::exchange(link, records_[link].next);
    if (records_[index].exact) free_exact_.push_back(records_[index].exact);
    records_[index].next = std::exchange(free_, index);
}

inline uint32_t History::insert(const Access& access, Given given, uint32_t next) {
    if (!free_) free_ = records_.size(), records_.emplace_back();
    const uint32_t index = std::exchange(free_, records_[free_].next);
    records_[index] = {access, next, 0, false, given.blocks};
    if (given.exact) set_exact(records_[index], *given.exact);
    return index;
}

uint32_t History::copy_of(uint32_t list) {
    uint32_t first = 0;
    for (uint32_t last = 0; list; list = records_[list].next) {
        const Record record = records_[list];
        const uint32_t copy = insert(record.access, given_of(record), 0);
        records_[copy].is_parked = record.is_parked;
        (last ? records_[last].next : first) = copy, last = copy;
    }
    return first;
}

void History::merge_alike(uint32_t list, const Access& access) {
    const Horizon horizon = horizon_of(access.pipe);
    Record* newer = nullptr;
    for (uint32_t* link = &list; *link && !records_[*link].is_parked;) {
        Record& record = records_[*link];
        const Access& earlier = record.access;
        if (earlier.same_lane(access) && earlier.site == access.site && earlier.flags == access.flags) {
            if (newer && earlier.seq <= newer->access.seq && !horizon.parts(earlier.seq, newer->access.seq)) {
                grow(*newer, given_of(record)), unlink(*link);
                continue;
            }
            newer = &record;
        }
        link = &record.next;
    }
}

// The pages all have the same lists.
inline void History::add_to_pages(const Access& access, Pages pages, Given given, const Clock* clock,
                                  std::vector<Conflict>* conflicts) {
    PageHistory& lists = arena.page(pages.first);
    if (sharers(lists) > pages.count)
        sharers(lists) -= pages.count, lists = {copy_of(lists.writes), copy_of(lists.reads)};
    const size_t before = conflicts ? conflicts->size() : 0;
    add_to_lists(access, lists, pages.first, given, clock, conflicts);
    sharers(lists) = pages.count;
    if (pages.count == 1) return;
    pages.give(lists);
    for (size_t i = before, found = conflicts ? conflicts->size() : 0; i < found; ++i)
        for (int page = 1; page < pages.count; ++page)
            conflicts->emplace_back(Conflict((*conflicts)[i])).page += page * pages.step;
}

void History::add_to_lists(const Access& access, PageHistory& lists, Address page, Given given, const Clock* clock,
                           std::vector<Conflict>* conflicts) {
    const bool writes = access.flags & WRITES;
    Record* twin = nullptr;
    int of_site = 1;
#pragma GCC unroll 2
    for (const bool in_writes : {true, false}) {
        const bool own_list = in_writes == writes;
        // Reads never conflict with reads, nor atomics with atomics.
        const bool passes_its_like = own_list && (!writes || access.flags & ATOMIC);
        int length = 0, rivals = 0;
        uint32_t parked = 0, last_parked = 0;
        uint32_t* link = in_writes ? &lists.writes : &lists.reads;
        while (*link) {
            Record& record = records_[*link];
            const Access& earlier = record.access;
            if (record.is_parked && (passes_its_like || (!writes && rivals > CROWD && !has_polls))) break;
            if (++length > RECORDS_BEFORE_PARKING && passes_its_like && (!writes || earlier.flags & ATOMIC) &&
                has_ended[earlier.core]) {
                const uint32_t index = std::exchange(*link, record.next);
                record.is_parked = true, record.next = std::exchange(parked, index);
                last_parked = last_parked ? last_parked : index;
                continue;
            }
            const bool same_lane = earlier.same_lane(access);
            const bool same_site =
                own_list && same_lane && earlier.site == access.site && earlier.flags == access.flags;
            if (same_site && earlier.seq == access.seq) {
                twin = &record;
            } else if (record.blocks & given.blocks && (in_writes || writes || same_lane) &&
                       ((!record.exact && !given.exact) || common(record, given).blocks())) {
                // One instruction never races with itself, and the scalar unit runs in order.
                const bool in_order =
                    same_lane && (earlier.seq == access.seq || access.pipe == PIPE_S || earlier.flags & SELF_ORDERED);
                const bool conflicts_in_kind = clock && (in_writes || writes);
                const bool ordered = in_order || (conflicts_in_kind && !(earlier.flags & DIRTY) &&
                                                  earlier.happened_before(access.core, *clock, tasks));
                // Other cores' atomics pass an atomic, so it cannot stand in for the plain access before it.
                bool replaces = ordered ? !(access.flags & ATOMIC & ~earlier.flags) : same_lane;
                if (conflicts_in_kind && !ordered && !(access.flags & earlier.flags & ATOMIC)) {
                    conflicts->push_back({earlier, page, common(record, given)});
                    // That is judged now, so the write can stand in for it.
                    replaces |= earlier.core != access.core && ++rivals > CROWD;
                }
                if (writes ? replaces : own_list) shrink(record, given);
                if (!record.blocks) {
                    unlink(*link);
                    continue;
                }
            }
            of_site += same_site, link = &record.next;
        }
        if (parked) records_[last_parked].next = std::exchange(*link, parked);
    }
    if (twin) return grow(*twin, given);
    uint32_t& head = writes ? lists.writes : lists.reads;
    head = insert(access, given, head);
    if (of_site % RECORDS_BEFORE_A_MERGE == 0 && clock) merge_alike(head, access);
}

bool History::has_conflict(const Access& access, Span span, const Clock& clock) const {
    if (span.stride == span.length) span = {span.offset, span.length * span.count};
    for (Address start = span.offset; span.count-- > 0; start += span.stride) {
        for (Address page = start / PAGE * PAGE, end = start + span.length; page < end; page += PAGE) {
            const PageHistory& lists = arena.page(page);
            for (const uint32_t head : {lists.writes, access.flags & WRITES ? lists.reads : 0}) {
                for (uint32_t i = head; i; i = records_[i].next) {
                    const Access& earlier = records_[i].access;
                    if (!(earlier.flags & DIRTY) && earlier.happened_before(access.core, clock, tasks)) continue;
                    PageBytes own;
                    own.add(std::max(start, page) - page, std::min(end, page + PAGE) - page);
                    if (common(records_[i], {own.blocks(), &own}).blocks()) return true;
                }
            }
        }
    }
    return false;
}

void History::visit_accesses(Address start, Address end, const std::function<void(Access&)>& visit) {
    std::vector<uint32_t> heads;
    for (Address page = start; page < end; page += PAGE)
        if (const PageHistory lists = arena.page(page); page == start || lists != arena.page(page - PAGE))
            heads.insert(heads.end(), {lists.writes, lists.reads});
    std::ranges::sort(heads), heads.erase(std::ranges::unique(heads).begin(), heads.end());
    for (const uint32_t head : heads)
        for (uint32_t i = head; i; i = records_[i].next) visit(records_[i].access);
}

bool History::is_settled(Address address, bool writes, const Counts& known) const {
    const PageHistory& lists = arena.page(address);
    for (const uint32_t head : {lists.writes, writes ? lists.reads : 0})
        for (uint32_t i = head; i; i = records_[i].next)
            if (const Access& access = records_[i].access; access.pipe != PIPE_S && access.seq > known[access.pipe])
                return false;
    return true;
}

uint64_t History::contested(Address line, bool writes, uint32_t core, const Clock& known) const {
    const PageHistory& lists = arena.page(line);
    uint64_t bytes = 0;
    for (const uint32_t head : {lists.writes, writes ? lists.reads : 0}) {
        for (uint32_t i = head; i; i = records_[i].next) {
            const Record& record = records_[i];
            const Access& earlier = record.access;
            if (!(record.blocks >> line % PAGE / 32 & 3) || (earlier.core == core && earlier.pipe == PIPE_S)) continue;
            if (earlier.flags & DIRTY || !earlier.happened_before(core, known, tasks))
                bytes |= bytes_of(record).words[line % PAGE / 64];
        }
    }
    return bytes;
}

void History::forget(Address start, Address end) {
    for (Address page = start / PAGE * PAGE; page < end; page += PAGE) {
        PageHistory& lists = arena.page(page);
        if (sharers(lists) > 1) --sharers(lists), lists = {};
        for (uint32_t* head : {&lists.writes, &lists.reads})
            while (*head) unlink(*head);
    }
}

bool ReadLog::extends(Read& last, const Access& access, Span span) {
    const Access& first = last.access;
    if (!first.same_lane(access) || first.site != access.site || first.flags != access.flags) return false;
    const int64_t distance = span.offset - last.span.offset;
    // A scalar loop lengthens one run.
    if (last.times == 1 && last.span.count == 1 && span.count == 1 && first.seq == access.seq && distance >= 0 &&
        distance <= last.span.length)
        return last.span.length = std::max(last.span.length, distance + span.length), true;
    if (span.length != last.span.length || span.count != last.span.count || span.stride != last.span.stride)
        return false;
    if (last.times == 1 && !distance) return last.access = access, true;
    if (last.times == 1) last.step = distance, last.seq_step = access.seq - first.seq;
    const bool follows = distance == last.times * last.step && access.seq == first.seq + last.times * last.seq_step;
    return last.times += follows, follows;
}

void ReadLog::add(History& history, const Access& access, Address base, Spans spans, uint64_t allocation_size) {
    for (Span span : spans) {
        span.offset += base;
        open_ ? add_one(history, access, span, allocation_size) : history.add(access, 0, {&span, 1}, nullptr, nullptr);
    }
}

void ReadLog::add_one(History& history, const Access& access, Span span, uint64_t allocation_size) {
    if (!reads_.empty() && extends(reads_.back(), access, span)) return;
    reads_.push_back({span, access});
    // Each task reads as a core of its own, so page records would only be larger.
    if (history.tasks) return;
    // Repeats are dropped each time that the log has doubled, so its size follows the distinct reads.
    if (reads_.size() < std::max<size_t>({64, allocation_size >> 12, 2 * distinct_})) return;
    const auto place = [](const Read& read) {
        return std::tuple(read.span, read.times, read.times > 1 ? read.step : 0, +read.access.core, +read.access.pipe);
    };
    std::ranges::reverse(reads_);
    std::ranges::stable_sort(reads_, {}, place);
    reads_.erase(std::ranges::unique(reads_, {}, place).begin(), reads_.end());
    std::ranges::stable_sort(reads_, {}, [](const Read& read) { return read.access.seq; });
    distinct_ = reads_.size();
    if (distinct_ > std::max<size_t>(256, allocation_size / 512)) close(history);
}

void ReadLog::close(History& history) {
    for (Read read : reads_)
        for (; read.times--; read.span.offset += read.step, read.access.seq += read.seq_step)
            history.add(read.access, 0, {&read.span, 1}, nullptr, nullptr);
    reads_ = std::vector<Read>(), open_ = false;
}

} // namespace ascsim
