// IMPL_OP_OPTILING and its kin. Each call only tells Python that it was made: see operators/hostcode/declarations.py.
#pragma once
#include "ascsim/host/contexts.h"

namespace ascsim {

// Something that is being declared, known by a number that Python chose.
template <class Self> struct Declared {
    int64_t id_ = 0;

    template <class... Values> int64_t tell(const char* method, const Values&... values) const {
        return call_host("operators.hostcode.declarations:tell", id_, method, values...);
    }
    template <class... Values> Self& note(const char* method, const Values&... values) {
        return tell(method, values...), static_cast<Self&>(*this);
    }
    // The methods return references, as the vendor's do, so a part is never freed.
    template <class Part, class... Values> Part& part(const char* method, const Values&... values) const {
        Part& made = *new Part;
        return made.id_ = tell(method, values...), made;
    }
};

} // namespace ascsim

// For what steers only the vendor's graph compiler or its documentation.
#define ASCSIM_IGNORED(Self, method)                                                                                   \
    template <class... Values> Self& method(const Values&...) { return *this; }

namespace gert {

struct OpImplRegisterV2 : ascsim::Declared<OpImplRegisterV2> {
    using Self = OpImplRegisterV2;
    using Indices = const std::vector<int32_t>&;
    using TilingKernelFunc = uint32_t (*)(TilingContext*);

    explicit OpImplRegisterV2(const char* type) { id_ = tell("Functions", type); }
    Self& InferShape(uint32_t (*function)(InferShapeContext*)) { return note("InferShape", int64_t(function)); }
    Self& InferDataType(uint32_t (*function)(InferDataTypeContext*)) {
        return note("InferDataType", int64_t(function));
    }
    Self& Tiling(TilingKernelFunc function, size_t capacity = 0) { return note("Tiling", int64_t(function), capacity); }
    template <class Info> Self& TilingParse(uint32_t (*function)(TilingParseContext*)) {
        return note("TilingParse", int64_t(function), int64_t(+[] { return new Info(); }));
    }
    template <class Info> Self& TilingParse(uint32_t (*function)(KernelContext*)) {
        return TilingParse<Info>(reinterpret_cast<uint32_t (*)(TilingParseContext*)>(function));
    }
    Self& InputsDataDependency(Indices inputs) { return note("DataDependency", inputs); }
    Self& TilingInputsDataDependency(Indices inputs, std::initializer_list<int> = {}) {
        return InputsDataDependency(inputs);
    }
    Self& OutputShapeDependOnCompute(Indices outputs) { return note("ComputedShapes", outputs); }
    Self& HostInputs(Indices inputs) { return InputsDataDependency(inputs); }
    ASCSIM_IGNORED(Self, InferShapeRange)
    ASCSIM_IGNORED(Self, PrivateAttr)
    ASCSIM_IGNORED(Self, InferOutDataTypeSameWithFirstInput)
    ASCSIM_IGNORED(Self, CheckSupport)
    ASCSIM_IGNORED(Self, OpSelectFormat)
    ASCSIM_IGNORED(Self, GenSimplifiedKey)
};
using OpImplRegister = OpImplRegisterV2;
enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

} // namespace gert

#define ASCSIM_PASTE(first, second) first##second
#define ASCSIM_UNIQUE(name, counter) ASCSIM_PASTE(name, counter)
#define IMPL_OP(Type)                                                                                                  \
    static ::gert::OpImplRegisterV2 ASCSIM_UNIQUE(ascsim_functions_, __COUNTER__) = ::gert::OpImplRegisterV2(#Type)
#define IMPL_OP_OPTILING(Type) IMPL_OP(Type)
#define IMPL_OP_INFERSHAPE(Type) IMPL_OP(Type)
#define DEVICE_IMPL_OP_OPTILING(Type) IMPL_OP(Type)
