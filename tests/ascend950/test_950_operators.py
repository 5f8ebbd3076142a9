"""An operator with code for two chips, whose kernel for the Ascend 950 takes a header from opbase."""

import numpy as np
import pytest

import ascsim
from ascsim.batch import Job, inputs, jobs

SOC = "Ascend950PR_9589"
FILES = {
    "abs/op_host/abs_def.cpp": """
#include "register/op_def_registry.h"
struct Abs : ops::OpDef {
    explicit Abs(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        Output("y").Follow("x");
        ops::OpAICoreConfig config;
        AICore().AddConfig("ascend950", config.ExtendCfgInfo("opFile.value", "abs_apt"));
    }
};
OP_ADD(Abs);
optiling::OpCheckFuncHelper registered(FUNC_CHECK_SUPPORTED, "Abs", Abs("Abs").AICore().GetCheckSupport());
""",
    "abs/op_host/arch22/abs_tiling.cpp": "#error for another chip",
    "abs/op_host/arch35/abs_tiling_arch35.cpp": """
#include "atvoss/count.h"
#include "op_host/limits.h"
#include "register/op_impl_registry.h"
#include "base/context_builder/op_tiling_context_builder.h"
static ge::graphStatus tile(gert::TilingContext* context) {
    gert::Tensor x(*context->GetInputShape(0), {ge::FORMAT_ND, ge::FORMAT_ND, {}}, ge::DT_FLOAT);
    auto holder = gert::OpTilingContextBuilder().OpName("inner").OpType("Inner").IONum(1, 1).AppendAttr(int64_t(7))
                      .Deterministic(1).TilingDataSize(8).InputTensors({&x}).OutputTensors({&x}).Build();
    gert::TilingContext* inner = holder.GetContext();
    inner->SetTilingCond(*inner->GetAttrs()->GetInt(0) + inner->GetDeterministic());
    *inner->GetTilingData<int64_t>() = inner->GetInputShape(0)->GetStorageShape().GetDim(0) + inner->GetTilingCond();
    *context->GetTilingData<int64_t>() = Ops::Base::Count(*inner->GetTilingData<int64_t>() - 8);
    return context->SetBlockDim(BLOCKS);
}
IMPL_OP_OPTILING(Abs).Tiling(tile);
""",
    "abs/op_kernel/abs.cpp": "#error for another chip",
    "abs/op_kernel/abs_apt.cpp": """
#include "kernel_operator.h"
#include "arch35/deep/deeper/sign.h"
#include "simt_api/asc_simt.h"
typedef int32_t int4 __attribute__((ext_vector_type(4)));
__simt_vf__ void each(__gm__ float* x, __gm__ float* y) {
    bfloat16_t sign;
    sign = half(Sign<Down<float>>::value * int4{0, 0, 0, TWO}.w / 2);
    y[threadIdx.x] = float(sign) * x[threadIdx.x];
}
extern "C" __global__ __aicore__ void abs(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    asc_vf_call<each>(cce::dim3(*(__gm__ int64_t*)tiling), (__gm__ float*)x, (__gm__ float*)y);
}
""",
    "abs/op_kernel/arch35/deep/deeper/sign.h": '#include "../../../../inc/shared.h"',
    "common/inc/op_kernel/shared.h": '#include "atvoss/kinds.h"',
    "common/inc/op_host/limits.h": "#error opbase has a header of this name",
    "base/include/op_common/op_host/limits.h": "constexpr int BLOCKS = 1;",
    "base/pkg_inc/op_common/atvoss/count.h": "namespace Ops::Base { long Count(long size); }",
    "base/src/op_common/atvoss/count.cpp": "namespace Ops::Base { long Count(long size) { return size; } }",
    "base/pkg_inc/op_common/atvoss/kinds.h": """
template <class T> struct Down {};
template <class T> struct Sign {};
template <class T> struct Sign<Down<T>> { static constexpr int value = -1; };
template <class U, template <class, int...> class T> struct Sign<T<U>> { static constexpr int value = 1; };
""",
}


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two chips")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_it_runs_its_own_code_and_only_on_the_chip_that_it_was_loaded_for(top):
    x = -np.arange(40, dtype=np.float32)
    with ascsim.simulate(SOC) as report:
        operator = ascsim.load_operator(top / "abs", includes=[top / "base"])
        np.testing.assert_array_equal(operator(x), np.abs(x))
    assert not report.findings
    with pytest.raises(ascsim.InvalidInput, match="was loaded for dav-3510"), ascsim.simulate("Ascend910B1"):
        operator(x)


def test_a_missing_opbase_is_named(top):
    with pytest.raises(ascsim.InvalidInput, match=r"atvoss/count\.h is a header of cann/opbase"), ascsim.simulate(SOC):
        ascsim.load_operator(top / "abs")


@pytest.mark.parametrize(("soc", "is_sent"), [(SOC, True), ("Ascend910B1", False)])
def test_a_job_for_this_chip_takes_opbase_to_a_cluster(top, soc, is_sent):
    task = jobs.task_of(Job(top / "abs", args=["x=float32:4"], includes=[top / "base"], soc=soc))
    files = inputs.Inputs().of(task)
    assert {str(top / name) in files for name in FILES if name.startswith("base/")} == {is_sent}
