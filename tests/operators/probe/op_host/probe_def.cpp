#include "register/op_def_registry.h"

namespace ops {

// y = factor * x, by way of the workspace. `fault` asks the host or the kernel to go wrong.
struct Probe : OpDef {
    explicit Probe(const char* name) : OpDef(name) {
        const auto formats = {ge::FORMAT_ND, ge::FORMAT_ND, ge::FORMAT_FRACTAL_NZ};
        Input("x").DataType({ge::DT_FLOAT, ge::DT_INT32, ge::DT_FLOAT}).Format(formats);
        Output("y").DataType({ge::DT_FLOAT, ge::DT_INT32, ge::DT_FLOAT}).Format(formats);
        Attr("factor").AttrType(REQUIRED).Int();
        Attr("fault").AttrType(OPTIONAL).String("");
        OpAICoreConfig config;
        AICore().AddConfig("ascend910b", config);
        config.Input("x").DataType({ge::DT_FLOAT16});
        AICore().AddConfig("ascend310p", config);
    }
};
OP_ADD(Probe);

// Keeps the positive numbers of x, counts them in `calls` in place, and adds them to a total that starts at 100.
struct KeepPositive : OpDef {
    explicit KeepPositive(const char* name) : OpDef(name) {
        Input("x").DataTypeList({ge::DT_INT32}).FormatList({ge::FORMAT_ND, ge::FORMAT_NCHW});
        Input("calls").DataTypeList({ge::DT_INT32}).FormatList({ge::FORMAT_ND});
        Output("kept").Follow("x").OutputShapeDependOnCompute();
        Output("calls").Follow("calls");
        Output("total").Follow("calls", FollowType::SHAPE).DataTypeList({ge::DT_INT32, ge::DT_FLOAT}).InitValue({ScalarType::INT32, 100});
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(KeepPositive);

// Only its tiling function is used, with contexts from a builder.
struct Echo : OpDef {
    explicit Echo(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        Output("y").DataType({ge::DT_FLOAT});
    }
};
OP_ADD(Echo);

struct Elsewhere : OpDef {
    explicit Elsewhere(const char* name) : OpDef(name) { AICore().AddConfig("ascend950"); }
};
OP_ADD(Elsewhere);

} // namespace ops
