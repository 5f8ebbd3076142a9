// How a kernel reads its tiling data and its key.
#pragma once
#include "ascsim/kernel.h"

namespace ascsim {

constexpr bool key_is(uint64_t key, uint64_t wanted) { return key == wanted; }

inline void copy_tiling(void* target, const void* source, size_t size) { memcpy(target, source, size); }

// The vendor's operators pass a pointer, and its manual a member.
template <class T> const void* start_of_tiling(const T& source) {
    if constexpr (std::is_class_v<T>) {
        return (const void*)&source;
    } else {
        return (const void*)source;
    }
}

// Set by ICPU_SET_TILING_KEY. An operator project is built for one key, which is then a constant.
inline uint64_t tiling_key;

} // namespace ascsim

ASCSIM_API uint64_t get_para_base() {
    if (!ascsim::parameter_base) ascsim::unsupported("get_para_base outside an operator project");
    return ascsim::parameter_base;
}

#define TILING_KEY_VAR ::ascsim::tiling_key
#define TILING_KEY_IS(key) (::ascsim::key_is(TILING_KEY_VAR, key))
#define TILING_KEY_LIST(first, second) (TILING_KEY_IS(first) || TILING_KEY_IS(second))
#define REGISTER_TILING_DEFAULT(...) using ascsim_default_tiling = __VA_ARGS__;
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define __tiling_data_ptr__
#define GET_TILING_DATA_WITH_STRUCT(Type, name, source)                                                                \
    Type name;                                                                                                         \
    ::ascsim::copy_tiling((void*)&name, (const void*)(source), sizeof name);
#define GET_TILING_DATA(name, source) GET_TILING_DATA_WITH_STRUCT(ascsim_default_tiling, name, source)
#define GET_TILING_DATA_PTR_WITH_STRUCT(Type, name, source) Type* name = (Type*)(source);
#define GET_TILING_DATA_MEMBER(Type, member, name, source)                                                             \
    GET_TILING_DATA_WITH_STRUCT(decltype(Type::member), name, &((Type*)(source))->member)
#define COPY_TILING_WITH_STRUCT(Type, source, name)                                                                    \
    GET_TILING_DATA_WITH_STRUCT(Type, ascsim_copy_##name, ::ascsim::start_of_tiling(source));                          \
    const Type* name = &ascsim_copy_##name;
#define COPY_TILING_WITH_ARRAY(Type, count, source, name)                                                              \
    using ascsim_array_##name = Type[count];                                                                           \
    COPY_TILING_WITH_STRUCT(ascsim_array_##name, source, name)
