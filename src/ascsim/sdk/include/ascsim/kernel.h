// The language around a kernel: qualifiers, built-in names, and what `<<<>>>` and `__global__` are rewritten to.
#pragma once
#include <string.h>

#include <typeinfo>
#include <utility>

#include "ascsim/entry.h"
#include "ascsim/numbers.h"

// The rewrite reads __global__, the kernel types, __kfc_workspace__ and KERNEL_TASK_TYPE_DEFAULT: they are no macros.
#define __aicore__
#define __host__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __forceinline__ inline
#define __BLOCK_LOCAL__ thread_local
#define __bf16 bfloat16_t
#define GM_ADDR uint8_t*
#define ASCEND_IS_AIC (::ascsim::core().is_cube)
#define ASCEND_IS_AIV (!::ascsim::core().is_cube)
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC

inline thread_local int64_t block_idx, block_num;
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

inline thread_local Configuration configuration;

template <class Unused = int> void configure(int64_t blocks, Unused = 0, void* stream = nullptr) {
    configuration = {blocks, stream, true};
}

// A thread runs one core after another. This tells them apart.
inline thread_local uint64_t cores_run = 0;

// An operator's arguments in GM: its pointers, and then its tiling data.
inline thread_local uint64_t parameter_base;

template <class Body> struct Closure {
    uint64_t parameter_base;
    Body body;
};

// Each core gets its own copy of the arguments.
template <class Body> void run_body(void* given) {
    const auto& closure = *static_cast<const Closure<Body>*>(given);
    block_idx = core().block, block_num = core().blocks, parameter_base = closure.parameter_base, ++cores_run;
    Body(closure.body)();
}

template <class Body> ASCSIM_API void launch(KernelCall call, Body body) {
    if (!std::exchange(configuration.is_set, false) || api().core())
        call_host("bridge.refusals:launch_without_configuration", call.name);
    call.blocks = configuration.blocks, call.stream = configuration.stream;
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
template <class Body> void offer_twin(KernelCall, Body) { (void)is_registered<Body>; }
template <class Body> void launch_with_twin(KernelCall call, Body body) {
    call.twin_key = typeid(Body).name();
    launch(call, body);
}

} // namespace ascsim
