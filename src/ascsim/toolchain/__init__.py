"""From Ascend C to a loadable module: the rewrite, the compiler and its cache, and CMake."""
