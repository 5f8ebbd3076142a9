// The words that the vendor's compiler adds to C++.
#pragma once

#ifdef ASCSIM_KERNEL_SOURCE
#define __CCE__ 1
// They pass through the preprocessor, and each later step gives them its own meaning: see toolchain/clang.py. So do
// __global__, the kernel types, __kfc_workspace__ and KERNEL_TASK_TYPE_DEFAULT, which are no macros.
#define __aicore__ __aicore__
#define __host__ __host__
#define __gm__ __gm__
#define __ubuf__ __ubuf__
#define __cbuf__ __cbuf__
#define __ca__ __ca__
#define __cb__ __cb__
#define __cc__ __cc__
#define __fbuf__ __fbuf__
#define __biasbuf__ __biasbuf__
#else
#define __aicore__
#define __host__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define ASCSIM_WITH_SPACES(...)
#define ASCSIM_SMALL_FLOAT(built_in, ours) ours
#endif
#define __host_aicore__ __host__ __aicore__
// They tell the vendor's compiler about a function's pipes and tiles, for what it inserts or optimises.
#define __tf__
#define __in__
#define __out__
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)
#define __sync_alias__
#define __sync_noalias__
#define __check_sync_alias__
#define __forceinline__ inline
#define __BLOCK_LOCAL__ thread_local
#define GM_ADDR __gm__ uint8_t*

namespace ascsim {

template <class T> struct WithoutSpace {
    using type = T;
};
#define ASCSIM_SPACE(space) ASCSIM_WITH_SPACES(template <class T> struct WithoutSpace<space T> { using type = T; };)
ASCSIM_SPACE(__gm__)
ASCSIM_SPACE(__ubuf__)
ASCSIM_SPACE(__cbuf__)
ASCSIM_SPACE(__ca__)
ASCSIM_SPACE(__cb__)
ASCSIM_SPACE(__cc__)
ASCSIM_SPACE(__fbuf__)
#undef ASCSIM_SPACE
template <class T> using Plain = typename WithoutSpace<T>::type;

// All address spaces are the host's own.
template <class T> __attribute__((always_inline)) inline Plain<T>* plain(T* pointer) { return (Plain<T>*)pointer; }
inline decltype(nullptr) plain(decltype(nullptr)) { return nullptr; }

} // namespace ascsim
