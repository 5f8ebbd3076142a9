// Host threads that work on one large instruction, while the core goes on with the next ones.
//
// In the end the core takes whatever pieces nobody else has, so it never waits for a helper that is asleep.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "host/threads.h"
#include "kernels/helping.h"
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
bool has_helpers = false;
// A fork drops the launch that was running, and starts helpers of its own.
const bool forgets_helpers = host::after_fork([] {
    for (Piece& piece : pieces) piece.is_open = false;
    unfinished = 0, has_helpers = false;
});

// Each helper starts at its own share, and the core at the end, so that each meets the same part of C each time.
void take_pieces(int thread, int helpers) {
    const int64_t size = job.size;
    int64_t done = 0;
    const auto take = [&](int64_t piece) {
        if (pieces[piece].is_open.load(std::memory_order_relaxed) && pieces[piece].is_open.exchange(false))
            job.work(job.context, piece, thread, done == 0), ++done;
    };
    if (thread)
        for (int64_t piece = size * (thread - 1) / helpers; piece < size * thread / helpers; ++piece) take(piece);
    for (int64_t piece = size; piece--;) take(piece);
    unfinished -= done;
}

void help(int thread, int helpers) {
    for (uint32_t seen = 0;;) {
        const auto bedtime = std::chrono::steady_clock::now() + STAY_AWAKE;
        while (job.number == seen && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
        job.number.wait(seen);
        seen = job.number;
        const auto start = std::chrono::steady_clock::now();
        take_pieces(thread, helpers);
        seconds_helped += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
}

void start_helpers() {
    const int threads = std::min(host::usable_processors(), MAX_THREADS);
    for (int thread = 1; thread < threads; ++thread) host::start_quiet_thread([=] { help(thread, threads - 1); });
}

} // namespace

void share_out(int64_t count, void (*work)(const void*, int64_t, int, bool), const void* context) {
    if (!are_processors_taken && !std::exchange(has_helpers, true)) start_helpers();
    job.work = work, job.context = context, job.size = unfinished = count;
    for (int64_t piece = 0; piece < count; ++piece) pieces[piece].is_open.store(true, std::memory_order_release);
    if (!are_processors_taken) ++job.number, job.number.notify_all();
}

void finish_shared() {
    if (unfinished) take_pieces(0, 0);
    while (unfinished) std::this_thread::yield();
}

} // namespace ascsim
