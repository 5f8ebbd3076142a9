// The tensor API's tensors: a pointer that names its memory, and a layout.
#pragma once
#include "ascsim/dav3510/tensor_api/patterns.h"
#include "c_api/asc_simd.h"

namespace AscendC::Te {

namespace Location {
#define ASCSIM_LOCATION(Name, where)                                                                                   \
    struct Name {                                                                                                      \
        static constexpr ascsim::Memory memory = ascsim::Memory::where;                                                \
    };
ASCSIM_LOCATION(GM, GM)
ASCSIM_LOCATION(UB, UB)
ASCSIM_LOCATION(L1, L1)
ASCSIM_LOCATION(L0A, L0A)
ASCSIM_LOCATION(L0B, L0B)
ASCSIM_LOCATION(L0C, L0C)
ASCSIM_LOCATION(BIAS, BT)
ASCSIM_LOCATION(FIXBUF, FB)
// A pointer to scales is a sixteenth of their matrix's address, and leads nowhere.
ASCSIM_LOCATION(L0ScaleA, NONE)
ASCSIM_LOCATION(L0ScaleB, NONE)
ASCSIM_LOCATION(INVALID, NONE)
#undef ASCSIM_LOCATION
} // namespace Location

enum class CacheMode : uint8_t { CACHE_MODE_NORMAL, CACHE_MODE_DISABLE = 4, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT };

template <class Where, class Pointer> struct HardwareMemPtr {
    using ptrPattern = Where;
    using iterator = Pointer;
    using elementType = std::remove_pointer_t<Pointer>;
    using valueType = std::remove_cv_t<elementType>;
    using reference = elementType&;

    constexpr HardwareMemPtr(Pointer start = {}) : start_(start) {}
    constexpr Pointer Get() const { return start_; }
    constexpr reference operator*() const { return *start_; }
    template <class Index> constexpr reference operator[](const Index& index) const { return *(*this + index); }
    template <class Index> constexpr HardwareMemPtr operator+(const Index& index) const {
        return start_ + (int64_t(index) >> IsB4Type<valueType>);
    }
#define ASCSIM_COMPARISON(sign)                                                                                        \
    constexpr bool operator sign(const HardwareMemPtr& other) const { return start_ sign other.start_; }
    // clang-format off
    ASCSIM_COMPARISON(==) ASCSIM_COMPARISON(!=) ASCSIM_COMPARISON(<)
    ASCSIM_COMPARISON(<=) ASCSIM_COMPARISON(>) ASCSIM_COMPARISON(>=)
#undef ASCSIM_COMPARISON

private:
    Pointer start_;
    // clang-format on
};

} // namespace AscendC::Te

namespace ascsim {

// A build without address spaces has only the pointer's value to go by.
struct AnyLocation {};

// The bias table has no address space here.
template <class T> struct LocationOf {
    using type =
        std::conditional_t<false ASCSIM_WITH_SPACES(|| true), AscendC::Te::Location::BIAS, ascsim::AnyLocation>;
};
#define ASCSIM_SPACE(space, Name)                                                                                      \
    ASCSIM_WITH_SPACES(template <class T> struct LocationOf<space T> { using type = AscendC::Te::Location::Name; };)
ASCSIM_SPACE(__gm__, GM)
ASCSIM_SPACE(__ubuf__, UB)
ASCSIM_SPACE(__cbuf__, L1)
ASCSIM_SPACE(__ca__, L0A)
ASCSIM_SPACE(__cb__, L0B)
ASCSIM_SPACE(__cc__, L0C)
ASCSIM_SPACE(__fbuf__, FIXBUF)
#undef ASCSIM_SPACE

template <class Where> struct Stated {
    static_assert(!std::is_same_v<Where, AnyLocation>, "GetMemLocation needs a build with address spaces");
    using type = Where;
};

template <Memory memory> ASCSIM_API uint64_t host_address(uint64_t address) {
    if (memory == Memory::GM || memory == Memory::NONE) return address;
    return core().base + (int(memory) - int(Memory::UB)) * MEMORY_WINDOW + place<memory, uint8_t>(address).address;
}

} // namespace ascsim

namespace AscendC {

template <class Engine, class Layout> struct TensorAttribute {};

namespace Te {

template <class Where, class T, class Address, std::enable_if_t<!std::is_pointer_v<Address>, int> = 0>
auto MakeMemPtr(Address address) {
    using Pointer = ascsim::InSpace<Where::memory, T>*;
    return HardwareMemPtr<Where, Pointer>((Pointer)ascsim::host_address<Where::memory>(address));
}
template <class Where, class T, std::enable_if_t<std::is_enum_v<decltype(Where::memory)>, int> = 0>
constexpr auto MakeMemPtr(T* pointer) {
    return HardwareMemPtr<Where, T*>(pointer);
}
template <int = 0, class T> constexpr auto MakeMemPtr(T* pointer) {
    return HardwareMemPtr<typename ascsim::LocationOf<T>::type, T*>(pointer);
}

template <class Iterator> struct ViewEngine {
    using iterator = Iterator;
    using elementType = typename Iterator::elementType;
    using valueType = typename Iterator::valueType;
    using reference = typename Iterator::reference;

    constexpr ViewEngine(Iterator start = {}, CacheMode mode = {}) : start_(start), mode_(mode) {}
    constexpr const Iterator& Begin() const { return start_; }
    constexpr Iterator& Begin() { return start_; }
    constexpr uint8_t GetCacheMode() const { return uint8_t(mode_); }
    constexpr void SetCacheMode(CacheMode mode) { mode_ = mode; }
    template <class Index> constexpr ViewEngine operator+(const Index& index) const { return {start_ + index, mode_}; }

private:
    Iterator start_;
    CacheMode mode_;
};
template <class T> using GetMemLocation = typename ascsim::Stated<typename T::iterator::ptrPattern>::type;

template <class E, class L> using Tensor =
    std::conditional_t<Std::is_one_of_v<typename E::iterator::ptrPattern, Location::GM, ascsim::AnyLocation>,
                       GlobalTensor<TensorAttribute<E, L>>, LocalTensor<TensorAttribute<E, L>>>;

template <class E, class L> struct BaseTensor {
    using engineType = E;
    using layoutType = L;
    using iterator = typename E::iterator;
    using elementType = typename E::elementType;
    using valueType = typename E::valueType;
    using reference = typename E::reference;
    static constexpr int rank = L::rank;

    constexpr BaseTensor(const E& engine = {}, const L& layout = {}) : engine_(engine), layout_(layout) {}
    constexpr const BaseTensor& Tensor() const { return *this; }
    constexpr const E& Engine() const { return engine_; }
    constexpr E& Engine() { return engine_; }
    constexpr const L& Layout() const { return layout_; }
    constexpr const iterator& Data() const { return engine_.Begin(); }
    constexpr iterator& Data() { return engine_.Begin(); }
    constexpr auto Shape() const { return layout_.Shape(); }
    constexpr auto Stride() const { return layout_.Stride(); }
    constexpr auto Size() const { return layout_.Size(); }
    constexpr auto Capacity() const { return layout_.Capacity(); }

    template <class C> constexpr reference operator[](const C& coord) const { return Data()[layout_(coord)]; }
    template <class C, class Wanted> constexpr auto Slice(const C& coord, const Wanted& wanted) const {
        const auto part = ascsim::patterns::sliced(layout_, coord, wanted);
        return Te::Tensor<E, std::remove_const_t<decltype(part)>>(engine_ + layout_(coord), part);
    }
    // All from this coordinate on.
    template <class C> constexpr auto operator()(const C& coord) const {
        static_assert(ascsim::nests::leaves<C> == L::depth, "this coordinate needs the form of the layout's shape");
        return Slice(coord, Shape());
    }
    template <class A, class B, class... Rest> constexpr auto operator()(A a, B b, Rest... rest) const {
        return (*this)(MakeCoord(a, b, rest...));
    }

private:
    E engine_;
    L layout_;
};

template <class T> constexpr bool IsAttrTensorV = false;
template <class T> constexpr bool IsAttrTensorV<const T> = IsAttrTensorV<T>;
template <class T> constexpr bool IsAttrTensorV<T&> = IsAttrTensorV<T>;
template <template <class> class Kind, class E, class L> constexpr bool IsAttrTensorV<Kind<TensorAttribute<E, L>>> =
    true;

template <class Where, class Pointer, class... Parts>
constexpr auto MakeTensor(const HardwareMemPtr<Where, Pointer>& start, const Layout<Parts...>& layout) {
    return Tensor<ViewEngine<HardwareMemPtr<Where, Pointer>>, Layout<Parts...>>(start, layout);
}
template <class Start, class Sizes, class Steps>
constexpr auto MakeTensor(const Start& start, const Sizes& shape, const Steps& stride) {
    return MakeTensor(start, MakeLayout(shape, stride));
}
template <class T, class C, class Wanted> constexpr auto Slice(const T& tensor, const C& coord, const Wanted& wanted) {
    return tensor.Slice(coord, wanted);
}

} // namespace Te

template <class E, class L> class GlobalTensor<TensorAttribute<E, L>> : public Te::BaseTensor<E, L> {
public:
    using Te::BaseTensor<E, L>::BaseTensor;
    constexpr void SetL2CacheHint(Te::CacheMode mode) { this->Engine().SetCacheMode(mode); }
};
template <class E, class L> class LocalTensor<TensorAttribute<E, L>> : public Te::BaseTensor<E, L> {
public:
    using Te::BaseTensor<E, L>::BaseTensor;
};

} // namespace AscendC
