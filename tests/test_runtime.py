"""The acl calls, and what kernels can print."""

import json

import pytest

STREAMS = """
__global__ __vector__ void increment(__gm__ int32_t* value) {
    WriteGmByPassDCache(value, ReadGmByPassDCache(value) + 1);
}
int main(int, char** arguments) {
    const std::string what = arguments[1];
    harness::Device device;
    harness::Buffer<int32_t> value(std::vector<int32_t>{0});
    aclrtStream other;
    aclrtEvent event;
    aclrtCreateStream(&other);
    aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC);
    if (what == "capture") aclmdlRICaptureBegin(device.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    increment<<<1, 0, device.stream>>>(value.Data());
    aclrtRecordEvent(event, device.stream);
    if (what != "no event") aclrtStreamWaitEvent(other, event);
    increment<<<1, 0, other>>>(value.Data());
    if (what == "capture") {
        aclmdlRI model;
        aclrtRecordEvent(event, other);
        aclrtStreamWaitEvent(device.stream, event);
        aclmdlRICaptureEnd(device.stream, &model);
        for (int i = 0; i < 3; ++i) aclmdlRIExecuteAsync(model, other);
    }
    if (what != "wrong stream") aclrtSynchronizeStream(other);
    if (what == "wrong stream" || what == "no event") aclrtSynchronizeEvent(event);
    printf("%d\\n", value.Download()[0]);
    aclrtSynchronizeDevice();
    int32_t host[64];
    if (what == "too long") aclrtMemcpy(host, sizeof host, value.Data(), sizeof host, ACL_MEMCPY_DEVICE_TO_HOST);
    if (what == "freed") aclrtFree(value.Data());
}
"""


@pytest.mark.parametrize(
    ("what", "value", "findings"),
    [
        ("ordered", 2, set()),
        ("capture", 6, set()),
        ("no event", 2, {("race", "error")}),
        ("wrong stream", 2, {("race", "error")}),
        ("too long", 2, {("out-of-bounds", "error")}),
        ("freed", 2, {("use-after-free", "error")}),
    ],
)
def test_streams_and_events_order_work(workspace, what, value, findings):
    outcome = workspace.program(STREAMS, "--", what)
    assert outcome.out == f"{value}\n"
    assert {(finding["kind"], finding["severity"]) for finding in outcome.report["findings"]} == findings


def test_dump_tensor_keeps_its_place_in_the_output(workspace):
    text = """
    __global__ __vector__ void show() {
        LocalTensor<half> local(TPosition::VECIN, 64, 16);
        CreateVecIndex(local, half(0.5), 16);
        printf("before\\n");
        DumpTensor(local, 7, 3);
        const uint32_t shape[] = {2, 2};
        DumpTensor(local.ReinterpretCast<uint16_t>(), 8, 3, ShapeInfo(2, shape));
        printf("after\\n");
    }
    int main() { harness::Device device; show<<<1, 0, device.stream>>>(); device.Wait(); }
    """
    assert workspace.program(text).out.splitlines() == [
        "before",
        "DumpTensor: desc=7, addr=0x40, data_type=float16, position=UB, dump_size=3",
        "[0.500000, 1.500000, 2.500000]",
        "DumpTensor: desc=8, addr=0x40, data_type=uint16, position=UB, dump_size=3",
        "shape is [2, 2], dumpSize is 3, which is less.",
        "[[14336,15872],",
        "[16640,-]]",
        "after",
    ]


def test_a_kernel_is_compiled_while_the_program_runs(workspace):
    kernel = '#include "k.h"\nnamespace n { template <int N> __global__ __vector__ void k(int v) { SHOW(v * N); } }'
    text = f"""
    #include "acl/acl_rt_compile.h"
    int main() {{
        harness::Device device;
        const char *names[] = {{"k.h"}}, *headers[] = {{"#define SHOW(v) AscendC::printf(\\"%d\\", v + BIAS)"}};
        const char *options[] = {{"--npu-arch=dav-2201", "-DBIAS=1"}}, *name;
        aclrtcProg program;
        aclrtcCreateProg(&program, {json.dumps(kernel)}, "k.asc", 1, headers, names);
        aclrtcAddNameExpr(program, "n::k<3>");
        size_t size;
        if (!aclrtcCompileProg(program, 1, options)) return 1;
        aclrtcGetCompileLogSize(program, &size);
        std::vector<char> bytes(size);
        aclrtcGetCompileLog(program, bytes.data());
        if (!strstr(bytes.data(), "BIAS")) return 1;
        harness::Must(aclrtcCompileProg(program, 2, options), "compile");
        aclrtcGetBinDataSize(program, &size);
        bytes.resize(size);
        aclrtcGetBinData(program, bytes.data());
        aclrtcGetLoweredName(program, "n::k<3>", &name);
        void *binary, *function;
        aclrtBinaryLoadFromData(bytes.data(), size, nullptr, &binary);
        aclrtBinaryGetFunction(binary, name, &function);
        int value = 5;
        void* arguments[] = {{&value}};
        return aclrtLaunchKernelWithArgsArray(function, 2, device.stream, nullptr, arguments);
    }}
    """
    outcome = workspace.program(text)
    assert (outcome.code, outcome.out) == (0, "1616"), outcome.err
