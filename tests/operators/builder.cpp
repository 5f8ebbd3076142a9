// Builds the context of test_tiling_contexts.py from C++, and runs Echo's tiling function in it.
#include "tiling/context/context_builder.h"

using namespace ge;
using context_ascendc::ContextBuilder;

struct CompileInfo {
    int64_t cores;
    std::string json;
};

namespace optiling {
graphStatus TileForAnotherChip(gert::TilingContext*) { return GRAPH_FAILED; }
} // namespace optiling

template <class... Constant> bool refuses(DataType type, const gert::StorageShape& shape, Constant... constant) {
    return !ContextBuilder()
                .NodeIoNum(1, 1)
                .AddInputTd(0, type, FORMAT_ND, FORMAT_ND, shape, constant...)
                .AddOutputTd(0, type, FORMAT_ND, FORMAT_ND, {{1}, {1}})
                .BuildTilingContext();
}

int main() {
    CompileInfo info;
    char json[] = R"({"a": 1})";
    auto slots = ContextBuilder().Inputs({json, nullptr}).Outputs({&info}).BuildKernelRunContext();
    auto* parsing = slots->GetContext<gert::TilingParseContext>();
    parsing->GetCompiledInfo<CompileInfo>()->json = parsing->GetCompiledJson();

    float value = 2049;
    auto data = gert::TilingData::CreateCap(4096), sizes = gert::ContinuousVector::Create<size_t>(16);
    auto holder = ContextBuilder()
                      .SetOpNameType("node", "Echo")
                      .NodeIoNum(3, 2)
                      .IrInstanceNum({1, 0, 2})
                      .AddInputTd(0, DT_FLOAT, FORMAT_ND, FORMAT_FRACTAL_NZ, {{16, 32}, {2, 1, 16, 16}})
                      .AddInputTd(1, DT_FLOAT16, FORMAT_ND, FORMAT_ND, {{3}, {3}})
                      .AddInputTd(2, DT_FLOAT16, FORMAT_ND, FORMAT_ND, {{1}, {1}}, &value)
                      .AddOutputTd(1, DT_INT8, FORMAT_ND, FORMAT_ND, {})
                      .AddOutputTd(0, DT_FLOAT, FORMAT_ND, FORMAT_ND, {{2}, {2}})
                      .AddAttr("a", int64_t(-5))
                      .AddAttr("b", true)
                      .AddAttr("c", std::string("text"))
                      .AddAttr("d", 0.5f)
                      .AddAttr("e", std::vector<float>{1, 2.5})
                      .AddAttr("f", std::vector<bool>{false, true})
                      .AddAttr("g", std::vector<int64_t>{7, 8, 9})
                      .AddAttr("h", std::vector<std::string>{"ab", "cd"})
                      .AddAttr("i", std::vector<std::vector<int64_t>>{{1}, {2, 3}})
                      .CompileInfo(&info)
                      .AddPlatformInfo("Ascend910B3")
                      .TilingData(data.get())
                      .Workspace(reinterpret_cast<gert::ContinuousVector*>(sizes.get()))
                      .BuildTilingContext();
    auto* context = holder->GetContext<gert::TilingContext>();
    if (context_ascendc::OpTilingRegistry().GetTilingFunc("Echo")(context)) return 1;
    const auto* written = reinterpret_cast<gert::TilingData*>(data.get());
    printf("%.*s\n%u blocks\n", int(written->GetDataSize()), (char*)written->GetData(), context->GetBlockDim());
    printf("refused %d %d %d\n", refuses(DT_FLOAT, {{1}, {1}}, "short.bin"), refuses(DT_BOOL, {{1}, {1}}, &value),
           refuses(DT_FLOAT, {{0}, {0}}));
}
