// What only kernels pass to the library: tensors, element types and callbacks.
#pragma once
#include "ascsim/bridge.h"
#include "ascsim/utilities.h"

namespace ascsim {

template <class T> struct Type {};
template <class T> struct Passing<Type<T>> {
    static Argument of(Type<T>) { return {Kind::AS_TYPE, 0, 0, int64_t(dtype_of<T>)}; }
};
template <class T> struct Passing<AscendC::LocalTensor<T>> {
    static ASCSIM_HELPER Argument of(const AscendC::LocalTensor<T>& tensor) {
        const int64_t used = offsetof(View, shape) + (tensor.view_.shape.shapeDim ? sizeof tensor.view_.shape : 0);
        return {Kind::AS_LOCAL, 0, int64_t(&tensor.view_), int64_t(dtype_of<T>), used};
    }
};
template <class T> struct Passing<AscendC::GlobalTensor<T>> {
    static Argument of(const AscendC::GlobalTensor<T>& tensor) {
        return {Kind::AS_GLOBAL, 0, int64_t(&tensor.view_), int64_t(dtype_of<T>)};
    }
};

// A callback's parameter, from its word. A tensor comes as the address of its View, and a record as its own.
template <class T> T from_word(int64_t word, T*) {
    if constexpr (std::is_class_v<T>) {
        return *reinterpret_cast<const T*>(word);
    } else {
        return (T)word;
    }
}
template <class T, template <class> class Tensor, class = decltype(Tensor<T>::view_)>
Tensor<T> from_word(int64_t word, Tensor<T>*) {
    Tensor<T> tensor;
    return tensor.view_ = *reinterpret_cast<const View*>(word), tensor;
}

template <class Returned, class... Parameters> struct Passing<Returned (*)(Parameters...)> {
    using Function = Returned (*)(Parameters...);
    template <size_t... index>
    static int64_t call(Function function, const int64_t* words, std::index_sequence<index...>) {
        if constexpr (std::is_void_v<Returned>) {
            return function(from_word(words[index], (std::decay_t<Parameters>*)nullptr)...), 0;
        } else {
            return int64_t(function(from_word(words[index], (std::decay_t<Parameters>*)nullptr)...));
        }
    }
    static int64_t enter(Function function, const int64_t* words) {
        return call(function, words, std::index_sequence_for<Parameters...>());
    }
    static Argument of(Function function) {
        return {function ? Kind::AS_CALLBACK : Kind::AS_NONE, 0, int64_t(function), sizeof...(Parameters),
                int64_t(&enter)};
    }
};
template <class Returned, class... Parameters> struct Passing<Returned(Parameters...)>
    : Passing<Returned (*)(Parameters...)> {};

} // namespace ascsim
