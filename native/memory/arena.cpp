#include "memory/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

namespace ascsim {
namespace {

Address reserve_range(uint64_t size) {
    void* start = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::runtime_error("cannot reserve 2.4 TiB of address space; is `ulimit -v` set?");
    // Most of it is touched sparsely, where huge pages would only waste memory.
    madvise(start, size, MADV_NOHUGEPAGE);
    return Address(start);
}

const Address HOST_PAGE = sysconf(_SC_PAGESIZE);

void make_writable(Address start, uint64_t size) {
    const Address first = start / HOST_PAGE * HOST_PAGE;
    if (mprotect(at(first), start + size + 8 - first, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
}

void zero(Address start, uint64_t size) {
    const Address first = std::min<Address>(round_up(start, HOST_PAGE), start + size);
    const Address last = std::max(first, (start + size) / HOST_PAGE * HOST_PAGE);
    std::memset(at(start), 0, first - start);
    madvise(at(first), last - first, MADV_DONTNEED);
    std::memset(at(last), 0, start + size - last);
}

} // namespace

void Arena::reserve() {
    if (base) return;
    slots = MAX_SLOTS, part_size = 1ull << 40, size = slots * SLOT_SIZE + PARTS * part_size;
    defined = at(reserve_range(size / 8 + HOST_PAGE));
    history = at<PageHistory>(reserve_range(size / PAGE * sizeof(PageHistory) + HOST_PAGE));
    base = round_up(reserve_range(size + 2 * SLOT_SIZE), SLOT_SIZE);
}

void Arena::commit(Address start, uint64_t size) {
    make_writable(start, size);
    make_writable(Address(defined + (start - base) / 8), size / 8);
    make_writable(Address(&page(start)), size / PAGE * sizeof(PageHistory));
}

void Arena::release(Address start, uint64_t size) {
    zero(start, size);
    zero(Address(defined + (start - base) / 8), size / 8);
}

bool all_defined_long(Address address, int64_t size) {
    const int head = -address % 8;
    if (defined_bits(address, head) != low_bits(head)) return false;
    address += head, size -= head;
    const uint8_t* bits = arena.defined + (address - arena.base) / 8;
    uint64_t common = ~0ull;
    for (int64_t i = 0; i < size / 64; ++i) {
        uint64_t word;
        std::memcpy(&word, bits + 8 * i, 8);
        common &= word;
    }
    const int tail = size % 64;
    uint64_t last;
    std::memcpy(&last, bits + size / 64 * 8, 8);
    return (common & (last | ~low_bits(tail))) == ~0ull;
}

void set_defined(Address address, int64_t size, bool defined) {
    if (size <= 56) return set_defined_bits(address, size, -uint64_t(defined));
    const int head = -address % 8;
    if (head) set_defined_bits(address, head, -uint64_t(defined));
    address += head, size -= head;
    std::memset(arena.defined + (address - arena.base) / 8, -int(defined), size / 8);
    if (size % 8) set_defined_bits(address + size / 8 * 8, size % 8, -uint64_t(defined));
}

void copy_bytes(Address dst, Address src, int64_t size) {
    std::memmove(at(dst), at(src), size);
    if ((dst | src | size) % 8 == 0) {
        std::memmove(arena.defined + (dst - arena.base) / 8, arena.defined + (src - arena.base) / 8, size / 8);
    } else if (all_defined(src, size)) {
        set_defined(dst, size, true);
    } else {
        for (int64_t done = 0; done < size; done += 56) {
            const int count = std::min<int64_t>(56, size - done);
            set_defined_bits(dst + done, count, defined_bits(src + done, count));
        }
    }
}

} // namespace ascsim
