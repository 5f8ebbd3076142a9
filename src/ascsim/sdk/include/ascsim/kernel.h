// The language around a kernel: qualifiers, built-in names, and what `<<<>>>` and `__global__` are rewritten to.
#pragma once
#include <string.h>

#include <tuple>
#include <typeinfo>
#include <utility>

#include "ascsim/entry.h"
#include "ascsim/numbers.h"

#define __bf16 bfloat16_t
#define ASCEND_IS_AIC (::ascsim::core().is_cube)
#define ASCEND_IS_AIV (!::ascsim::core().is_cube)
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC

inline thread_local int64_t block_idx, block_num;
// The build makes a kernel's code add to it: see toolchain/scalar_work.py.
inline thread_local uint64_t ascsim_scalar_work;
extern "C" __attribute__((visibility("hidden"))) const char ascsim_twin_begin[], ascsim_twin_end[];

namespace ascsim {

ASCSIM_API CoreInfo& core() {
    CoreInfo* info = api().core();
    if (!info) call_host("bridge.refusals:device_call_on_host");
    return *info;
}

struct KernelCall {
    using Action = void (*)(void* closure);
    ASCSIM_MEMBERS_KernelCall
};

// A kernel's pointer, by which its user names an element. `kind` is NumPy's letter for what it points at, if a number.
struct Pointer {
    ASCSIM_MEMBERS_Pointer
};
template <class T> Pointer pointer_of(T given) {
    using Target = std::remove_cv_t<Plain<std::remove_pointer_t<T>>>;
    if constexpr (!std::is_pointer_v<T>) {
        return {};
    } else if constexpr (std::is_same_v<Target, half> || std::is_same_v<Target, bfloat16_t>) {
        return {(uint64_t)given, std::is_same_v<Target, half> ? 'f' : 'b', 16};
    } else if constexpr (std::is_arithmetic_v<Target>) {
        return {(uint64_t)given,
                std::is_floating_point_v<Target> ? 'f'
                : std::is_signed_v<Target>       ? 'i'
                                                 : 'u',
                8 * sizeof(Target)};
    } else {
        return {(uint64_t)given};
    }
}
template <size_t count> struct Pointers {
    Pointer all[count + 1];
};
template <class... T> Pointers<sizeof...(T)> pointers_of(T... given) { return {{pointer_of(given)...}}; }

inline thread_local Configuration configuration;

template <class Unused = int> void configure(int64_t blocks, Unused = 0, void* stream = nullptr) {
    configuration = {blocks, stream, true};
}

// A launch's argument, where the host's pointers must become GM's.
template <class T> decltype(auto) on_device(T&& given) {
    using Target = std::remove_pointer_t<std::decay_t<T>>;
    if constexpr (std::is_pointer_v<std::decay_t<T>> && !std::is_function_v<Target>) {
        return (__gm__ Plain<Target>*)given;
    } else {
        return std::forward<T>(given);
    }
}

// A launch's argument in an ascendc_library, whose host side takes any pointer, and a struct by its address.
template <size_t index, class... Parameters, class T> decltype(auto) parameter(void (*)(Parameters...), T&& given) {
    using Wanted = std::tuple_element_t<index, std::tuple<Parameters..., void>>;
    if constexpr (std::is_class_v<Wanted> && std::is_pointer_v<std::decay_t<T>>) {
        return *(const Wanted*)given;
    } else if constexpr (std::is_pointer_v<Wanted> && std::is_pointer_v<std::decay_t<T>>) {
        return (Wanted)given;
    } else {
        return on_device(std::forward<T>(given));
    }
}

// The rewrite puts one in each function that is not inlined, where the vendor's compiler inserts no synchronisation.
struct NotInlined {
    ASCSIM_API NotInlined() {
        if (CoreInfo* info = api().core()) ++info->calls_not_inlined;
    }
    ASCSIM_API ~NotInlined() {
        if (CoreInfo* info = api().core()) --info->calls_not_inlined;
    }
};

// Such an address is small on the chip, and the low 32 bits of ours are the same.
ASCSIM_API bool is_in_ub(uint64_t address) { return api().core() && address - core().base < MEMORY_WINDOW; }

// The rewrite puts this around a value that `target` takes in fewer bits.
template <int bits, class T> __attribute__((always_inline)) constexpr T kept(const char* target, T value) {
    if constexpr (std::is_integral_v<T>) {
        const bool fits =
            int64_t(value) < 0 ? int64_t(value) >= -(int64_t(1) << (bits - 1)) : !(uint64_t(value) >> bits);
        if (!fits && !__builtin_is_constant_evaluated() && !(bits == 32 && is_in_ub(value)))
            call_host("bridge.refusals:narrowed", target, +value, bits);
    }
    return value;
}

// A thread runs one core after another. This tells them apart.
inline thread_local uint64_t cores_run = 0;

// An operator's arguments in GM: its pointers, and then its tiling data.
inline thread_local uint64_t parameter_base;

// The vendor's entry keeps the start of a marked workspace for the system, and hands the kernel the rest.
template <class T> void* take_system_share(const T& workspace) {
    const uint64_t start = uint64_t(workspace);
    if (start && !api().core() && !configuration.workspace && !is_cpu_debugging)
        const_cast<T&>(workspace) = T(start + (16 << 20));
    return (void*)start;
}

template <class Body> struct Closure {
    uint64_t parameter_base;
    Body body;
};

// Each core gets its own copy of the arguments.
template <class Body> void run_body(void* given) {
    const auto& closure = *static_cast<const Closure<Body>*>(given);
    block_idx = core().block, block_num = core().blocks, parameter_base = closure.parameter_base, ++cores_run;
    api().count_from(&ascsim_scalar_work);
    Body(closure.body)();
}

template <class Body> ASCSIM_API void launch(KernelCall call, Body body) {
    // A kernel may call another as a function.
    if (api().core() && !configuration.is_set) return body();
    if (!std::exchange(configuration.is_set, false) || api().core())
        call_host("bridge.refusals:launch_without_configuration", call.name);
    call.arch = __NPU_ARCH__, call.blocks = configuration.blocks, call.stream = configuration.stream;
    if (configuration.workspace) call.workspace = configuration.workspace;
    if (configuration.schedule_mode) call.schedule_mode = configuration.schedule_mode;
    if (configuration.type >= 0 && !call.declared) call.type = configuration.type;
    call.closure = new Closure<Body>{configuration.parameter_base, body}, call.closure_size = sizeof(Closure<Body>);
    call.run = run_body<Body>;
    call.destroy = [](void* closure) { delete static_cast<Closure<Body>*>(closure); };
    call_host("acl.kernels:launch", &call);
}

// Code that differs between cube and vector cores is built twice. The cube's build only offers its bodies, by name.
template <class Body> inline const bool is_registered =
    call_host("acl.kernels:register_twin", typeid(Body).name(), int64_t(run_body<Body>));
template <class Body> void offer_twin(KernelCall, Body body) { (void)is_registered<Body>, body(); }
template <class Body> void launch_with_twin(KernelCall call, Body body) {
    call.twin_key = typeid(Body).name();
    launch(call, body);
}

} // namespace ascsim
