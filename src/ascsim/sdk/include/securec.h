// The two bounded copies that host code uses. They return 0, or an errno value when the bytes do not fit.
#pragma once
#include <errno.h>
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
