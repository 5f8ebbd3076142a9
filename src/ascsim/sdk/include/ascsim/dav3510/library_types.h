// The configurations of the vector library that only dav-3510 has. Host code uses them too.
#pragma once
#include "ascsim/vector_types.h"

namespace AscendC {

#define ASCSIM_ALGORITHMS(Name, usual, first, second)                                                                  \
    enum class Name##Algo{first, second};                                                                              \
    struct Name##Config {                                                                                              \
        Name##Algo algo = Name##Algo::first;                                                                           \
    };                                                                                                                 \
    inline constexpr Name##Config usual;
ASCSIM_ALGORITHMS(Sin, defaultSinConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
ASCSIM_ALGORITHMS(Cos, defaultCosConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
ASCSIM_ALGORITHMS(Tanh, DEFAULT_TANH_CONFIG, INTRINSIC, SUBSECTION_COMPENSATION)
ASCSIM_ALGORITHMS(Atan, defaultAtanConfig, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION)
ASCSIM_ALGORITHMS(Erf, defaultErfConfig, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
ASCSIM_ALGORITHMS(Power, defaultPowerConfig, INTRINSIC, DOUBLE_FLOAT_TECH)
#undef ASCSIM_ALGORITHMS

inline constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
struct FmodConfig {
    FmodAlgo algo = FmodAlgo::NORMAL;
    uint32_t iterationNum = FMOD_ITERATION_NUM_MAX;
};
inline constexpr FmodConfig DEFAULT_FMOD_CONFIG;

enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig {
    TopKAlgo algo = TopKAlgo::MERGE_SORT;
    TopKOrder order = TopKOrder::UNSET;
    bool sorted = true;
};
inline constexpr TopKConfig defaultTopKConfig;
inline constexpr SortConfig DEFAULT_SORT_CONFIG;

struct WelfordFinalizeConfig {
    bool isCorrection = false;
};
inline constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG;

#define ASCSIM_CONFIG(Name, NAME, ...)                                                                                 \
    struct Name##Config {                                                                                              \
        bool isReuseSource;                                                                                            \
        __VA_ARGS__                                                                                                    \
    };                                                                                                                 \
    inline constexpr Name##Config DEFAULT_##NAME##_CONFIG{};
// clang-format off
ASCSIM_CONFIG(SinCos, SINCOS) ASCSIM_CONFIG(Rint, RINT) ASCSIM_CONFIG(Fma, FMA) ASCSIM_CONFIG(Clamp, CLAMP)
ASCSIM_CONFIG(IsNan, IS_NAN) ASCSIM_CONFIG(IsInf, IS_INF)
ASCSIM_CONFIG(BitwiseAnd, BITWISE_AND) ASCSIM_CONFIG(BitwiseOr, BITWISE_OR)
ASCSIM_CONFIG(BitwiseXor, BITWISE_XOR) ASCSIM_CONFIG(BitwiseNot, BITWISE_NOT)
ASCSIM_CONFIG(LogicalAnd, LOGICAL_AND) ASCSIM_CONFIG(LogicalOr, LOGICAL_OR)
ASCSIM_CONFIG(LogicalXor, LOGICAL_XOR) ASCSIM_CONFIG(LogicalNot, LOGICAL_NOT)
ASCSIM_CONFIG(LogicalAnds, LOGICAL_ANDS, int8_t scalarTensorIndex = 1;)
ASCSIM_CONFIG(LogicalOrs, LOGICAL_ORS, int8_t scalarTensorIndex = 1;)
// clang-format on
#undef ASCSIM_CONFIG

} // namespace AscendC
