// Mmad's arithmetic. Each float is summed onto C in the order of k, so that how a kernel splits k changes no bit.
// Integer sums always saturate.
#pragma once
#include "kernels/elements.h"
#include "kernels/kernels.h"

namespace ascsim {
namespace {

#ifdef __AVX512F__
constexpr int VECTOR = 16, ROWS = 16;
#elif defined __AVX2__
constexpr int VECTOR = 8, ROWS = 4;
#else
constexpr int VECTOR = 4, ROWS = 2;
#endif
constexpr int PARTS = 16 / VECTOR;
typedef float Floats __attribute__((vector_size(4 * VECTOR), aligned(4)));

// Fusing changes no bit when the product is exact in float.
template <bool is_exact> ASCSIM_INLINE Floats multiply_add(float a, Floats b, Floats sum) {
#ifdef __AVX512F__
    if constexpr (is_exact) return _mm512_fmadd_ps(_mm512_set1_ps(a), b, sum);
#elif defined __AVX2__
    if constexpr (is_exact) return _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum);
#endif
    return sum + a * b;
}

// Adds to `out`. `a` is a row of ZZ tiles, and `b` is [k][16].
template <class S> void multiply_tile(const float* a, const float* b, s64 first, s64 last, float* __restrict out) {
    constexpr int C0 = 256 / width<S>;
    for (int row = 0; row < 16; row += ROWS) {
        Floats sums[ROWS][PARTS];
#pragma GCC unroll 16
        for (int i = 0; i < ROWS * PARTS; ++i) sums[i / PARTS][i % PARTS] = *(Floats*)(out + row * 16 + i * VECTOR);
        const auto add_product = [&](const float* column, s64 k) __attribute__((always_inline)) {
#pragma GCC unroll 16
            for (int i = 0; i < ROWS * PARTS; ++i) {
                const Floats factors = *(const Floats*)(b + 16 * k + i % PARTS * VECTOR);
                Floats& sum = sums[i / PARTS][i % PARTS];
                sum = multiply_add<!is<S, f32, bf16>>(column[i / PARTS * C0], factors, sum);
            }
        };
        s64 k = first;
        for (; k + C0 <= last; k += C0)
#pragma GCC unroll 4
            for (int i = 0; i < C0; ++i) add_product(a + k * 16 + row * C0 + i, k + i);
        for (s64 i = 0; k + i < last; ++i) add_product(a + k * 16 + row * C0 + i, k + i);
#pragma GCC unroll 16
        for (int i = 0; i < ROWS * PARTS; ++i) *(Floats*)(out + row * 16 + i * VECTOR) = sums[i / PARTS][i % PARTS];
    }
}

// hf32 keeps 11 fraction bits.
inline void round_to_hf32(float* values, s64 count, bool ties_to_zero) {
    for (s64 i = 0; i < count; ++i) {
        const u32 bits = __builtin_bit_cast(u32, values[i]);
        if (values[i] == values[i])
            values[i] = __builtin_bit_cast(float, (bits + 0x7FF + (bits >> 12 & !ties_to_zero)) & ~0xFFFu);
    }
}

// Turns a tile of [16][C0] into [C0][16], in squares of four.
template <int C0> ASCSIM_INLINE void transpose_tile(const float* from, float* to) {
    typedef float Four __attribute__((vector_size(16), aligned(4)));
    for (int j = 0; j < 16; j += 4) {
        for (int i = 0; i < C0; i += 4) {
            Four rows[4];
            for (int r = 0; r < 4; ++r) rows[r] = *(const Four*)(from + (j + r) * C0 + i);
            for (int round = 0; round < 2; ++round) {
                const Four a = rows[0], b = rows[1], c = rows[2], d = rows[3];
                rows[0] = Four{a[0], c[0], a[1], c[1]}, rows[1] = Four{a[2], c[2], a[3], c[3]};
                rows[2] = Four{b[0], d[0], b[1], d[1]}, rows[3] = Four{b[2], d[2], b[3], d[3]};
            }
            for (int r = 0; r < 4; ++r) *(Four*)(to + (i + r) * 16 + j) = rows[r];
        }
    }
}

// The floats of scratch space that one thread takes: A, and one strip of B.
template <class S> s64 scratch_size(const MatrixArgs& x) { return (x.m_tiles + 1) * x.a_k_tiles * 16 * 256 / width<S>; }

// One strip of 16 columns, which no other strip touches. So the bits do not depend on which thread does it.
template <class S> void multiply_strip(const void* arguments, s64 n, int thread, bool is_first) {
    const MatrixArgs x = *(const MatrixArgs*)arguments;
    // Sums of this many 8-bit products are still exact in float.
    constexpr s64 C0 = 256 / width<S>, TILE = 16 * C0, STRETCH = is_float<S> ? 4096 : 1024;
    const s64 k_tiles = (x.k + C0 - 1) / C0;
    float *a = x.scratch + thread * scratch_size<S>(x), *b = a + x.m_tiles * x.a_k_tiles * TILE;
    // Widening A again is quicker than fetching it from another thread's cache.
    if (is_first) widen((const S*)x.a, a, b - a);
    if (is_first && is<S, f32> && x.hf32) round_to_hf32(a, b - a, x.hf32_ties_to_zero);
    for (s64 k = 0; k < k_tiles; ++k) {
        float tile[TILE];
        widen(advance((const S*)x.b, (k * x.n_tiles + n) * TILE), tile, TILE);
        transpose_tile<C0>(tile, b + k * TILE);
    }
    if (is<S, f32> && x.hf32) round_to_hf32(b, k_tiles * TILE, x.hf32_ties_to_zero);
    for (s64 m = 0; m < x.m_tiles; ++m) {
        for (s64 k = 0; k < x.k; k += STRETCH) {
            const s64 last = k + STRETCH < x.k ? k + STRETCH : x.k;
            auto* c = (std::conditional_t<is_float<S>, float, s32>*)x.c + (n * x.m_tiles + m) * 256;
            // The sums start from C, so the next tile's must not wait for it.
            for (int line = 0; line < 16; ++line) __builtin_prefetch(c + 256 + 16 * line, 1);
            if (!x.accumulate && !k) __builtin_memset(c, 0, 1024);
            if constexpr (is_float<S>) {
                multiply_tile<S>(a + m * x.a_k_tiles * TILE, b, k, last, c);
                for (int i = 0; i < 256; ++i) c[i] = canonical(c[i]);
            } else {
                float sums[256] = {};
                multiply_tile<S>(a + m * x.a_k_tiles * TILE, b, k, last, sums);
                for (int i = 0; i < 256; ++i) c[i] = fit<s32>(s64(c[i]) + s32(sums[i]), true);
            }
            if constexpr (is_float<S>)
                for (int i = 0; i < 256 && x.saturate_float; ++i)
                    c[i] = c[i] == c[i] ? clamp(c[i], -__FLT_MAX__, __FLT_MAX__) : 0;
        }
    }
}

template <class S> void multiply(const MatrixArgs& x) {
    // Fewer products than this take less time than it takes to share them out.
    constexpr s64 WORTH_SHARING = 1 << 19;
    // So many floats for each thread fit in a core's staging area.
    constexpr s64 ROOM = 1 << 20;
    if (x.m_tiles * x.n_tiles * 256 * x.k >= WORTH_SHARING && scratch_size<S>(x) <= ROOM)
        return share_out(x.n_tiles, multiply_strip<S>, &x);
    for (s64 n = 0; n < x.n_tiles; ++n) multiply_strip<S>(&x, n, 0, n == 0);
}

} // namespace
} // namespace ascsim
