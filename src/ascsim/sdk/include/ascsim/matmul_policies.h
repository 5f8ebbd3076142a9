// Matmul's policies. A program's own may be declared, and one that replaces a module stops the run when it is used.
#pragma once
#include "ascsim/matmul_config.h"

// clang-format off
#define ASCSIM_MATMUL_MODULES(EACH)                                                                                    \
    EACH(Context) EACH(CubeOutBuffer) EACH(CopyCubeOut) EACH(CopyCubeInA) EACH(CopyCubeInB) EACH(CubeInBufferA)        \
    EACH(CubeInBufferB) EACH(Scheduler) EACH(BatchScheduler) EACH(BiasScheduler)
// clang-format on

namespace ascsim {

struct OurModule;

// Null if it has only ours.
template <class Policy> constexpr const char* replaced_module() {
#define ASCSIM_CHECK(name)                                                                                             \
    if (!std::is_same_v<typename Policy::name, OurModule>) return "a Matmul policy with its own " #name;
    ASCSIM_MATMUL_MODULES(ASCSIM_CHECK)
#undef ASCSIM_CHECK
    return nullptr;
}

template <int number> struct OurPolicy {
    static constexpr int ascsim_number = number;
    using UserDefDataType = uint64_t;
#define ASCSIM_DECLARE(name) using name = ::ascsim::OurModule;
    ASCSIM_MATMUL_MODULES(ASCSIM_DECLARE)
#undef ASCSIM_DECLARE
};

template <auto tag, class Matrix, class Transposed> struct TaggedMatrix : Matrix {
    using TRANS_T = Transposed;
    static constexpr auto TAG = tag;
};

} // namespace ascsim

namespace AscendC {

enum class InputTypeTag : uint8_t { A, B, C, scaleA, scaleB };
template <class M, class T = typename M::T> using MatmulInputAType = ascsim::TaggedMatrix<InputTypeTag::A, M, T>;
template <class M, class T = typename M::T> using MatmulInputBType = ascsim::TaggedMatrix<InputTypeTag::B, M, T>;
template <class M, class T = typename M::T> using MatmulInputCType = ascsim::TaggedMatrix<InputTypeTag::C, M, T>;

namespace Impl::Detail {
template <const auto&, class...> struct MatmulPolicy : ascsim::OurPolicy<0> {};
template <const auto&, class...> struct TrianUpperMatmulPolicy : ascsim::OurPolicy<1> {};
template <const auto&, class...> struct TrianLowerMatmulPolicy : ascsim::OurPolicy<2> {};
template <const auto&, class...> struct NBuffer33MatmulPolicy : ascsim::OurPolicy<3> {};
#ifdef __DAV_C310__
template <const auto&, class...> struct MatmulWithScalePolicy : ascsim::OurPolicy<0> {};
template <const auto&, class...> struct SplitMMatmulPolicy : ascsim::OurPolicy<4> {};
template <const auto&, class...> struct SplitNMatmulPolicy : ascsim::OurPolicy<5> {};
#endif
} // namespace Impl::Detail

} // namespace AscendC

// How one module names another. No module is ever instantiated, so a declaration is enough.
#define MATMUL_MODULE(name) this->ascsim_module_##name()
#define MATMUL_CONST_MODULE(name) MATMUL_MODULE(name)
#define MATMUL_USE_MODULE(name) typename IMPL::name* ascsim_module_##name() const
#define MATMUL_USE_MODULE_ON(name, ...) MATMUL_USE_MODULE(name)
