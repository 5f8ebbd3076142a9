// The C API's names for the register machine and the mutexes. Those of lane-by-lane instructions are generated.
#pragma once
#include "ascsim/dav3510/registers.h"

using vector_bool = ascsim::VectorMask;
using addr_reg = ascsim::VectorOffset;
using vector_load_unalign = ascsim::VectorStream;
using vector_store_unalign = ascsim::VectorStream;
#define ASCSIM_VECTOR(T) using vector_##T = ascsim::Vector<T>;
// clang-format off
ASCSIM_VECTOR(float) ASCSIM_VECTOR(half) ASCSIM_VECTOR(bfloat16_t) ASCSIM_VECTOR(int8_t) ASCSIM_VECTOR(uint8_t)
ASCSIM_VECTOR(int16_t) ASCSIM_VECTOR(uint16_t) ASCSIM_VECTOR(int32_t) ASCSIM_VECTOR(uint32_t) ASCSIM_VECTOR(int64_t)
ASCSIM_VECTOR(uint64_t) ASCSIM_VECTOR(hifloat8_t) ASCSIM_VECTOR(fp8_e4m3fn_t) ASCSIM_VECTOR(fp8_e5m2_t)
// clang-format on
#undef ASCSIM_VECTOR

            enum Pat {
                PAT_ALL,
                PAT_VL1,
                PAT_VL2,
                PAT_VL3,
                PAT_VL4,
                PAT_VL8,
                PAT_VL16,
                PAT_VL32,
                PAT_VL64,
                PAT_VL128,
                PAT_M3,
                PAT_M4,
                PAT_H,
                PAT_Q,
                PAT_ALLF = 15
            };
#define asc_create_mask_b8(pattern) AscendC::Reg::CreateMask<uint8_t, AscendC::Reg::MaskPattern(pattern)>()
#define asc_create_mask_b16(pattern) AscendC::Reg::CreateMask<uint16_t, AscendC::Reg::MaskPattern(pattern)>()
#define asc_create_mask_b32(pattern) AscendC::Reg::CreateMask<uint32_t, AscendC::Reg::MaskPattern(pattern)>()
inline vector_bool asc_update_mask_b8(uint32_t& left) { return AscendC::Reg::UpdateMask<uint8_t>(left); }
inline vector_bool asc_update_mask_b16(uint32_t& left) { return AscendC::Reg::UpdateMask<uint16_t>(left); }
inline vector_bool asc_update_mask_b32(uint32_t& left) { return AscendC::Reg::UpdateMask<uint32_t>(left); }
constexpr int64_t asc_get_vf_len() { return AscendC::GetVecLen(); }

template <class T> void asc_loadalign(ascsim::Vector<T>& dst, __ubuf__ T* src, int32_t offset = 0) {
    AscendC::Reg::LoadAlign(dst, src + offset);
}
template <class T> void asc_loadalign(ascsim::Vector<T>& dst, __ubuf__ T* src, addr_reg offset) {
    AscendC::Reg::LoadAlign(dst, src, offset);
}
template <class T> void asc_load(ascsim::Vector<T>& dst, __ubuf__ T* src) { AscendC::Reg::Load(dst, src); }
template <class T> void asc_storealign(__ubuf__ T* dst, ascsim::Vector<T>& src, vector_bool mask) {
    AscendC::Reg::StoreAlign(dst, src, mask);
}
template <class T> void asc_storealign(__ubuf__ T* dst, ascsim::Vector<T>& src, int32_t offset, vector_bool mask) {
    AscendC::Reg::StoreAlign(dst + offset, src, mask);
}
template <class T> void asc_storealign(__ubuf__ T* dst, ascsim::Vector<T>& src, addr_reg offset, vector_bool mask) {
    AscendC::Reg::StoreAlign(dst, src, offset, mask);
}
template <class T>
void asc_store(__ubuf__ T* dst, ascsim::Vector<T>& src, uint32_t count = asc_get_vf_len() / sizeof(T)) {
    AscendC::Reg::Store(dst, src, count);
}

template <class T> void asc_duplicate_scalar(ascsim::Vector<T>& dst, std::common_type_t<T> value) {
    AscendC::Reg::Duplicate(dst, value);
}
template <class T> void asc_duplicate_scalar(ascsim::Vector<T>& dst, std::common_type_t<T> value, vector_bool mask) {
    AscendC::Reg::Duplicate(dst, value, mask);
}
template <class T> void asc_duplicate(ascsim::Vector<T>& dst, ascsim::Vector<T> src, vector_bool mask) {
    AscendC::Reg::Duplicate(dst, src, mask);
}
template <class T> void asc_select(ascsim::Vector<T>& dst, ascsim::Vector<T> a, ascsim::Vector<T> b, vector_bool mask) {
    AscendC::Reg::Select(dst, a, b, mask);
}
template <class T> void asc_arange(ascsim::Vector<T>& dst, std::common_type_t<T> first) {
    AscendC::Reg::Arange(dst, first);
}

#define ASCSIM_COMPARISON(name, MODE)                                                                                  \
    template <class T> void asc_##name(vector_bool& dst, ascsim::Vector<T> a, ascsim::Vector<T> b, vector_bool mask) { \
        AscendC::Reg::Compare<T, AscendC::CMPMODE::MODE>(dst, a, b, mask);                                             \
    }                                                                                                                  \
    template <class T>                                                                                                 \
    void asc_##name##_scalar(vector_bool& dst, ascsim::Vector<T> a, std::common_type_t<T> value, vector_bool mask) {   \
        AscendC::Reg::Compares<T, AscendC::CMPMODE::MODE>(dst, a, value, mask);                                        \
    }
#define ASCSIM_REDUCTION(name, TYPE)                                                                                   \
    template <class T, class U>                                                                                        \
    void asc_reduce_##name(ascsim::Vector<T>& dst, ascsim::Vector<U> src, vector_bool mask) {                          \
        AscendC::Reg::Reduce<AscendC::ReduceType::TYPE>(dst, src, mask);                                               \
    }
#define ASCSIM_LOGIC(name, Name)                                                                                       \
    inline void asc_##name(vector_bool& dst, vector_bool a, vector_bool b, vector_bool mask) {                         \
        AscendC::Reg::Name(dst, a, b, mask);                                                                           \
    }
// clang-format off
ASCSIM_COMPARISON(eq, EQ) ASCSIM_COMPARISON(ne, NE) ASCSIM_COMPARISON(lt, LT)
ASCSIM_COMPARISON(le, LE) ASCSIM_COMPARISON(gt, GT) ASCSIM_COMPARISON(ge, GE)
ASCSIM_REDUCTION(sum, SUM) ASCSIM_REDUCTION(max, MAX) ASCSIM_REDUCTION(min, MIN)
ASCSIM_LOGIC(and, And) ASCSIM_LOGIC(or, Or) ASCSIM_LOGIC(xor, Xor) ASCSIM_LOGIC(select, Select)
// clang-format on
#undef ASCSIM_COMPARISON
#undef ASCSIM_REDUCTION
#undef ASCSIM_LOGIC
            inline void asc_not(vector_bool& dst, vector_bool src, vector_bool mask) {
    AscendC::Reg::Not(dst, src, mask);
}

// In the form of DumpTensor.
template <class T, class R, class = ascsim::LaneOf<R>>
ASCSIM_API void asc_dump_reg(R& input, uint32_t desc, uint32_t size) {
    const uint32_t count = std::min<uint32_t>(size, ascsim::REGISTER_BYTES / sizeof(T));
    ascsim::call_host("engine.routines.debug:dump_register", int64_t(&input), int(ascsim::dtype_of<T>), desc, count);
}
template <class T, class R, class = ascsim::LaneOf<R>>
ASCSIM_API void asc_dump(R& input, uint32_t desc, uint32_t size) {
    asc_dump_reg<T>(input, desc, size);
}

ASCSIM_API void asc_lock(pipe_t pipe, uint8_t id) { ascsim::control(ascsim::Op::Lock, pipe, id); }
ASCSIM_API void asc_unlock(pipe_t pipe, uint8_t id) { ascsim::control(ascsim::Op::Unlock, pipe, id); }
inline void asc_sync_data_barrier(mem_dsb_t) { AscendC::DataSyncBarrier<AscendC::MemDsbT::ALL>(); }

enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM,
    NORMAL_LAST_VICTIM,
    NORMAL_PERSISTENT,
    NOTALLOC_KEEP = 4
};
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM,
    NORMAL_LAST_VICTIM,
    NORMAL_PERSISTENT,
    NOTALLOC_CLEAN = 4
};
