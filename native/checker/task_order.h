// The order among the tasks of a graph. Each task runs as a core of its own, whose id is the task's.
//
// Only edges order two tasks. That they happened to share one of the chip's cores does not, so a missing edge is
// found however the tasks were dealt out. Clocks with an entry for each task would grow with the square of the graph.
#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ascsim {

struct TaskGraph {
    struct Task {
        bool is_cube;
        int64_t ready_state;
        std::vector<uint32_t> successors, predecessors;
    };

    // `packed` holds the entries of a valid topology, as graph/topology.py packs them.
    explicit TaskGraph(std::span<const int64_t> packed);

    std::vector<Task> tasks;
};

class TaskOrder {
public:
    // Both lists are legal orders. Tasks run in the first. The second should keep related tasks close together.
    TaskOrder(std::span<const int64_t> packed, std::vector<uint32_t> sequence, std::span<const uint32_t> by_rank);

    const std::shared_ptr<const TaskGraph> graph;
    const std::vector<uint32_t> sequence;

    void start(uint32_t task);
    // Whether a path of edges leads from this task to the one that is running.
    bool has_finished(uint32_t task) { return reached_from_[task] == running_ || search(task); }

private:
    void reach_predecessors(uint32_t task);
    bool search(uint32_t task);

    std::vector<uint32_t> ranks_, reached_from_;
    std::vector<std::pair<uint32_t, uint32_t>> frontier_; // a heap of ranks and tasks
    uint32_t running_ = 0;
};

} // namespace ascsim
