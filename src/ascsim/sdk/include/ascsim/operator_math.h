// The integer helpers that operators' host code and kernels share.
#pragma once
#include <stdint.h>

namespace Ops::Base {

template <class T> constexpr T FloorDiv(T x, T y) { return y ? x / y : x; }
template <class T> constexpr T CeilDiv(T x, T y) { return y ? x / y + (x % y && (x < 0) == (y < 0)) : x; }
template <class T> constexpr T FloorAlign(T x, T unit) { return FloorDiv(x, unit) * unit; }
template <class T> constexpr T CeilAlign(T x, T unit) { return CeilDiv(x, unit) * unit; }
constexpr uint32_t GetUbBlockSize(const void* = nullptr) { return 32; }
constexpr uint32_t GetCacheLineSize(const void* = nullptr) { return 256; }
constexpr uint32_t GetVRegSize(const void* = nullptr) { return 256; }

} // namespace Ops::Base
