#include "host/threads.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

namespace ascsim::host {

void Turn::give() {
    if (const int here = sched_getcpu(), sleeper = sleeper_.exchange(0);
        sleeper && here >= 0 && CPU_ISSET(here, &allowed_)) {
        cpu_set_t only{};
        CPU_SET(here, &only);
        was_moved_ = sched_setaffinity(sleeper, sizeof only, &only) == 0;
    }
    sem_post(&semaphore_);
}

void Turn::lie_down() {
    if (std::exchange(is_lying_, true)) return;
    if (sched_getaffinity(0, sizeof allowed_, &allowed_) == 0 && CPU_COUNT(&allowed_) > 1) sleeper_ = gettid();
}

void Turn::get_up() {
    sleeper_ = 0, is_lying_ = false;
    if (std::exchange(was_moved_, false)) sched_setaffinity(0, sizeof allowed_, &allowed_);
}

void Turn::take() {
    lie_down();
    while (sem_wait(&semaphore_) != 0) {
    }
    get_up();
}

bool Turn::take_within(double seconds) {
    lie_down();
    timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    const int64_t nanoseconds = end.tv_nsec + int64_t(seconds * 1e9);
    end = {end.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    while (sem_timedwait(&semaphore_, &end) != 0)
        if (errno != EINTR) return false;
    return get_up(), true;
}

uintptr_t stack_top() {
    thread_local const uintptr_t top = [] {
        pthread_attr_t attributes;
        void* low = nullptr;
        size_t size = 0;
        if (pthread_getattr_np(pthread_self(), &attributes) != 0) return uintptr_t(0);
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        return uintptr_t(low) + size;
    }();
    return top;
}

uint64_t thread_number() { return gettid(); }

void start_quiet_thread(std::function<void()> work) {
    sigset_t all, before;
    sigfillset(&all), pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread(std::move(work)).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool after_fork(void (*action)()) { return pthread_atfork(nullptr, nullptr, action) == 0; }

void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    pthread_atfork(before, in_parent, in_child);
}

size_t thread_stack_size() {
    static const size_t size = [] {
        pthread_attr_t attributes;
        size_t found = 0;
        pthread_attr_init(&attributes), pthread_attr_getstacksize(&attributes, &found),
            pthread_attr_destroy(&attributes);
        return found;
    }();
    return size;
}

int usable_processors() {
    if (const char* asked = std::getenv("ASCSIM_THREADS")) return std::max(std::atoi(asked), 1);
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

bool runs_instruction_set(std::string_view name) {
#ifdef __x86_64__
    if (name == "avx2") return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (name == "avx512")
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq");
#endif
    return name == "portable";
}

} // namespace ascsim::host
