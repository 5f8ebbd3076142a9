#include "host/memory.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstring>
#include <new>
#include <span>

namespace ascsim::host {
namespace {

// 4 KiB on x86-64, and up to 64 KiB on Arm.
const uintptr_t PAGE_BYTES = sysconf(_SC_PAGESIZE);

uintptr_t page_below(uintptr_t address) { return address / PAGE_BYTES * PAGE_BYTES; }
uintptr_t page_above(uintptr_t address) { return page_below(address + PAGE_BYTES - 1); }

uintptr_t map(uintptr_t start, uint64_t size, int protection, int flags) {
    void* mapped = mmap((void*)start, size, protection, flags | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return 0;
    // Most of it is touched sparsely, where huge pages would only waste memory.
    madvise(mapped, size, MADV_NOHUGEPAGE);
    return uintptr_t(mapped);
}

} // namespace

uintptr_t reserve(uint64_t size) { return map(0, size, PROT_NONE, 0); }

uint64_t address_limit() {
    rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

void commit(uintptr_t start, uint64_t size) {
    const uintptr_t first = page_below(start);
    if (mprotect((void*)first, start + size - first, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
}

void zero(uintptr_t start, uint64_t size) {
    const uintptr_t end = start + size, first = std::min(page_above(start), end),
                    last = std::max(first, page_below(end));
    std::memset((void*)start, 0, first - start);
    madvise((void*)first, last - first, MADV_DONTNEED);
    std::memset((void*)last, 0, end - last);
}

void discard(uintptr_t start, uint64_t size) {
    const uintptr_t first = page_above(start), last = page_below(start + size);
    if (first < last && !map(first, last - first, PROT_READ | PROT_WRITE, MAP_FIXED)) throw std::bad_alloc();
}

void prepare_to_write(uintptr_t start, uint64_t size) {
    constexpr int POPULATE_WRITE = 23; // older headers lack it
    if (size > 4 * PAGE_BYTES) madvise((void*)page_below(start), start + size - page_below(start), POPULATE_WRITE);
}

void copy_past_the_cache(uintptr_t dst, uintptr_t src, uint64_t size) {
#ifdef __x86_64__
    for (uint64_t done = 0; done < size; done += 16)
        _mm_stream_si128((__m128i*)(dst + done), _mm_loadu_si128((const __m128i*)(src + done)));
#else
    std::memcpy((void*)dst, (const void*)src, size);
#endif
}

void prefer_huge_pages(uintptr_t start, uint64_t size, bool prefer) {
    madvise((void*)page_below(start), size, prefer ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

static Segment find_segment(uintptr_t address, bool may_be_writable) {
    struct Search {
        Segment found;
        bool may_be_writable;
    } search{{address, 0}, may_be_writable};
    dl_iterate_phdr(
        [](dl_phdr_info* module, size_t, void* data) {
            auto& [found, may_be_writable] = *static_cast<Search*>(data);
            for (const auto& header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
                const bool is_local = header.p_type == PT_TLS && module->dlpi_tls_data;
                const uintptr_t start =
                    is_local ? uintptr_t(module->dlpi_tls_data) : module->dlpi_addr + header.p_vaddr;
                const bool is_wanted = header.p_type == PT_LOAD ? may_be_writable || !(header.p_flags & PF_W)
                                                                : may_be_writable && is_local;
                if (is_wanted && found.start - start < header.p_memsz)
                    return found = {start, header.p_memsz, !is_local && header.p_flags & PF_W}, 1;
            }
            return 0;
        },
        &search);
    return search.found;
}

Segment read_only_segment(uintptr_t address) { return find_segment(address, false); }
Segment module_segment(uintptr_t address) { return find_segment(address, true); }

void ThreadVariables::reset() const {
    if (start) std::memcpy(start, initial, initial_size), std::memset(start + initial_size, 0, size - initial_size);
}

ThreadVariables thread_variables_of(const void* code) {
    std::pair search{uintptr_t(code), ThreadVariables()};
    dl_iterate_phdr(
        [](dl_phdr_info* module, size_t, void* data) {
            auto& [address, found] = *static_cast<decltype(search)*>(data);
            const std::span headers(module->dlpi_phdr, module->dlpi_phnum);
            const auto holds = [&](auto& header) {
                return header.p_type == PT_LOAD && address - module->dlpi_addr - header.p_vaddr < header.p_memsz;
            };
            if (std::ranges::none_of(headers, holds)) return 0;
            for (const auto& header : headers)
                if (header.p_type == PT_TLS)
                    found = {static_cast<uint8_t*>(module->dlpi_tls_data),
                             reinterpret_cast<const uint8_t*>(module->dlpi_addr + header.p_vaddr), header.p_filesz,
                             header.p_memsz};
            return 1;
        },
        &search);
    return search.second;
}

bool is_mapped(uintptr_t address) {
    unsigned char is_resident;
    return mincore((void*)(address & -uintptr_t(sysconf(_SC_PAGESIZE))), 1, &is_resident) == 0;
}

} // namespace ascsim::host
