#include "checker/task_order.h"

#include <algorithm>

namespace ascsim {

constexpr int64_t CORE_TYPE_AIC = 1;

TaskGraph::TaskGraph(std::span<const int64_t> packed) {
    while (!packed.empty()) {
        const auto successors = packed.subspan(3, packed[2]);
        tasks.push_back({packed[0] >> 32 == CORE_TYPE_AIC, packed[1], {successors.begin(), successors.end()}, {}});
        packed = packed.subspan(3 + successors.size());
    }
    for (size_t task = 0; task < tasks.size(); ++task)
        for (const uint32_t successor : tasks[task].successors) tasks[successor].predecessors.push_back(task);
}

TaskOrder::TaskOrder(std::span<const int64_t> packed, std::vector<uint32_t> sequence, std::span<const uint32_t> by_rank)
    : graph(std::make_shared<TaskGraph>(packed)), sequence(std::move(sequence)), ranks_(by_rank.size()),
      reached_from_(by_rank.size(), ~0u) {
    for (size_t rank = 0; rank < by_rank.size(); ++rank) ranks_[by_rank[rank]] = rank;
}

void TaskOrder::start(uint32_t task) {
    running_ = task, frontier_.clear();
    reach_predecessors(task);
}

void TaskOrder::reach_predecessors(uint32_t task) {
    for (const uint32_t earlier : graph->tasks[task].predecessors) {
        if (reached_from_[earlier] == running_) continue;
        reached_from_[earlier] = running_;
        frontier_.emplace_back(ranks_[earlier], earlier), std::ranges::push_heap(frontier_);
    }
}

// Walks backwards only as far as the task's rank, and goes on from there at the next question.
bool TaskOrder::search(uint32_t task) {
    while (reached_from_[task] != running_ && !frontier_.empty() && frontier_.front().first > ranks_[task]) {
        std::ranges::pop_heap(frontier_);
        const uint32_t next = frontier_.back().second;
        frontier_.pop_back();
        reach_predecessors(next);
    }
    return reached_from_[task] == running_;
}

} // namespace ascsim
