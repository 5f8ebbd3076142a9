// TPipe, pools and queues: where buffers lie, what state they are in, and the flags that pass them between pipes.
#include "cores/step.h"

namespace ascsim {
namespace {

using State = AscendC::TBufState;

int take_id(Step& step, int source, int target, bool keep = true) {
    uint64_t& taken = step.core.buffers.taken_ids[source][target];
    const int id = std::min(std::countr_one(taken), 63);
    if (id >= EVENT_IDS) {
        step.report("capacity.event_ids", -1, {{"source", source}, {"target", target}});
        step.core.buffers.has_run_out_of_ids = true;
    }
    if (keep) taken |= 1ull << id;
    return id;
}

int set_new_flag(Step& step, int source, int target) {
    const int id = take_id(step, source, target);
    step.core.set_flag(source, target, id, step.site);
    return id;
}

void wait_and_return_id(Step& step, int source, int target, int& id) {
    step.core.wait_flag(source, target, id, step.site);
    step.core.buffers.taken_ids[source][target] &= ~(1ull << std::exchange(id, -1));
}

void wait_for_free_flags(Step& step, const Queue& queue) {
    for (const uint32_t index : queue.buffers)
        if (int& id = step.core.buffers.all[index].free_id; id >= 0)
            wait_and_return_id(step, queue.target, queue.source, id);
}

uint32_t declare(Step& step, Memory memory, int64_t start, int64_t length) {
    Buffers& buffers = step.core.buffers;
    const auto [entry, is_new] =
        buffers.declared.try_emplace({int(memory), start, length, step.site}, buffers.all.size());
    if (is_new) buffers.all.push_back({memory, start, length, step.site});
    return entry->second;
}

// Answers with the words from which the headers build a LocalTensor.
bool answer(Step& step, uint32_t index) {
    const Buffer& buffer = step.core.buffers.all[index];
    step.result = index, step.answers[0] = buffer.start, step.answers[1] = buffer.length,
    step.answers[2] = buffer.lease;
    return true;
}

Queue& queue_of(Step& step, int64_t id) {
    std::vector<Queue>& queues = step.core.buffers.queues;
    if (id <= 0 || id >= std::ssize(queues) || queues[id].buffers.empty()) step.fail("queue.no_buffer", -1);
    return queues[id];
}

bool is_from_a_queue(Step& step, int64_t index) {
    const std::vector<Buffer>& all = step.core.buffers.all;
    return index > 0 && index < std::ssize(all) && all[index].is_queued;
}

// Another queue's tensor has a state too, so the call can go on with it.
Buffer& member_of(Step& step, const Queue& queue, int64_t index) {
    if (std::ranges::find(queue.buffers, index) == queue.buffers.end()) {
        if (queue.is_loop) step.fail("unsupported.loop_queue", -1);
        if (!is_from_a_queue(step, index) || queue.depth == 0) step.fail("queue.foreign_tensor", -1);
        step.report("queue.foreign_tensor", -1);
    }
    return step.core.buffers.all[index];
}

uint32_t pool_number(const Buffers& buffers, int64_t id) {
    return id || buffers.live_pipes.empty() ? id : buffers.live_pipes.back();
}

Pool& pool_of(Step& step, int64_t id) {
    Buffers& buffers = step.core.buffers;
    if (id < 0 || id >= std::ssize(buffers.pools)) step.fail("queue.no_pool", -1);
    Pool& pool = buffers.pools[pool_number(buffers, id)];
    if (!pool.pipe) step.fail("queue.no_pipe", -1);
    if (pool.pipe_site && !pool.is_live) step.report("queue.no_pipe", -1);
    return pool;
}

void check_reserve(Step& step, Memory memory, int64_t end) {
    const Core& core = step.core;
    if (end > core.chip.usable(memory) && end <= int64_t(core.chip.memory_sizes[int(memory)]) && !core.has_whole_ub)
        step.report("vector.reserved_ub", -1, {{"high", end}, {"size", core.chip.usable(memory)}});
}

// What does not fit is still handed out, as on the chip. The launch stops only if it is used outside the memory.
int64_t carve(Step& step, Pool& pool, Memory memory, int64_t length, int from_top = 0) {
    int64_t& top = step.core.buffers.taken_from_top_of_l1;
    int64_t& used = pool.used[int(memory)];
    const bool in_pool = !pool.pipe_site;
    if (pool.moved_site) step.report("queue.pool_moved", -1, {}, pool.moved_site);
    const int64_t size = in_pool ? pool.length : step.core.chip.memory_sizes[int(memory)];
    const int64_t taken = used + (!in_pool && memory == Memory::L1 ? top : 0);
    // The vector cores of a block share its L1, and each gets a TSCM buffer of its own unless `from_top` is 2.
    if (from_top == 1) length *= step.core.info.ratio;
    if (!in_pool) check_reserve(step, memory, taken + length);
    if (taken + length > size) {
        const Facts facts{
            {"memory", int(memory)}, {"wanted", length}, {"taken", taken}, {"size", size}, {"in_pool", in_pool}};
        if (from_top) step.fail("capacity.memory", -1, facts);
        if (taken <= size) step.report("capacity.memory", -1, facts);
    }
    return from_top ? size - (top += length) : pool.start + std::exchange(used, used + length);
}

// Each TPipe hands out the same memory, from its start.
void displace_other_pipes(Step& step, const Buffer& buffer, uint32_t pipe) {
    Buffers& buffers = step.core.buffers;
    for (const uint32_t id : buffers.live_queues) {
        if (buffers.pools[buffers.queues[id].pool].pipe == pipe) continue;
        for (const uint32_t index : buffers.queues[id].buffers)
            if (Buffer& other = buffers.all[index]; other.memory == buffer.memory &&
                                                    other.start < buffer.start + buffer.length &&
                                                    buffer.start < other.start + other.length)
                other.displaced_site = step.site;
    }
}

// An object that is initialised again after a Reset gets its old record back, so that loops add none.
template <class Records> int64_t renew(Records& records, int64_t previous, typename Records::value_type record) {
    if (previous <= 0 || previous >= std::ssize(records) || records[previous].is_live) {
        previous = records.size();
        records.emplace_back();
    }
    records[previous] = std::move(record);
    return previous;
}

void take_cube_ids(Step& step) {
    for (int i = 0; i < CUBE_RESERVED_IDS && step.core.info.is_cube; ++i) set_new_flag(step, PIPE_M, PIPE_MTE1);
}

} // namespace

bool run_open_pipe(Step& step, const open_pipe_params&) {
    Buffers& buffers = step.core.buffers;
    buffers.all.reserve(7), buffers.queues.reserve(8), buffers.live_queues.reserve(8);
    if (!buffers.live_pipes.empty())
        step.report("queue.second_pipe", -1, {}, buffers.pools[buffers.live_pipes.back()].pipe_site);
    const auto is_spare = [](const Pool& pool) { return pool.pipe_site && !pool.is_live; };
    step.result = renew(buffers.pools, std::ranges::find_if(buffers.pools, is_spare) - buffers.pools.begin(), {});
    buffers.pools[step.result].pipe = step.result, buffers.pools[step.result].pipe_site = step.site;
    buffers.live_pipes.push_back(step.result);
    std::memset(buffers.taken_ids, 0, sizeof buffers.taken_ids);
    take_cube_ids(step);
    return true;
}

// Answers with the number of TPipe objects that are still live.
bool run_reset_pool(Step& step, const reset_pool_params& p) {
    Buffers& buffers = step.core.buffers;
    Pool& pool = pool_of(step, p.pool);
    std::erase_if(buffers.live_queues, [&](uint32_t id) {
        Queue& queue = buffers.queues[id];
        if (pool.pipe_site ? buffers.pools[queue.pool].pipe != pool.pipe : queue.pool != p.pool) return false;
        wait_for_free_flags(step, queue);
        queue.is_live = false;
        return true;
    });
    const PoolReset how = PoolReset(p.how);
    if (how == PoolReset::RESET) std::ranges::fill(pool.used, 0), pool.buffers = 0;
    if (!pool.pipe_site) {
        if (std::exchange(pool.start, 0)) pool.moved_site = step.site;
        return true;
    }

    for (int id = 0; id < CUBE_RESERVED_IDS && pool.is_live; ++id)
        step.core.wait_flag(PIPE_M, PIPE_MTE1, id, step.site);
    // Queues take their ids from the current TPipe, whichever gave them their memory.
    if (pool.pipe == pool_number(buffers, 0)) std::memset(buffers.taken_ids, 0, sizeof buffers.taken_ids);
    buffers.taken_from_top_of_l1 = 0;
    for (Pool& child : buffers.pools) child.is_live &= child.pipe != pool.pipe || child.pipe_site;
    if (how == PoolReset::RESET) {
        if (pool.is_live) take_cube_ids(step);
        return true;
    }
    if (how == PoolReset::DESTROY) step.core.barrier(PIPE_ALL, step.site);
    pool.is_live = false, std::erase(buffers.live_pipes, pool.pipe);
    step.result = buffers.live_pipes.size();
    return true;
}

bool run_create_pool(Step& step, const create_pool_params& p) {
    Pool pool{0, round_up(p.length, 32), int(p.maxBuffers)};
    Pool& parent = pool_of(step, p.parent);
    pool.pipe = parent.pipe;
    if (p.shared) {
        const Pool& shared = pool_of(step, p.shared);
        if (pool.length > shared.length)
            step.report("capacity.shared_pool", -1, {{"wanted", pool.length}, {"size", shared.length}});
        pool.start = shared.start, pool.length = std::max(pool.length, shared.length);
    } else {
        pool.start = carve(step, parent, Memory(p.memory), pool.length);
    }
    step.result = renew(step.core.buffers.pools, p.previous, pool);
    step.answers[0] = pool.start;
    return true;
}

bool run_create_queue(Step& step, const create_queue_params& p) {
    if (Memory(p.memory) == Memory::GM || Memory(p.memory) == Memory::NONE) step.fail("unsupported.queue", -1);
    // Its first buffer tells its pool.
    step.result =
        renew(step.core.buffers.queues, p.previous,
              {0, Memory(p.memory), int(p.source), int(p.target), int(p.depth), bool(p.isPlain), true, bool(p.isLoop)});
    step.core.buffers.live_queues.push_back(step.result);
    return true;
}

bool run_add_buffer(Step& step, const add_buffer_params& p) {
    Buffers& buffers = step.core.buffers;
    if (p.queue <= 0 || p.queue >= std::ssize(buffers.queues)) step.fail("queue.no_buffer", -1);
    Queue& queue = buffers.queues[p.queue];
    Pool& pool = pool_of(step, p.pool);
    queue.pool = pool_number(buffers, p.pool);
    if (pool.buffers++ == pool.max_buffers) step.report("capacity.buffers", -1, {{"limit", pool.max_buffers}});
    const int64_t length = round_up(p.length, 32);
    int64_t start = p.address >= 0 ? p.address : carve(step, pool, queue.memory, length, p.fromTop);
    // A queue's TSCM buffers ascend, with all of the first vector core's below those of the second.
    if (const CoreInfo& info = step.core.info; p.fromTop && p.address < 0) {
        const int64_t earlier = std::ssize(queue.buffers), count = earlier + 1 + p.later;
        start += length * (earlier + (p.fromTop == 1 ? info.sub_block * count - p.later * info.ratio : -p.later));
    }
    if (const int64_t size = step.core.chip.memory_sizes[int(queue.memory)]; p.address >= 0 && start + length > size)
        step.report(
            "capacity.memory", -1,
            {{"memory", int(queue.memory)}, {"wanted", length}, {"taken", start}, {"size", size}, {"in_pool", 0}});

    uint32_t index = declare(step, queue.memory, start, length);
    // Empty buffers can share an address, and still need a state each.
    if (!length) index = buffers.all.size(), buffers.all.push_back({queue.memory, start, length, step.site});
    Buffer& buffer = buffers.all[index];
    buffer.is_queued = !queue.is_plain, buffer.state = State::FREE, buffer.free_id = -1;
    if (buffers.live_pipes.size() > 1) displace_other_pipes(step, buffer, pool.pipe);
    buffer.queue = p.queue, buffer.displaced_site = 0, buffer.user_tag = -1;
    queue.buffers.push_back(index), step.result = index;
    // An in-place queue holds both of a buffer's ids for good, and the buffer starts out offered.
    if (buffer.is_queued && queue.depth == 0) {
        buffer.kept_ready_id = take_id(step, queue.source, queue.target);
        buffer.free_id = set_new_flag(step, queue.target, queue.source);
        buffer.kept_free_id = buffer.free_id;
    }
    return true;
}

bool run_static_buffer(Step& step, const static_buffer_params& p) {
    if (Memory(p.memory) == Memory::GM) step.fail("operand.position", -1);
    if (const int64_t size = step.core.chip.memory_sizes[p.memory];
        p.isAllocator && p.address <= size && p.address + p.length > size)
        step.report("capacity.memory", -1,
                    {{"memory", p.memory}, {"wanted", p.length}, {"taken", p.address}, {"size", size}, {"in_pool", 0}});
    // A tensor that is given the whole of UB only names an address.
    if (p.address || p.isAllocator) check_reserve(step, Memory(p.memory), p.address + p.length);
    const uint32_t index = declare(step, Memory(p.memory), p.address, round_up(p.length, 32));
    step.core.buffers.all[index].is_placed = !p.isAllocator;
    return answer(step, index);
}

bool run_spare_buffer(Step& step, const spare_buffer_params& p) {
    const int64_t start = pool_of(step, 0).used[p.memory];
    const int64_t length = std::max<int64_t>(step.core.chip.usable(Memory(p.memory)) - STACK_TAIL - start, 0);
    return answer(step, declare(step, Memory(p.memory), start, length));
}

bool run_get_buffer(Step& step, const get_buffer_params& p) {
    const uint32_t index = queue_of(step, p.queue).buffers[0];
    const Buffer& buffer = step.core.buffers.all[index];
    if (p.elementBits < 4) step.report("buffer.packed_type", -1, {{"bits", p.elementBits}});
    const auto facts = [&] {
        return Facts{{"offset", p.offset}, {"wanted", p.length}, {"length", buffer.length}, {"origin", buffer.site}};
    };
    if (p.offset % 32) step.report("buffer.offset", -1, facts());
    if (p.hasLength && p.offset + p.length > buffer.length) step.report("buffer.too_long", -1, facts());
    if (p.hasLength == 1 && p.length == 0) step.report("buffer.empty", -1, facts());
    if (p.hasLength == 1 && p.length % 32) step.report("buffer.ragged", -1, facts());
    return answer(step, index);
}

bool run_alloc_tensor(Step& step, const alloc_tensor_params& p) {
    Queue& queue = queue_of(step, p.queue);
    std::vector<Buffer>& all = step.core.buffers.all;
    for (size_t tried = 0; tried < queue.buffers.size(); ++tried) {
        const uint32_t index = queue.buffers[queue.cursor];
        if (++queue.cursor == queue.buffers.size()) queue.cursor = 0;
        Buffer& buffer = all[index];
        if (buffer.state != State::FREE) continue;
        if (buffer.free_id >= 0 && queue.depth == 0) {
            step.core.wait_flag(queue.target, queue.source, std::exchange(buffer.free_id, -1), step.site);
        } else if (buffer.free_id >= 0) {
            wait_and_return_id(step, queue.target, queue.source, buffer.free_id);
        }
        buffer.state = State::OCCUPIED, buffer.alloc_site = step.site, ++buffer.lease;
        return answer(step, index);
    }
    step.fail("deadlock.alloc", -1, {{"buffers", std::ssize(queue.buffers)}},
              all[queue.buffers[queue.cursor]].alloc_site);
}

bool run_free_tensor(Step& step, const free_tensor_params& p) {
    const Queue& named = queue_of(step, p.queue);
    if (!is_from_a_queue(step, p.buffer)) return step.report("queue.foreign_tensor", -1), true;
    Buffer& buffer = member_of(step, named, p.buffer);
    if (buffer.state == State::FREE) return step.report("queue.double_free", -1, {}, buffer.free_site), true;
    const uint32_t owner = std::ranges::count(named.buffers, p.buffer) ? p.queue : buffer.queue;
    Queue& queue = step.core.buffers.queues[owner];
    // A pool's queues stay usable after its Reset.
    if (!std::exchange(queue.is_live, true)) step.core.buffers.live_queues.push_back(owner);
    if (queue.depth == 0) {
        step.core.set_flag(queue.target, queue.source, buffer.free_id = buffer.kept_free_id, step.site);
    } else {
        buffer.free_id = set_new_flag(step, queue.target, queue.source);
    }
    buffer.state = State::FREE, buffer.free_site = step.site;
    return true;
}

bool run_enqueue(Step& step, const enqueue_params& p) {
    Queue& queue = queue_of(step, p.queue);
    Buffer& buffer = member_of(step, queue, p.buffer);
    if (buffer.state == State::FREE) step.report("queue.enqueue_free", -1, {}, buffer.free_site);
    if (queue.depth == 0) return step.core.set_flag(p.source, p.target, buffer.kept_ready_id, step.site), true;
    if (buffer.state == State::ENQUE) {
        step.report("queue.enqueue_twice", -1, {}, buffer.enqueue_site);
    } else if (std::ssize(queue.enqueued) >= queue.depth) {
        step.report("queue.full", -1, {{"depth", queue.depth}},
                    queue.enqueued.empty() ? 0 : step.core.buffers.all[queue.enqueued.front().buffer].enqueue_site);
    }
    queue.enqueued.push_back(
        {uint32_t(p.buffer), int(p.source), int(p.target), set_new_flag(step, p.source, p.target)});
    buffer.state = State::ENQUE, buffer.enqueue_site = step.site;
    return true;
}

bool run_dequeue(Step& step, const dequeue_params& p) {
    Queue& queue = queue_of(step, p.queue);
    if (queue.depth == 0) {
        step.core.wait_flag(p.source, p.target, member_of(step, queue, p.buffer).kept_ready_id, step.site);
        return answer(step, p.buffer);
    }
    if (queue.enqueued.empty()) step.fail("queue.empty", -1);
    Enqueued first = queue.enqueued.front();
    queue.enqueued.erase(queue.enqueued.begin());
    Buffer& buffer = step.core.buffers.all[first.buffer];
    if (buffer.state == State::FREE) step.report("queue.dequeue_free", -1, {}, buffer.free_site);
    if (first.source != p.source || first.target != p.target)
        step.report("queue.positions", -1, {}, buffer.enqueue_site);
    wait_and_return_id(step, first.source, first.target, first.id);
    buffer.state = State::DEQUE;
    return answer(step, first.buffer);
}

bool run_free_events(Step& step, const free_events_params& p) {
    wait_for_free_flags(step, queue_of(step, p.queue));
    return true;
}

bool run_query_queue(Step& step, const query_queue_params& p) {
    const Queue& queue = queue_of(step, p.queue);
    const auto is_idle = [&](uint32_t index) { return step.core.buffers.all[index].state == State::FREE; };
    switch (QueueQuery(p.what)) {
    case QueueQuery::ENQUEUED: step.result = queue.enqueued.size(); break;
    case QueueQuery::IDLE: step.result = std::ranges::count_if(queue.buffers, is_idle); break;
    }
    return true;
}

bool run_user_tag(Step& step, const user_tag_params& p) {
    std::vector<Buffer>& all = step.core.buffers.all;
    if (p.buffer <= 0 || p.buffer >= std::ssize(all)) step.fail("queue.no_buffer", -1);
    step.result = p.store ? all[p.buffer].user_tag = p.value : all[p.buffer].user_tag;
    return true;
}

bool run_event_id(Step& step, const event_id_params& p) {
    if (EventRequest(p.request) == EventRequest::RELEASE) {
        step.core.buffers.taken_ids[p.source][p.target] &= ~(1ull << checked_event_id(step, p.id));
    } else {
        step.result = take_id(step, p.source, p.target, EventRequest(p.request) == EventRequest::ALLOC);
    }
    return true;
}

} // namespace ascsim
