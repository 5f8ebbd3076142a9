// How the host launches a kernel whose declaration it cannot see. Plain C++, for host code too.
#pragma once
#include "ascsim/bridge.h"
#include "ascsim/shared_structs.h"

namespace ascsim {

struct Configuration {
    ASCSIM_MEMBERS_Configuration
};

// An argument from a caller that does not know the parameter's type. A struct comes by its address.
struct LaunchArgument {
    int64_t word;
    double real;
};

struct KernelParameter {
    using Convert = void* (*)(LaunchArgument&); // in place, and gives the address of the result
    ASCSIM_MEMBERS_KernelParameter
};

// `workspace_from_end` places the workspace among the parameters, if the build says that there is one.
struct KernelEntry {
    using Launch = void (*)(const Configuration*, void** arguments);
    ASCSIM_MEMBERS_KernelEntry
};

} // namespace ascsim
