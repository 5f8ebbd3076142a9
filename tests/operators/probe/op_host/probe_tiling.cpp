#include "../op_kernel/probe_tiling.h"
#include "log/log.h"
#include "op_host/infershape_elewise_util.h"
#include "register/op_impl_registry.h"

namespace optiling {

ge::graphStatus TileForAnotherChip(gert::TilingContext* context);

struct CompileInfo {
    int64_t cores = -1;
    std::string json;
};

static ge::graphStatus Parse(gert::TilingParseContext* context) {
    *context->GetCompiledInfo<CompileInfo>() = {Ops::Base::GetAivCoreNum(context), context->GetCompiledJson()};
    return ge::GRAPH_SUCCESS;
}

static int Deeper(std::string text) { return (new std::string(text))->size() + Deeper(text); } // endless

static ge::graphStatus TileProbe(gert::TilingContext* context) {
    const std::string fault = context->GetAttrs()->GetStr(1);
    volatile int64_t zero = 0;
    OP_CHECK_IF(fault == "status", OP_LOGE(context, "refused %d times", 3), return ge::GRAPH_FAILED);
    if (fault == "throw") throw std::runtime_error("thrown on purpose");
    if (fault == "null") return context->GetInputShape(5)->GetOriginShape().GetDimNum(); // null shape
    if (fault == "deep") return Deeper(std::string(100, 'x'));
    if (fault == "abort") std::abort(); // gives up
    if (fault == "large") return context->GetTilingData<std::array<char, 65>>()->at(0) = 0;
    if (fault == "chip") return TileForAnotherChip(context);
    ProbeTiling& tiling = *context->GetTilingData<ProbeTiling>();
    tiling.span = {0, context->GetInputTensor(0)->GetShapeSize() + (fault == "overrun" ? 100 : 0) - (fault == "short")};
    tiling.divisor = fault != "divide";
    tiling.cores[1] = context->GetCompileInfo<CompileInfo>()->cores;
    context->SetBlockDim(fault == "blocks" ? zero : 1);
    context->GetWorkspaceSizes(1)[0] = Ops::Base::GetWorkspaceSize(context) + (fault == "workspace" ? 0 : 4096);
    ASCENDC_TPL_SEL_PARAM(context, context->GetInputDesc(0)->GetDataType(), *context->GetAttrs()->GetInt(0), fault == "unlisted", );
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Probe).Tiling(TileProbe, 64).TilingParse<CompileInfo>(Parse);
IMPL_OP_INFERSHAPE(Probe).InferShape(Ops::Base::InferShape4Elewise);

BEGIN_TILING_DATA_DEF(Extent)
TILING_DATA_FIELD_DEF(uint32_t, count);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(KeepTiling)
TILING_DATA_FIELD_DEF(uint32_t, before);
TILING_DATA_FIELD_DEF_STRUCT(Extent, extent);
TILING_DATA_FIELD_DEF(uint8_t, after);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(KeepPositive, KeepTiling)

static ge::graphStatus TileKeep(gert::TilingContext* context) {
    KeepTiling tiling;
    tiling.SetDataPtr(context->GetRawTilingData()->GetData());
    tiling.extent.set_count(context->GetInputTensor(0)->GetShapeSize());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    tiling.set_after(1);
    context->SetTilingKey(tiling.extent.get_count() == 13 ? 13 : 7);
    return context->SetBlockDim(1);
}
IMPL_OP_OPTILING(KeepPositive).Tiling(TileKeep);

// Writes what it can see as text.
static ge::graphStatus TileEcho(gert::TilingContext* context) {
    std::ostringstream text;
    const gert::RuntimeAttrs& attrs = *context->GetAttrs();
    text << context->GetNodeName() << '/' << context->GetNodeType() << ' ' << context->GetCompileInfo<CompileInfo>()->json
         << ' ' << Ops::Base::GetAivCoreNum(context) << ' ' << !context->GetOptionalInputShape(1) << ' '
         << Ops::Base::ToString(context->GetInputShape(0)->GetOriginShape())
         << Ops::Base::ToString(context->GetInputShape(0)->GetStorageShape())
         << Ops::Base::ToString(context->GetInputDesc(0)->GetStorageFormat()) << ' '
         << context->GetDynamicInputTensor(2, 1)->GetData<uint16_t>()[0] << ' ' << !context->GetDynamicInputDesc(2, 2)
         << ' ' << Ops::Base::ToString(context->GetOutputDesc(1)->GetDataType()) << ' ' << *attrs.GetInt(0) << ' '
         << *attrs.GetBool(1) << ' ' << attrs.GetStr(2) << ' ' << *attrs.GetFloat(3) << ' '
         << attrs.GetListFloat(4)->GetData()[1] << ' '
         << attrs.GetAttrPointer<gert::TypedContinuousVector<bool>>(5)->GetData()[1] << ' '
         << attrs.GetListInt(6)->GetSize() << ' '
         << attrs.GetAttrPointer<gert::TypedContinuousVector<char>>(7)->GetData() + 3 << ' '
         << static_cast<const int64_t*>(attrs.GetListListInt(8)->Get(1)->GetData())[1] << ' ' << !attrs.GetInt(9);
    context->SetBlockDim(2);
    return context->GetRawTilingData()->Append(text.str().data(), text.str().size());
}
IMPL_OP_OPTILING(Echo).Tiling(TileEcho).TilingParse<CompileInfo>(Parse);

} // namespace optiling
