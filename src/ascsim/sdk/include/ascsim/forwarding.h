// The functions of libcust_opapi.so. Each has its operator built at the first call, and passes its arguments on.
#pragma once
#include "ascsim/bridge.h"

// Nothing knows a function's parameters before that build. These cover all the registers that may hold one, and the
// caller's stack far enough. Those that the caller has not given are passed on unread.
#define ASCSIM_EIGHT(type, name)                                                                                       \
    type name##0, type name##1, type name##2, type name##3, type name##4, type name##5, type name##6, type name##7
#define ASCSIM_ANY(real, word)                                                                                         \
    ASCSIM_EIGHT(real, r), ASCSIM_EIGHT(word, a), ASCSIM_EIGHT(word, b), ASCSIM_EIGHT(word, c), ASCSIM_EIGHT(word, d), \
        ASCSIM_EIGHT(word, e), ASCSIM_EIGHT(word, f), ASCSIM_EIGHT(word, g), ASCSIM_EIGHT(word, h),                    \
        ASCSIM_EIGHT(word, i), ASCSIM_EIGHT(word, j)

#define ASCSIM_FORWARD(name, manifest)                                                                                 \
    extern "C" int32_t name(ASCSIM_ANY(double, uint64_t)) {                                                            \
        static int32_t (*function)(ASCSIM_ANY(double, uint64_t));                                                      \
        const int32_t status = function ? 0 : ::ascsim::call_host("acl.aclnn:resolve", manifest, #name, &function);    \
        return status ? status : function(ASCSIM_ANY(, ));                                                             \
    }
