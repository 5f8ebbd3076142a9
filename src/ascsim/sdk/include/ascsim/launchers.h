// ACLRT_LAUNCH_KERNEL. The host does not know a kernel's parameters, so the kernel's side converts each argument.
#pragma once
#include <type_traits>

#include "acl/acl_base.h"
#include "ascsim/entry.h"

namespace ascsim {

template <class T> LaunchArgument launch_argument(const T& value) {
    LaunchArgument argument{};
    if constexpr (std::is_convertible<T, double>::value) argument.real = value;
    if constexpr (std::is_class<T>::value) {
        argument.word = int64_t(&value);
    } else {
        argument.word = (int64_t)value;
    }
    return argument;
}

template <class... Values>
uint32_t launch_entry(const KernelEntry& entry, const char* name, uint32_t blocks, void* stream, Values... values) {
    constexpr size_t count = sizeof...(values);
    if (count != entry.count) call_host("bridge.refusals:wrong_argument_count", name, entry.count, count);
    LaunchArgument given[count + 1] = {launch_argument(values)...};
    Configuration configuration;
    configuration.blocks = blocks, configuration.stream = stream;
    if (const size_t index = count - entry.workspace_from_end; index < count)
        configuration.workspace = (void*)given[index].word, given[index].word += 16 << 20;
    void* arguments[count + 1];
    for (size_t i = 0; i < count; ++i) arguments[i] = entry.table[i].convert(given[i]);
    return entry.start(&configuration, arguments), 0;
}

} // namespace ascsim

#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#define ASCSIM_LAUNCHER(kernel)                                                                                        \
    extern "C" const ::ascsim::KernelEntry ascsim_entry_##kernel;                                                      \
    template <class... Values> uint32_t aclrtlaunch_##kernel(uint32_t blocks, void* stream, Values... values) {        \
        return ::ascsim::launch_entry(ascsim_entry_##kernel, #kernel, blocks, stream, values...);                      \
    }
