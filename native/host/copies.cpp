#include "host/copies.h"

#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <string>

namespace ascsim::host {

void* share_memory(uint64_t size) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? nullptr : start;
}

void unshare_memory(void* start, uint64_t size) { munmap(start, size); }

pid_t start_copy(std::atomic<bool>& has_quit) {
    sigset_t blocked, before;
    sigfillset(&blocked), pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const pid_t parent = getpid(), copy = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (copy) return pthread_sigmask(SIG_SETMASK, &before, nullptr), copy;

    quit_flag = &has_quit;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) quit_if_copy();
    struct sigaction action{};
    action.sa_handler = [](int) { quit_if_copy(); }, action.sa_flags = SA_ONSTACK;
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
        sigaction(number, &action, nullptr), sigdelset(&blocked, number);
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    for (FILE* file : {stdout, stderr}) close(fileno_unlocked(file)), __fpurge(file), clearerr_unlocked(file);
    return 0;
}

void stop_copy(pid_t copy) {
    kill(copy, SIGKILL);
    while (waitpid(copy, nullptr, __WALL) < 0 && errno == EINTR) {
    }
}

void end_copy() {
    for (;;) syscall(SYS_exit_group, 0);
}

bool copy_has_printed() {
    return __fpending(stdout) || __fpending(stderr) || ferror_unlocked(stdout) || ferror_unlocked(stderr);
}

bool is_being_debugged() {
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);)
        if (line.starts_with("TracerPid:")) return !line.ends_with("\t0");
    return false;
}

uint64_t resident_size() {
    rusage usage{};
    return getrusage(RUSAGE_SELF, &usage), usage.ru_maxrss * 1024ull;
}

} // namespace ascsim::host
