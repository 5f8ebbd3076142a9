// The bounded string functions that host code uses. They return 0, or an errno value when the bytes do not fit.
#pragma once
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef int errno_t;
#ifndef EOK
#define EOK 0
#endif

inline errno_t memcpy_s(void* dst, size_t room, const void* src, size_t size) {
    return !dst || !src ? EINVAL : size > room ? ERANGE : (memcpy(dst, src, size), EOK);
}

inline errno_t memset_s(void* dst, size_t room, int value, size_t size) {
    return !dst ? EINVAL : size > room ? ERANGE : (memset(dst, value, size), EOK);
}

inline errno_t strcpy_s(char* dst, size_t room, const char* src) { return memcpy_s(dst, room, src, strlen(src) + 1); }
inline errno_t strcat_s(char* dst, size_t room, const char* src) {
    return strcpy_s(dst + strlen(dst), room - strlen(dst), src);
}

// These return the length, or -1 if the text was cut.
inline int vsnprintf_s(char* dst, size_t room, size_t most, const char* format, va_list values) {
    const size_t size = most < room ? most + 1 : room;
    const int length = vsnprintf(dst, size, format, values);
    return size_t(length) < size ? length : -1;
}
inline int snprintf_s(char* dst, size_t room, size_t most, const char* format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf_s(dst, room, most, format, values);
    va_end(values);
    return length;
}
template <class... Values> int sprintf_s(char* dst, size_t room, const char* format, Values... values) {
    return snprintf_s(dst, room, room, format, values...);
}
