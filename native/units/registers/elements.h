// Registers and masks, lane by lane.
#pragma once
#include <algorithm>
#include <bit>

#include "units/registers/lane_ops.h"

namespace ascsim {

// The lowest bit of each lane of `size` bytes, and each such bit over its whole lane.
constexpr uint64_t lane_starts(int size) {
    return size == 1 ? ~0ull : size == 2 ? 0x5555555555555555 : size == 4 ? 0x1111111111111111 : 0x0101010101010101;
}
constexpr uint64_t over_lanes(uint64_t bits, int size) { return (bits & lane_starts(size)) * low_bits(size); }
constexpr uint64_t any_in_lanes(uint64_t bits, int size) {
    for (int step = 1; step < size; step *= 2) bits |= bits >> step;
    return over_lanes(bits, size);
}

inline bool bit_at(const uint64_t* words, int index) { return words[index / 64] >> index % 64 & 1; }
inline void set_bit(uint64_t* words, int index, bool value) { words[index / 64] |= uint64_t(value) << index % 64; }
// They lie in one word.
inline uint64_t bits_at(const uint64_t* words, int index, int count) {
    return words[index / 64] >> index % 64 & low_bits(count);
}

inline constexpr MaskRegister EVERY_LANE{{~0ull, ~0ull, ~0ull, ~0ull}};

// The bytes of a register up to the end of its last active lane.
inline int reach_of(const MaskRegister& mask, int size) {
    for (int word = 3; word >= 0; --word)
        if (const uint64_t bits = mask.bits[word] & lane_starts(size))
            return 64 * word + std::bit_width(bits) - 1 + size;
    return 0;
}

// Whether the mask is known to enable every lane.
inline bool is_full(const MaskRegister& mask, int size) {
    uint64_t common = ~0ull;
    for (int word = 0; word < 4; ++word) common &= mask.bits[word] & ~mask.undefined[word];
    return !(~common & lane_starts(size));
}

inline bool is_defined(const VectorRegister& given) {
    return !(given.undefined[0] | given.undefined[1] | given.undefined[2] | given.undefined[3]);
}

// The steps are in elements of `size` bytes.
inline void copy_elements(uint8_t* dst, int dst_step, const uint8_t* src, int src_step, int size, int count) {
    const auto copy = [&]<class T>(T) {
#pragma GCC unroll 8
        for (int i = 0; i < count; ++i)
            reinterpret_cast<T*>(dst)[i * dst_step] = reinterpret_cast<const T*>(src)[i * src_step];
    };
    if (dst_step == 1 && src_step == 1) return void(std::memcpy(dst, src, size * count));
    size == 1 ? copy(uint8_t()) : size == 2 ? copy(uint16_t()) : size == 4 ? copy(uint32_t()) : copy(uint64_t());
}

inline uint64_t read_element(const uint8_t* place, int size) {
    switch (size) {
    case 1: return *place;
    case 2: return *reinterpret_cast<const uint16_t*>(place);
    case 4: return *reinterpret_cast<const uint32_t*>(place);
    default: return *reinterpret_cast<const uint64_t*>(place);
    }
}

inline void write_element(uint8_t* place, int size, uint64_t value) {
    switch (size) {
    case 1: *place = value; break;
    case 2: *reinterpret_cast<uint16_t*>(place) = value; break;
    case 4: *reinterpret_cast<uint32_t*>(place) = value; break;
    default: *reinterpret_cast<uint64_t*>(place) = value;
    }
}

// A value, with a bit for each of its bytes that is undefined.
struct Element {
    uint64_t value = 0, undefined = 0;
};

// The lanes of a register, or those of a pair with their halves joined, as memory would hold them.
struct Elements {
    // All zeros.
    Elements(int size, bool is_pair) : size(size), is_pair(is_pair), undefined{} { std::memset(bytes, 0, length()); }
    explicit Elements(const RegisterOperand& operand, int size = 0);
    void store(const void* place, uint64_t newest_load, uint64_t own_load = 0) const;

    int length() const { return REGISTER_BYTES << is_pair; }
    int count() const { return length() / size; }
    bool is_defined() const { return std::ranges::none_of(undefined, std::identity()); }
    // The bit of a mask that a lane obeys.
    int mask_bit(int lane) const { return lane * size >> is_pair; }
    Element operator[](int lane) const {
        return {read_element(bytes + lane * size, size), bits_at(undefined, lane * size, size)};
    }
    // Once for each lane, unless it has been defined.
    void set(int lane, Element given) {
        write_element(bytes + lane * size, size, given.value);
        undefined[lane * size / 64] |= (given.undefined & low_bits(size)) << lane * size % 64;
    }

    int size;
    bool is_pair;
    alignas(64) uint8_t bytes[MOST_LANE_BYTES];
    uint64_t undefined[8];
};

inline VectorRegister* registers_of(const void* place) {
    return static_cast<VectorRegister*>(const_cast<void*>(place));
}

inline Elements::Elements(const RegisterOperand& operand, int given_size)
    : size(given_size ? given_size : size_of(operand.dtype)), is_pair(operand.is_pair), undefined{} {
    const VectorRegister* parts = registers_of(operand.place);
    if (!is_pair) {
        std::memcpy(bytes, parts->bytes, REGISTER_BYTES),
            std::memcpy(undefined, parts->undefined, sizeof parts->undefined);
        return;
    }
    for (int half = size / 2, place = 0; place < MOST_LANE_BYTES; place += half) {
        const VectorRegister& part = parts[place / half % 2];
        write_element(bytes + place, half, read_element(part.bytes + place / size * half, half));
        undefined[place / 64] |= bits_at(part.undefined, place / size * half, half) << place % 64;
    }
}

inline void Elements::store(const void* target, uint64_t newest_load, uint64_t own_load) const {
    VectorRegister* parts = registers_of(target);
    for (int i = 0; i <= is_pair; ++i) {
        parts[i].newest_load = newest_load, parts[i].own_load = own_load;
        for (int word = 0; word < 4; ++word) parts[i].undefined[word] = is_pair ? 0 : undefined[word];
    }
    if (!is_pair) return void(std::memcpy(parts->bytes, bytes, REGISTER_BYTES));
    for (int half = size / 2, place = 0; place < MOST_LANE_BYTES; place += half) {
        VectorRegister& part = parts[place / half % 2];
        const int own = place / size * half;
        write_element(part.bytes + own, half, read_element(bytes + place, half));
        part.undefined[own / 64] |= bits_at(undefined, place, half) << own % 64;
    }
}

} // namespace ascsim
