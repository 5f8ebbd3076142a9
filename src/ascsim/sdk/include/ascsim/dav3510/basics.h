// The small classes and functions that dav-3510 adds to kernel_operator.h.
#pragma once
#include "ascsim/dav3510/threads.h"

template <class T, class U> constexpr T get_repeat_ceiling(T count, U unit) { return (count + unit - 1) / unit; }

// The vendor's TopK leaves these in the global namespace, and operators rely on them.
constexpr uint32_t TWO = 2, THREE = 3, FOUR = 4, FIVE = 5, SIX = 6, SEVEN = 7, EIGHT = 8, NINE = 9, TWELVE = 12,
                   SIXTEEN = 16, THIRTY_TWO = 32;

namespace cce {
using ::dim3;
}

namespace AscendC {

constexpr uint32_t ONE_BLOCK_SIZE = 32;

using MutexID = uint8_t;
constexpr MutexID MAX_MUTEXID = 27;

struct Mutex {
    template <pipe_t pipe> static ASCSIM_API void Lock(MutexID id) { ascsim::control(ascsim::Op::Lock, pipe, id); }
    template <pipe_t pipe> static ASCSIM_API void Unlock(MutexID id) { ascsim::control(ascsim::Op::Unlock, pipe, id); }
};

constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
ASCSIM_API uint32_t GetRuntimeUBSize() { return ascsim::dynamic_bytes() ? ascsim::dynamic_bytes() : TOTAL_UB_SIZE; }

template <class T, int... sizes> constexpr bool SupportBytes() { return ((sizeof(T) == sizes) || ...); }
template <auto value, auto... others> constexpr bool SupportEnum() { return ((value == others) || ...); }

// For Simt::UintDiv, whose quotient is (the high half of dividend * magic, plus the dividend) >> shift.
template <class T> void GetUintDivMagicAndShift(T& magic, T& shift, T divisor) {
    static_assert(SupportType<T, uint32_t, uint64_t>(), "GetUintDivMagicAndShift takes uint32_t or uint64_t");
    shift = divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0;
    magic = ((((unsigned __int128)1 << shift) - divisor) << 8 * sizeof(T)) / divisor + 1;
}

#define ASCSIM_ATOMIC(Name, result)                                                                                    \
    template <class T> ASCSIM_API T Name(__gm__ T* address, T value) {                                                 \
        return ascsim::atomically(ascsim::plain(address), [=](T old) { return result; });                              \
    }
ASCSIM_ATOMIC(AtomicAdd, old + value)
ASCSIM_ATOMIC(AtomicMax, old < value ? value : old)
ASCSIM_ATOMIC(AtomicMin, value < old ? value : old)
ASCSIM_ATOMIC(AtomicExch, value)
#undef ASCSIM_ATOMIC
template <class T> ASCSIM_API T AtomicCas(__gm__ T* address, T expected, T value) {
    return ascsim::atomically(ascsim::plain(address), [=](T old) { return old == expected ? value : old; });
}

} // namespace AscendC
