// The host's threads and processors.
#pragma once
#include <sched.h>
#include <semaphore.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace ascsim::host {

// Lets one thread sleep until another hands over to it. The taker wakes on the giver's processor, which is about to be
// free and has the data in its caches. Waking an idle one takes longer than a small kernel does.
class Turn {
public:
    Turn() { sem_init(&semaphore_, 0, 0); }
    void give();
    void take();
    // Returns false if the time has passed first.
    bool take_within(double seconds);

private:
    void lie_down();
    void get_up();

    sem_t semaphore_;
    std::atomic<pid_t> sleeper_ = 0;
    cpu_set_t allowed_; // to the sleeper
    bool is_lying_ = false, was_moved_ = false;
};

// The top of the calling thread's stack, or 0 if that is unknown.
uintptr_t stack_top();
// The number by which the OS and a debugger know the calling thread.
uint64_t thread_number();
// Signals are left to the program's own threads.
void start_quiet_thread(std::function<void()> work);
// Runs `action` in each process that is forked from this one, which has none of its other threads.
bool after_fork(void (*action)());
// `before` runs in the thread that forks, and then one of the others in each process.
void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());
// The size of the stack that a new thread gets.
size_t thread_stack_size();
// How many processors ascsim may keep busy: ASCSIM_THREADS, or else all that the process may use.
int usable_processors();
// Whether this processor runs a build of the arithmetic loops: see CMakeLists.txt.
bool runs_instruction_set(std::string_view name);

} // namespace ascsim::host
