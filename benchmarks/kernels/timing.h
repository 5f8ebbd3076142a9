// Runs a launch several times, and prints the seconds that each took on the host.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "acl/acl.h"

template <class T> T* to_device(const std::vector<T>& values) {
    void* memory;
    const size_t size = values.size() * sizeof(T);
    aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(memory, size, values.data(), size, ACL_MEMCPY_HOST_TO_DEVICE);
    return static_cast<T*>(memory);
}

template <class T> T element_of(const T* memory, size_t index) {
    T value;
    aclrtMemcpy(&value, sizeof value, memory + index, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST);
    return value;
}

#ifndef LAUNCHES
#define LAUNCHES 4
#endif

inline double now() {
    timespec time;
    clock_gettime(std::getenv("BENCHMARK_CPU_TIME") ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

template <class Launch> void time_launches(Launch launch) {
    for (int i = 0; i < LAUNCHES; ++i) {
        const double start = now();
        launch();
        aclrtSynchronizeDevice();
        printf("%f\n", now() - start);
    }
}
