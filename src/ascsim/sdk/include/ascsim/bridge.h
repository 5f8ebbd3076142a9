// Calls from C++ into the library, which is written in Python: see library/bridge.py. Plain C++, for host code too.
#pragma once
#include <type_traits>

#include "ascsim/connect.h"

namespace ascsim {

enum class Kind : int32_t { NONE, BOOL, INT, UINT, REAL, TEXT, RECORD, LIST, HANDLE, TYPE, LOCAL, GLOBAL, CALLBACK };

// `size` is in bytes, of a record, a list's item or a result; for a tensor or a type it is the element type.
struct Argument {
    Kind kind = Kind::NONE;
    int32_t is_result = 0;
    int64_t word = 0, size = 0, extra = 0;
};

// A Python object that a call has returned.
struct Handle {
    int64_t number = 0;
};

// Integers, which arrive as a list.
template <class T> struct List {
    const T* items;
    size_t count;
};
template <class T> List<T> list(const T* items, size_t count) { return {items, count}; }

// A number, record or tensor that the call fills in. The Python function does not take it, but returns its value.
template <class T> struct Result {
    T& target;
};
template <class T> Result<T> result(T& target) { return {target}; }

// library.h adds what only kernels pass.
template <class T, class = void> struct Passing {
    static ASCSIM_API Argument of(const T& value) {
        if constexpr (std::is_null_pointer_v<T>) {
            return {};
        } else if constexpr (std::is_same_v<T, bool>) {
            return {Kind::BOOL, 0, value, 1};
        } else if constexpr (std::is_same_v<T, Handle>) {
            return {Kind::HANDLE, 0, value.number, 8};
        } else if constexpr (std::is_convertible_v<T, const char*>) {
            return {Kind::TEXT, 0, int64_t(static_cast<const char*>(value))};
        } else if constexpr (std::is_pointer_v<T>) {
            return {Kind::UINT, 0, int64_t(value), 8};
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            return {std::is_unsigned_v<T> ? Kind::UINT : Kind::INT, 0, int64_t(value), sizeof value};
        } else if constexpr (std::is_convertible_v<T, double>) {
            return {Kind::REAL, 0, __builtin_bit_cast(int64_t, double(value)), sizeof value};
        } else {
            return {Kind::RECORD, 0, int64_t(&value), sizeof value};
        }
    }
};
template <class T> struct Passing<List<T>> {
    static Argument of(List<T> given) { return {Kind::LIST, 0, int64_t(given.items), sizeof(T), int64_t(given.count)}; }
};
template <class T> struct Passing<Result<T>> {
    static Argument of(Result<T> given) {
        Argument argument = Passing<T>::of(given.target);
        return argument.is_result = 1, argument.word = int64_t(&given.target), argument;
    }
};

// g++ loses track of an address that a function returns as an integer, and would keep a result's old value.
template <class T> __attribute__((always_inline)) inline Argument escaped(const T& given) {
    __asm__ volatile("" : : "r"(&given) : "memory");
    return Passing<T>::of(given);
}

// `name` is "module:function" below ascsim.library, or ".method" of the object that the first argument stands for.
template <class... Given> ASCSIM_API int64_t call_library(const char* name, const Given&... given) {
    const Argument arguments[] = {escaped(given)..., {}};
    const CoreInfo* info = api().core();
    const int64_t words[] = {int64_t(name), int64_t(arguments), sizeof...(given), info && info->pipe,
                             info ? int64_t(info->workspace) : 0};
    return api().host_call("call_library", words, 5);
}

inline void release(Handle handle) { call_library("bridge:release", handle.number); }

// In register/tilingdata_base.h, which whoever calls SaveToBuffer has included.
template <class T> void save_tiling(const T* tiling, void* buffer, size_t capacity);

} // namespace ascsim
