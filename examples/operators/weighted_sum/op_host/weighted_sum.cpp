// y = scale * (weights[0] * x[0] + weights[1] * x[1] + ...) + bias. The host reads the weights; the bias is optional.
#include "register/op_def_registry.h"
#include "log/log.h"
#include "tiling/platform/platform_ascendc.h"
#include "util/math_util.h"

namespace optiling {

constexpr size_t MAX_TERMS = 8;
constexpr uint64_t TILE = 2048;

BEGIN_TILING_DATA_DEF(WeightedSumTiling)
TILING_DATA_FIELD_DEF(uint64_t, total);
TILING_DATA_FIELD_DEF(uint32_t, tile);
TILING_DATA_FIELD_DEF(uint32_t, terms);
TILING_DATA_FIELD_DEF_ARR(float, MAX_TERMS, weights);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(WeightedSum, WeightedSumTiling)

static ge::graphStatus Tile(gert::TilingContext* context) {
    const size_t terms = context->GetIrInputInstanceInfo(0)->GetInstanceNum();
    const gert::Shape& shape = context->GetDynamicInputShape(0, 0)->GetStorageShape();
    const gert::Tensor* weights = context->GetRequiredInputTensor(1);
    const gert::StorageShape* bias = context->GetOptionalInputShape(2);
    OP_CHECK_IF(terms > MAX_TERMS || weights->GetShapeSize() != int64_t(terms),
                OP_LOGE(context, "give 1 to %zu terms, and a weight for each", MAX_TERMS), return ge::GRAPH_FAILED);
    bool shapesAgree = !bias || bias->GetStorageShape() == shape;
    for (size_t i = 0; i < terms; ++i) shapesAgree &= context->GetDynamicInputShape(0, i)->GetStorageShape() == shape;
    OP_CHECK_IF(!shapesAgree, OP_LOGE(context, "the shapes differ"), return ge::GRAPH_FAILED);

    WeightedSumTiling tiling;
    tiling.set_total(shape.GetShapeSize());
    tiling.set_tile(TILE);
    tiling.set_terms(terms);
    const float scale = *context->GetAttrs()->GetFloat(0);
    for (size_t i = 0; i < terms; ++i) tiling.get_weights()[i] = scale * weights->GetData<float>()[i];
    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());

    const uint64_t cores = platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();
    context->SetBlockDim(std::min(cores, Ops::Base::CeilDiv(tiling.get_total(), TILE)));
    context->SetTilingKey(bias ? 1 : 0);
    return ge::GRAPH_SUCCESS;
}

} // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetDynamicInputShape(0, 0);
    return ge::GRAPH_SUCCESS;
}

class WeightedSum : public OpDef {
public:
    explicit WeightedSum(const char* name) : OpDef(name) {
        Input("x").ParamType(DYNAMIC).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
        Input("weights").DataTypeList({ge::DT_FLOAT}).FormatList({ge::FORMAT_ND}).ValueDepend(REQUIRED);
        Input("bias").ParamType(OPTIONAL).Follow("x");
        Output("y").Follow("x");
        Attr("scale").AttrType(OPTIONAL).Float(1.0f);
        SetInferShape(InferShape);
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};
OP_ADD(WeightedSum);

} // namespace ops
