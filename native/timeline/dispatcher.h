// A graph's scheduler: a task whose count has reached 0 joins the queue for its kind of core, and takes an idle one.
#pragma once
#include <deque>

#include "checker/task_order.h"

namespace ascsim {

class Dispatcher {
public:
    // Cores are known by their places: three for each AI Core, the cube first.
    Dispatcher(const TaskGraph& graph, int cube_cores, int vector_cores, double cycles_per_task)
        : graph_(graph), cycles_per_task_(cycles_per_task) {
        for (int core = 0; core < cube_cores; ++core) idle_[1].push_back(3 * core);
        for (int core = 0; core < vector_cores; ++core) idle_[0].push_back(core / 2 * 3 + 1 + core % 2);
        for (size_t task = 0; task < graph.tasks.size(); ++task)
            if (!counts_.emplace_back(graph.tasks[task].ready_state)) ready_[graph.tasks[task].is_cube].push_back(task);
    }

    void finish(uint32_t task, int place) {
        idle_[graph_.tasks[task].is_cube].push_back(place);
        for (const uint32_t successor : graph_.tasks[task].successors)
            if (!++counts_[successor]) ready_[graph_.tasks[successor].is_cube].push_back(successor);
    }

    // Calls `start(task, place, time)` for all that can start. Each kind of core is served one task at a time.
    template <class Start> void dispatch(double now, Start start) {
        for (const int kind : {0, 1}) {
            for (; !ready_[kind].empty() && !idle_[kind].empty(); ready_[kind].pop_front(), idle_[kind].pop_front()) {
                free_[kind] = std::max(free_[kind], now) + cycles_per_task_;
                start(ready_[kind].front(), idle_[kind].front(), free_[kind]);
            }
        }
    }

private:
    const TaskGraph& graph_;
    const double cycles_per_task_;
    std::vector<int64_t> counts_;
    std::deque<uint32_t> ready_[2]; // vector, then cube
    std::deque<int> idle_[2];
    double free_[2] = {};
};

} // namespace ascsim
