// Ops::Base: the helpers that production operators use for tiling and shape inference.
#pragma once
#include <limits>

#include "ascsim/host/log.h"
#include "ascsim/host/registries.h"
#include "ascsim/host/small_floats.h"
#include "ascsim/operator_math.h"
#include "tiling/platform/platform_ascendc.h"

#define OPBASE_API
#define ASCENDC_EXTERN_C

namespace Ops::Base {

using namespace ge;

using op::bfloat16, op::fp16_t;
template <class T> bool IsFloatEqual(T a, T b) { return std::abs(a - b) <= std::numeric_limits<T>::epsilon(); }

template <class Context> auto chip_of(const Context* context) {
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
}
template <class Context> uint32_t GetAivCoreNum(const Context* context) { return chip_of(context).GetCoreNumAiv(); }
template <class Context> uint32_t GetAicCoreNum(const Context* context) { return chip_of(context).GetCoreNumAic(); }
template <class Context> uint32_t GetWorkspaceSize(const Context* context) {
    return chip_of(context).GetLibApiWorkSpaceSize();
}
template <class Context> uint32_t GetUbSize(const Context* context) {
    uint64_t size;
    return chip_of(context).GetCoreMemSize(platform_ascendc::CoreMemType::UB, size), size;
}
template <class Context> uint32_t GetSimtMaxThreadNum(const Context*) { return 2048; }
template <class Context> uint32_t GetSimtMaxDCacheSize(const Context*) { return 128 << 10; }
template <class Context> uint32_t GetSectorCacheLineSize(const Context*) { return 128; }
template <class Context> uint32_t GetNddmaDcacheSize(const Context*) { return 8 << 10; }
template <class Context> bool IsRegbaseSocVersion(const Context* context) {
    return chip_of(context).GetCurNpuArch() == NpuArch::DAV_3510;
}

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    static const gert::Shape one{1};
    return shape.IsScalar() ? one : shape;
}
inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{UNKNOWN_DIM_NUM}; }
inline bool IsUnknownShape(const gert::Shape& shape) { return std::count(&shape[0], &shape[shape.rank_], UNKNOWN_DIM); }
inline void SetUnknownRank(gert::Shape& shape) { shape = {UNKNOWN_DIM_NUM}; }
inline void SetUnknownShape(int64_t rank, gert::Shape& shape) {
    for (shape = {}; rank-- > 0;) shape.AppendDim(UNKNOWN_DIM);
}
template <class Rank, class Axis> bool CheckAxisBounds(Rank rank, Axis axis) {
    return -int64_t(rank) <= int64_t(axis) && int64_t(axis) < int64_t(rank);
}

template <class T> bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape) {
    OP_CHECK_IF(!tensor || !tensor->GetAddr(), OP_LOGE(0, "the input is absent or not constant"), return false);
    shape = {};
    for (int64_t i = 0; i < tensor->GetShapeSize(); ++i) shape.AppendDim(tensor->GetData<T>()[i]);
    return true;
}
inline bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t index, gert::Shape& shape) {
    const gert::Tensor* tensor = context->GetInputTensor(index);
    const DataType type = tensor ? tensor->GetDataType() : DT_UNDEFINED;
    if (type == DT_INT32) return GetValueToShape<int32_t>(tensor, shape);
    if (type == DT_UINT32) return GetValueToShape<uint32_t>(tensor, shape);
    return (type == DT_INT64 || type == DT_UINT64) && GetValueToShape<int64_t>(tensor, shape);
}
template <class T> bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t index, T& value) {
    gert::Shape values;
    return GetConstIntToShape(context, index, values) && (value = T(values[0]), true);
}

inline bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result) {
    return ascsim::call_host("operators.hostcode.host_calls:broadcast", shapes, result);
}
inline bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result) {
    return BroadcastShape({first, second}, result);
}
inline graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
    std::vector<const gert::Shape*> shapes;
    for (size_t i = 0; i < inputs; ++i) shapes.push_back(context->GetInputShape(i));
    return BroadcastShape(shapes, context->GetOutputShape(0)) ? GRAPH_SUCCESS : GRAPH_FAILED;
}
inline graphStatus InferShape4Broadcast(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 2); }
inline graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
    for (size_t i = 0; i < context->GetOutputsNum(); ++i) *context->GetOutputShape(i) = *context->GetInputShape(0);
    return GRAPH_SUCCESS;
}

template <class T>
graphStatus reduce_shape(const gert::Shape& shape, const T* axes, int32_t count, bool keeps, gert::Shape* result) {
    const int64_t rank = EnsureNotScalar(shape).rank_;
    std::set<int64_t> reduced;
    for (const T axis : std::vector<T>(axes, axes + count)) {
        OP_CHECK_IF(!CheckAxisBounds(rank, axis), OP_LOGE(0, "there is no axis %ld", long(axis)), return GRAPH_FAILED);
        reduced.insert((axis + rank) % rank);
    }
    gert::Shape kept;
    for (size_t i = 0; i < shape.rank_; ++i)
        if (keeps || !reduced.count(i)) kept.AppendDim(reduced.count(i) ? 1 : shape[i]);
    return *result = kept, GRAPH_SUCCESS;
}
template <class T>
graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result) {
    return reduce_shape(*shape, axes, count, true, result);
}
template <class T>
graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result) {
    return reduce_shape(*shape, axes, count, false, result);
}
// The axes are input 1, and keep_dims is attribute 0.
inline graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
    gert::Shape axes;
    const bool* keeps = context->GetAttrs()->GetBool(0);
    if (!keeps || !GetConstIntToShape(context, 1, axes)) return GRAPH_FAILED;
    return reduce_shape(*context->GetInputShape(0), axes.dims_, axes.rank_, *keeps, context->GetOutputShape(0));
}

// Of the template library for dav-3510. Host code that serves both chips holds pointers to them.
struct EleBaseTilingData;
struct EleBaseTilingDataV2;

struct AiCoreParams {
    uint64_t ubSize = 0, numBlocks = 0, aicNum = 0, l1Size = 0, l0aSize = 0, l0bSize = 0, l0cSize = 0;
};
struct CompileInfoCommon {
    uint32_t aivNum, aicNum;
    uint64_t ubSize, l1Size, l0aSize, l0bSize, l0cSize, l2CacheSize;
    int64_t coreNum;
    int32_t socVersion;
    uint32_t rsvd;
};

// One of an operator's strategies. GRAPH_PARAM_INVALID hands the case on to the next.
class TilingBaseClass {
public:
    explicit TilingBaseClass(gert::TilingContext* context) : context_(context) {}
    virtual ~TilingBaseClass() = default;
    virtual void Reset(gert::TilingContext* context) { context_ = context; }
    graphStatus DoTiling() {
        graphStatus status;
        if ((status = GetShapeAttrsInfo()) || (status = GetPlatformInfo())) return status;
        if (!IsCapable()) return GRAPH_PARAM_INVALID;
        if ((status = DoOpTiling()) || (status = DoLibApiTiling()) || (status = GetWorkspaceSize())) return status;
        return (status = PostTiling()) ? status : context_->SetTilingKey(GetTilingKey());
    }

protected:
    virtual bool IsCapable() = 0;
    virtual graphStatus GetPlatformInfo() = 0;
    virtual graphStatus GetShapeAttrsInfo() = 0;
    virtual graphStatus DoOpTiling() = 0;
    virtual graphStatus DoLibApiTiling() = 0;
    virtual uint64_t GetTilingKey() const = 0;
    virtual graphStatus GetWorkspaceSize() = 0;
    virtual graphStatus PostTiling() = 0;
    virtual void DumpTilingInfo() {}
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t aic, uint32_t aiv) {
        return chip_of(context_).CalcTschBlockDim(slices, aic, aiv);
    }

    gert::TilingContext* context_;
    std::unique_ptr<platform_ascendc::PlatformAscendC> ascendcPlatform_;
    uint32_t blockDim_ = 0;
    uint64_t workspaceSize_ = 0, tilingKey_ = 0;
    AiCoreParams aicoreParams_;
};

} // namespace Ops::Base
