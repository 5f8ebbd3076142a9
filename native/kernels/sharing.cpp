// Host threads that help with one large instruction.
//
// The caller takes whatever pieces nobody else has, so it never waits for a helper that is asleep, or that a fork has
// left behind.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "kernels/kernels.h"

namespace ascsim {
namespace {

// An Mmad has at most 32 strips in practice.
constexpr int MAX_THREADS = 8;
// Longer than the copies between two Mmads take, since waking a thread takes longer than an Mmad.
constexpr auto STAY_AWAKE = std::chrono::microseconds(150);

struct alignas(64) Piece {
    std::atomic<bool> is_open;
};
struct alignas(64) {
    std::atomic<uint32_t> number;
    std::atomic<int64_t> size;
    void (*work)(const void*, int64_t, int, bool);
    const void* context;
} job;
alignas(64) std::atomic<int64_t> unfinished;
Piece pieces[MAX_PIECES];

// Each thread starts at its own share, so that it meets the same part of C each time.
void take_pieces(int thread, int threads) {
    const int64_t size = job.size;
    int64_t done = 0;
    const auto take = [&](int64_t piece) {
        if (pieces[piece].is_open.load(std::memory_order_relaxed) && pieces[piece].is_open.exchange(false))
            job.work(job.context, piece, thread, done == 0), ++done;
    };
    for (int64_t piece = size * thread / threads; piece < size * (thread + 1) / threads; ++piece) take(piece);
    for (int64_t piece = size; piece--;) take(piece);
    unfinished -= done;
}

void help(int thread, int threads) {
    for (uint32_t seen = 0;; take_pieces(thread, threads)) {
        const auto bedtime = std::chrono::steady_clock::now() + STAY_AWAKE;
        while (job.number == seen && std::chrono::steady_clock::now() < bedtime) sched_yield();
        job.number.wait(seen);
        seen = job.number;
    }
}

int start_helpers() {
    cpu_set_t cpus;
    const char* asked = std::getenv("ASCSIM_THREADS");
    const int available = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    const int threads = std::clamp(asked ? std::atoi(asked) : available, 1, MAX_THREADS);
    // Signals are for the program's own threads.
    sigset_t all, before;
    sigfillset(&all), pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int thread = 1; thread < threads; ++thread) std::thread(help, thread, threads).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return threads;
}

} // namespace

void share_out(int64_t count, void (*work)(const void*, int64_t, int, bool), const void* context) {
    static const int threads = start_helpers();
    job.work = work, job.context = context, job.size = unfinished = count;
    for (int64_t piece = 0; piece < count; ++piece) pieces[piece].is_open.store(true, std::memory_order_release);
    ++job.number, job.number.notify_all();
    take_pieces(0, threads);
    while (unfinished) sched_yield();
}

} // namespace ascsim
