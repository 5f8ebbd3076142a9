#include "cores/scouts.h"

#include <cstdlib>
#include <thread>

#include "cores/block_results.h"
#include "host/threads.h"
#include "kernels/helping.h"
#include "kernels/kernels.h"
#include "tracing/hooks.h"

namespace ascsim {
namespace {

constexpr int MAX_SCOUTS = 31;
// For the results of one launch. The pages that the two sides change take up to twice as much again.
constexpr uint64_t BOARD_SIZE = 1 << 30;
// What scouts cost, in seconds: at all, for each byte that a copy maps, and for each byte of GM that is written.
constexpr double LEAST_COST = 0.02, COST_OF_A_MAPPED_BYTE = 2e-11, COST_OF_A_WRITTEN_BYTE = 1e-9;

// For tests: however short a launch is, scouts get all its blocks but the first.
const bool is_eager = std::getenv("ASCSIM_ALWAYS_SCOUT");
// Kernels whose blocks were found to share bytes, and will again.
auto& entangled = *new std::set<void (*)(void*)>;

} // namespace

struct Scouts::Board {
    enum State { OPEN, CLAIMED, DONE };
    struct Block {
        std::atomic<State> state;
        uint64_t start, size;
    };

    std::atomic<bool> has_quit;
    std::atomic<int64_t> lowest_claimed;
    std::atomic<uint64_t> used;
    Block blocks[];

    bool claim(int64_t block) {
        State open = OPEN;
        return blocks[block].state.compare_exchange_strong(open, CLAIMED);
    }
    uint8_t* bytes() { return reinterpret_cast<uint8_t*>(this); }
};

int64_t Scouts::choose_block(int64_t next) {
    if (host::is_copy()) return post_result(next - 1), claim_as_scout();
    if (is_ruled_out_ || next == launch_.plan.blocks) return next;
    const auto now = std::chrono::steady_clock::now();
    slowest_block_ = std::max(slowest_block_, last_block_ = now - std::exchange(block_began_, now));
    if (!board_)
        if (const int count = worthwhile_count(next)) start(count, next);
    if (host::is_copy()) return claim_as_scout();
    if (board_ && board_->has_quit) are_processors_taken = false;
    if (!board_ || (!is_eager && board_->claim(next)) || !is_rest_done(next)) return next;
    const bool has_taken_over = take_over(next);
    return rule_out(), has_taken_over ? launch_.plan.blocks : next;
}

void Scouts::rule_out() {
    host::quit_if_copy();
    if (std::exchange(is_ruled_out_, true) || !board_) return;
    std::ranges::for_each(copies_, host::stop_copy);
    host::unshare_memory(std::exchange(board_, nullptr), BOARD_SIZE), are_processors_taken = false;
}

int Scouts::worthwhile_count(int64_t next) const {
    const int64_t left = launch_.plan.blocks - next;
    // Scouts take the place of the threads that have been helping with Mmad.
    const double rest = last_block_.count() * left, work = rest + seconds_helped.exchange(0) * left;
    if (left < 2 || (rest < 2 * LEAST_COST && !is_eager)) return 0;
    const int count = std::min<int64_t>({host::usable_processors() - 1, left - 1, MAX_SCOUTS});
    if (is_eager || !count) return count;
    double written = 0;
    for (const Allocation* allocation : launch_.allocations)
        written += allocation->writes.high ? allocation->size() : 0;
    written = std::min(written, double(launch_.written_bytes) / next * left);
    const double each = COST_OF_A_MAPPED_BYTE * host::resident_size();
    const auto gain = [&](int scouts) {
        return rest - work / (scouts + 1) - LEAST_COST - COST_OF_A_WRITTEN_BYTE * written - each * scouts;
    };
    const int best = std::ranges::max(std::views::iota(1, count + 1), {}, gain);
    return gain(best) > 0 && written < BOARD_SIZE / 2 ? best : 0;
}

void Scouts::start(int count, int64_t next) {
    const Chip& chip = launch_.chip;
    // Only then are the bytes of every access known. A Python kernel may change anything in its process.
    const bool is_watched = launch_.plan.closure_size && chip.check;
    if (!is_watched || chip.pedantic || tracer || host::is_being_debugged() ||
        entangled.contains(launch_.plan.run_on_vector) || !launch_.is_quiet() ||
        !(board_ = static_cast<Board*>(host::share_memory(BOARD_SIZE))))
        return rule_out();
    board_->lowest_claimed = launch_.plan.blocks;
    for (int64_t block = 0; block < next; ++block) board_->claim(block);
    board_->used = sizeof(Board) + launch_.plan.blocks * sizeof(Board::Block);
    outset_ = {sites.all().size(), launch_.device.cube_modes, launch_.device.vector_modes};
    are_processors_taken = true;
    chip.between_python_steps([&] {
        for (pid_t copy; count-- && (copy = host::start_copy(board_->has_quit)) > 0;) copies_.push_back(copy);
    });
    if (host::is_copy()) Launch::forget_threads();
    block_began_ = std::chrono::steady_clock::now();
}

// Nothing below a block that has failed can be taken over.
int64_t Scouts::claim_as_scout() {
    const int64_t block = --board_->lowest_claimed;
    if (block < 0 || board_->has_quit || !board_->claim(block)) host::end_copy();
    return begin_block_result(launch_, outset_), block;
}

void Scouts::post_result(int64_t block) {
    // Threads' atomics take longer for those of other blocks on the same line.
    const bool has_own_time = launch_.recording ? launch_.recording->atomics.empty() : !launch_.device.pricing.is_on;
    if (!launch_.is_quiet() || host::copy_has_printed() || !has_own_time) host::quit_if_copy();
    const BlockResult result(launch_, block, outset_);
    Board::Block& entry = board_->blocks[block];
    entry.size = result.pack(nullptr), entry.start = board_->used.fetch_add(entry.size);
    if (entry.start + entry.size > BOARD_SIZE) host::quit_if_copy();
    result.pack(board_->bytes() + entry.start), entry.state = Board::DONE;
}

// Waits only once, and not for much longer than it would take to run a block.
bool Scouts::is_rest_done(int64_t next) {
    const bool is_patient = !std::exchange(has_waited_, true);
    const auto end =
        std::chrono::steady_clock::now() + is_patient * (2 * slowest_block_ + Seconds(is_eager ? 10 : 0.05));
    for (int64_t block = launch_.plan.blocks - 1; block >= next; --block)
        while (board_->blocks[block].state != Board::DONE) {
            if (board_->has_quit || std::chrono::steady_clock::now() >= end) return false;
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
    return true;
}

bool Scouts::take_over(int64_t next) {
    if (!launch_.is_quiet()) return false;
    std::vector<BlockResult> results;
    for (const Board::Block& block : std::span(board_->blocks + next, board_->blocks + launch_.plan.blocks))
        results.emplace_back(board_->bytes() + block.start);
    if (share_bytes(launch_, results)) return entangled.insert(launch_.plan.run_on_vector), false;
    if (!follow_on(launch_, results, outset_)) return false;
    for (BlockResult& result : results) result.enter(launch_, outset_);
    return blocks_taken_over += results.size(), true;
}

} // namespace ascsim
