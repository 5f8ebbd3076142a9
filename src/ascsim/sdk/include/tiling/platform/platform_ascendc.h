// PlatformAscendC. The answers come from the Python class of the same name.
#pragma once
#include "ascsim/bridge.h"

namespace fe {
class PlatFormInfos;
}

enum class NpuArch : uint32_t {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3003 = 3003,
    DAV_3102 = 3102,
    DAV_3113 = 3113,
    DAV_3510 = 3510,
    DAV_5102 = 5102,
    DAV_RESV = 0xFFFF
};

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
// clang-format off
enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_55, ASCEND910_95 = ASCEND950,
    AS31XM1, ASCEND031, ASCEND035, ASCEND310, ASCEND610, ASCEND610Lite, ASCEND910_93, BS9SX1A, BS9SX2A,
    HI3796CV300CS, HI3796CV300ES, MC61AM21A, MC62, SD3403, KIRINX90 = 20, KIRIN9030, MC32DM11A, ASCEND350,
    RESERVED_VERSION = 99999
};
// clang-format on

class PlatformAscendC {
public:
    // Null stands for the chip that is being simulated.
    explicit PlatformAscendC(fe::PlatFormInfos* platform) : platform_(platform) {}

    uint32_t GetCoreNum() const { return ask("core_num"); }
    uint32_t GetCoreNumAic() const { return ask("core_num_aic"); }
    uint32_t GetCoreNumAiv() const { return ask("core_num_aiv"); }
    uint32_t GetCoreNumVector() const { return ask("core_num_vector"); }
    void GetCoreMemSize(CoreMemType type, uint64_t& size) const { size = ask("core_mem_size", type, reserved_); }
    void GetCoreMemBw(CoreMemType type, uint64_t& bandwidth) const { bandwidth = ask("core_mem_bw", type); }
    void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192 << int(size); }
    uint32_t GetLibApiWorkSpaceSize() const { return ask("lib_api_workspace_size"); }
    uint32_t GetResCubeGroupWorkSpaceSize() const { return ask("group_workspace_size"); }
    uint32_t GetResGroupBarrierWorkSpaceSize() const { return ask("group_workspace_size"); }
    uint32_t GetVecRegLen() const { return ask("vec_reg_len"); }
    SocVersion GetSocVersion() const { return SocVersion(ask("soc_version")); }
    NpuArch GetCurNpuArch() const { return NpuArch(ask("arch")); }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t aic, uint32_t aiv) const {
        return ask("tsch_num_blocks", slices, aic, aiv);
    }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t aic, uint32_t aiv) const {
        return CalcTschNumBlocks(slices, aic, aiv);
    }

private:
    template <class... Arguments> int64_t ask(const char* question, Arguments... arguments) const {
        return ascsim::call_host("acl.queries:ask_platform", platform_, question, arguments...);
    }
    fe::PlatFormInfos* platform_;
    uint32_t reserved_ = 0;
};

struct PlatformAscendCManager {
    // The first call that succeeds fixes the chip.
    static PlatformAscendC* GetInstance(const char* soc = nullptr) {
        static PlatformAscendC* instance = nullptr;
        if (const int64_t platform = instance ? 0 : ascsim::call_host("acl.queries:open_platform", soc))
            instance = new PlatformAscendC(reinterpret_cast<fe::PlatFormInfos*>(platform));
        return instance;
    }
};

} // namespace platform_ascendc
