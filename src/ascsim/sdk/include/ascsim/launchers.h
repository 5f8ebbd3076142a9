// ACLRT_LAUNCH_KERNEL. The host does not know a kernel's parameters, so the kernel's side converts each argument.
#pragma once
#include <type_traits>
#include <utility>

#include "acl/acl_base.h"

namespace ascsim {

struct LaunchArgument {
    int64_t word = 0;
    double real = 0;

    template <class T> LaunchArgument(const T& value) {
        if constexpr (std::is_convertible_v<T, double>) real = value;
        if constexpr (std::is_class_v<T>) {
            word = int64_t(&value);
        } else {
            word = (int64_t)value;
        }
    }
    // A struct comes by its address.
    template <class T> T as() const {
        if constexpr (std::is_floating_point_v<T> || (std::is_class_v<T> && std::is_convertible_v<T, double>)) {
            return T(real);
        } else if constexpr (std::is_class_v<T>) {
            return *reinterpret_cast<const T*>(word);
        } else {
            return (T)word;
        }
    }
};

template <class... Parameters, size_t... index>
void call_converted(void (*kernel)(Parameters...), const LaunchArgument* given, std::index_sequence<index...>) {
    kernel(given[index].template as<std::decay_t<Parameters>>()...);
}

// `from_end` places the workspace among the parameters, if the build says that there is one.
template <class Configuration, class... Parameters>
void launch_converted(void (*kernel)(Parameters...), const char* name, Configuration& configuration,
                      LaunchArgument* given, size_t count, size_t from_end) {
    if (count != sizeof...(Parameters)) call_host("wrong_argument_count", name, sizeof...(Parameters), count);
    if (0 < from_end && from_end <= count)
        configuration.workspace = (void*)given[count - from_end].word, given[count - from_end].word += 16 << 20;
    call_converted(kernel, given, std::index_sequence_for<Parameters...>());
}

} // namespace ascsim

#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#define ASCSIM_LAUNCHER(kernel)                                                                                        \
    extern "C" void ascsim_launcher_##kernel(int64_t, void*, ::ascsim::LaunchArgument*, size_t);                       \
    template <class... Arguments> uint32_t aclrtlaunch_##kernel(uint32_t blocks, void* stream, Arguments... values) {  \
        ::ascsim::LaunchArgument given[] = {values..., 0};                                                             \
        return ascsim_launcher_##kernel(blocks, stream, given, sizeof...(values)), 0;                                  \
    }
