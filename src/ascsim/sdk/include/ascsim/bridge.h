// Calls from C++ to Python: see bridge/calls.py. Plain C++, for host code too, which may ask for C++14's library.
#pragma once
#include <type_traits>

#include "ascsim/connect.h"

namespace ascsim {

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

// containers.h adds the standard library's types, and library.h what only kernels pass.
template <class T, class = void> struct Passing {
    static ASCSIM_API Argument of(const T& value) {
        if constexpr (std::is_same<T, decltype(nullptr)>::value) {
            return {};
        } else if constexpr (std::is_same<T, bool>::value) {
            return {Kind::AS_BOOL, 0, value, 1};
        } else if constexpr (std::is_convertible<T, const char*>::value) {
            return {Kind::AS_TEXT, 0, int64_t(static_cast<const char*>(value))};
        } else if constexpr (std::is_pointer<T>::value || std::is_array<T>::value) {
            return {Kind::AS_UINT, 0, int64_t(value), 8};
        } else if constexpr (std::is_integral<T>::value || std::is_enum<T>::value) {
            return {std::is_unsigned<T>::value ? Kind::AS_UINT : Kind::AS_INT, 0, int64_t(value), sizeof value};
        } else if constexpr (std::is_convertible<T, double>::value) {
            return {Kind::AS_REAL, 0, __builtin_bit_cast(int64_t, double(value)), sizeof value};
        } else {
            return {Kind::AS_RECORD, 0, int64_t(&value), sizeof value};
        }
    }
};
template <class T> struct Passing<List<T>> {
    static Argument of(List<T> given) {
        return {Kind::AS_LIST, 0, int64_t(given.items), sizeof(T), int64_t(given.count)};
    }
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

// `name` is "module:function" below ascsim.
template <class... Given> ASCSIM_API int64_t call_host(const char* name, const Given&... given) {
    const Argument arguments[] = {escaped(given)..., {}};
    return api().host_call(name, arguments, sizeof...(given));
}

// As a module is loaded. A shared library is loaded by its program's launcher too, where nobody listens.
template <class Given> ASCSIM_API int announce(const char* name, const Given& given) {
    return find_engine() ? call_host(name, given) : 0;
}

ASCSIM_API void unsupported(const char* what) { call_host("bridge.refusals:unsupported", what); }

// In register/tilingdata_base.h, which whoever calls SaveToBuffer has included.
template <class T> void save_tiling(const T* tiling, void* buffer, size_t capacity);

} // namespace ascsim
