// `dst = src0 + src1` and its relatives, which work on whole tensors.
#pragma once
#include "ascsim/instructions.h"

namespace AscendC {

#define ASCSIM_TENSOR_OPERATOR(sign, ...)                                                                              \
    template <class T> auto operator sign(const LocalTensor<T>& left, const LocalTensor<T>& right) {                   \
        return ascsim::Pending{[=](const auto& dst) { __VA_ARGS__; }};                                                 \
    }
#define ASCSIM_ARITHMETIC(sign, Function)                                                                              \
    ASCSIM_TENSOR_OPERATOR(sign, Function(dst, left, right, int32_t(dst.GetSize())))
#define ASCSIM_COMPARISON(sign, mode)                                                                                  \
    ASCSIM_TENSOR_OPERATOR(sign, Compare(dst, left, right, CMPMODE::mode, left.GetSize()))

// clang-format off
ASCSIM_ARITHMETIC(+, Add) ASCSIM_ARITHMETIC(-, Sub) ASCSIM_ARITHMETIC(*, Mul) ASCSIM_ARITHMETIC(/, Div)
ASCSIM_ARITHMETIC(&, And) ASCSIM_ARITHMETIC(|, Or)
ASCSIM_COMPARISON(<, LT) ASCSIM_COMPARISON(>, GT) ASCSIM_COMPARISON(<=, LE) ASCSIM_COMPARISON(>=, GE)
ASCSIM_COMPARISON(==, EQ) ASCSIM_COMPARISON(!=, NE)
// clang-format on

} // namespace AscendC
