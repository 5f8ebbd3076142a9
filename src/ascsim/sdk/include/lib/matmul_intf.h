// The part of Matmul that depends on ASCENDC_CUBE_ONLY, which a program defines just before it includes this.
#pragma once
#include "ascsim/matmul.h"
#include "kernel_operator.h"

#ifdef ASCENDC_CUBE_ONLY
#define ASCSIM_MATMUL MatmulImpl
#define ASCSIM_REGISTRATION CubeMatmulRegistration
#else
#define ASCSIM_MATMUL MatmulClient
#define ASCSIM_REGISTRATION MixedMatmulRegistration
#endif

namespace AscendC {
template <ASCSIM_MATMUL_PARAMETERS> using Matmul =
    ASCSIM_MATMUL<MatmulAType, MatmulBType, MatmulCType, MatmulBiasType, config, MatmulCallbacksType, MatmulPolicyType>;
}

#define ASCSIM_REGISTER_AS(name, ...)                                                                                  \
    ::ascsim::ASCSIM_REGISTRATION name(__VA_ARGS__);                                                                   \
    if (name.is_over) return
#define ASCSIM_NUMBERED(name, number) name##number
#define ASCSIM_REGISTER(number, ...) ASCSIM_REGISTER_AS(ASCSIM_NUMBERED(ascsim_registration, number), __VA_ARGS__)
#define REGIST_MATMUL_OBJ(...) ASCSIM_REGISTER(__LINE__, __VA_ARGS__)
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
