#include "cores/script.h"

namespace ascsim {
namespace {

constexpr size_t EVENT_ID = offsetof(set_flag_params, eventID) / sizeof(int64_t);
static_assert(offsetof(set_flag_params, eventID) == offsetof(wait_flag_params, eventID));

// What the current TPipe has taken of a memory, and that memory's size.
std::pair<int64_t, int64_t> room_in(const Core& core, Memory memory) {
    const Buffers& buffers = core.buffers;
    return {buffers.live_pipes.empty() ? -1 : buffers.pools[buffers.live_pipes.back()].used[int(memory)],
            core.chip.memory_sizes[int(memory)]};
}

bool share_an_owner(const Operand& one, const Operand& other) {
    return one.buffer && one.buffer == other.buffer && (one.memory == Memory::GM) == (other.memory == Memory::GM);
}

// One buffer under two leases is a use after FreeTensor, whose finding must name the right operand.
bool have_one_lease_each(std::span<const Operand> owners) {
    for (const Operand& owner : owners)
        for (const Operand& other : owners.first(&owner - owners.data()))
            if (owner.lease != other.lease && share_an_owner(owner, other)) return false;
    return true;
}

} // namespace

void mark_unwritten(Core& core, const Operand& operand, uint64_t length) {
    const uint64_t size = core.chip.memory_sizes[int(Memory::UB)];
    if (operand.memory == Memory::UB && operand.address < size)
        set_defined(core.base(Memory::UB) + operand.address, std::min(length, size - operand.address), false);
}

uint64_t state_of_queues(const Core& core) {
    uint64_t hash = core.buffers.all.size();
    const auto add = [&](uint64_t word) { hash = (hash ^ word) * 0x9E3779B97F4A7C15, hash ^= hash >> 32; };
    for (const Buffer& buffer : core.buffers.all) add(int(buffer.state) << 8 | uint8_t(buffer.free_id));
    for (const Queue& queue : core.buffers.queues) {
        add(queue.cursor << 32 | queue.enqueued.size());
        for (const Enqueued& entry : queue.enqueued) add(uint64_t(entry.buffer) << 32 | entry.id);
    }
    for (const auto& row : core.buffers.taken_ids) std::ranges::for_each(row, add);
    return hash;
}

void Script::begin_pass(const Core& core) {
    findings_before_ = core.device.findings.count();
    for (const Buffer& buffer : core.buffers.all) leases_.push_back(buffer.lease);
}

int Script::add_arithmetic(Arithmetic how, DType dtype, int a, int b) {
    entries_.push_back(
        {Kind::ARITHMETIC, {}, 0, 3, 0, add_number(Number::of(how, dtype, numbers_.at(a), numbers_.at(b)))});
    params_.insert(params_.end(), {int64_t(how), a, b});
    return entries_.back().number;
}

int Script::add_load(const Operand& element, uint64_t bits, uintptr_t stack) {
    entries_.push_back({Kind::LOAD, {}, 1, 1, 0, add_number(Number::of_bits(element.dtype, bits))});
    operands_.push_back({element}), params_.push_back(stack);
    return entries_.back().number;
}

int64_t Script::issue(Core& core, Op op, uint32_t site, const Operand* operands, int64_t* params) {
    const OpInfo& info = OPS[int(op)];
    const size_t blame = std::ranges::find(sites_, site) - sites_.begin();
    if (blame == sites_.size()) sites_.push_back(site);
    for (const Operand& operand : std::span(operands, info.operands.size())) operands_.push_back({operand});
    params_.insert(params_.end(), params, params + info.params);
    Kind kind = Kind::INSTRUCTION;
    if (op == Op::EventID) kind = Kind::FETCHES_ID;
    if (op == Op::PopStackBuffer) kind = Kind::POPS_STACK;
    if ((op == Op::SetFlag || op == Op::WaitFlag) && params[EVENT_ID] == fetched_id_) kind = Kind::TAKES_ID;
    entries_.push_back({kind, op, uint8_t(info.operands.size()), uint8_t(info.params), uint32_t(blame), passed_.first,
                        passed_.second});
    passed_ = {-1, 0};
    // The kernel may use any answer, so only those that the queues' state decides will do.
    const bool gives_no_answer = info.handler && info.pipe != PIPE_S;
    is_repeatable &= !findings_before_ || info.is_steady || gives_no_answer || kind == Kind::POPS_STACK;
    const Memory memory = Memory(params[0]);

    // What a routine issues in its turn is part of this instruction.
    core.script = nullptr;
    const int64_t result = ascsim::issue(core, op, site, operands, params);
    core.script = this;
    fetched_id_ = kind == Kind::FETCHES_ID ? result : kind == Kind::TAKES_ID ? fetched_id_ : -1;
    if (kind == Kind::POPS_STACK) {
        is_repeatable &= !stack_ || stack_->buffer == result;
        stack_ = {memory, uint32_t(result), room_in(core, memory)};
    }
    return result;
}

void Script::add_spend(double cycles) {
    entries_.push_back({Kind::SPEND, {}, 0, 1}), params_.push_back(std::bit_cast<int64_t>(cycles));
}

void Script::add_spoil(const Operand& operand, uint64_t length) {
    entries_.push_back({Kind::SPOIL, {}, 1, 1}), operands_.push_back({operand}), params_.push_back(length);
}

void Script::finish(const Core& core, std::span<const Operand> owners) {
    owners_.assign(owners.begin(), owners.end());
    is_repeatable &= have_one_lease_each(owners) && numbers_.size() <= MOST_NUMBERS;
    if (findings_before_)
        is_repeatable &= findings_before_ == core.device.findings.count() && leases_.size() == core.buffers.all.size();
    for (auto& [operand, owner, number] : operands_) {
        const auto found = std::ranges::find_if(owners, [&](auto& other) { return share_an_owner(operand, other); });
        const bool is_global = operand.memory == Memory::GM;
        if (found != owners.end() || (stack_ && !is_global && operand.buffer == stack_->buffer))
            owner = found - owners.begin();
        if (is_global && operand.buffer - marks_ < numbers_.size()) number = operand.buffer - marks_;
        is_repeatable &= !is_global || owner >= 0 || findings_before_;
    }
}

const std::vector<uint32_t>& Script::sites_under(uint32_t caller) {
    if (caller == site) return sites_;
    const auto [found, is_new] = other_sites_.try_emplace(caller);
    for (const uint32_t own : is_new ? std::span(sites_) : std::span<uint32_t>())
        found->second.push_back(sites.intern({sites[own].op, sites[caller].frames}));
    return found->second;
}

bool Script::play(Core& core, uint32_t caller, std::span<const Operand> owners, std::span<const double> given) {
    if (owners.size() != owners_.size() || given.size() > numbers_.size() || !have_one_lease_each(owners)) return false;
    if (stack_ && stack_->room != room_in(core, stack_->memory)) return false;
    const std::vector<uint32_t>& blamed = sites_under(caller);
    // Another core may play it meanwhile.
    std::vector<Number> numbers = numbers_;
    for (size_t i = 0; i < given.size(); ++i)
        numbers[i].real = given[i], numbers[i].whole = numbers[i].is_real() ? 0 : given[i];
    std::vector<uint16_t> renewals = leases_;
    for (size_t i = 0; i < renewals.size(); ++i) renewals[i] = core.buffers.all[i].lease - renewals[i];
    const Owned* next_operand = operands_.data();
    const int64_t* next_params = params_.data();
    int64_t event_id = 0;
    uint32_t stack_buffer = 0;
    for (const Entry& entry : entries_) {
        Operand operands[MAX_OPERANDS];
        for (Operand& operand : std::span(operands, entry.operands)) {
            const int owner = next_operand->owner, number = next_operand->number;
            operand = next_operand++->operand;
            if (number >= 0) operand.address += numbers[number].whole - numbers_[number].whole;
            if (operand.memory != Memory::GM && operand.buffer < renewals.size())
                operand.lease += renewals[operand.buffer];
            if (owner == std::ssize(owners)) {
                operand.buffer = stack_buffer;
            } else if (owner >= 0) {
                operand.address += owners[owner].address - owners_[owner].address, operand.lease = owners[owner].lease;
            }
        }
        int64_t params[MAX_PARAMS];
        std::copy_n(std::exchange(next_params, next_params + entry.params), entry.params, params);
        if (entry.kind == Kind::SPOIL) {
            mark_unwritten(core, operands[0], params[0]);
        } else if (entry.kind == Kind::SPEND) {
            if (core.record) core.record->add_cycles(std::bit_cast<double>(params[0]));
        } else if (entry.kind == Kind::ARITHMETIC) {
            Number& result = numbers[entry.number];
            result = Number::of(Arithmetic(params[0]), result.dtype, numbers[params[1]], numbers[params[2]]);
        } else if (entry.kind == Kind::LOAD) {
            uintptr_t frame[] = {0, uintptr_t(params[0])};
            numbers[entry.number] = Number::of_bits(operands[0].dtype, load_element(core, operands[0], frame));
        } else {
            if (entry.number >= 0) params[entry.param] = numbers[entry.number].bits();
            if (entry.kind == Kind::TAKES_ID) params[EVENT_ID] = event_id;
            const int64_t result = ascsim::issue(core, entry.op, blamed[entry.blame], operands, params);
            if (entry.kind == Kind::FETCHES_ID) event_id = result;
            if (entry.kind == Kind::POPS_STACK) stack_buffer = result;
        }
    }
    return true;
}

} // namespace ascsim
