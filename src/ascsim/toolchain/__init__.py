"""From Ascend C to a running program: headers, the rewrite, the compiler and its cache, CMake, the child process."""
