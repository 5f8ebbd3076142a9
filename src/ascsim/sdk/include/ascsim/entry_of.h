// The kernel's side of entry.h. The rewrite's `entry` names it.
#pragma once
#include <new>

#include "ascsim/tensors.h"

namespace ascsim {

template <class T> constexpr bool is_small_float = std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>;

template <class T> constexpr int64_t number_type() {
    if constexpr (std::is_enum_v<T>) {
        return number_type<std::underlying_type_t<T>>();
    } else if constexpr (std::is_arithmetic_v<T> || is_small_float<T>) {
        if constexpr (sizeof(T) <= 8) return int64_t(dtype_of<T>);
    }
    return -1;
}

template <class T> void* convert(LaunchArgument& given) {
    if constexpr (sizeof(T) <= 8 && (std::is_floating_point_v<T> || is_small_float<T>)) {
        return new (&given.real) T(given.real);
    } else if constexpr (sizeof(T) <= 8 && (std::is_integral_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>)) {
        return new (&given.word) T((T)given.word);
    } else {
        return (void*)given.word;
    }
}

template <class T> constexpr KernelParameter parameter_of{
    std::is_pointer_v<T>, sizeof(T), number_type<std::remove_cv_t<Plain<std::remove_pointer_t<T>>>>(), convert<T>};

template <auto kernel, class... Parameters> struct Entry {
    static constexpr size_t count = sizeof...(Parameters);
    static constexpr KernelParameter table[count + 1] = {parameter_of<std::decay_t<Parameters>>...};

    template <size_t... index> static void call(void** arguments, std::index_sequence<index...>) {
        kernel(*static_cast<std::remove_reference_t<Parameters>*>(arguments[index])...);
    }
    static void start(const Configuration* given, void** arguments) {
        configuration = *given, configuration.is_set = true;
        call(arguments, std::index_sequence_for<Parameters...>());
    }
};
template <auto kernel, class... Parameters> Entry<kernel, Parameters...> entry_type(void (*)(Parameters...));

template <auto kernel> constexpr KernelEntry entry_of(size_t workspace_from_end) {
    using Type = decltype(entry_type<kernel>(kernel));
    return {Type::start, Type::table, Type::count, workspace_from_end};
}

} // namespace ascsim
