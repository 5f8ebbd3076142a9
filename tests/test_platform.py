"""Chip figures, through Python, the command line and the C++ calls."""

import json

import pytest

from ascsim import Error
from ascsim.platform import Platform, PlatformError, catalog

B1 = "24 196608 24 48 201326592 68719476736 1850 - 1024 65536 65536 131072 524288 Ascend910B1 AIC-C-220 2201 -".split()
# How many of the 73 chips have no value for each key, by the vendor's files.
MISSING = [0, 0, 19, 0, 0, 19, 6, 27, 12, 0, 0, 0, 0, 0, 0, 0, 21]
INI = """# 自定义芯片
[version]
SoC_version = Tiny ; not a comment
Short_SoC_version=Ascend910B
[SoCInfo]
ai_core_cnt=2
ai_core_cnt=9
cube_core_cnt=2
vector_core_cnt=4
core_type_list=CubeCore,VectorCore
l2_size=

[AICoreSpec]
ub_size=16384
[AICoreintrinsicDtypeMap]
34=Intrinsic_vadd|float32
116=Intrinsic_vadd|float16
"""


def answer(platform, key):
    try:
        return platform.device_info(key)
    except PlatformError:
        return "-"


def test_device_keys():
    keys = list(catalog.device_keys())
    assert [answer(Platform("Ascend910B1"), key) for key in keys] == B1
    chips = [Platform(name) for name in Platform.names()]
    assert len(chips) == 73
    assert [sum(answer(chip, key) == "-" for chip in chips) for key in keys] == MISSING


def test_instruction_types():
    assert Platform("Ascend910B1").instruction_info("ai_core", "Intrinsic_vadd") == "float16,float32,int32,int16"
    assert Platform("Ascend910").name == "Ascend910A"
    for soc, core, name in [("Ascend910B1", "ai_core", "vadd"), ("Ascend910A", "vector_core", "Intrinsic_vadd")]:
        with pytest.raises(Error):
            Platform(soc).instruction_info(core, name)


@pytest.mark.parametrize("data", [INI.encode(), INI.replace("\n", "\r\n").encode("utf-8-sig"), INI.encode("gbk")])
def test_a_users_ini_file(tmp_path, data):
    (tmp_path / "chip.ini").write_bytes(data)
    chip = Platform.from_ini(tmp_path / "chip.ini")
    assert [chip.name, answer(chip, "AICORE_CNT"), answer(chip, "L2_SIZE")] == ["Tiny ; not a comment", "2", "-"]
    assert chip.instruction_info("ai_core", "Intrinsic_vadd") == "float16"


@pytest.mark.parametrize("data", [b"", INI.encode("utf-16"), INI.replace("|", ",").encode(), b"#" * (2 << 20)], ids=len)
def test_a_bad_ini_file_is_refused(tmp_path, data):
    (tmp_path / "chip.ini").write_bytes(data)
    with pytest.raises(PlatformError):
        Platform.from_ini(tmp_path / "chip.ini")


@pytest.mark.parametrize(("what", "kinds"), [("h", []), ("f", ["unsupported-dtype"]), ("b", ["capacity"])])
def test_the_engine_takes_its_sizes_and_types_from_the_chip(workspace, what, kinds):
    workspace.write("chip.ini", INI)
    text = """
    __global__ __vector__ void add(char what) {
        LocalTensor<half> h = LocalMemAllocator<>().Alloc<half>(what == 'b' ? 8208 : 8192);
        LocalTensor<float> f = h.ReinterpretCast<float>();
        what == 'f' ? Add(f, f, f, 8) : Add(h, h, h, 8);
    }
    int main(int, char** arguments) { harness::Device device; add<<<9, 0, device.stream>>>(arguments[1][0]); }
    """
    outcome = workspace.program(text, "--soc", "chip.ini", "--", what)
    assert (outcome.kinds, outcome.code) == (kinds, len(kinds))


def test_queries_from_cpp(workspace):
    text = """
    #include "acl/acl_platform.h"
    #include "tiling/platform/platform_ascendc.h"
    int main() {
        char text[64];
        for (int key = 0; key < 17; ++key)
            printf("%s ", aclplatformGetDeviceInfo(aclplatformDevInfo(key), text, 64) == 100000 ? "-" : text);
        strcpy(text, "kept");
        const auto core = ACL_PLATFORM_CORE_TYPE_AI_CORE;
        printf("\\n%d %d %d %d %d %d %s\\n", aclplatformGetDeviceInfo(aclplatformDevInfo(17), text, 64),
               aclplatformGetDeviceInfo(ACL_PLATFORM_AICORE_CNT, nullptr, 64),
               aclplatformGetDeviceInfo(ACL_PLATFORM_AICORE_CNT, text, 2),
               aclplatformGetInstructionInfo(aclplatformCoreType(2), "Intrinsic_vexp", text, 64),
               aclplatformGetInstructionInfo(core, nullptr, text, 64),
               aclplatformGetInstructionInfo(core, "vexp", text, 64), text);
        aclplatformGetInstructionInfo(core, "Intrinsic_vexp", text, 16);
        using namespace platform_ascendc;
        if (PlatformAscendCManager::GetInstance("Nothing")) return 1;
        PlatformAscendC chip = *PlatformAscendCManager::GetInstance();
        uint64_t ub, less;
        chip.GetCoreMemSize(CoreMemType::UB, ub);
        chip.ReserveLocalMemory(ReservedSize::RESERVED_SIZE_16K);
        chip.GetCoreMemSize(CoreMemType::UB, less);
        std::cout << text << " " << chip.GetCoreNumAic() << " " << chip.GetCoreNum() << " " << ub << " " << less << " "
                  << chip.GetLibApiWorkSpaceSize() << " " << (chip.GetSocVersion() == SocVersion::ASCEND910B) << " "
                  << chip.CalcTschNumBlocks(5, 24, 48) << " " << chip.CalcTschBlockDim(49, 24, 48);
    }
    """
    lines = [line.split() for line in workspace.program(text).out.splitlines()]
    assert lines == [B1, ["100000"] * 6 + ["kept"], "float16,float32 24 48 196352 179968 16777216 1 3 0".split()]


def test_the_soc_command(workspace):
    assert len(workspace.ascsim("soc").out.splitlines()) == 1 + 73
    chip = json.loads(workspace.ascsim("soc", "Ascend910B3", "--json").out)
    assert (chip["device_info"]["AICORE_CNT"], chip["device_info"]["VEC_FREQ"]) == ("20", None)
    assert chip["instructions"]["ai_core"]["Intrinsic_vexp"] == "float16,float32"


def test_an_instructions_types_are_a_figure_under_its_name():
    """Tiling code tells the chip's generation by this."""
    entry = ("AICoreintrinsicDtypeMap", "Intrinsic_fix_pipe_l0c2out")
    assert (Platform("Ascend910B1").figure(*entry), Platform("Ascend310P3").figure(*entry)) == ("f32,s32,f16", None)
