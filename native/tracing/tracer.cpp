#include "tracing/tracer.h"

#include <cfenv>

#include "host/threads.h"
#include "tracing/hooks.h"
#include "units/cube/mmad.h"

// For the printers in gdb, which has to find the memories of the core whose thread it is looking at.
extern "C" {
struct DebuggersView {
    uint64_t arena_start, defined_bits, thread_of_slot[ascsim::MAX_SLOTS];
};
__attribute__((visibility("default"), used)) DebuggersView ascsim_for_debugger;
}

namespace ascsim {
namespace {

constexpr size_t BOOKKEEPING = 64; // of the heap, for each block

void take_values(TracedAccess& access, Address base) {
    const Address shift = host_address(base, access.memory, 0);
    wait_for_mmad(access.low + shift, access.high + shift, false);
    size_t size = 0;
    bool is_defined = true;
    access.for_each_run([&](Address start, int64_t length) {
        size += length, is_defined = is_defined && all_defined(start + shift, length);
    });
    access.bytes.reserve(size);
    access.for_each_run([&](Address start, int64_t length) {
        access.bytes.insert(access.bytes.end(), at(start + shift), at(start + shift + length));
        for (int64_t i = 0; i < length && !is_defined; ++i) access.defined.push_back(all_defined(start + shift + i, 1));
    });
}

TracedAccess access_of(const Step& step, int operand, Spans spans, bool writes) {
    const Tensor& tensor = step[operand];
    const Address address = tensor.address - host_address(step.core.info.base, tensor.memory, 0);
    TracedAccess access{operand, writes, tensor.memory, tensor.dtype, address, ~0ull, 0};
    if (const Allocation* allocation = tensor.allocation) {
        access.buffer_low = allocation->start, access.buffer_high = allocation->end;
        access.buffer_site = allocation->site;
    } else if (tensor.buffer) {
        const Buffer& buffer = step.core.buffers.all[tensor.buffer];
        access.buffer_low = buffer.start, access.buffer_high = buffer.start + buffer.length;
        access.buffer_site = buffer.site;
    }
    for (const Span& span : spans) {
        if (span.length <= 0 || span.count <= 0) continue;
        const int64_t reach = (span.count - 1) * span.stride;
        access.low = std::min(access.low, address + span.offset + std::min<int64_t>(reach, 0));
        access.high = std::max(access.high, address + span.offset + std::max<int64_t>(reach, 0) + span.length);
        access.spans.push_back(span);
    }
    return access;
}

// Mmad and the atomic unit use what their destination holds, and declare only a write.
bool may_accumulate(const Step& step, int operand) {
    return step.pipe == PIPE_M || (step.pipe != PIPE_S && step[operand].allocation && step.registers.atomic_op);
}

} // namespace

bool TracedAccess::meets(Address start, int64_t size) const {
    if (start >= high || start + size <= low) return false;
    bool found = false;
    for_each_run([&](Address first, int64_t length) { found |= first < start + size && start < first + length; });
    return found;
}

void Tracer::begin_launch(uint32_t number) {
    launch = number, wanted_.clear(), was_wanted_.clear();
    if (size > limit / 2) log.clear(), size = 0, is_full = false;
}

TracedStep Tracer::describe(const Step& step) {
    const Core& core = step.core;
    if (!registers_ || std::memcmp(registers_.get(), &step.registers, sizeof(Registers)))
        registers_ = std::make_shared<Registers>(step.registers);
    TracedStep traced{int(step.op),
                      step.pipe,
                      step.signature,
                      core.device.number,
                      step.site,
                      launch,
                      core.id,
                      core.register_sites[int(Register::mask_low)],
                      core.register_sites[int(Register::atomic_op)],
                      bool(core.info.is_cube)};
    traced.registers = registers_;
    if (step.answers) traced.params.assign(step.answers, step.answers + step.info.params);
    for (Tensor tensor : std::span(step.operands, step.info.operands.size())) {
        tensor.address -= host_address(core.info.base, tensor.memory, 0);
        tensor.buffer = 0, tensor.allocation = nullptr;
        traced.operands.push_back(tensor);
    }
    return traced;
}

void Tracer::note(Step& step, int operand, Spans spans, bool writes) {
    const bool is_first = !step.traced;
    if (is_first) step.traced = log.size() + 1;
    if (lifetimes) lifetimes->note(step, operand, spans, writes, is_first);
    if (wants) note_for_dump(step, operand, spans, writes, is_first);
    if (!limit || (is_full |= size > limit)) return;
    if (is_first) {
        const TracedStep& added = log.emplace_back(describe(step));
        size += sizeof added + 8 * added.params.size() + sizeof(Tensor) * added.operands.size() + 3 * BOOKKEEPING;
    }
    const auto add = [&](bool as_write) {
        TracedAccess& access = log[step.traced - 1].accesses.emplace_back(access_of(step, operand, spans, as_write));
        if (!as_write) take_values(access, step.core.info.base);
        size += sizeof access + spans.size_bytes() + access.bytes.size() + access.defined.size() + BOOKKEEPING;
    };
    if (writes && may_accumulate(step, operand)) add(false);
    add(writes);
}

void Tracer::note_for_dump(const Step& step, int operand, Spans spans, bool writes, bool is_first) {
    if (is_first || open_step_ != &step) {
        settle();
        const auto [known, is_new] = wanted_.try_emplace(step.site);
        if (is_new) known->second = wants(step.site);
        const bool follows = std::exchange(was_wanted_[step.core.id], known->second);
        if (!known->second) return;
        open_ = describe(step), open_->follows = follows, open_step_ = &step, open_base_ = step.core.info.base;
    }
    TracedAccess& access = open_->accesses.emplace_back(access_of(step, operand, spans, writes));
    if (!writes) take_values(access, open_base_);
}

void Tracer::settle() {
    if (!std::exchange(open_step_, nullptr)) return;
    for (TracedAccess& access : open_->accesses)
        if (access.writes) take_values(access, open_base_);
    on_step(*open_);
}

void Tracer::end(Core& core) {
    settle();
    if (lifetimes) lifetimes->end(core);
    // The other blocks can have their fast paths back.
    if (!limit && !wants && lifetimes && lifetimes->is_done(core.launch)) tracer = nullptr;
}

void Tracer::note_host(Address target, Address source, int64_t length) {
    if (!limit || !length || (is_full |= size > limit)) return;
    TracedStep& step = log.emplace_back(TracedStep{source ? TracedStep::HOST_COPY : TracedStep::HOST_FILL});
    const auto add = [&](Address start, bool writes) {
        step.accesses.push_back(
            {!writes, writes, Memory::GM, DType::u8, start, start, start + length, 0, 0, 0, {{0, length}}});
    };
    add(target, true);
    if (arena.is_on_a_device(source)) add(source, false);
    size += sizeof step + 2 * (sizeof(TracedAccess) + BOOKKEEPING);
}

std::vector<int64_t> Tracer::writers(int64_t reader, int64_t before, int64_t after, Memory memory, Address start,
                                     int64_t length, size_t most) const {
    std::vector<int64_t> found;
    for (int64_t index = before - 1; index > after && found.size() < most; --index) {
        const TracedStep& step = log.at(index);
        if (memory != Memory::GM && !step.shares_core(log.at(reader))) {
            if (step.op >= 0 && step.launch != log[reader].launch) break;
            continue;
        }
        if (std::ranges::any_of(step.accesses, [&](const TracedAccess& access) {
                return access.writes && access.memory == memory && access.meets(start, length);
            }))
            found.push_back(index);
    }
    return found;
}

void trace_access(Step& step, int operand, Spans spans, bool writes) { tracer->note(step, operand, spans, writes); }

void trace_start_of_core(Core& core) {
    thread_local const uint64_t thread = host::thread_number();
    ascsim_for_debugger.arena_start = arena.base, ascsim_for_debugger.defined_bits = uintptr_t(arena.defined);
    ascsim_for_debugger.thread_of_slot[(core.info.base - arena.base) / SLOT_SIZE] = thread;
}

void trace_end_of_core(Core& core) {
    // Other threads compute an Mmad.
    may_have_made_nan |= core.info.is_cube;
    if (std::fetestexcept(FE_INVALID)) may_have_made_nan = true, std::feclearexcept(FE_INVALID);
    if (tracer) tracer->end(core);
}

} // namespace ascsim
