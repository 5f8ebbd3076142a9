// The arithmetic loops. One source is compiled for each instruction set, and every build gives the same bits.
#pragma once
#include "ascsim/abi.h"

namespace ascsim {

struct LaneArgs {
    void* dst;
    const void* sources[2];
    int64_t count;
    uint64_t scalar;
    float deq;
    int mode;
    bool saturate_float, saturate_cast;
};
using LaneKernel = void (*)(const LaneArgs&);
// For all of dav-3510's: see units/registers/on_tensors.cpp.
void lanes_on_registers(const LaneArgs&);

// What the control registers and a call ask of dav-3510's arithmetic.
struct Modes {
    bool saturates_floats = false, saturates_integers = false, keeps_small_nan = false;
    bool keeps_subnormals = false, rounds_shift = false;
    AscendC::RoundMode rounding = AscendC::RoundMode::CAST_RINT;
    bool is_half = false; // set by compute_lanes

    // An intermediate value as a register of the operation's type holds it.
    float stored(float value) const;
};

using LaneLoop = void (*)(void* dst, const void* a, const void* b, int count, const Modes&);
struct LaneOpInfo {
    int sources, slots;
    bool reads_dst, flushes, is_bitwise;
    LaneLoop (*loop_for)(DType);
};

// All sizes but `k` count tiles. `scratch` has room for A as floats, and then for a strip of B for each thread.
struct MatrixArgs {
    DType dtype;
    void* c;
    const void *a, *b;
    int64_t m_tiles, n_tiles, k, a_k_tiles;
    bool accumulate, hf32, hf32_ties_to_zero, saturate_float;
    float* scratch;
};

constexpr int64_t MAX_PIECES = 256;
// Has `work` called for each piece, by any helpers that are free and at the latest by `finish_shared`.
void share_out(int64_t pieces, void (*work)(const void* context, int64_t piece, int thread, bool is_its_first),
               const void* context);
void finish_shared();
// While whole blocks run side by side, no helper is woken.
inline bool are_processors_taken = false;

struct Kernels {
    const LaneKernel* lanes; // by signature
    void (*widen)(DType dtype, const void* src, float* dst, int64_t count);
    void (*narrow)(DType dtype, const float* src, void* dst, int64_t count, bool saturate);
    // One level of a reduction's tree. A value whose lane is negative takes no part in a choice.
    void (*add_pairs)(const float* values, float* sums, int64_t pairs);
    void (*pick_of_pairs)(bool wants_largest, const float* values, const int32_t* lanes, float* picked,
                          int32_t* picked_lanes, int64_t pairs);
    void (*multiply)(const MatrixArgs&);
    const LaneOpInfo* register_lanes; // by LaneOp
    // Makes zeros of the values below `least`.
    void (*flush)(const float* src, float* dst, int count, float least);
};

extern const Kernels kernels_portable, kernels_avx2, kernels_avx512;
extern const Kernels* kernels;

} // namespace ascsim
