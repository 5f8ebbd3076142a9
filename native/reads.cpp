// Preloaded into each process of a batch's job, to note what it reads. See batch/reads.py, which reads the notes.
//
// A note is a letter, a name and a zero byte, appended to the file that ASCSIM_READS names. Hooks run inside any call
// of any program, so they neither allocate nor keep a descriptor.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>

#define HOOK extern "C" __attribute__((visibility("default")))
#define NEXT(name) next<decltype(&name), __LINE__>(#name)

namespace {

constexpr char READ = 'r', MISSED = 'm', WRITTEN = 'w', LISTED = 'l', VARIABLE = 'v', TESTED = 't';
char log_path[PATH_MAX];
std::atomic<uint64_t> recent[4096]; // hashes of notes, so that a loop does not fill the file

template <class Function, int> Function next(const char* name) {
    static std::atomic<void*> found;
    if (!found) found = dlsym(RTLD_NEXT, name);
    return reinterpret_cast<Function>(found.load());
}

char* variable(const char* name) {
    const size_t size = strlen(name);
    for (char** entry = environ; size && entry && *entry; ++entry)
        if (!strncmp(*entry, name, size) && (*entry)[size] == '=') return *entry + size + 1;
    return nullptr;
}

// The path is kept, in case the program clears its environment.
bool is_watched() {
    if (const char* path = *log_path ? nullptr : variable("ASCSIM_READS")) strncpy(log_path, path, PATH_MAX - 1);
    return *log_path;
}

void append(char kind, const char* first, const char* second) {
    char text[2 * PATH_MAX];
    const int size = snprintf(text, sizeof text, "%c%s%s", kind, first, second) + 1;
    if (size > int(sizeof text)) return;
    uint64_t hash = 0xcbf29ce484222325;
    for (int i = 0; i < size; ++i) hash = (hash ^ uint8_t(text[i])) * 0x100000001b3;
    if (recent[hash >> 52].exchange(hash) == hash) return;
    const int log = syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    // Without the file, the job's result is never reused.
    if (log < 0 || syscall(SYS_write, log, text, size) != size) unlink(log_path);
    if (log >= 0) syscall(SYS_close, log);
}

void note(char kind, int folder, const char* path) {
    const int error = errno;
    if (path && is_watched()) {
        char link[40] = "/proc/self/cwd", start[PATH_MAX + 1] = "";
        if (folder != AT_FDCWD) snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
        if (const ssize_t size = *path == '/' ? 0 : readlink(link, start, PATH_MAX - 1); size > 0) start[size] = '/';
        append(kind, start, path);
    }
    errno = error;
}

void note_open(int folder, const char* path, int flags, bool succeeded) {
    if (flags & (O_TRUNC | O_EXCL)) {
        if (succeeded) note(WRITTEN, folder, path);
    } else if ((flags & O_ACCMODE) != O_WRONLY && !(flags & O_PATH) && (succeeded || errno != EFAULT)) {
        note(succeeded ? READ : MISSED, folder, path);
    }
}

int open_at(int folder, const char* path, int flags, mode_t mode) {
    const int result = NEXT(openat64)(folder, path, flags, mode);
    note_open(folder, path, flags, result >= 0);
    return result;
}

mode_t mode_of(int flags, va_list rest) {
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

FILE* note_stream(const char* path, const char* mode, FILE* stream) {
    note_open(AT_FDCWD, path, *mode == 'w' ? O_TRUNC : *mode == 'r' || strchr(mode, '+') ? O_RDONLY : O_WRONLY, stream);
    return stream;
}

// The loader opens these by calls of its own.
__attribute__((constructor, destructor)) void note_modules() {
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, PATH_MAX - 1) > 0) note(READ, AT_FDCWD, program);
    dl_iterate_phdr(
        [](dl_phdr_info* module, size_t, void*) {
            if (strchr(module->dlpi_name, '/')) note(READ, AT_FDCWD, module->dlpi_name);
            return 0;
        },
        nullptr);
}

} // namespace

#define WITH_MODE(folder)                                                                                              \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, flags);                                                                                         \
        const mode_t mode = mode_of(flags, rest);                                                                      \
        va_end(rest);                                                                                                  \
        return open_at(folder, path, flags, mode);                                                                     \
    }

// clang-format off
HOOK int open(const char* path, int flags, ...) WITH_MODE(AT_FDCWD)
HOOK int open64(const char* path, int flags, ...) WITH_MODE(AT_FDCWD)
HOOK int openat(int folder, const char* path, int flags, ...) WITH_MODE(folder)
HOOK int openat64(int folder, const char* path, int flags, ...) WITH_MODE(folder)
HOOK int __open_2(const char* path, int flags) { return open_at(AT_FDCWD, path, flags, 0); }
HOOK int __open64_2(const char* path, int flags) { return open_at(AT_FDCWD, path, flags, 0); }
HOOK int __openat_2(int folder, const char* path, int flags) { return open_at(folder, path, flags, 0); }
HOOK int __openat64_2(int folder, const char* path, int flags) { return open_at(folder, path, flags, 0); }
HOOK FILE* fopen(const char* path, const char* mode) { return note_stream(path, mode, NEXT(fopen)(path, mode)); }
HOOK FILE* fopen64(const char* path, const char* mode) { return note_stream(path, mode, NEXT(fopen64)(path, mode)); }
// clang-format on

HOOK FILE* freopen(const char* path, const char* mode, FILE* stream) {
    return note_stream(path, mode, NEXT(freopen)(path, mode, stream));
}

HOOK FILE* freopen64(const char* path, const char* mode, FILE* stream) {
    return note_stream(path, mode, NEXT(freopen64)(path, mode, stream));
}

#define TESTING(name, folder, parameters, arguments)                                                                   \
    HOOK int name parameters noexcept { return note(TESTED, folder, path), NEXT(name) arguments; }
TESTING(access, AT_FDCWD, (const char* path, int mode), (path, mode))
TESTING(faccessat, folder, (int folder, const char* path, int mode, int flags), (folder, path, mode, flags))
#if __GLIBC_PREREQ(2, 33)
TESTING(stat, AT_FDCWD, (const char* path, struct stat* facts), (path, facts))
TESTING(stat64, AT_FDCWD, (const char* path, struct stat64* facts), (path, facts))
TESTING(lstat, AT_FDCWD, (const char* path, struct stat* facts), (path, facts))
TESTING(lstat64, AT_FDCWD, (const char* path, struct stat64* facts), (path, facts))
#endif

HOOK DIR* opendir(const char* path) {
    note(LISTED, AT_FDCWD, path);
    return NEXT(opendir)(path);
}

HOOK DIR* fdopendir(int folder) {
    note(LISTED, folder, "");
    return NEXT(fdopendir)(folder);
}

// For a process that crashes before its destructors. It must end in a jump, since dlopen searches its caller's paths.
HOOK void* dlopen(const char* path, int flags) noexcept {
    if (path && strchr(path, '/')) note(access(path, F_OK) ? MISSED : READ, AT_FDCWD, path);
    return NEXT(dlopen)(path, flags);
}

HOOK char* getenv(const char* name) noexcept {
    const int error = errno;
    char start[256];
    if (Dl_info caller; is_watched() && dladdr(__builtin_return_address(0), &caller) && caller.dli_fname) {
        snprintf(start, sizeof start, "%s=", name);
        append(VARIABLE, start, caller.dli_fname);
    }
    errno = error;
    return variable(name);
}
