#include "units/functions/costs.h"

#include <numeric>

#include "units/registers/lane_ops.h"

namespace ascsim {

void Costs::begin(Core& core) {
    core_ = &core, counts_ = {};
    if (core.record) core.record->take_slots(true);
}

void Costs::add(const RegisterCall& call) {
    using enum RegisterOp;
    const int parts = 1 + (call.dst.is_pair || call.a.is_pair);
    if (call.op >= LOAD) {
        counts_.transfers += parts * (call.op >= LOAD_BLOCKS && call.op <= SCATTER ? 2 : 1);
        return;
    }
    int slots = 1;
    if (call.op == LANES) {
        const DType dtype = call.dst.dtype;
        slots = info_of(LaneOp(call.mode)).slots;
        if (slots > 1 && bits_of(dtype) == 16) slots *= 2;
        if (!is_real(dtype) && !info_of(LaneOp(call.mode)).is_bitwise) slots *= 2;
        // Each is made of several instructions on the halves.
        if (bits_of(dtype) == 64) slots *= 3;
        if (LaneOp(call.mode) == LaneOp::Div && dtype <= DType::u64)
            slots = 0, ++counts_.divisions[bits_of(dtype) < 64 ? 0 : 1 + call.dst.is_pair];
        counts_.lanes += 8 * REGISTER_BYTES * parts / bits_of(dtype), ++counts_.registers;
    }
    counts_.slots += slots;
}

void Costs::add_block(const BlockCall& call) {
    counts_.warps = ceil_div(int64_t(call.threads.x) * call.threads.y * call.threads.z, WARP);
    if (!core_->record) return;
    Recording& recording = *core_->launch.recording;
    const int64_t room = core_->launch.room();
    const bool is_first = !std::exchange(core_->has_run_threads, true);
    counts_.sets_up = is_first && !call.is_whole_kernel && core_->info.block < room;
    if (is_first && core_->info.block % room == 0) recording.atomics.clear();
    lines_.clear(), lanes_ = {};
}

void Costs::add_atomic(const Stream& stream, Address address) {
    if (!stream.allocation) return void(++counts_.local_atomics);
    counts_.hottest_line = std::max(counts_.hottest_line, ++core_->launch.recording->atomics[address / LINE]);
}

// The distance between two neighbouring threads tells how many of a warp share a bank.
void Costs::add_local(const Stream& stream, int thread, Address address) {
    constexpr Address ROW = 256, SUB_BANK = 8;
    Lane& lane = lanes_[stream.index % lanes_.size()];
    if (lane.thread == thread) return void(counts_.conflicts += lane.conflicts);
    const Address step = address - lane.address;
    if (thread == lane.thread + 1 && thread % WARP)
        lane.conflicts = step && step % SUB_BANK == 0 ? std::min(step & -step, ROW) / SUB_BANK - 1 : 0;
    lane.thread = thread, lane.address = address, counts_.conflicts += lane.conflicts;
}

void Costs::charge(uint32_t site) {
    Core& core = *core_;
    if (!core.record) return;
    const Rates& rates = core.device.pricing.rates;
    const Counts& n = counts_;
    take_slots();
    const double parts[] = {rates.function_cycles,
                            rates.register_cycles * n.slots,
                            rates.division_cycles * n.divisions[0],
                            rates.long_division_cycles * n.divisions[1],
                            rates.pair_division_cycles * n.divisions[2],
                            rates.transfer_cycles * n.transfers,
                            rates.thread_setup_cycles * n.sets_up,
                            rates.thread_slot_cycles * n.thread_slots * bool(n.warps) / WARP,
                            rates.thread_access_cycles * n.accesses / WARP,
                            rates.thread_conflict_cycles * n.conflicts / WARP,
                            rates.thread_barrier_cycles * n.barriers,
                            rates.thread_latency * bool(n.lines[0]),
                            rates.read_line_cycles * n.lines[0],
                            rates.write_line_cycles * n.lines[1],
                            rates.local_atomic_cycles * n.local_atomics,
                            rates.global_atomic_cycles * n.hottest_line};
    Work work{.repeats = n.registers, .lanes = n.lanes};
    work.function_cycles = std::accumulate(std::begin(parts), std::end(parts), 0.0);
    core.known[PIPE_V].own[PIPE_V] = core.issued[PIPE_V]++;
    core.record->add({Op::Hint, PIPE_V, site, Memory::UB, 32}, work, core.known[PIPE_V].own);
    counts_ = {.warps = n.warps};
}

} // namespace ascsim
